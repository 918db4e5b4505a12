// Package parallel searches on several goroutines, for the scheduler, which starts none itself.
package parallel

import (
	"slices"
	"sync"
	"sync/atomic"
)

// chunk is how many indexes a goroutine takes at a time, so that one that starts late or is interrupted holds up little.
const chunk = 32

// First returns the least index below count that matches, or count if none does. It calls matches on up to so many
// goroutines at once, including its caller's, and perhaps for later indexes too. No call is under way when it returns.
func First(goroutines, count int, matches func(i int) bool) int {
	var taken atomic.Int64
	found := make([]int, min(goroutines, count/chunk+1))
	search := func(goroutine int) {
		found[goroutine] = count
		for {
			start := int(taken.Add(chunk)) - chunk
			if start >= count {
				return
			}
			for i := start; i < min(start+chunk, count); i++ {
				if matches(i) {
					found[goroutine] = i
					taken.Store(int64(count)) // every earlier chunk has been taken
					return
				}
			}
		}
	}
	var others sync.WaitGroup
	for goroutine := 1; goroutine < len(found); goroutine++ {
		others.Go(func() { search(goroutine) })
	}
	search(0)
	others.Wait()
	return slices.Min(found)
}
