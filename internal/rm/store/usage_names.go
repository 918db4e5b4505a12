package store

import (
	"cmp"
	"maps"
	"slices"

	"heddle/internal/rm/core"
)

// Users choose the types of their applications, and may name new queues. Without these limits on what one segment has of
// one user, such names could fill the store, and push out everyone's older usage.
const (
	mostTypes  = 20
	mostSeries = 1000 // pairs of a queue and a type

	otherType  = "(other)"
	otherQueue = "root.(other)"
)

// limitNames renames each user's least used types, and then pairs, beyond the limits. The user's totals stay as they are.
func (r rowSums) limitNames() {
	r.keepLargest(mostTypes,
		func(k core.UsageKey) core.UsageKey { return core.UsageKey{User: k.User, Type: k.Type} },
		func(k *core.UsageKey) { k.Type = otherType })
	r.keepLargest(mostSeries,
		func(k core.UsageKey) core.UsageKey { return core.UsageKey{User: k.User, Queue: k.Queue, Type: k.Type} },
		func(k *core.UsageKey) {
			k.Queue = otherQueue
			k.Type = otherType
		})
}

// keepLargest renames the rows of all but the most groups of each user that have held the most memory.
func (r rowSums) keepLargest(most int, groupOf func(core.UsageKey) core.UsageKey, rename func(*core.UsageKey)) {
	held := map[core.UsageKey]float64{}
	for key, figures := range r {
		held[groupOf(key)] += figures.Allocated.MemorySeconds
	}
	groups := slices.SortedFunc(maps.Keys(held), func(a, b core.UsageKey) int {
		return cmp.Or(cmp.Compare(held[b], held[a]), compareOwners(a, b))
	})
	kept := map[string]int{}
	surplus := map[core.UsageKey]bool{}
	for _, group := range groups {
		renamed := group
		rename(&renamed)
		switch {
		case renamed == group:
		case kept[group.User] < most:
			kept[group.User]++
		default:
			surplus[group] = true
		}
	}
	for key, figures := range r {
		if surplus[groupOf(key)] {
			delete(r, key)
			rename(&key)
			r.add(&core.UsageRow{UsageKey: key, Figures: *figures})
		}
	}
}
