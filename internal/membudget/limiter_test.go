package membudget

import (
	"fmt"
	"testing"
)

func TestTheLongestWithoutProgressGoesFirst(t *testing.T) {
	limiter, dropped := Limiter{Limit: 10}, ""
	account := func(name string) *ConnUsage { return &ConnUsage{Drop: func() { dropped += name }} }
	a, b, c, d := account("a"), account("b"), account("c"), account("d")
	for i, step := range []struct {
		account *ConnUsage
		bytes   int
		dropped string
	}{
		{a, 4, ""}, {b, 3, ""}, {c, 3, ""}, {a, -1, ""}, {b, 1, ""}, // holding more does not count as progress
		{d, 1, "b"}, {b, -4, "b"}, {d, 3, "b"}, {c, -3, "b"},
		{d, 100, "ba"}, // the only connection may exceed the limit
	} {
		limiter.Hold(step.account, step.bytes)
		if dropped != step.dropped {
			t.Fatalf("after step %d, %q are dropped; want %q", i, dropped, step.dropped)
		}
	}
	limiter.Hold(d, -104)
	if limiter.total != 0 || limiter.waiting.Len() != 0 || limiter.Dropped() != 2 {
		t.Errorf("%d bytes are left, in %d accounts", limiter.total, limiter.waiting.Len())
	}
}

// BenchmarkFull has each newcomer push out one of so many stalled peers.
func BenchmarkFull(b *testing.B) {
	for _, peers := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint("peers=", peers), func(b *testing.B) {
			limiter := Limiter{Limit: peers}
			for b.Loop() {
				limiter.Hold(&ConnUsage{Drop: func() {}}, 1)
			}
		})
	}
}
