// Package schedconf is the Capacity Scheduler's mutable configuration as plain values: the requests that change it, its
// versions, and what a queue's administrator may change. It does no I/O. Package rm validates and applies a version, and
// package store keeps it. See docs/scheduler-conf.md.
//
// Hadoop: MutableCSConfigurationProvider.
package schedconf

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// Values are the properties of a configuration, with their ${variables} unexpanded. None is empty.
type Values map[string]string

// A Revision is one version of the configuration. It is immutable.
type Revision struct {
	Version int64
	Values  Values
	Time    time.Time // when it was made
	// FollowsFile says that a refresh or a start still reads the queue file. That holds for a cluster which has run from the file,
	// until its first change by API.
	FollowsFile bool
	// HadoopDigest is that of Hadoop's stored configuration, as it was imported or given up. It is nil if none was found.
	HadoopDigest []byte
}

// A Change is an entry of the history: what made one version from the one before. The first version has no edits.
type Change struct {
	Version int64
	Time    time.Time
	User    string
	Action  string
	Edits   []Edit
}

// An Edit is one property that has changed. From or To is empty where it is not set.
type Edit struct{ Key, From, To string }

// The actions of a Change.
const (
	ActionUpdate   = "update"
	ActionRollback = "rollback"
	ActionFormat   = "format" // the values are the queue file's
	ActionImport   = "import" // the values are those of Hadoop's store
	ActionKeep     = "keep"   // the values have been kept, although Hadoop's store has changed
)

// A Commit is a new version, with its entry in the history.
type Commit struct {
	Revision Revision
	Change   Change
}

// Next makes the version after r. If r is nil, that is the first.
func (r *Revision) Next(values Values, user, action string, now time.Time) *Commit {
	next := &Commit{Revision{Version: 1, Values: values, Time: now}, Change{Version: 1, Time: now, User: user, Action: action}}
	if r != nil {
		next.Revision.Version = r.Version + 1
		next.Revision.HadoopDigest = r.HadoopDigest
		next.Change.Version = r.Version + 1
		next.Change.Edits = Diff(r.Values, values)
	}
	return next
}

// At gives the values of an earlier version. The history has the newest change first.
func (r *Revision) At(version int64, history []Change) (Values, error) {
	values := maps.Clone(r.Values)
	reached := r.Version
	for i, change := range history {
		isFirst := i == len(history)-1 && len(change.Edits) == 0
		if reached <= version || change.Version != reached || isFirst {
			break
		}
		for _, edit := range change.Edits {
			values.set(edit.Key, edit.From)
		}
		reached--
	}
	if reached != version {
		return nil, fmt.Errorf("there is no version %d to go back to; the current one is %d, and `heddle schedulerconf -history` "+
			"lists those that are kept", version, r.Version)
	}
	return values, nil
}

// Diff lists the properties that differ, in order of key.
func Diff(before, after Values) (edits []Edit) {
	for key, value := range after {
		if before[key] != value {
			edits = append(edits, Edit{key, before[key], value})
		}
	}
	for key, value := range before {
		if after[key] == "" {
			edits = append(edits, Edit{Key: key, From: value})
		}
	}
	slices.SortFunc(edits, func(a, b Edit) int { return strings.Compare(a.Key, b.Key) })
	return edits
}

func (v Values) set(key, value string) {
	if value == "" {
		delete(v, key)
	} else {
		v[key] = value
	}
}

// Keys are sorted.
func (v Values) Keys() []string { return slices.Sorted(maps.Keys(v)) }

// Digest tells one configuration from another.
func (v Values) Digest() []byte {
	sum := sha256.New()
	for _, key := range v.Keys() {
		fmt.Fprintf(sum, "%q=%q", key, v[key])
	}
	return sum.Sum(nil)
}

// MaxBytes bounds the keys and values of one version together.
const MaxBytes = 8 << 20

// CheckSize refuses a configuration that is too large to store.
func (v Values) CheckSize() error {
	size := 0
	for key, value := range v {
		size += len(key) + len(value)
	}
	if size > MaxBytes {
		return fmt.Errorf("the configuration would have %d bytes, and at most %d MiB can be stored; remove some queues", size, MaxBytes>>20)
	}
	return nil
}
