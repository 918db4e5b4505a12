// Package threads keeps a node alive when the kernel refuses it new threads.
//
// The Go runtime starts a thread whenever all that it has are in system calls, and ends the process if it cannot. It
// never ends an idle thread. So the node starts its threads in advance, and limits how much of the work that blocks
// in system calls runs at once.
package threads

import (
	"runtime"
	"sync"
	"time"
)

// Reserve makes the runtime start threads until it has at least n for goroutines to run on.
func Reserve(n int) {
	var locked, released sync.WaitGroup
	locked.Add(n)
	for range n {
		released.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			locked.Done()
			locked.Wait()
		})
	}
	released.Wait()
}

const (
	// slots is how much work of one kind runs at once.
	slots = 8
	// longestHold keeps work that hangs on a failed disk from holding up all other work of its kind.
	longestHold = 5 * time.Second
)

// A Semaphore limits one kind of work that blocks threads.
type Semaphore chan struct{}

// NewSemaphore makes a semaphore that admits a few callers at a time.
func NewSemaphore() Semaphore { return make(Semaphore, slots) }

// Acquire waits for a slot. The slot is free again when release is called, or after longestHold.
func (s Semaphore) Acquire() (release func()) {
	s <- struct{}{}
	timer := time.AfterFunc(longestHold, func() { <-s })
	return func() {
		if timer.Stop() {
			<-s
		}
	}
}
