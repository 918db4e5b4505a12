package rm

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"heddle/internal/service"
)

// A livenessClock measures the time for which the daemon has been able to hear calls. It moves only at its ticks, and by a
// bounded step, so neither setting the date nor freezing the process expires a node or an AM.
type livenessClock struct {
	interval time.Duration // between two ticks
	log      *slog.Logger
	elapsed  atomic.Int64
}

func newLivenessClock(interval time.Duration, log *slog.Logger) *livenessClock {
	return &livenessClock{interval: interval, log: log}
}

// livenessInterval gives a few ticks in each heartbeat interval.
func (s Settings) livenessInterval() time.Duration {
	return max(min(s.core.Sched.Heartbeat, s.core.AMExpiry, time.Second)/4, time.Millisecond)
}

func (c *livenessClock) now() time.Duration { return time.Duration(c.elapsed.Load()) }

// run advances the clock at each tick, and then calls onTick, until ctx ends.
func (c *livenessClock) run(ctx context.Context, onTick func()) {
	last := time.Now()
	service.Every(ctx, c.interval, func() {
		now := time.Now()
		c.advance(now.Sub(last))
		last = now
		onTick()
	})
}

// advance takes the real time that has passed since the last tick.
func (c *livenessClock) advance(passed time.Duration) {
	const worthLogging = 5 * time.Second
	c.elapsed.Add(int64(min(passed, 2*c.interval)))
	if passed > worthLogging {
		c.log.Warn("the ResourceManager was frozen or overloaded; that time counts toward no expiry", "for", passed.Round(time.Millisecond))
	}
}

// sleep waits until this clock has advanced by d. If ctx ends first, it returns ctx's error.
func (c *livenessClock) sleep(ctx context.Context, d time.Duration) error {
	until := c.now() + d
	for c.now() < until {
		if err := service.Sleep(ctx, max(until-c.now(), c.interval)); err != nil {
			return err
		}
	}
	return nil
}
