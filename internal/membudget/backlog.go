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

// A Ledger is one port's books. Its zero value has the Limit.
type Ledger struct {
	Limit int // zero means the package's

	mu      sync.Mutex
	total   int
	waiting list.List // of *Account, the longest without progress first
	dropped int
}

// An Account is what one connection holds.
type Account struct {
	Drop func() // ends the connection, without waiting

	held    int
	place   *list.Element
	dropped bool
}

// Hold books more bytes to an account, or with a negative number fewer, which counts as progress.
func (l *Ledger) Hold(a *Account, bytes int) {
	for _, stalled := range l.book(a, bytes) {
		stalled.Drop()
	}
}

func (l *Ledger) book(a *Account, bytes int) (stalled []*Account) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if a.dropped || bytes == 0 {
		return nil
	}
	a.held, l.total = a.held+bytes, l.total+bytes
	switch {
	case a.held == 0:
		l.waiting.Remove(a.place)
		a.place = nil
	case a.place == nil:
		a.place = l.waiting.PushBack(a)
	case bytes < 0:
		l.waiting.MoveToBack(a.place)
	}
	for l.total > cmp.Or(l.Limit, Limit) && l.waiting.Len() > 1 {
		first := l.waiting.Remove(l.waiting.Front()).(*Account)
		first.dropped, l.total, l.dropped = true, l.total-first.held, l.dropped+1
		stalled = append(stalled, first)
	}
	return stalled
}

// Dropped counts the connections that were dropped since it was last called.
func (l *Ledger) Dropped() (n int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	n, l.dropped = l.dropped, 0
	return n
}
