package store

import (
	"errors"

	"heddle/internal/pb/storepb"
	"heddle/internal/record"
	"heddle/internal/rm/core"
	"heddle/internal/yarn"
)

var hadoopMarkKey = recordKey{kindMeta, "hadoop"}

// A HadoopMark says how Hadoop's store stood when its applications were imported or given up.
type HadoopMark struct {
	Stamp  []byte     // it changes each time that Hadoop's ResourceManager starts
	Newest yarn.AppID // the highest id in that store
}

// A Guard may refuse a start, and then nothing is written. first says that there is no state yet. mark is the stored one,
// or nil, and live are the stored applications. The mark that it returns takes the place of the stored one.
type Guard func(first bool, mark *HadoopMark, live []core.StoredApp) (*HadoopMark, error)

// A refusal is a Guard's error, or says that an import was cut short.
type refusal struct{ error }

func (e refusal) Unwrap() error { return e.error }

// IsRefusal reports whether opening the state has failed for a reason that only an operator can remove.
func IsRefusal(err error) bool {
	_, refused := errors.AsType[refusal](err)
	return refused
}

func (s *Store) askGuard(t txn, first bool, live []core.StoredApp) error {
	if s.settings.Guard == nil {
		return nil
	}
	var mark *HadoopMark
	var stored storepb.HadoopMark
	if cause := t.get(hadoopMarkKey, &stored); cause == nil {
		mark = &HadoopMark{Stamp: stored.Stamp, Newest: yarn.AppID{Cluster: stored.NewestClusterTimestamp, Seq: stored.NewestId}}
	} else if !errors.Is(cause, record.ErrMissing) {
		if err := s.setAside(t, hadoopMarkKey, cause); err != nil {
			return err
		}
	}
	next, err := s.settings.Guard(first, mark, live)
	switch {
	case err != nil:
		return refusal{err}
	case next == mark:
		return nil
	case next == nil:
		return t.delete(hadoopMarkKey)
	}
	return t.put(hadoopMarkKey, encodeHadoopMark(next))
}

func encodeHadoopMark(m *HadoopMark) *storepb.HadoopMark {
	return &storepb.HadoopMark{Stamp: m.Stamp, NewestClusterTimestamp: m.Newest.Cluster, NewestId: m.Newest.Seq}
}
