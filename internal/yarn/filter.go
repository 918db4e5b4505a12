package yarn

import (
	"slices"
	"strings"
	"time"
)

// Selects reports whether the filter takes an application, leaving Scope and Limit to the caller.
// Hadoop: ClientRMService.getApplications.
func (f *AppFilter) Selects(r *AppReport) bool {
	return anyOrNone(f.States, func(s AppState) bool { return s == r.State }) &&
		anyOrNone(f.Users, func(user string) bool { return user == r.User }) &&
		anyOrNone(f.Types, func(kind string) bool { return strings.EqualFold(kind, r.Type) }) &&
		anyOrNone(f.Tags, func(tag string) bool { return slices.Contains(r.Tags, tag) }) &&
		anyOrNone(f.Queues, func(queue string) bool { return inQueue(r.Queue, queue) }) &&
		(f.Name == "" || f.Name == r.Name) &&
		within(r.Submitted, f.StartedFrom, f.StartedTo) && within(r.Finished, f.FinishedFrom, f.FinishedTo)
}

func anyOrNone[T any](wanted []T, matches func(T) bool) bool {
	return len(wanted) == 0 || slices.ContainsFunc(wanted, matches)
}

// inQueue reports whether name denotes the queue at path. It may be the path, with or without "root.", or the leaf's
// own name.
func inQueue(path, name string) bool {
	rest, found := strings.CutSuffix(path, name)
	return found && (rest == "" || strings.HasSuffix(rest, "."))
}

func within(t, from, to time.Time) bool {
	return !t.Before(from) && (to.IsZero() || !t.After(to))
}
