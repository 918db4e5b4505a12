package appfiles

import (
	"os"

	"golang.org/x/sys/unix"
)

// openBeneath opens a file that lies beneath dir, following no link, in one system call. os.Root spends two on each
// directory, and for small partitions that is a third of the work. It returns nil for any failure, such as an old
// kernel.
func openBeneath(dir *os.File, name string) *os.File {
	how := unix.OpenHow{Flags: readFlags | unix.O_CLOEXEC, Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_SYMLINKS}
	fd, err := unix.Openat2(int(dir.Fd()), name, &how)
	if err != nil {
		return nil
	}
	return os.NewFile(uintptr(fd), name)
}
