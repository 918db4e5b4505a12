package core

import (
	"iter"
	"slices"

	"heddle/internal/sched"
)

// PageSize is the most items that a listing holds at a time.
const PageSize = 64

// Pages is a listing that is read PageSize items at a time. Range over it with the lock held: it releases the lock while
// the loop's body runs. A page is never empty, and is valid only until the next.
type Pages[T any] iter.Seq[[]T]

// inPages yields the descriptions of the items, except those for which describe returns false.
// It reports whether the caller wants more.
func inPages[T, R any](items []T, describe func(T) (R, bool), lock sched.ReadLock, yield func([]R) bool) (more bool) {
	page := make([]R, 0, min(len(items), PageSize))
	for some := range slices.Chunk(items, PageSize) {
		page = page[:0]
		for _, item := range some {
			if description, wanted := describe(item); wanted {
				page = append(page, description)
			}
		}
		more = true
		lock.Without(func() {
			if len(page) > 0 {
				more = yield(page)
			}
		})
		if !more {
			return false
		}
	}
	return true
}
