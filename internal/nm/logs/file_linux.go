package logs

import (
	"os"

	"golang.org/x/sys/unix"
)

// hasNoWriter reports whether it is certain that no process has a file open for writing. The kernel grants a read lease only then.
func hasNoWriter(opened *os.File) bool {
	if _, err := unix.FcntlInt(opened.Fd(), unix.F_SETLEASE, unix.F_RDLCK); err != nil {
		return false
	}
	_, err := unix.FcntlInt(opened.Fd(), unix.F_SETLEASE, unix.F_UNLCK)
	return err == nil
}

// punchHole frees the disk blocks of a file's start. Its size, and the offsets of its writers, stay as they are.
func punchHole(writable *os.File, size int64) error {
	return unix.Fallocate(int(writable.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, 0, size)
}
