package rm

import "testing"

// allocateFor has the pacer see so many MB allocated in each of so many intervals, and returns its percentage.
func (p *gcPacer) allocateFor(intervals int, mb uint64) int {
	for range intervals {
		p.observe(p.allocated+mb<<20, 1<<20)
	}
	return p.percent
}

func TestTheGCPercentFollowsTheLoad(t *testing.T) {
	const (
		settled  = 100 // intervals
		busyMB   = (minGCPercent + maxGCPercent) / 2 / gcPercentPerMB
		floodMB  = 100 * busyMB
		idleMB   = 0
		oneBurst = 1
	)
	var p gcPacer
	if got := p.allocateFor(settled, idleMB); got != minGCPercent {
		t.Errorf("idle: got %d%%, want the minimum", got)
	}
	burst := p.allocateFor(oneBurst, busyMB)
	busy := p.allocateFor(settled, busyMB)
	if burst >= busy || busy <= minGCPercent || busy >= maxGCPercent {
		t.Errorf("got %d%% after one busy interval and %d%% after many, want a rise to between the bounds", burst, busy)
	}
	if got := p.allocateFor(settled, floodMB); got != maxGCPercent {
		t.Errorf("flooded: got %d%%, want the maximum", got)
	}
	if got := p.allocateFor(settled, idleMB); got != minGCPercent {
		t.Errorf("idle again: got %d%%, want the minimum", got)
	}
}

func TestGarbageIsBoundedOnALargeHeap(t *testing.T) {
	for live, want := range map[uint64]int{maxGarbage / 10: maxGCPercent, maxGarbage: 100, 10 * maxGarbage: minGCPercent} {
		var p gcPacer
		p.observe(100<<30, live)
		if p.percent != want {
			t.Errorf("flooded with %d bytes live: got %d%%, want %d%%", live, p.percent, want)
		}
	}
}

func TestListingsDoNotGrowALargeHeap(t *testing.T) {
	const (
		listed    = 100 * listingGarbage // in each interval
		largeHeap = 100 * listingGarbage
		smallHeap = 100 * listingGarbage / maxGCPercent * 2
	)
	var p gcPacer
	for range 20 {
		p.observeListing(p.allocated+listed, largeHeap)
	}
	if p.percent != minGCPercent {
		t.Errorf("with a large heap: got %d%%, want the minimum", p.percent)
	}
	p.observeListing(p.allocated+listed, smallHeap)
	if garbage := p.percent * smallHeap / 100; garbage > listingGarbage || garbage < listingGarbage*3/4 {
		t.Errorf("with a small heap, %d%% allows %d bytes of garbage, want about %d", p.percent, garbage, listingGarbage)
	}
	if got := p.allocateFor(1, 0); got != minGCPercent {
		t.Errorf("after the listings: got %d%%, want the minimum", got)
	}
}
