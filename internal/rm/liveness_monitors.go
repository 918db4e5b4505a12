package rm

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// A livenessClock measures the time for which the daemon has been listening. It moves only when watchLiveness looks,
// and by a bounded step, so neither setting the date nor freezing the process expires a peer.
type livenessClock struct{ elapsed atomic.Int64 }

func (c *livenessClock) now() time.Duration { return time.Duration(c.elapsed.Load()) }

// lastHeard is when a peer last called, by the livenessClock.
type lastHeard struct{ at atomic.Int64 }

func (h *lastHeard) set(t time.Duration)         { h.at.Store(int64(t)) }
func (h *lastHeard) when() time.Duration         { return time.Duration(h.at.Load()) }
func (h *lastHeard) before(t time.Duration) bool { return h.when() < t }

// livenessInterval is a few times in each heartbeat interval.
func (s Settings) livenessInterval() time.Duration {
	return max(min(s.core.Sched.Heartbeat, s.core.AMExpiry, time.Second)/4, time.Millisecond)
}

// watchLiveness looks for late sessions at an interval, which costs less than a timer for each.
func (d *activeServices) watchLiveness(ctx context.Context, ready func()) error {
	var prober sync.WaitGroup
	defer prober.Wait()
	prober.Go(func() { d.tracker.probeSuspects(ctx) })

	interval := d.settings.livenessInterval()
	last := time.Now()
	every(ctx, ready, interval, func() {
		now := time.Now()
		d.advanceClock(now.Sub(last), interval)
		last = now
		d.tracker.expire(ctx)
		d.ams.expire(ctx)
	})
	return nil
}

func (d *activeServices) advanceClock(passed, interval time.Duration) {
	const worthLogging = 5 * time.Second
	d.clock.elapsed.Add(int64(min(passed, 2*interval)))
	if passed > worthLogging {
		d.log.Warn("the ResourceManager was frozen or overloaded; that time counts toward no expiry", "for", passed.Round(time.Millisecond))
	}
}

// listenFor waits until the daemon has listened for so long, and reports false if ctx ends first.
func (d *activeServices) listenFor(ctx context.Context, wait time.Duration) bool {
	for until := d.clock.now() + wait; d.clock.now() < until; {
		select {
		case <-time.After(max(until-d.clock.now(), d.settings.livenessInterval())):
		case <-ctx.Done():
			return false
		}
	}
	return true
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
