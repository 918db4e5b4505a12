package localize

import (
	"io/fs"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func changeTime(info fs.FileInfo) int64 { return info.Sys().(*syscall.Stat_t).Ctimespec.Nano() }

func setModTime(file *os.File, modified time.Time) error {
	return unix.Futimes(int(file.Fd()), []unix.Timeval{unix.NsecToTimeval(time.Now().UnixNano()), unix.NsecToTimeval(modified.UnixNano())})
}

func bootID() (string, error) { return unix.Sysctl("kern.bootsessionuuid") }
