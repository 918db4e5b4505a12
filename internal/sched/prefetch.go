package sched

import "heddle/internal/prefetch"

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
		prefetch.Of(a.Parent.Parent)
		a.Parent.members.prefetch(a.slot)
		prefetch.Next(a.App.unfetched)
		if open := a.demand.open; len(open) > 0 {
			prefetch.Of(open[0])
		}
	}
}

func (b *bracket) prefetch(slot int) {
	for i := len(b.tree)/2 + slot; i > 0; i /= 4 { // four entries share a line
		prefetch.Of(&b.tree[i])
	}
}
