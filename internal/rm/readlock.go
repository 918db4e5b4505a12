package rm

import (
	"sync"

	"heddle/internal/membudget"
	"heddle/internal/rm/core"
	"heddle/internal/sched"
)

// A coreLock gives the core to a turn or to one reader. Unlike a plain mutex, it never lets a reader that has just released
// it take it back ahead of a turn that waits.
type coreLock struct {
	turns   sync.RWMutex
	readers sync.Mutex // reads fill caches in the core, so readers exclude each other too
}

// A readLock is one reader's hold on the core. It is a sched.ReadLock.
type readLock struct {
	*coreLock
	yields int
}

func (r *readLock) lock() {
	r.readers.Lock()
	r.turns.RLock()
	r.yields = 0
}

func (r *readLock) unlock() {
	r.turns.RUnlock()
	r.readers.Unlock()
}

// Yield lets a waiting turn in, at every sched.YieldsPerHold calls.
func (r *readLock) Yield() {
	r.yields++
	if r.yields == sched.YieldsPerHold {
		r.Without(membudget.YieldCore)
	}
}

// Without runs f with the core unlocked. Turns may change the core meanwhile.
func (r *readLock) Without(f func()) {
	r.unlock()
	defer r.lock()
	f()
}

// read runs f between two turns. It holds up the loop, so f must only copy, and nothing whose size grows with the cluster.
func (l *eventLoop) read(f func(*core.Core)) {
	r := readLock{coreLock: &l.lock}
	r.lock()
	defer r.unlock()
	f(l.core)
}

// scan is read for an f that visits many things. f must call the lock's Yield as it goes, which lets turns in.
func (l *eventLoop) scan(f func(*core.Core, sched.ReadLock)) {
	r := &readLock{coreLock: &l.lock}
	r.lock()
	defer r.unlock()
	f(l.core, r)
}
