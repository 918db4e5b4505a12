package rm

import "testing"

func TestTheGCPercentFollowsTheLoad(t *testing.T) {
	var p gcPacer
	for _, step := range []struct {
		what              string
		seconds, mb, room int
	}{
		{"calm", 10, 3, minGCPercent},
		{"one burst", 1, 30, 90},
		{"busy", 20, 26, 200},
		{"frantic", 20, 2000, maxGCPercent},
		{"calm again", 20, 3, minGCPercent},
	} {
		for range step.seconds {
			p.observe(p.allocated + uint64(step.mb)<<20)
		}
		if p.percent != step.room {
			t.Errorf("%s: the room is %d%%, want %d%%", step.what, p.percent, step.room)
		}
	}
}

func TestListingsDoNotGrowALargeHeap(t *testing.T) {
	var p gcPacer
	for range 20 {
		p.observeListing(p.allocated+2000<<20, 1<<30)
	}
	if p.percent != minGCPercent {
		t.Errorf("with 1 GiB live, the room is %d%%, want %d%%", p.percent, minGCPercent)
	}
	p.observeListing(p.allocated+2000<<20, 16<<20)
	if p.percent != 200 {
		t.Errorf("with 16 MiB live, the room is %d%%, want the 200%% that make 32 MiB", p.percent)
	}
	p.observe(p.allocated + 3<<20)
	if p.percent != minGCPercent {
		t.Errorf("after the listings, the room is %d%%, want %d%%", p.percent, minGCPercent)
	}
}
