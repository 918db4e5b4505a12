package appfiles

import (
	"os"

	"golang.org/x/sys/unix"
)

// openBeneath has the kernel keep os.Root's promise in one system call, where os.Root spends two on each directory.
// For small partitions that walk is a third of the work. It returns nil for any failure, an old kernel among them.
func openBeneath(dir *os.File, name string) *os.File {
	how := unix.OpenHow{Flags: readFlags | unix.O_CLOEXEC, Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_SYMLINKS}
	fd, err := unix.Openat2(int(dir.Fd()), name, &how)
	if err != nil {
		return nil
	}
	return os.NewFile(uintptr(fd), name)
}
