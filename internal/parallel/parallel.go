// Package parallel searches on several goroutines, for the scheduler, which starts none itself.
package parallel

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// chunk is how many items a goroutine takes at a time, so that one that starts late or is interrupted holds up little.
	chunk = 64
	// linger is how long a helper polls for the next search. To wake a thread takes about as long as a whole search.
	linger = 500 * time.Microsecond
)

// A Searcher runs one search at a time. Its zero value is ready for use, and it has no goroutine while it is idle.
type Searcher[T any] struct {
	current atomic.Pointer[search[T]]
	helpers atomic.Int32
}

type search[T any] struct {
	matches func(*T) bool
	working sync.RWMutex // each goroutine at work holds it for reading

	mu      sync.Mutex
	next    func() *T // nil once no more items are needed
	chunks  int       // that have been taken
	found   *T
	foundIn int // the number of its chunk
}

// First returns the first item that matches, or nil. It calls next, which ends the items with nil, on one goroutine at a
// time. It calls matches on up to so many at once, including its caller's, and perhaps for later items too. No call is under
// way when it returns.
func (s *Searcher[T]) First(goroutines int, next func() *T, matches func(*T) bool) *T {
	this := &search[T]{next: next, matches: matches}
	s.current.Store(this)
	for int(s.helpers.Load()) < min(goroutines, runtime.GOMAXPROCS(0))-1 {
		s.helpers.Add(1)
		go s.help()
	}
	this.work()
	s.current.Store(nil)
	this.working.Lock()
	defer this.working.Unlock()
	return this.found
}

func (s *Searcher[T]) help() {
	defer s.helpers.Add(-1)
	var last *search[T]
	for until := time.Now().Add(linger); time.Now().Before(until); runtime.Gosched() {
		if next := s.current.Load(); next != nil && next != last {
			next.work()
			last = next
			until = time.Now().Add(linger)
		}
	}
}

// work returns once no more items are needed, so a later call does nothing.
func (s *search[T]) work() {
	s.working.RLock()
	defer s.working.RUnlock()
	var buffer [chunk]*T
	for {
		items, number := s.take(buffer[:0])
		if len(items) == 0 {
			return
		}
		if i := slices.IndexFunc(items, s.matches); i >= 0 {
			s.note(items[i], number)
		}
	}
}

func (s *search[T]) take(items []*T) (_ []*T, number int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.next != nil && len(items) < chunk {
		if item := s.next(); item != nil {
			items = append(items, item)
		} else {
			s.next = nil
		}
	}
	s.chunks++
	return items, s.chunks
}

// note ends the search, but for the earlier chunks that are still being checked.
func (s *search[T]) note(match *T, number int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.next = nil
	if s.found == nil || number < s.foundIn {
		s.found = match
		s.foundIn = number
	}
}
