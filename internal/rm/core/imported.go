package core

import (
	"time"

	"heddle/internal/yarn"
)

// These apply the core's rules to state that comes from Hadoop's store.

// MayRetry reports whether an application whose last attempt has failed gets another.
func (s *StoredApp) MayRetry(settings Settings, now time.Time) bool {
	a := &app{core: &Core{settings: settings, now: now}, submission: &s.Submission}
	var failures int32
	for _, r := range s.Attempts {
		if a.countsTowardMaxAttempts(r) {
			failures++
		}
	}
	return a.maxAttempts() > 1 && failures < a.maxAttempts()
}

// ReplayLabelChanges gives the labels that a cluster without any has after these changes.
func ReplayLabelChanges(changes []yarn.LabelChange) (yarn.Labelling, error) {
	t := labelTable{assigned: map[yarn.NodeID]string{}}
	for _, change := range changes {
		for _, label := range change.Add {
			if err := t.add(label); err != nil {
				return yarn.Labelling{}, err
			}
		}
		t.replace(change.Replace)
		t.remove(change.Remove)
	}
	for _, label := range t.assigned {
		if label != "" && t.find(label) < 0 {
			return yarn.Labelling{}, errUnknownLabel(label)
		}
	}
	return t.labelling(), nil
}
