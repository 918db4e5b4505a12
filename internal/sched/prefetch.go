package sched

import "heddle/internal/sched/prefetch"

// Prefetch asks for what the release of some containers will touch, one level of pointers at a time. The grants that
// follow mostly go to the same accounts.
func Prefetch[T any](containers []T, entry func(T) *Container) {
	for _, c := range containers {
		prefetch.Of(entry(c).account)
	}
	for _, c := range containers {
		a := entry(c).account
		prefetch.Of(a.Parent)
		prefetch.Of(&a.demand.open)
		prefetch.Of(&a.App.unfetched)
	}
	for _, c := range containers {
		a := entry(c).account
		if user := a.Parent; user != nil {
			prefetch.Of(user.Parent)
			user.members.prefetch(a.slot)
		}
		prefetch.Next(a.App.unfetched)
		if open := a.demand.open; len(open) > 0 {
			prefetch.Of(open[0])
		}
	}
}

// prefetch asks for a slot and every second match above it. In a small tree, those between share their cache lines.
func (t *tournamentTree) prefetch(slot int) {
	for i := len(t.entries)/2 + slot; i > 0; i /= 4 {
		prefetch.Of(&t.entries[i])
	}
}
