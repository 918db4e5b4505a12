package load

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"heddle/internal/yarn"
)

// smallAudit has one node with room for two containers, and an AM in each of two queues.
func smallAudit() *audit {
	l := &audit{slots: 2, held: make([]int, 1), tally: Tally{Ran: make([]int64, 2)}}
	l.addAM(0)
	l.addAM(1)
	return l
}

var emptyNode = []yarn.NodeReport{{}}

func TestAWholeCycleCountsOnce(t *testing.T) {
	l := smallAudit()
	for id := int64(1); id <= 3; id++ { // more than fit at once
		if err := l.granted(1, id, 0); err != nil {
			t.Fatal(err)
		}
		l.exited(1, id, 0)
		for range 2 {
			if err := l.reportedToAM(1, id, 0); err != nil {
				t.Fatal(err)
			}
			l.removedFromNM(1, id)
		}
	}
	if err := l.checkDrained(emptyNode); err != nil || l.tally.Cycles != 3 || !slices.Equal(l.tally.Ran, []int64{0, 3}) {
		t.Errorf("counted %+v, with %v", l.tally, err)
	}
}

func TestEachBreachVoidsTheRun(t *testing.T) {
	// Each story starts with container 1 of AM 0 on the node.
	for name, c := range map[string]struct {
		story func(*audit) error
		want  string
	}{
		"a third container on a node for two": {func(l *audit) error {
			_ = l.granted(1, 1, 0)
			return l.granted(1, 2, 0)
		}, "overcommitted"},
		"granted again while it runs": {func(l *audit) error { return l.granted(0, 1, 0) }, "granted twice"},
		"granted again after its end": {func(l *audit) error {
			l.exited(0, 1, 0)
			return l.granted(0, 1, 0)
		}, "granted twice"},
		"on an unknown node":  {func(l *audit) error { return l.granted(0, 2, 1) }, "does not exist"},
		"ended while it runs": {func(l *audit) error { return l.reportedToAM(0, 1, 0) }, "was lost"},
		"aborted": {func(l *audit) error {
			l.exited(0, 1, 0)
			return l.reportedToAM(0, 1, yarn.ExitAborted)
		}, "was lost"},
		"its ApplicationMaster never hears": {func(l *audit) error {
			l.exited(0, 1, 0)
			l.removedFromNM(0, 1)
			return l.checkDrained(emptyNode)
		}, "1 containers were lost"},
		"its node never hears": {func(l *audit) error {
			l.exited(0, 1, 0)
			_ = l.reportedToAM(0, 1, 0)
			return l.checkDrained(emptyNode)
		}, "1 containers were lost"},
		"booked and never delivered": {func(*audit) error {
			return smallAudit().checkDrained([]yarn.NodeReport{{Containers: 1}})
		}, "no ApplicationMaster has them"},
		"a node has gone": {func(*audit) error { return smallAudit().checkDrained(nil) }, "0 of 1 nodes"},
	} {
		l := smallAudit()
		if err := l.granted(0, 1, 0); err != nil {
			t.Fatal(err)
		}
		if err := c.story(l); !errors.Is(err, ErrVoid) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want a void run with %q", name, err, c.want)
		}
	}
}

func TestShares(t *testing.T) {
	for _, c := range []struct {
		byQueue []int64 // the weights are 2, 3, 4 and 5
		void    bool
	}{
		{[]int64{2000, 3000, 4000, 5000}, false},
		{[]int64{2030, 3000, 4000, 4970}, false},
		{[]int64{2050, 3000, 4000, 4950}, true},
		{[]int64{1950, 3000, 4000, 5050}, true},
		{[]int64{3500, 3500, 3500, 3500}, true},
		{[]int64{0, 0, 0, 0}, true},
	} {
		if _, err := (Tally{Ran: c.byQueue}).ShareError(); errors.Is(err, ErrVoid) != c.void {
			t.Errorf("%v: got %v, want void: %v", c.byQueue, err, c.void)
		}
	}
}
