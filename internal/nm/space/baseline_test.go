package space

import (
	"testing"
	"time"
)

func TestTheGrowthOfAResource(t *testing.T) {
	b := &baseline{taken: time.Unix(1000, 0), items: map[string]measure{"half fetched": {amount: amount{inBytes: 30}}}}
	for key, tc := range map[string]struct {
		age  time.Duration // by its modification time, at the baseline
		want int64
	}{
		"cached already":               {time.Minute, 0},
		"fetched later":                {-time.Second, 100},
		"fetched within a coarse tick": {4 * time.Millisecond, 100},
		"half fetched":                 {time.Minute, 70}, // unpacked files get the times in their archive
	} {
		it := &item{key: key, kind: kindResource, measure: measure{amount: amount{inBytes: 100}, changed: b.taken.Add(-tc.age)}}
		if got := b.growth(it, inBytes); got != tc.want {
			t.Errorf("%s: it has grown by %d, want %d", key, got, tc.want)
		}
	}
}
