package nm

import (
	"log/slog"
	"sync"
	"time"

	"heddle/internal/nm/dirs"
)

// A deletionService deletes files, at once or after a delay, and owns the timers of the delayed work. It is safe for
// concurrent use, and calls nothing else while it holds its lock. Hadoop: DeletionService.
type deletionService struct {
	debugDelay time.Duration   // yarn.nodemanager.delete.debug-delay-sec; negative means never
	work       *sync.WaitGroup // the containerManager's, so that a stopping node waits for deletions under way
	log        *slog.Logger

	mu      sync.Mutex
	stopped bool
	timers  map[*time.Timer]struct{} // that have not fired
}

func newDeletionService(debugDelay time.Duration, work *sync.WaitGroup, log *slog.Logger) *deletionService {
	return &deletionService{debugDelay: debugDelay, work: work, log: log, timers: map[*time.Timer]struct{}{}}
}

// keepsFiles reports whether a debug delay is set, which means that an operator wants to look at containers' files.
func (d *deletionService) keepsFiles() bool { return d.debugDelay != 0 }

// remove deletes trees after the debug delay. Without a delay it waits for the disk, so the caller must not hold the
// containerManager's lock.
func (d *deletionService) remove(paths ...string) {
	switch {
	case d.debugDelay == 0:
		d.removeNow(paths...)
	case d.debugDelay > 0:
		d.after(d.debugDelay, func() { d.removeNow(paths...) })
	}
}

// removeNow deletes trees, whatever the debug delay. A failure is only logged.
func (d *deletionService) removeNow(paths ...string) {
	for _, path := range paths {
		if err := dirs.Remove(path); err != nil {
			d.log.Warn("cannot delete", "error", err)
		}
	}
}

// after runs a task in a goroutine after a delay, unless the service has been stopped by then.
func (d *deletionService) after(delay time.Duration, task func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.stopped {
		return
	}
	var timer *time.Timer
	timer = time.AfterFunc(delay, func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		delete(d.timers, timer)
		if !d.stopped {
			d.work.Go(task)
		}
	})
	d.timers[timer] = struct{}{}
}

// stop cancels all delayed tasks. Once it returns, no timer adds to the work group, so the caller may wait on that.
func (d *deletionService) stop() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.stopped = true
	for timer := range d.timers {
		timer.Stop()
	}
}
