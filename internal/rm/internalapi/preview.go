package internalapi

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"

	"heddle/internal/conf"
	"heddle/internal/sched"
	"heddle/internal/webapp"
)

// Preview is what a refresh of the queues would do.
type Preview struct {
	Warnings  []string
	Queues    []QueueChange
	Placement []PlacementChange
}

// MaxCandidateBytes bounds the body of a POST to PreviewRoute, which is a candidate for the queue file. The parameter
// "file" gives its name.
const MaxCandidateBytes = 8 << 20

// A CandidateReader reads the candidate from a request.
type CandidateReader func() (conf.Candidate, error)

func candidateIn(r *http.Request) CandidateReader {
	return func() (conf.Candidate, error) {
		name := fmt.Sprintf("%.200s", cmp.Or(r.URL.Query().Get("file"), "candidate"))
		text, err := io.ReadAll(http.MaxBytesReader(nil, r.Body, MaxCandidateBytes))
		if _, tooLong := errors.AsType[*http.MaxBytesError](err); tooLong {
			err = webapp.Errorf(http.StatusRequestEntityTooLarge, "%s is larger than %d MiB", name, MaxCandidateBytes>>20)
		}
		return conf.Candidate{Name: name, Text: text}, err
	}
}

// PreviewHandler serves ConfPreviewRoute.
func PreviewHandler(preview func(*http.Request) (Preview, error)) http.Handler {
	return jsonRoute(func(r *http.Request) (any, error) { return preview(r) })
}

// A PlacementChange says whose next applications would go to another queue.
type PlacementChange struct {
	sched.PlacementChange
	Applications []string // the live ones that were submitted in this way; they stay where they are
}

// PlacementChanges lists what a comparison has found.
func PlacementChanges(diff *sched.PlacementDiff) (changes []PlacementChange) {
	for _, found := range diff.Changes() {
		change := PlacementChange{PlacementChange: found}
		for _, id := range diff.AppsOf(found) {
			change.Applications = append(change.Applications, id.String())
		}
		changes = append(changes, change)
	}
	return changes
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
