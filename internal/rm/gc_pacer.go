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

// Listings of ended applications make garbage many times faster than calls do, and must not grow the heap in proportion to
// the core's state. While they run, the percentage stays what the calls alone have set, unless that allows less than
// listingGarbage.
const (
	heavyListing   = 1 << 20  // bytes of historyRead in a paceInterval, from which listings count as running
	listingGarbage = 32 << 20 // bytes
)

// historyRead is about how many bytes of ended applications listings have read since the pacer last looked. It is global
// because the garbage collector is.
var historyRead atomic.Uint64

// usageRead is the same for reports on usage. Their sums can multiply a small heap within one paceInterval, so a percentage that
// was raised for their garbage would allow far more than was meant. It stays what the calls have set.
var usageRead atomic.Uint64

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
		listed := historyRead.Swap(0)
		reported := usageRead.Swap(0)
		before := p.percent
		switch {
		case reported >= heavyListing:
			p.observeReport(allocated, live)
		case listed >= heavyListing:
			p.observeListing(allocated, live)
		default:
			p.observe(allocated, live)
		}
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

// observe ends an interval without heavy listings.
func (p *gcPacer) observe(allocated, live uint64) {
	p.rate += (float64(allocated-p.allocated) - p.rate) / 3
	p.allocated = allocated
	p.percent = p.percentForCalls(live)
}

// observeListing ends an interval with heavy listings. What was allocated in it does not count toward the rate.
func (p *gcPacer) observeListing(allocated, live uint64) {
	p.allocated = allocated
	p.percent = max(p.percentForCalls(live), percentFor(listingGarbage, live))
}

// observeReport ends an interval with long reports on usage. What was allocated in it does not count toward the rate.
func (p *gcPacer) observeReport(allocated, live uint64) {
	p.allocated = allocated
	p.percent = p.percentForCalls(live)
}

func (p *gcPacer) percentForCalls(live uint64) int {
	percent := roundDownToTens(gcPercentPerMB * p.rate / (1 << 20))
	return max(min(percent, percentFor(maxGarbage, live)), minGCPercent)
}

// percentFor is the percentage that allows so many bytes of garbage, up to maxGCPercent.
func percentFor(garbage float64, live uint64) int {
	return roundDownToTens(min(100*garbage/float64(max(live, 1)), maxGCPercent))
}

// roundDownToTens keeps the percentage from changing often, since each change stops the world.
func roundDownToTens(percent float64) int { return int(percent) / 10 * 10 }
