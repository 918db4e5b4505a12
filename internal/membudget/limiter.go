// Package membudget bounds the memory that a port holds while it waits for its peers: requests that have come in part,
// and replies that have not been read.
//
// A bound that refused newcomers would let a few stalled peers shut out everyone else. So when a port holds too much,
// it drops the peers that have kept it waiting longest, and one that sends and reads promptly never notices.
package membudget

import (
	"cmp"
	"container/list"
	"sync"
)

// Limit is what one port holds at most, in bytes, unless a single peer holds it all.
const Limit = 256 << 20

// A Limiter is one port's books. Its zero value has the Limit.
type Limiter struct {
	Limit int // zero means the package's

	mu      sync.Mutex
	total   int
	waiting list.List // of *Account, the longest without progress first
	dropped int
}

// An ConnUsage is what one connection holds.
type ConnUsage struct {
	Drop func() // ends the connection, without waiting

	held    int
	element *list.Element
	dropped bool
}

// Hold books more bytes to an account, or with a negative number fewer, which counts as progress.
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
	usage.held, l.total = usage.held+bytes, l.total+bytes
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
		first.dropped, l.total, l.dropped = true, l.total-first.held, l.dropped+1
		stalled = append(stalled, first)
	}
	return stalled
}

// Dropped counts the connections that were dropped since it was last called.
func (l *Limiter) Dropped() (n int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	n, l.dropped = l.dropped, 0
	return n
}
