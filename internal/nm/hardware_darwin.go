package nm

import "golang.org/x/sys/unix"

// systemHardware gives 0 for a figure that the system does not.
func systemHardware() (memoryMB int64, cores int) {
	memory, _ := unix.SysctlUint64("hw.memsize")
	physical, _ := unix.SysctlUint32("hw.physicalcpu")
	return int64(memory >> 20), int(physical)
}
