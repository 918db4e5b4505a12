// Package store keeps the ResourceManager's durable state in one bbolt file, or with failover in ZooKeeper (shared.go).
//
// Open begins a new epoch and gives back the live applications and the known nodes. From then on the event loop hands the
// core's changes to Write, which only queues them. Run commits all that has gathered in one transaction (a group commit),
// and reports that.
// Ended applications stay on disk, where Ended and EndedPages find them, until they are too many or too old.
// So does the usage by hour (usage.go).
//
// The format (record.go, encode.go, decode.go and package storepb) knows nothing of bbolt. See docs/state.md.
//
// Hadoop: RMStateStore, with LeveldbRMStateStore or ZKRMStateStore. The formats are not compatible.
package store

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"

	"heddle/internal/auth"
	"heddle/internal/histogram"
	"heddle/internal/record"
	"heddle/internal/rm/core"
	"heddle/internal/rm/delegation"
	"heddle/internal/yarn"
)

// A Store is the ResourceManager's state store, open. It is safe for concurrent use.
type Store struct {
	codec
	settings Settings
	log      *slog.Logger
	path     string // only for messages, unless there is a lock
	db       *database

	confFile       *Store // see scheduler_conf.go; nil unless the scheduler's configuration has a file of its own
	confFileFailed bool   // its last check failed; only Run uses it

	commits histogram.Operation

	updateMu sync.Mutex // see writeback.go
	lock     *os.File   // the directory's lock file; nil if the state file is unlinked

	keysMu sync.Mutex
	keys   auth.Keys

	delegations delegation.State // as loaded, until TakeDelegations

	queueMu sync.Mutex
	queue   []core.Write
	queued  chan struct{} // holds a value if the queue may not be empty

	damagedEnded sync.Map // the recordKeys that readers have found damaged, for the writer to set aside

	epoch        int64
	usageReads   usageReads
	damagedUsage sync.Map // the recordKeys that have been logged
}

func newStore(settings Settings, types yarn.ResourceTypes, log *slog.Logger) *Store {
	return &Store{
		codec: codec{types}, settings: settings, log: log,
		path: filepath.Join(settings.Dir, stateName), queued: make(chan struct{}, 1),
	}
}

// Open loads the state and makes a new epoch durable, along with a first AMRM key if there is none.
func Open(settings Settings, types yarn.ResourceTypes, log *slog.Logger) (*Store, core.Stored, error) {
	s := newStore(settings, types, log)
	if !settings.Durable {
		s.path = "a temporary file in " + os.TempDir()
	} else if err := s.openDir(); err != nil {
		_ = s.Close()
		return nil, core.Stored{}, err
	}
	stored, err := s.open()
	if err != nil {
		_ = s.Close()
		if !IsRefusal(err) {
			err = fmt.Errorf("cannot open the state in %s: %w; %s", s.path, err, remedy(err))
		}
		return nil, core.Stored{}, err
	}
	return s, stored, nil
}

func (s *Store) open() (stored core.Stored, err error) {
	var file *os.File
	fresh := true
	if s.settings.Durable {
		file, fresh, err = openState(s.settings.Dir)
	} else {
		file, err = openUnlinked()
	}
	if err != nil {
		return stored, err
	}
	s.db, err = openDatabase(file, fresh, s.settings.Durable)
	if err != nil {
		return stored, err
	}
	err = s.db.update(func(t txn) (err error) {
		stored, err = s.start(t, fresh)
		return err
	})
	if err == nil && fresh && s.settings.Durable {
		err = adoptDraft(s.settings.Dir)
	}
	return stored, err
}

func remedy(err error) string {
	switch {
	case errors.Is(err, record.ErrNewer):
		return "run that version, or restore a backup from before the upgrade"
	case errors.Is(err, errDamaged):
		return "restore it from a backup, or move it away to start without any applications"
	}
	return "check that the disk has free space, that the file is this user's, and that no other program has it open"
}

// Close releases the directory. Call it after Run has returned.
func (s *Store) Close() (err error) {
	if s.db != nil {
		err = s.db.bolt.Close()
	}
	if s.confFile != nil {
		err = errors.Join(err, s.confFile.Close())
	}
	if s.lock != nil {
		_ = s.lock.Close()
	}
	return err
}

// Commits counts the transactions since Open. With failover, each includes its write to ZooKeeper.
func (s *Store) Commits() histogram.OperationSnapshot { return s.commits.Snapshot() }

// AMRMKeys gives the stored keys of AMRM tokens. Their bytes must not be changed.
func (s *Store) AMRMKeys() auth.Keys {
	s.keysMu.Lock()
	defer s.keysMu.Unlock()
	return s.keys
}

// SaveAMRMKeys returns once the keys are durable. After an error they must not be used.
func (s *Store) SaveAMRMKeys(keys auth.Keys) error {
	s.keysMu.Lock()
	defer s.keysMu.Unlock()
	if err := s.update(func(t txn) error { return t.put(amrmKeysKey, encodeKeys(keys)) }); err != nil {
		return fmt.Errorf("cannot save the AMRM keys in %s: %w", s.path, err)
	}
	s.keys = keys
	return nil
}

func (s *Store) logDamage(rk recordKey, cause error) {
	s.log.Error("setting aside a damaged record", "record", rk.String(), "cause", cause, "file", s.path)
}

// setAside deals with a record that could not be read. A newer format is not damage, and comes back as the error.
func (s *Store) setAside(t txn, rk recordKey, cause error) error {
	if errors.Is(cause, record.ErrNewer) {
		return cause
	}
	s.logDamage(rk, cause)
	return t.setAside(rk)
}
