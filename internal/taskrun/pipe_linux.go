package taskrun

import (
	"os"

	"golang.org/x/sys/unix"
)

// unreadBytes is how much a pipe holds, or 0 if the system does not tell.
func unreadBytes(pipe *os.File) int64 {
	count, _ := unix.IoctlGetUint32(int(pipe.Fd()), unix.TIOCINQ) // which is FIONREAD
	return int64(count)
}
