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
//
// A collection costs as much as what lives, and the room is a part of what lives, so the collector's share of the
// processor is the rate of garbage over the ratio. A ratio that follows the rate holds it near a fortieth of a core.
// That is low, because on a busy machine each collection leaves a backlog of calls.
const (
	leastRoom, mostRoom = 30, 300 // for garbage, in percent of what lives
	roomPerMB           = 8       // of garbage in an interval
	paceInterval        = time.Second
)

// paceCollector fits the room for garbage to the load until ctx ends, unless the operator has set GOGC.
func paceCollector(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	var p pacer
	every(ctx, func() {}, paceInterval, func() {
		metrics.Read(samples)
		before := p.room
		if p.observe(samples[0].Value.Uint64()); p.room != before {
			debug.SetGCPercent(p.room)
		}
	})
}

type pacer struct {
	allocated uint64  // in all
	rate      float64 // in an interval, smoothed so that one burst does not grow the heap
	room      int
}

func (p *pacer) observe(allocated uint64) {
	p.rate += (float64(allocated-p.allocated) - p.rate) / 3
	p.allocated = allocated
	p.room = min(max(int(roomPerMB*p.rate/(1<<20))/10*10, leastRoom), mostRoom) // in tens, since a change stops the world
}
