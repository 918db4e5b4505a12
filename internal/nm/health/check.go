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
	var stat unix.Statfs_t
	err := s.Statfs(root, &stat)
	for errors.Is(err, syscall.ENOENT) {
		root = filepath.Dir(root)
		err = s.Statfs(root, &stat)
	}
	if err != nil {
		return err
	}
	space := s.space(&stat)
	if space.Inodes.Free == 0 { // as the first probe takes it: a file system that does not count them
		space.Inodes = Level{}
	}
	return space.judge(false)
}

// CheckScripts finds the scripts that are there, and still cannot be run. ReadSettings has warned of the others.
func (s Settings) CheckScripts(m *conf.Machine) {
	for _, script := range s.scripts {
		if err := conf.CanRun(script.path); err != nil {
			m.Warn(scriptPrefix+"scripts", fmt.Sprintf("the node is unhealthy, since %v", err), "correct the script")
		}
	}
}
