package rm

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// Nearly all garbage is calls that have been answered, and nearly all that lives is the ledger. Go's one ratio between
// the two would either waste memory on a large, calm cluster, or keep a busy one marking its ledger again and again.
const (
	leastRoom, mostRoom = 30, 300 // for garbage, in percent of what lives
	paceInterval        = time.Second
	intervalsOfRoom     = 2.5
)

// paceCollector leaves room for the garbage of a few intervals until ctx ends, unless the operator has set GOGC.
func paceCollector(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}}
	var p pacer
	every(ctx, func() {}, paceInterval, func() {
		metrics.Read(samples)
		before := p.room
		if p.observe(samples[0].Value.Uint64(), samples[1].Value.Uint64()+samples[2].Value.Uint64()); p.room != before {
			debug.SetGCPercent(p.room)
		}
	})
}

type pacer struct {
	allocated uint64  // in all
	rate      float64 // in an interval, smoothed so that one burst does not grow the heap
	room      int
}

func (p *pacer) observe(allocated, live uint64) {
	const smallestHeap = 4 << 20 // the runtime's, which it scales by the same ratio
	p.rate += (float64(allocated-p.allocated) - p.rate) / 3
	p.allocated = allocated
	tenths := int(10 * intervalsOfRoom * p.rate / float64(max(live, smallestHeap)))
	p.room = min(max(10*tenths, leastRoom), mostRoom)
}
