package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
	"golang.org/x/sys/unix"

	"heddle/internal/conf"
	"heddle/internal/pb/storepb"
	"heddle/internal/record"
	"heddle/internal/statedir"
)

// Check finds what would stop Open, and changes nothing.
func (s Settings) Check(m *conf.Machine) {
	if !s.Durable {
		CheckTemporary(m)
		return
	}
	if s.Dir == "" {
		m.Stop(keyDir, statedir.ErrNoHome.Error(), s.adviceWithoutHome())
		return
	}
	if err := conf.CanWriteIn(s.Dir); err != nil {
		m.Stop(keyDir, fmt.Sprintf("cannot keep state in %s: %v", s.Dir, err), "name a directory that the ResourceManager's user can write")
		return
	}
	path := filepath.Join(s.Old.Check(m, keyDir, s.Dir, stateName), stateName)
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return
	}
	switch err := checkFile(path); {
	case errors.Is(err, bolterrors.ErrTimeout):
		m.Note(keyDir, path+" is not checked, since a ResourceManager is using it", "")
	case err != nil:
		m.Stop(keyDir, fmt.Sprintf("cannot open the state in %s: %v", path, err), remedy(err))
	}
}

// CheckTemporary is for a store whose only file is an unlinked one: without recovery, or with failover.
func CheckTemporary(m *conf.Machine) {
	if err := conf.CanWriteIn(os.TempDir()); err != nil {
		m.Stop("TMPDIR", fmt.Sprintf("cannot make a temporary file for the state: %v", err), "name a directory that can be written")
	}
}

// checkFile reads the record of the last start, whose format is that of the file.
func checkFile(path string) error {
	if err := unix.Access(path, unix.R_OK|unix.W_OK); err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return recoverDamage(func() error {
		if err := (&database{file: file}).checkNotTruncated(); err != nil {
			return err
		}
		return viewFile(path, checkStart)
	})
}

func checkStart(t txn) error {
	readable := false
	for _, rk := range startKeys {
		err := t.get(rk, &storepb.Start{})
		if errors.Is(err, record.ErrNewer) {
			return err
		}
		readable = readable || err == nil
	}
	if !readable {
		return fmt.Errorf("%w: neither copy of its epoch can be read", errDamaged)
	}
	return nil
}

// CheckNoneLeftBehind fails if the file from before failover was switched on holds live applications. ZooKeeper knows
// nothing of them, so their containers would be killed as soon as their nodes registered.
func CheckNoneLeftBehind(settings Settings) error {
	if !settings.Durable {
		return nil
	}
	if path := filepath.Join(settings.Dir, stateName); settings.Dir != "" {
		if _, err := os.Stat(path); err == nil {
			return checkNoneLive(path)
		}
	}
	if settings.Old.Has(stateName) { // which a start without failover would have used
		return checkNoneLive(filepath.Join(settings.Old.Dir(), stateName))
	}
	return nil
}

// ErrInUse says that a ResourceManager has a state file open.
var ErrInUse = bolterrors.ErrTimeout

// viewFile reads a state file that no Store has open.
func viewFile(path string, read func(txn) error) error {
	return recoverDamage(func() error {
		db, err := bolt.Open(path, 0, &bolt.Options{ReadOnly: true, Timeout: time.Nanosecond})
		if err != nil {
			return err
		}
		defer db.Close()
		return db.View(func(tx *bolt.Tx) error { return read(txn{Tx: tx}) })
	})
}

func checkNoneLive(path string) error {
	var live int
	err := viewFile(path, func(t txn) error {
		live = len(t.all(kindLive))
		return nil
	})
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return fmt.Errorf("%s is in use by a ResourceManager without failover; stop that one, or set %s to another directory", path, keyDir)
	case err != nil:
		return fmt.Errorf("cannot tell whether %s holds live applications, which failover would lose: %w; "+
			"move it away to go on without them", path, err)
	case live > 0:
		return fmt.Errorf("failover would lose the live applications in %s (%d), since it keeps its state in ZooKeeper; "+
			"run without it until they have ended, or move that file away to give them up", path, live)
	}
	return nil
}
