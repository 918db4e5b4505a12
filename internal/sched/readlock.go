package sched

import "slices"

// A ReadLock is the lock that a reader holds to keep the event loop from taking a turn.
//
// A read whose length grows with the cluster is given one, and lets go of it again and again, so that a turn
// never waits long.
//
// Anything may have changed once either method returns. A reader may go on ranging over a map, as Go allows, or over
// a slice whose elements are never moved.
type ReadLock interface {
	// Yield is called for each item of a read, and releases the lock for a moment after every few.
	Yield()
	// Without runs f, which must not look at anything that a turn changes, with the lock released.
	Without(f func())
}

// YieldsPerHold is how many items a read looks at before it lets a turn in. An item takes a microsecond or two at most, and
// a reader that let go after each would get through only one for each turn of a busy scheduler.
const YieldsPerHold = 64

// NoLock is for a read during which no turn can be taken.
var NoLock ReadLock = noLock{}

type noLock struct{}

func (noLock) Yield()           {}
func (noLock) Without(f func()) { f() }

// shortList is a length at which work on a list costs less than the wait for a turn that releasing the lock may bring.
const shortList = 16

// Sort sorts a reader's own list, with the lock released if it is long.
func Sort[T any](lock ReadLock, list []T, compare func(a, b T) int) {
	if len(list) <= shortList {
		slices.SortFunc(list, compare)
		return
	}
	lock.Without(func() { slices.SortFunc(list, compare) })
}

// Append adds to a reader's own list. Growing a long list copies it, and may have to help the garbage collector first, so that is
// done with the lock released. The caller must be ready for a Yield.
func Append[T any](lock ReadLock, list []T, item T) []T {
	if len(list) == cap(list) && len(list) > shortList {
		lock.Without(func() { list = slices.Grow(list, len(list)) })
	}
	return append(list, item)
}
