package space

import (
	"cmp"
	"strings"
	"time"

	"heddle/internal/yarn"
)

// The signs that a container wrote something in its application's directory, weakest first.
const (
	noSign = iota
	wasRunning
	hasExited
	wroteEnough
	hasFailed
	hasItOpen
)

const (
	// lately is how long after its last change a tree is taken to be still growing.
	lately = 5 * time.Second
	// clockSlack allows for modification times, which come from a coarser clock.
	clockSlack = 20 * time.Millisecond
)

// likelyOwner chooses among the application's containers, which all share its directory: Spark's executors keep their
// spill and shuffle files there. It returns none for what an ended container has left.
func likelyOwner(it *item, writers map[yarn.ContainerID]*writer) []*Container {
	var best *writer
	var bestSign int
	var bestWeight int64
	for _, w := range writers {
		if w.ID.Attempt.App != it.app || w.Process == nil {
			continue
		}
		sign, weight := w.signOfWriting(it)
		if sign == noSign {
			continue
		}
		if best == nil || cmp.Or(cmp.Compare(sign, bestSign), cmp.Compare(weight, bestWeight), w.ID.Compare(best.ID)) > 0 {
			best, bestSign, bestWeight = w, sign, weight
		}
	}
	if best == nil {
		return nil
	}
	return []*Container{best.Container}
}

// signOfWriting also gives a weight, which decides between containers that show the same sign.
func (w *writer) signOfWriting(it *item) (sign int, weight int64) {
	for _, file := range w.files {
		if file.writable && within(file.path, it.path) {
			sign = hasItOpen
			weight += allocated(file.info)
		}
	}
	switch recent := time.Since(it.changed) < lately; {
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

func within(path, dir string) bool { return path == dir || strings.HasPrefix(path, dir+"/") }
