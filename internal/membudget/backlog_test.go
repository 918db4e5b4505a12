package membudget

import (
	"fmt"
	"testing"
)

func TestTheLongestWithoutProgressGoesFirst(t *testing.T) {
	ledger, dropped := Ledger{Limit: 10}, ""
	account := func(name string) *Account { return &Account{Drop: func() { dropped += name }} }
	a, b, c, d := account("a"), account("b"), account("c"), account("d")
	for i, step := range []struct {
		account *Account
		bytes   int
		dropped string
	}{
		{a, 4, ""}, {b, 3, ""}, {c, 3, ""}, {a, -1, ""}, {b, 1, ""}, // growing is no progress
		{d, 1, "b"}, {b, -4, "b"}, {d, 3, "b"}, {c, -3, "b"},
		{d, 100, "ba"}, // alone, it may hold more
	} {
		if ledger.Hold(step.account, step.bytes); dropped != step.dropped {
			t.Fatalf("after step %d, %q are dropped; want %q", i, dropped, step.dropped)
		}
	}
	if ledger.Hold(d, -104); ledger.total != 0 || ledger.waiting.Len() != 0 || ledger.Dropped() != 2 {
		t.Errorf("%d bytes are left, in %d accounts", ledger.total, ledger.waiting.Len())
	}
}

// BenchmarkFull has each newcomer push out one of so many stalled peers.
func BenchmarkFull(b *testing.B) {
	for _, peers := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint("peers=", peers), func(b *testing.B) {
			ledger := Ledger{Limit: peers}
			for b.Loop() {
				ledger.Hold(&Account{Drop: func() {}}, 1)
			}
		})
	}
}
