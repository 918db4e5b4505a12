package rm

import "testing"

// allocateFor has the pacer see so many MB allocated in each of so many intervals, and returns its percentage.
func (p *gcPacer) allocateFor(intervals int, mb uint64) int {
	for range intervals {
		p.observe(p.allocated+mb<<20, 1<<20, false)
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
		p.observe(100<<30, live, false)
		if p.percent != want {
			t.Errorf("flooded with %d bytes live: got %d%%, want %d%%", live, p.percent, want)
		}
	}
}

func TestListingsAndReportsDoNotGrowTheHeap(t *testing.T) {
	const callsMB = 20 // in each interval
	var p gcPacer
	forCalls := p.allocateFor(100, callsMB)
	for range 20 {
		p.observe(p.allocated+1<<30, 1<<20, true)
	}
	if p.percent != forCalls {
		t.Errorf("while they run: got %d%%, want the %d%% that the calls have set", p.percent, forCalls)
	}
	if got := p.allocateFor(1, callsMB); got > forCalls+10 {
		t.Errorf("after them: got %d%%, want about %d%%", got, forCalls)
	}
}
