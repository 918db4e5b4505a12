package nm

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// systemHardware returns the machine's memory and physical cores, with 0 for a figure that the system does not give.
func systemHardware() (memoryMB int64, cores int) {
	var info unix.Sysinfo_t
	_ = unix.Sysinfo(&info)
	threads, _ := filepath.Glob("/sys/devices/system/cpu/cpu[0-9]*/topology/thread_siblings_list")
	siblings := map[string]bool{} // the threads of one core all give the same list
	for _, path := range threads {
		if list, err := os.ReadFile(path); err == nil {
			siblings[string(list)] = true
		}
	}
	return int64(info.Totalram) * int64(info.Unit) >> 20, len(siblings)
}
