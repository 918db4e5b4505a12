package nm

import "golang.org/x/sys/unix"

// systemHardware returns the machine's memory and physical cores, with 0 for a figure that the system does not give.
func systemHardware() (memoryMB int64, cores int) {
	memory, _ := unix.SysctlUint64("hw.memsize")
	physical, _ := unix.SysctlUint32("hw.physicalcpu")
	return int64(memory >> 20), int(physical)
}
