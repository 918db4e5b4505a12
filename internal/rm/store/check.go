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

// CheckTemporary is for a store whose only file is a nameless one: without recovery, or with failover.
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
		db, err := bolt.Open(path, 0, &bolt.Options{ReadOnly: true, Timeout: time.Nanosecond})
		if err != nil {
			return err
		}
		defer db.Close()
		return db.View(func(tx *bolt.Tx) error { return checkStart(txn{Tx: tx}) })
	})
}

func checkStart(t txn) error {
	readable := false
	for _, p := range startKeys {
		err := t.get(p, &storepb.Start{})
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
