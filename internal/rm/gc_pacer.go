package rm

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
	"time"
)

// Nearly all garbage is calls that have been answered, and nearly all that lives is the ledger. Go's one ratio between
// the two would either waste memory on a large, calm cluster, or keep a busy one marking its ledger again and again.
//
// A collection costs as much as what lives, and the room is a part of what lives, so the collector's share of the
// processor is the rate of garbage over the ratio. A ratio that follows the rate holds it near a fortieth of a core.
// That is low, because on a busy machine each collection leaves a backlog of calls.
const (
	minGCPercent, maxGCPercent = 30, 300 // for garbage, in percent of what lives
	gcPercentPerMB             = 8       // of garbage in an interval
	paceInterval               = time.Second
)

// Listings of the history make garbage many times faster than calls do, and must not grow the heap in proportion to the
// ledger. While they run, the room stays what the calls have earned, or is a fixed amount if that is more.
const (
	heavyListing   = 1 << 20 // of historyRead in an interval
	listingGarbage = 32 << 20
)

// historyRead is the weight of the ended applications that listings have read. Like the collector, it is the whole process's.
var historyRead atomic.Uint64

// paceGC fits the room for garbage to the load until ctx ends, unless the operator has set GOGC.
func paceGC(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}}
	var p gcPacer
	every(ctx, func() {}, paceInterval, func() {
		metrics.Read(samples)
		before := p.percent
		if historyRead.Swap(0) >= heavyListing {
			p.observeListing(samples[0].Value.Uint64(), samples[1].Value.Uint64())
		} else {
			p.observe(samples[0].Value.Uint64())
		}
		if p.percent != before {
			debug.SetGCPercent(p.percent)
		}
	})
}

type gcPacer struct {
	allocated uint64  // in all
	rate      float64 // in an interval, smoothed so that one burst does not grow the heap
	percent   int
}

func (p *gcPacer) observe(allocated uint64) {
	p.rate += (float64(allocated-p.allocated) - p.rate) / 3
	p.allocated = allocated
	p.percent = p.percentForCalls()
}

func (p *gcPacer) observeListing(allocated, live uint64) {
	p.allocated = allocated
	p.percent = max(p.percentForCalls(), roundDownToTens(min(100*listingGarbage/float64(max(live, 1)), maxGCPercent)))
}

func (p *gcPacer) percentForCalls() int {
	return min(max(roundDownToTens(gcPercentPerMB*p.rate/(1<<20)), minGCPercent), maxGCPercent)
}

// roundDownToTens keeps the room from changing often, since a change stops the world.
func roundDownToTens(percent float64) int { return int(percent) / 10 * 10 }
