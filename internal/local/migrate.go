package local

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"heddle/internal/conf"
)

// migrateState moves the ResourceManager's state into stateDir, for a --dir that the first release wrote with recovery on.
// That release kept the state under hadoop.tmp.dir, unless the user had set a state-dir. This reads the previous run's
// configuration, so call it before that is replaced.
func (d *directory) migrateState() error {
	const oldName = "heddle-rm-state"
	state := d.join(workDir, stateDir)
	if d.has(filepath.Join(workDir, stateDir)) || !d.has(filepath.Join(confDir, yarnSite)) {
		return nil
	}
	if inside := filepath.Join(workDir, "tmp", oldName); d.has(inside) {
		return os.Rename(d.join(inside), state)
	}
	last, err := conf.Load(d.join(confDir), nil)
	if err != nil { // the files are about to be written anew, and say nothing of any state
		return nil
	}
	r := last.Reader()
	if !r.Bool(recoveryKey, false) || r.Has(stateDirKey) {
		return nil
	}
	outside := filepath.Join(strings.TrimPrefix(r.String("hadoop.tmp.dir", ""), "file:"), oldName)
	if !isPrivateDirectory(outside) {
		return nil
	}
	if err := d.copyState(outside); err != nil {
		return fmt.Errorf("cannot copy this cluster's state from %s to %s: %w; to start without it, make the latter an empty directory",
			outside, state, err)
	}
	return nil
}

// copyState leaves the original in place, since a ResourceManager with the same hadoop.tmp.dir may rely on it.
func (d *directory) copyState(from string) error {
	lock, err := os.Open(filepath.Join(from, "lock"))
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_SH|unix.LOCK_NB); err != nil {
		return fmt.Errorf("a ResourceManager is using it, and must be stopped first (%w)", err)
	}
	draft := filepath.Join(workDir, stateDir+".new")
	if err := d.remove(draft); err != nil {
		return err
	}
	if err := os.Mkdir(d.join(draft), 0o700); err != nil {
		return err
	}
	if err := os.CopyFS(d.join(draft), os.DirFS(from)); err != nil {
		return err
	}
	return os.Rename(d.join(draft), d.join(workDir, stateDir))
}
