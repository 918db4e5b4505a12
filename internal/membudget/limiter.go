package membudget

import (
	"cmp"
	"container/list"
	"sync"
)

// Limit is what one port holds at most, in bytes, unless a single peer holds it all.
const Limit = 256 << 20

// A Limiter totals the bytes that one port's connections hold, and drops connections to keep the total within its
// limit. The zero value is ready for use.
type Limiter struct {
	Limit int // zero means the package's Limit

	mu      sync.Mutex
	total   int
	waiting list.List // of *ConnUsage, the longest without progress first
	dropped int
}

// A ConnUsage is the bytes that one connection holds.
type ConnUsage struct {
	Drop func() // ends the connection, without waiting

	held    int
	element *list.Element
	dropped bool
}

// Hold adds bytes to a connection's usage. A negative number releases them, which counts as progress. If the total is
// then over the limit, it drops the connections that have gone longest without progress, but never the last one.
func (l *Limiter) Hold(usage *ConnUsage, bytes int) {
	for _, stalled := range l.add(usage, bytes) {
		stalled.Drop()
	}
}

func (l *Limiter) add(usage *ConnUsage, bytes int) (stalled []*ConnUsage) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if usage.dropped || bytes == 0 {
		return nil
	}
	usage.held = usage.held + bytes
	l.total = l.total + bytes
	switch {
	case usage.held == 0:
		l.waiting.Remove(usage.element)
		usage.element = nil
	case usage.element == nil:
		usage.element = l.waiting.PushBack(usage)
	case bytes < 0:
		l.waiting.MoveToBack(usage.element)
	}
	for l.total > cmp.Or(l.Limit, Limit) && l.waiting.Len() > 1 {
		first := l.waiting.Remove(l.waiting.Front()).(*ConnUsage)
		first.dropped = true
		l.total = l.total - first.held
		l.dropped = l.dropped + 1
		stalled = append(stalled, first)
	}
	return stalled
}

// Dropped counts the connections that were dropped since it was last called.
func (l *Limiter) Dropped() (n int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	n = l.dropped
	l.dropped = 0
	return n
}
