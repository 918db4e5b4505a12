package rm

import "testing"

func TestTheCollectorsRoomFollowsTheLoad(t *testing.T) {
	var p pacer
	for _, step := range []struct {
		what              string
		seconds, mb, room int
	}{
		{"calm", 10, 3, leastRoom},
		{"one burst", 1, 30, 90},
		{"busy", 20, 26, 200},
		{"frantic", 20, 2000, mostRoom},
		{"calm again", 20, 3, leastRoom},
	} {
		for range step.seconds {
			p.observe(p.allocated + uint64(step.mb)<<20)
		}
		if p.room != step.room {
			t.Errorf("%s: the room is %d%%, want %d%%", step.what, p.room, step.room)
		}
	}
}

func TestListingsDoNotGrowALargeHeap(t *testing.T) {
	var p pacer
	for range 20 {
		p.observeListing(p.allocated+2000<<20, 1<<30)
	}
	if p.room != leastRoom {
		t.Errorf("with 1 GiB live, the room is %d%%, want %d%%", p.room, leastRoom)
	}
	p.observeListing(p.allocated+2000<<20, 16<<20)
	if p.room != 200 {
		t.Errorf("with 16 MiB live, the room is %d%%, want the 200%% that make 32 MiB", p.room)
	}
	p.observe(p.allocated + 3<<20)
	if p.room != leastRoom {
		t.Errorf("after the listings, the room is %d%%, want %d%%", p.room, leastRoom)
	}
}
