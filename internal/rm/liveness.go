package rm

import (
	"context"
	"sync/atomic"
	"time"
)

var processStart = time.Now()

// uptime reads the monotonic clock, so that setting the date expires nobody.
func uptime() time.Duration { return time.Since(processStart) }

// lastHeard is when a peer last called.
type lastHeard struct{ at atomic.Int64 }

func (h *lastHeard) now()                        { h.at.Store(int64(uptime())) }
func (h *lastHeard) when() time.Duration         { return time.Duration(h.at.Load()) }
func (h *lastHeard) before(t time.Duration) bool { return h.when() < t }

// watchLiveness looks for late sessions a few times in each heartbeat interval, which costs less than a timer for each.
func (d *daemon) watchLiveness(ctx context.Context, ready func()) error {
	s := d.settings
	every(ctx, ready, max(min(s.core.Sched.Heartbeat, s.core.MasterExpiry, time.Second)/4, time.Millisecond), func() {
		d.tracker.expire(ctx)
		d.masters.expire(ctx)
	})
	return nil
}

// every calls f at an interval, until ctx ends.
func every(ctx context.Context, ready func(), interval time.Duration, f func()) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	ready()
	for {
		select {
		case <-ticker.C:
			f()
		case <-ctx.Done():
			return
		}
	}
}
