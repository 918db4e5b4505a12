package store

import (
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"slices"
	"strings"

	"heddle/internal/record"
	"heddle/internal/rm/core"
	"heddle/internal/rm/zookeeper"
	"heddle/internal/yarn"
)

// With failover the records live in ZooKeeper, and the bbolt file is an unlinked copy that serves reads and holds the
// indexes. A transaction on the file ends by committing the records that it changed to ZooKeeper, and is undone if that
// fails, so the copy never shows what a successor would not find.

// Shared is the records that ResourceManagers share, as the active one sees them. A *zookeeper.Term is one.
type Shared interface {
	Load(folders ...string) (zookeeper.Records, error)
	Read(zookeeper.Key) ([]byte, error)
	Commit(zookeeper.Records) error
}

var sharedKinds = []kind{kindMeta, kindSubmission, kindLive, kindNode, kindEnded, kindDelegation, kindUsageJournal, bucketDamaged}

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
	case IsRefusal(err):
		return nil, core.Stored{}, err
	case errors.Is(err, record.ErrNewer):
		err = fmt.Errorf("%w; run that version", err)
	case errors.Is(err, errDamaged):
		err = fmt.Errorf("%w; restore it, or delete its root to start without any applications", err)
	}
	return nil, core.Stored{}, fmt.Errorf("cannot open the state in %s: %w", s.path, err)
}

func sharedFolders() []string {
	folders := make([]string, len(sharedKinds))
	for i, k := range sharedKinds {
		folders[i] = string(k)
	}
	return folders
}

func (s *Store) openShared(shared Shared) (stored core.Stored, err error) {
	records, err := shared.Load(sharedFolders()...)
	if err != nil {
		return stored, err
	}
	if isUnfinishedImport(records) {
		return stored, errImportCutShort
	}
	file, err := openUnlinked()
	if err != nil {
		return stored, err
	}
	s.db, err = openDatabase(file, true, false)
	if err != nil {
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

// copyIn fills the empty file with the records from ZooKeeper. It goes in order of key,
// without which bbolt takes quadratic time.
func (s *Store) copyIn(t txn, records zookeeper.Records) error {
	if err := createBuckets(t); err != nil {
		return err
	}
	found := make([]rawRecord, 0, len(records))
	for key, value := range records {
		if rk, ok := parseSharedKey(key); ok {
			found = append(found, rawRecord{rk, value})
		} else {
			s.log.Warn("passing over a znode that is not a record", "folder", key.Folder, "name", key.Name)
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
func (t txn) shareChange(rk recordKey, sealed []byte) {
	if t.changes != nil && rk != historySizeKey && (slices.Contains(sharedKinds, rk.kind) || rk.kind == kindArchive) {
		t.changes[rk.sharedKey()] = sealed
	}
}

func (k kind) holdsApps() bool { return k == kindSubmission || k == kindLive || k == kindEnded }

// sharedKey gives an application's records one name, so that they change together.
func (rk recordKey) sharedKey() zookeeper.Key {
	if rk.kind.holdsApps() {
		return zookeeper.Key{Folder: string(rk.kind), Name: rk.app().String()}
	}
	return zookeeper.Key{Folder: string(rk.kind), Name: url.QueryEscape(rk.key)}
}

func parseSharedKey(key zookeeper.Key) (rk recordKey, ok bool) {
	rk.kind = kind(key.Folder)
	if rk.kind.holdsApps() {
		id, _ := yarn.ParseAppID(key.Name)
		rk = appRecordKey(rk.kind, id)
	} else {
		rk.key, _ = url.QueryUnescape(key.Name)
	}
	return rk, rk.sharedKey() == key
}
