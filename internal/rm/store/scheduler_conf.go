package store

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"heddle/internal/pb/storepb"
	"heddle/internal/record"
	"heddle/internal/rm/schedconf"
	"heddle/internal/yarn"
)

// The scheduler's mutable configuration is one record with its current version, and one for each change in its history.
// With failover they lie in ZooKeeper among the others. Without it they have a state file of their own, so that the queues
// outlive a run without recovery, and an operator's removal of the applications' state.
//
// ZooKeeper gets a large commit in order of name, so a change comes before the version that it makes. A change that a crash has
// left without its version is never shown, and the next one replaces it.

const (
	schedulerConfDir = "scheduler-conf"
	changePrefix     = "scheduler-change-"

	// maxChangeBytes bounds the history, which each takeover reads.
	maxChangeBytes = 16 << 20
)

var schedulerConfKey = recordKey{kindMeta, "scheduler-conf"}

func changeKey(version int64) recordKey {
	return recordKey{kindMeta, fmt.Sprintf("%s%019d", changePrefix, version)}
}

// SchedulerConfSettings say how the mutable configuration is kept.
type SchedulerConfSettings struct {
	Durable    bool // even if the rest of the state is not
	MaxChanges int

	// Start is called once as the store opens, and may refuse the start. first says that there is no other state yet. stored is nil
	// if there is no configuration yet, or if it is damaged. What it returns is stored, unless it is nil.
	Start func(first bool, stored *schedconf.Revision, damage error) (*schedconf.Commit, error)
}

// SchedulerConfPath is that of the configuration's state file.
func (s Settings) SchedulerConfPath() string {
	return filepath.Join(s.Dir, schedulerConfDir, stateName)
}

// openSchedulerConfFile opens the configuration's own file, as a Store that holds nothing else.
func (s *Store) openSchedulerConfFile() error {
	if s.settings.Dir == "" {
		return s.openDir() // which says what to set
	}
	settings := Settings{Dir: filepath.Join(s.settings.Dir, schedulerConfDir), Durable: true, DirFlag: s.settings.DirFlag}
	s.confFile = newStore(settings, nil, s.log)
	if err := s.confFile.openDir(); err != nil {
		return err
	}
	_, err := s.confFile.open()
	if err == nil {
		return nil
	}
	advice := remedy(err)
	if errors.Is(err, errDamaged) {
		advice = "restore it from a backup, or move it away to start from the queue file"
	}
	return refusal{fmt.Errorf("cannot open the stored queues in %s: %w; %s", s.confFile.path, err, advice)}
}

// startSchedulerConf is the last step of the transaction t of a start, so a refusal leaves no trace of that start.
func (s *Store) startSchedulerConf(t txn, first bool) error {
	settings := s.settings.SchedulerConf
	if settings == nil || settings.Start == nil {
		return nil
	}
	start := func(t txn) error {
		stored, damage := t.schedulerConf()
		if errors.Is(damage, record.ErrNewer) {
			return damage
		}
		next, err := settings.Start(first, stored, damage)
		switch {
		case err != nil:
			return refusal{err}
		case next == nil:
			return nil
		case damage != nil:
			err = s.setAside(t, schedulerConfKey, damage)
		}
		return errors.Join(err, t.putSchedulerConf(next, settings.MaxChanges))
	}
	if s.db.shared != nil || !s.settings.Durable && !settings.Durable {
		return start(t)
	}
	if err := s.openSchedulerConfFile(); err != nil {
		return refusal{err}
	}
	return s.confFile.update(start)
}

// checkSchedulerConfFile writes the configuration's file back if it has left its path. A failure is only logged, since
// applications do not depend on that file.
func (s *Store) checkSchedulerConfFile() {
	if s.confFile == nil {
		return
	}
	err := s.confFile.check()
	if err != nil && !s.confFileFailed {
		s.log.Error("a restart may not find the stored queues; save them with `heddle schedulerconf -getconf`",
			"file", s.confFile.path, "cause", err)
	}
	s.confFileFailed = err != nil
}

// confStore is the store that has the configuration's records.
func (s *Store) confStore() *Store {
	if s.confFile != nil {
		return s.confFile
	}
	return s
}

// SaveSchedulerConf returns once the new version is durable. After an error it may be so too.
func (s *Store) SaveSchedulerConf(next *schedconf.Commit) error {
	in := s.confStore()
	if err := in.update(func(t txn) error { return t.putSchedulerConf(next, s.settings.SchedulerConf.MaxChanges) }); err != nil {
		return fmt.Errorf("cannot save the queues in %s: %w", in.path, err)
	}
	return nil
}

