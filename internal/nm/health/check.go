package health

import (
	"errors"
	"fmt"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"heddle/internal/conf"
)

// CheckDisk returns why the first check would put a directory out of use. Unlike that check, it creates nothing.
func (s Settings) CheckDisk(root string) error {
	if err := conf.CanWriteIn(root); err != nil {
		return err
	}
	var space unix.Statfs_t
	err := unix.Statfs(root, &space)
	for errors.Is(err, syscall.ENOENT) {
		root = filepath.Dir(root)
		err = unix.Statfs(root, &space)
	}
	if err != nil {
		return err
	}
	if space.Ffree == 0 {
		space.Files = 0 // some file systems always report no free inodes, and only making a file would tell
	}
	return s.spaceOf(&space).checkFull(false)
}

// CheckScripts warns of the health scripts that exist but cannot be run. ReadSettings has warned of those that do not
// exist.
func (s Settings) CheckScripts(m *conf.Machine) {
	for _, script := range s.scripts {
		if err := conf.CanRun(script.path); err != nil {
			m.Warn(scriptPrefix+"scripts", fmt.Sprintf("the node is unhealthy, since %v", err), "correct the script")
		}
	}
}
