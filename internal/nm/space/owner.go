package space

import (
	"cmp"
	"slices"
	"time"

	"heddle/internal/paths"
)

// The evidence that a container wrote an entry of its application's directory, weakest first.
const (
	noSign       = iota
	wasRunning   // it was running when the entry last changed, which was recently
	hasExited    // it has exited, and the entry changed recently
	wroteAnother // it has a stronger sign, but owns another directory already
	wroteEnough  // its processes have written at least half as many bytes as the entry has
	hasFailed    // it has failed, and the entry changed recently
	hasItOpen    // it has a file there open for writing
)

const (
	// recentChange is how long after its last change a tree is taken to be still growing.
	recentChange = 5 * time.Second
	// clockSlack allows for modification times, which come from a coarser clock.
	clockSlack = 20 * time.Millisecond
)

// assignOwners decides who wrote each entry of an application's directory, which all of its containers share: Spark's
// executors keep their spill and shuffle files there. What an ended container has left gets no owner.
func assignOwners(entries []*item, writers []*writer) {
	slices.SortFunc(entries, func(a, b *item) int { return cmp.Compare(b.amount[inBytes], a.amount[inBytes]) })
	hasDir := map[*writer]bool{}
	for _, least := range []int{hasItOpen, wasRunning} { // the certain ones first
		for _, it := range entries {
			if it.owners != nil {
				continue
			}
			if w, sign := likelyOwner(it, writers, hasDir); sign >= least {
				it.owners = []*Container{w.Container}
				it.guessed = sign != hasItOpen
				hasDir[w] = hasDir[w] || it.isDir()
			}
		}
	}
}

func (it *item) isDir() bool { return it.amount[inInodes] > 1 }

// likelyOwner returns the container with the strongest sign of having written an item. One that owns a directory
// already gets a second only if no other is likely, since a Spark executor has just one.
func likelyOwner(it *item, writers []*writer, hasDir map[*writer]bool) (best *writer, bestSign int) {
	var bestWeight int64
	for _, w := range writers {
		sign, weight := w.signOfWriting(it)
		if sign != hasItOpen && hasDir[w] && it.isDir() {
			sign = min(sign, wroteAnother)
			if time.Since(it.changed) >= recentChange {
				sign = noSign
			}
		}
		if sign == noSign {
			continue
		}
		if best == nil || cmp.Or(cmp.Compare(sign, bestSign), cmp.Compare(weight, bestWeight), w.ID.Compare(best.ID)) > 0 {
			best = w
			bestSign = sign
			bestWeight = weight
		}
	}
	return best, bestSign
}

// withoutMinorGuesses leaves out the items that are only guessed to be the container's, if deleting them would free
// little.
func withoutMinorGuesses(part *itemGroup, u unit) []*item {
	var total, largest int64
	for _, it := range part.items {
		if it.guessed {
			total += it.amount[u]
			largest = max(largest, it.amount[u])
		}
	}
	return slices.DeleteFunc(slices.Clone(part.items), func(it *item) bool {
		return it.guessed && (total < part.held/dominanceFactor || it.amount[u] < largest/dominanceFactor)
	})
}

// signOfWriting returns the strongest sign that the container wrote an item, and a weight that decides between
// containers with the same sign.
func (w *writer) signOfWriting(it *item) (sign int, weight int64) {
	for _, file := range w.files {
		if file.writable && paths.Within(file.path, it.path) {
			sign = hasItOpen
			weight += allocated(file.info)
		}
	}
	switch recent := time.Since(it.changed) < recentChange; {
	case sign == hasItOpen:
		return sign, weight
	case it.changed.Add(clockSlack).Before(w.Started):
		return noSign, 0
	case w.Failed && recent:
		return hasFailed, 0
	case it.amount[inBytes] >= exhausted[inBytes] && w.written >= it.amount[inBytes]/2:
		return wroteEnough, w.written
	case w.Exited && recent:
		return hasExited, 0
	case recent:
		return wasRunning, 0
	}
	return noSign, 0
}
