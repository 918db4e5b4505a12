package rm

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"heddle/internal/rm/core"
	"heddle/internal/rm/store"
	"heddle/internal/yarn"
)

func TestTurnsAreShortUnlessSchedulingHasACostToShare(t *testing.T) {
	const (
		capacity = "yarn.scheduler.capacity.root."
		count    = 100
	)
	values := map[string]string{}
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprint("q", i)
		values[capacity+names[i]+".capacity"] = "1"
	}
	values[capacity+"queues"] = strings.Join(names, ",")
	settings := configure(t, t.TempDir(), values)
	log := slog.New(slog.DiscardHandler)
	state, stored, err := store.Open(settings.store, nil, log)
	ok(t, err)
	defer state.Close()
	l := newActiveServices(settings, state, stored, alwaysLeader, log).loop
	// turnsFor counts the turns of a batch, if each of them asks for the next one at the time wake.
	turnsFor := func(batch []envelope, wake time.Time) int {
		turns := 0
		l.carryOut = func(e *core.Effects) {
			turns++
			e.Wake = wake
		}
		l.handleBatch(nil) // so that no earlier work counts
		l.handleBatch(nil)
		turns = 0
		l.handleBatch(batch)
		return turns
	}

	joins := make([]envelope, count)
	for i := range joins {
		node := yarn.RegisterNodeManagerRequest{
			ID: yarn.NodeID{Host: names[i], Port: 1}, Size: yarn.Size(1024, 1), Health: yarn.Health{Healthy: true},
		}
		joins[i].input = core.NodeRegistered{Session: core.Session{Node: node.ID, Number: 1}, Registration: &node, Rack: "/r"}
	}
	cheap := slices.Repeat([]envelope{{input: core.NMTokenKeyActivated{}}}, count)
	var never time.Time

	forJoins := turnsFor(joins, never) // each join ranks every queue afresh
	if active := int(l.core.Metrics().Active); active != count {
		t.Fatalf("%d of %d nodes have joined", active, count)
	}
	forCheap := turnsFor(cheap, never)
	if forJoins >= forCheap {
		t.Errorf("%d joins took %d turns, and as many cheap inputs %d; want fewer for the joins", count, forJoins, forCheap)
	}
	if got := turnsFor(cheap, time.Now()); got != 2 {
		t.Errorf("after a turn that left work undone, the rest of the batch took %d turns, want one", got-1)
	}
}
