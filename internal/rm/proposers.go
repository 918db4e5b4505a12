package rm

import "sync"

// inParallel runs the scheduler's proposers in global mode, since the pure scheduler starts no goroutine itself. The event
// loop's own goroutine runs the first.
func inParallel(n int, work func(int)) {
	var others sync.WaitGroup
	for i := 1; i < n; i++ {
		others.Go(func() { work(i) })
	}
	work(0)
	others.Wait()
}
