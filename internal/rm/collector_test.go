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
