package store

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"syscall"

	"heddle/internal/auth"
	"heddle/internal/pb/storepb"
	"heddle/internal/rm/core"
	"heddle/internal/rm/delegation"
	"heddle/internal/rm/schedconf"
	"heddle/internal/rm/zookeeper"
	"heddle/internal/statedir"
	"heddle/internal/yarn"
)

// An import writes a whole state where there is none. A file is written under its draft name, and renamed. ZooKeeper takes
// many requests, so the first makes the record importingKey, and the last replaces that by the records of the start. Until
// then no ResourceManager opens the state, and another import may replace it.

var importingKey = recordKey{kindMeta, "importing"}

var errImportCutShort = refusal{errors.New("an import of Hadoop's state into ZooKeeper was cut short; run `heddle state import` again")}

// Imported is all that an import stores. Its Epoch is that of the first start, and its Cluster lies below that start's.
type Imported struct {
	core.Stored
	Ended       []*core.EndedApp
	AMRMKeys    auth.Keys
	Delegations delegation.State
	Mark        HadoopMark

	SchedulerConf *schedconf.Commit // nil if Hadoop has stored none
}

// Path is that of the state file.
func (s Settings) Path() string { return filepath.Join(s.Dir, stateName) }

// CheckVacant returns the error that Import would give for the directory as it is. It changes nothing.
func (s Settings) CheckVacant() error {
	if s.Dir == "" {
		return fmt.Errorf("%w; %s", statedir.ErrNoHome, s.adviceWithoutHome())
	}
	if s.Old.Has(stateName) {
		return errFileExists(filepath.Join(s.Old.Dir(), stateName))
	}
	switch _, err := os.Lstat(s.Path()); {
	case err == nil:
		return errFileExists(s.Path())
	case !errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("cannot keep state in %s: %w; run the import as the ResourceManager's user, or set %s", s.Dir, err, keyDir)
	}
	return s.CheckOwner()
}

// CheckOwner fails if root would write state that the directory's user could not open.
func (s Settings) CheckOwner() error {
	if info, err := os.Stat(s.Dir); err == nil && os.Geteuid() == 0 && info.Sys().(*syscall.Stat_t).Uid != 0 {
		return fmt.Errorf("%s belongs to another user, who could not open a state that root has written; run the import as that user", s.Dir)
	}
	return nil
}

func errFileExists(path string) error {
	return fmt.Errorf("there is state of Heddle's in %s already, which an import never overwrites; start the ResourceManager "+
		"to use it, or stop the ResourceManager and move that file away to import afresh", path)
}

// Import makes the state file, whole or not at all.
func Import(settings Settings, types yarn.ResourceTypes, in *Imported, log *slog.Logger) error {
	if err := settings.CheckVacant(); err != nil {
		return err
	}
	s := newStore(settings, types, log)
	defer s.Close()
	if err := s.openDir(); err != nil {
		return err
	}
	if err := settings.CheckVacant(); err != nil { // a ResourceManager may have run before the lock was taken
		return err
	}
	if in.SchedulerConf != nil { // first, since an import is refused once the state file is there
		if err := ImportSchedulerConf(settings, in.SchedulerConf, log); err != nil {
			return err
		}
	}
	file, _, err := openState(settings.Dir)
	if err == nil {
		s.db, err = openDatabase(file, true, true)
	}
	if err == nil {
		err = s.db.update(func(t txn) error { return s.putImported(t, in) })
	}
	if err == nil {
		err = adoptDraft(settings.Dir)
	}
	if err != nil {
		_ = os.Remove(filepath.Join(settings.Dir, draftName))
		return fmt.Errorf("cannot write %s: %w; check that its disk has free space, and import again", s.path, err)
	}
	return nil
}

