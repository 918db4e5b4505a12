package internalapi

import (
	"slices"

	"heddle/internal/sched"
)

// Preview is what a refresh of the queues would do.
type Preview struct {
	Warnings []string
	Queues   []QueueChange
}

// QueueChange is one queue that a refresh would add, remove or change.
type QueueChange struct {
	Path           string
	Added, Removed bool
	Limits         []LimitChange
	Applications   []string // the live ones in it and beneath it
}

// LimitChange is one effective limit. From or To is empty where the queue has no such limit.
type LimitChange struct{ Name, From, To string }

// Compare lists the queues whose effective limits differ.
func Compare(before, after []sched.QueueSummary) (changes []QueueChange) {
	old := make(map[string][]sched.Limit, len(before))
	for _, q := range before {
		old[q.Path] = q.Limits
	}
	for _, q := range after {
		limits, existed := old[q.Path]
		delete(old, q.Path)
		if changed := compareLimits(limits, q.Limits); !existed || len(changed) > 0 {
			changes = append(changes, QueueChange{Path: q.Path, Added: !existed, Limits: changed})
		}
	}
	for _, q := range before {
		if _, removed := old[q.Path]; removed {
			changes = append(changes, QueueChange{Path: q.Path, Removed: true})
		}
	}
	return changes
}

func compareLimits(before, after []sched.Limit) (changes []LimitChange) {
	value := func(limits []sched.Limit, name string) string {
		if i := slices.IndexFunc(limits, func(l sched.Limit) bool { return l.Name == name }); i >= 0 {
			return limits[i].Value
		}
		return ""
	}
	for _, l := range after {
		if from := value(before, l.Name); from != l.Value {
			changes = append(changes, LimitChange{l.Name, from, l.Value})
		}
	}
	for _, l := range before {
		if value(after, l.Name) == "" {
			changes = append(changes, LimitChange{Name: l.Name, From: l.Value})
		}
	}
	return changes
}
