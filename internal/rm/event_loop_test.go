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
	const capacity, count = "yarn.scheduler.capacity.root.", 100
	values, names := map[string]string{}, make([]string, count)
	for i := range names {
		names[i] = fmt.Sprint("q", i)
		values[capacity+names[i]+".capacity"] = "1"
	}
	values[capacity+"queues"] = strings.Join(names, ",")
	settings, log := configure(t, t.TempDir(), values), slog.New(slog.DiscardHandler)
	state, stored, err := store.Open(settings.store, nil, log)
	ok(t, err)
	defer state.Close()
	l, turns := newActiveServices(settings, state, stored, log).loop, 0
	l.carryOut = func(e *core.Effects) { turns, e.Wake = turns+1, time.Time{} } // or a tick could fall due
	turnsFor := func(batch []envelope) int {
		l.handleBatch(nil) // so that no earlier work counts
		l.handleBatch(nil)
		turns = 0
		l.handleBatch(batch)
		return turns
	}

	joins := make([]envelope, count)
	for i := range joins {
		node := yarn.RegisterNodeManagerRequest{ID: yarn.NodeID{Host: names[i], Port: 1}, Size: yarn.Size(1024, 1), Health: yarn.Health{Healthy: true}}
		joins[i].input = core.NodeJoined{Session: core.Session{Node: node.ID, Number: 1}, Registration: &node, Rack: "/r"}
	}
	if got := turnsFor(joins); got > 5 || int(l.core.Metrics().Active) != count {
		t.Errorf("%d joins, each of which ranks every queue afresh, took %d turns", count, got)
	}
	cheap := slices.Repeat([]envelope{{input: core.NMTokenKeyChanged{}}}, count)
	if got := turnsFor(cheap); got != count/shortestTurn {
		t.Errorf("%d cheap inputs took %d turns", count, got)
	}
	l.carryOut = func(e *core.Effects) { turns, e.Wake = turns+1, time.Now() }
	if got := turnsFor(cheap); got != 2 {
		t.Errorf("%d inputs took %d turns, each of which left work that was due", count, got)
	}
}