func (s *Store) putImported(t txn, in *Imported) error {
	if err := create(t); err != nil {
		return err
	}
	b := newBatch()
	for i := range in.Apps {
		b.add(core.Write{Submission: &in.Apps[i].Submission, App: &in.Apps[i].AppRecord})
	}
	for _, app := range in.Ended {
		b.add(core.Write{Ended: app})
	}
	for i := range in.Nodes {
		b.add(core.Write{Node: &in.Nodes[i]})
	}
	if len(in.Labelling.Labels) > 0 {
		b.add(core.Write{Labelling: &in.Labelling})
	}
	if len(in.Attributes) > 0 {
		b.add(core.Write{Attributes: &in.Attributes})
	}
	errs := []error{s.apply(t, &b), putDelegations(t, delegation.Change{State: in.Delegations})}
	if !in.AMRMKeys.Current.IsZero() {
		errs = append(errs, t.put(amrmKeysKey, encodeKeys(in.AMRMKeys)))
	}
	for _, rk := range startKeys {
		errs = append(errs, t.put(rk, &storepb.Start{Epoch: in.Epoch - 1, ClusterTimestamp: in.Cluster}))
	}
	return errors.Join(append(errs, t.put(hadoopMarkKey, encodeHadoopMark(&in.Mark)))...)
}

// CheckSharedVacant is CheckVacant for ImportShared. list gives the names in a folder of records.
func CheckSharedVacant(list func(folder string) ([]string, error)) error {
	found := zookeeper.Records{}
	for _, folder := range sharedFolders() {
		names, err := list(folder)
		if err != nil {
			return err
		}
		for _, name := range names {
			found[zookeeper.Key{Folder: folder, Name: name}] = nil
		}
	}
	return checkVacant(found)
}

// ErrSharedExists says that ZooKeeper holds a state of Heddle's.
var ErrSharedExists = errors.New("there is state of Heddle's in ZooKeeper already, which an import never overwrites")

func checkVacant(found zookeeper.Records) error {
	if len(found) > 0 && !isUnfinishedImport(found) {
		return ErrSharedExists
	}
	return nil
}

func isUnfinishedImport(found zookeeper.Records) bool {
	_, marked := found[importingKey.sharedKey()]
	return marked
}

// ImportShared is Import for whoever has won the election.
func ImportShared(shared Shared, types yarn.ResourceTypes, in *Imported, log *slog.Logger) error {
	found, err := shared.Load(sharedFolders()...)
	if err != nil {
		return err
	}
	if err := checkVacant(found); err != nil {
		return err
	}
	records, err := importedRecords(types, in, log)
	if err != nil {
		return fmt.Errorf("cannot write a copy of the state in %s: %w", os.TempDir(), err)
	}
	for key := range found {
		if records[key] == nil {
			records[key] = nil // an earlier import wrote it
		}
	}
	importing := importingKey.sharedKey()
	marker, _ := importingKey.seal(&storepb.Start{}) // an empty message always encodes
	first := zookeeper.Records{importing: marker}
	last := zookeeper.Records{importing: nil} // small enough for one request
	delete(records, importing)
	for _, rk := range startKeys {
		last[rk.sharedKey()] = records[rk.sharedKey()]
		delete(records, rk.sharedKey())
	}
	for _, changes := range []zookeeper.Records{first, records, last} {
		if err := shared.Commit(changes); err != nil {
			return fmt.Errorf("the import was cut short: %w; run it again", err)
		}
	}
	return nil
}

// importedRecords encodes a state by writing it to an unlinked file.
func importedRecords(types yarn.ResourceTypes, in *Imported, log *slog.Logger) (zookeeper.Records, error) {
	s := newStore(Settings{}, types, log)
	defer s.Close()
	file, err := openUnlinked()
	if err != nil {
		return nil, err
	}
	s.db, err = openDatabase(file, true, false)
	if err != nil {
		return nil, err
	}
	records := zookeeper.Records{}
	return records, s.db.update(func(t txn) error {
		t.changes = records
		err := s.putImported(t, in)
		if err == nil && in.SchedulerConf != nil {
			err = t.putSchedulerConf(in.SchedulerConf, 1)
		}
		return err
	})
}
