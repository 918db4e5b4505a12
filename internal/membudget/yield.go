package membudget

import (
	"sync/atomic"
	"time"
)

var (
	started   = time.Now()
	nextYield atomic.Int64 // nanoseconds after started
)

// YieldCore lets any thread that waits for this core run. A long read never blocks, so without this the kernel would
// keep a thread that has just been woken, such as the scheduler's, waiting for a whole time slice of milliseconds.
//
// After it has yielded for some time, it does not yield again for as long, so a read still gets half of a busy core.
func YieldCore() {
	before := time.Since(started)
	if int64(before) < nextYield.Load() {
		return
	}
	yieldThread()
	after := time.Since(started)
	nextYield.Store(int64(after + (after - before)))
}