// SchedulerConfHistory gives the changes up to a version, the newest first. It ends before one that is damaged.
func (s *Store) SchedulerConfHistory(version int64) (history []schedconf.Change, err error) {
	err = s.confStore().db.view(func(t txn) error {
		for ; ; version-- {
			var p storepb.SchedulerConfChange
			if cause := t.get(changeKey(version), &p); cause != nil {
				if !errors.Is(cause, record.ErrMissing) {
					s.log.Error("the history of the queues ends at a damaged record", "version", version, "cause", cause)
				}
				return nil
			}
			change := schedconf.Change{Version: version, Time: decodeTime(p.Time), User: p.User, Action: p.Action}
			for _, edit := range p.Edits {
				change.Edits = append(change.Edits, schedconf.Edit{Key: edit.Key, From: edit.From, To: edit.To})
			}
			history = append(history, change)
		}
	})
	return history, err
}

// schedulerConf gives nil if there is none.
func (t txn) schedulerConf() (*schedconf.Revision, error) {
	var p storepb.SchedulerConf
	if err := t.get(schedulerConfKey, &p); errors.Is(err, record.ErrMissing) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	stored := &schedconf.Revision{
		Version: p.Version, Values: schedconf.Values{}, Time: decodeTime(p.Time), FollowsFile: p.FollowsFile, HadoopDigest: p.HadoopDigest,
	}
	for _, property := range p.Properties {
		stored.Values[property.Key] = property.Value
	}
	return stored, nil
}

func (t txn) putSchedulerConf(next *schedconf.Commit, maxChanges int) error {
	version := next.Revision.Version
	whole := &storepb.SchedulerConf{
		Version: version, Time: yarn.EpochMillis(next.Change.Time), FollowsFile: next.Revision.FollowsFile,
		HadoopDigest: next.Revision.HadoopDigest,
	}
	for _, key := range next.Revision.Values.Keys() {
		whole.Properties = append(whole.Properties, &storepb.SchedulerProperty{Key: key, Value: next.Revision.Values[key]})
	}
	change := &storepb.SchedulerConfChange{Time: yarn.EpochMillis(next.Change.Time), User: next.Change.User, Action: next.Change.Action}
	for _, edit := range next.Change.Edits {
		change.Edits = append(change.Edits, &storepb.SchedulerEdit{Key: edit.Key, From: edit.From, To: edit.To})
	}
	return errors.Join(t.put(changeKey(version), change), t.put(schedulerConfKey, whole), t.pruneChanges(version, maxChanges))
}

// pruneChanges keeps the newest changes up to a version, within both limits.
func (t txn) pruneChanges(version int64, maxChanges int) error {
	var errs []error
	size := 0
	for _, r := range slices.Backward(t.all(kindMeta)) {
		digits, isChange := strings.CutPrefix(r.key, changePrefix)
		if !isChange {
			continue
		}
		number, _ := strconv.ParseInt(digits, 10, 64) // one that is garbled counts as the oldest
		if number <= version {
			size += len(r.bytes)
		}
		if number > version || number <= version-int64(maxChanges) || size > maxChangeBytes && number != version {
			errs = append(errs, t.delete(r.recordKey))
		}
	}
	return errors.Join(errs...)
}

// PeekSchedulerConf reads the configuration's own file, and changes nothing. It gives nil if there is none, and fails while a
// ResourceManager has the file open.
func (s Settings) PeekSchedulerConf() (stored *schedconf.Revision, err error) {
	if _, err := os.Lstat(s.SchedulerConfPath()); s.Dir == "" || errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	err = viewFile(s.SchedulerConfPath(), func(t txn) (err error) {
		stored, err = t.schedulerConf()
		return err
	})
	return stored, err
}

// ImportSchedulerConf stores Hadoop's configuration in the configuration's own file, as the next version if that has one.
func ImportSchedulerConf(settings Settings, in *schedconf.Commit, log *slog.Logger) error {
	s := newStore(settings, nil, log)
	defer s.Close()
	if err := s.openSchedulerConfFile(); err != nil {
		return err
	}
	return s.confFile.update(func(t txn) error {
		stored, err := t.schedulerConf()
		if err != nil {
			return fmt.Errorf("cannot read the stored queues in %s: %w; move that file away, and import again", s.confFile.path, err)
		}
		if stored == nil {
			return t.putSchedulerConf(in, settings.SchedulerConf.MaxChanges)
		}
		next := stored.Next(in.Revision.Values, in.Change.User, in.Change.Action, in.Change.Time)
		next.Revision.HadoopDigest = in.Revision.HadoopDigest
		return t.putSchedulerConf(next, settings.SchedulerConf.MaxChanges)
	})
}
