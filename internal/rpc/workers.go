package rpc

import "sync"

// maxIdleWorkers bounds the stacks that a burst of slow calls leaves behind.
const maxIdleWorkers = 1024

// workers runs each call on a goroutine of its own, so that a slow one delays no other. It reuses them because a
// new goroutine must grow its stack several times to decode a request, which costs more than the decoding.
type workers struct {
	running sync.WaitGroup

	mu      sync.Mutex
	idle    []chan call // a stack: the last to become idle has the warmest cache
	stopped bool
}

func (w *workers) run(c call) {
	w.mu.Lock()
	if last := len(w.idle) - 1; last >= 0 {
		inbox := w.idle[last]
		w.idle = w.idle[:last]
		w.mu.Unlock()
		inbox <- c
		return
	}
	w.mu.Unlock()
	w.spawn(c)
}

func (w *workers) spawn(first call) {
	inbox := make(chan call, 1)
	inbox <- first
	w.running.Go(func() {
		for c := range inbox {
			c.answer()
			if !w.markIdle(inbox) {
				return
			}
		}
	})
}

// markIdle puts a worker in the pool. It reports false if the worker should exit instead.
func (w *workers) markIdle(inbox chan call) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.stopped || len(w.idle) >= maxIdleWorkers {
		return false
	}
	w.idle = append(w.idle, inbox)
	return true
}

// stop waits for the calls under way. No more may be run.
func (w *workers) stop() {
	w.mu.Lock()
	w.stopped = true
	for _, inbox := range w.idle {
		close(inbox)
	}
	w.mu.Unlock()
	w.running.Wait()
}
