package rm

import (
	"context"
	"log/slog"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"heddle/internal/service"
)

// The daemon sets the garbage collector's percentage (GOGC) from the rate of allocation. Nearly all garbage comes from calls
// that have been answered, and nearly all of the live heap is the core's state. So a fixed percentage would either waste
// memory on a large, calm cluster, or make a busy one mark that state again and again.
//
// The cost of a collection is proportional to the live heap, and so is the garbage that is allowed between two collections.
// The collector's share of the processor is therefore proportional to the rate of allocation divided by the percentage.
// A percentage that follows the rate holds that share near a fortieth of a core. It is kept so low because on a busy machine
// each collection leaves a backlog of calls. Beyond maxGarbage, memory counts for more than that share.
const (
	maxGarbage     = 1280 << 20 // bytes between two collections, unless minGCPercent allows more
	minGCPercent   = 30
	maxGCPercent   = 300
	gcPercentPerMB = 8 // for each MB that is allocated in a paceInterval
	paceInterval   = time.Second
)

// Listings of ended applications and reports on usage make garbage many times faster than calls do, and must not grow the heap.
// While they run, the percentage stays what the calls alone have set.
const heavyReading = 1 << 20 // bytes of historyRead in a paceInterval, from which they count as running

// historyRead is about how many bytes listings and reports have read from the store since the pacer last looked. It is global
// because the garbage collector is.
var historyRead atomic.Uint64

// paceGC keeps the heap within nine tenths of the process's cgroup limit, and adjusts the percentage until ctx ends.
// The operator's GOMEMLIMIT replaces the first, and GOGC the second.
func paceGC(ctx context.Context, log *slog.Logger) {
	if _, err := memlimit.Set(memlimit.WithRefreshInterval(ctx, time.Minute)); err != nil {
		log.Debug("no memory limit is taken from a cgroup", "error", err)
	}
	if os.Getenv("GOGC") != "" {
		return
	}
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}}
	var p gcPacer
	service.Every(ctx, paceInterval, func() {
		metrics.Read(samples)
		allocated := samples[0].Value.Uint64()
		live := samples[1].Value.Uint64()
		before := p.percent
		p.observe(allocated, live, historyRead.Swap(0) >= heavyReading)
		if p.percent != before {
			debug.SetGCPercent(p.percent)
		}
	})
}

type gcPacer struct {
	allocated uint64  // bytes, since the process started
	rate      float64 // bytes in a paceInterval, smoothed so that one burst does not grow the heap
	percent   int
}

// observe ends an interval. What was allocated in one with heavy reading does not count toward the rate.
func (p *gcPacer) observe(allocated, live uint64, reading bool) {
	if !reading {
		p.rate += (float64(allocated-p.allocated) - p.rate) / 3
	}
	p.allocated = allocated
	forRate := gcPercentPerMB * p.rate / (1 << 20)
	forGarbage := 100 * maxGarbage / float64(max(live, 1))
	percent := max(min(forRate, forGarbage, maxGCPercent), minGCPercent)
	p.percent = int(percent) / 10 * 10 // so that it changes seldom, since each change stops the world
}
