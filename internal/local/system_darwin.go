package local

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// machineMemoryMB is 0 if the system does not tell.
func machineMemoryMB() int64 {
	size, _ := unix.SysctlUint64("hw.memsize")
	return int64(size >> 20)
}

// On macOS an orphan goes to launchd, and a child does not hear of its parent's death.

func adoptOrphans() {}

func children() []int { return nil }

func endWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{} }
