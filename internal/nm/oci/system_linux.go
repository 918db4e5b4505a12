package oci

import (
	"io/fs"
	"os"
	"strconv"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"heddle/internal/nm/executor"
	"heddle/internal/paths"
)

// identify returns a path without links, and the status, of one and the same file.
func identify(user *executor.User, path string) (resolved string, info fs.FileInfo, err error) {
	var file *os.File
	err = user.Do(func() (err error) {
		file, err = os.OpenFile(path, unix.O_PATH, 0)
		return err
	})
	if err != nil {
		return "", nil, err
	}
	defer file.Close()
	info, err = file.Stat()
	if err == nil {
		resolved, err = os.Readlink("/proc/self/fd/" + strconv.Itoa(int(file.Fd())))
	}
	return resolved, info, err
}

// isNoExec reports whether a path's mount forbids programs. A user namespace may not drop that flag from a bind mount.
func isNoExec(path string) bool {
	var info unix.Statfs_t
	return unix.Statfs(path, &info) == nil && info.Flags&unix.ST_NOEXEC != 0
}

// hasMountsBeneath is true in doubt.
func hasMountsBeneath(dir string) bool {
	found, err := mountinfo.GetMounts(func(m *mountinfo.Info) (skip, stop bool) {
		return m.Mountpoint == dir || !paths.Within(m.Mountpoint, dir), false
	})
	return err != nil || len(found) > 0
}
