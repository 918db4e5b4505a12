package store

import (
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"heddle/internal/record"
	"heddle/internal/rm/core"
	"heddle/internal/rm/zookeeper"
	"heddle/internal/yarn"
)

// With failover the records live in ZooKeeper, and the bbolt file is a nameless copy that serves reads and holds the
// indexes. A transaction on the file ends by committing the records that it changed to ZooKeeper, and is undone if that
// fails, so the copy never shows what a successor would not find.

// Shared is the records that ResourceManagers share, as the active one sees them. A *zookeeper.Term is one.
type Shared interface {
	Load(folders ...string) (zookeeper.Records, error)
	Commit(zookeeper.Records) error
}

var sharedKinds = []kind{kindMeta, kindSubmission, kindLive, kindNode, kindEnded, bucketDamaged}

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

func checkNoneLive(path string) error {
	var live int
	err := recoverDamage(func() error {
		db, err := bolt.Open(path, 0, &bolt.Options{ReadOnly: true, Timeout: time.Nanosecond})
		if err != nil {
			return err
		}
		defer db.Close()
		return db.View(func(tx *bolt.Tx) error {
			live = len(txn{Tx: tx}.all(kindLive))
			return nil
		})
	})
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return fmt.Errorf("%s is in use by a ResourceManager without failover; stop that one, or set %s to another directory", path, keyDir)
	case err != nil:
		return fmt.Errorf("cannot tell whether %s holds live applications, which failover would lose: %w; move it away to go on without them", path, err)
	case live > 0:
		return fmt.Errorf("failover would lose the live applications in %s (%d), since it keeps its state in ZooKeeper; "+
			"run without it until they have ended, or move that file away to give them up", path, live)
	}
	return nil
}

// OpenShared is Open for a ResourceManager that has won the election.
func OpenShared(shared Shared, settings Settings, types yarn.ResourceTypes, log *slog.Logger) (*Store, core.Stored, error) {
	s := newStore(settings, types, log)
	s.path = "ZooKeeper, or its copy in " + os.TempDir()
	stored, err := s.openShared(shared)
	if err == nil {
		return s, stored, nil
	}
	_ = s.Close()
	switch {
	case errors.Is(err, record.ErrNewer):
		err = fmt.Errorf("%w; run that version", err)
	case errors.Is(err, errDamaged):
		err = fmt.Errorf("%w; restore it, or delete its root to start without any applications", err)
	}
	return nil, core.Stored{}, fmt.Errorf("cannot open the state in %s: %w", s.path, err)
}

func (s *Store) openShared(shared Shared) (stored core.Stored, err error) {
	folders := make([]string, len(sharedKinds))
	for i, k := range sharedKinds {
		folders[i] = string(k)
	}
	records, err := shared.Load(folders...)
	if err != nil {
		return stored, err
	}
	file, err := openUnlinked()
	if err != nil {
		return stored, err
	}
	if s.db, err = openDatabase(file, true, false); err != nil {
		return stored, err
	}
	s.db.shared = shared
	err = s.db.update(func(t txn) (err error) {
		fresh := len(records) == 0
		if !fresh {
			err = s.copyIn(t, records)
		}
		if err == nil {
			stored, err = s.start(t, fresh)
		}
		if err == nil {
			err = s.indexEnded(t)
		}
		return err
	})
	return stored, err
}

// copyIn goes in order of key, without which bbolt takes quadratic time.
func (s *Store) copyIn(t txn, records zookeeper.Records) error {
	if err := createBuckets(t); err != nil {
		return err
	}
	found := make([]rawRecord, 0, len(records))
	for key, value := range records {
		if p, ok := parseSharedKey(key); ok {
			found = append(found, rawRecord{p, value})
		} else {
			s.log.Warn("passing over a node in ZooKeeper that is not a record", "folder", key.Folder, "name", key.Name)
		}
	}
	slices.SortFunc(found, func(a, b rawRecord) int { return strings.Compare(a.key, b.key) })
	for _, r := range found {
		if err := t.bucket(r.kind).Put([]byte(r.key), r.bytes); err != nil {
			return err
		}
	}
	return startHistory(t)
}

func (s *Store) indexEnded(t txn) error {
	var add []recordKey
	for _, r := range t.all(kindEnded) {
		entries, err := s.storedIndexEntries(t, r.recordKey)
		if err != nil {
			return err
		}
		add = append(add, entries...)
	}
	return s.reindex(t, nil, add)
}

// shareChange remembers a change for ZooKeeper, with nil for a deletion.
func (t txn) shareChange(p recordKey, sealed []byte) {
	if t.changes != nil && p != historySizeKey && slices.Contains(sharedKinds, p.kind) {
		t.changes[p.sharedKey()] = sealed
	}
}

func (k kind) holdsApps() bool { return k == kindSubmission || k == kindLive || k == kindEnded }

// sharedKey gives an application's records one name, so that they change together.
func (p recordKey) sharedKey() zookeeper.Key {
	if p.kind.holdsApps() {
		return zookeeper.Key{Folder: string(p.kind), Name: p.app().String()}
	}
	return zookeeper.Key{Folder: string(p.kind), Name: url.QueryEscape(p.key)}
}

func parseSharedKey(key zookeeper.Key) (p recordKey, ok bool) {
	if p.kind = kind(key.Folder); p.kind.holdsApps() {
		id, _ := yarn.ParseAppID(key.Name)
		p = appRecordKey(p.kind, id)
	} else {
		p.key, _ = url.QueryUnescape(key.Name)
	}
	return p, p.sharedKey() == key
}
