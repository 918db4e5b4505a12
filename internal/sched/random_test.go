package sched_test

import (
	"fmt"
	"strings"
	"testing"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

const stepsPerTrial = 150

func (x *trial) startNodes() {
	for range 2 + x.r.IntN(6) {
		x.newRandomNode()
	}
}

// The player checks the invariants after every step, so these trials also check that no grant breaks a limit.
func TestRandomHeartbeatsKeepTheInvariants(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) {
		x := newTrial(t, seed, "heartbeat", "")
		x.startNodes()
		for range stepsPerTrial {
			pick(x.r, x.randomStep, x.randomStep, x.randomStep, x.randomOtherStep)()
			x.do("heartbeat %s %s", pick(x.r, x.live...).host, pick(x.r, "", "unfetched"))
			x.explainAll()
		}
	})
}

// explainAll checks that whoever has asks is given a reason.
func (x *trial) explainAll() {
	s := x.player.Scheduler()
	for app := range s.Root().AllApps() {
		if waits := s.Explain(app, x.player.Now()).Reason != sched.NotWaiting; waits != (app.Account().PendingContainers > 0) {
			x.t.Fatalf("%v has %d containers pending, and waiting is %v", app.ID, app.Account().PendingContainers, waits)
		}
	}
}

// Global mode blocks the accounts that a limit stops. If one were not unblocked in time, InvalidateLimits, which unblocks
// them all, would lead to a grant.
func TestRandomGlobalModeMissesNoWakeUp(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) {
		x := newTrial(t, seed, "global", "heddle.scheduler.node-policy="+[]string{"spread", "pack"}[seed%2])
		x.startNodes()
		for range stepsPerTrial {
			pick(x.r, x.randomStep, x.randomStep, x.randomStep, x.randomOtherStep)()
			if x.r.IntN(2) == 0 {
				x.do("schedule limit=%d %s", pick(x.r, 1, 3, 100), pick(x.r, "", "unfetched"))
				continue
			}
			before := x.settle()
			x.player.Scheduler().InvalidateLimits()
			x.do("settle")
			if x.player.Scheduler().Root().Account().ResourceUsage != before {
				t.Fatalf("unblocking everyone took the usage from %+v to %+v", before, x.player.Scheduler().Root().Account().ResourceUsage)
			}
			x.explainAll()
		}
	})
}

// settle schedules until nothing changes, and returns the cluster's usage. It advances the clock too, since Capacity
// looks at its AM limits again only in Tick.
func (x *trial) settle() sched.ResourceUsage {
	root := x.player.Scheduler().Root().Account()
	x.do("settle")
	for {
		before := root.ResourceUsage
		x.do("advance 0\nsettle")
		if root.ResourceUsage == before {
			return before
		}
	}
}

func TestRandomHeartbeatsMatchTheReference(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) {
		x := newTrial(t, seed, "heartbeat", "yarn.scheduler.reservation-threshold.increment-multiple=1000")
		x.startNodes()
		for range stepsPerTrial {
			x.randomStep()
			for range x.r.IntN(4) {
				x.compareHeartbeat(pick(x.r, x.live...))
			}
		}
	})
}

func (x *trial) compareHeartbeat(n *refNode) {
	for _, a := range x.apps {
		a.active = x.entry(a).Active()
	}
	var want strings.Builder
	for _, c := range x.heartbeat(n) {
		fmt.Fprintf(&want, "1: A%d %d/%d on %s", c.ask.app.seq, c.size[yarn.Memory], c.size[yarn.VCores], n.host)
		if c.ask.priority != 1 {
			fmt.Fprint(&want, " priority=", c.ask.priority)
		}
		if c.ask.id != 0 {
			fmt.Fprint(&want, " id=", c.ask.id)
		}
		if c.level != sched.OffSwitch {
			fmt.Fprint(&want, " ", c.level)
		}
		want.WriteString("\n")
	}
	if got := x.do("heartbeat %s", n.host); got != want.String() {
		x.t.Fatalf("the engine granted:\n%sand the reference:\n%s", got, &want)
	}
	for _, a := range x.apps {
		if got := x.entry(a).Account().Reservations; int(got) != a.reservations {
			x.t.Fatalf("A%d has %d reservations, and in the reference %d", a.seq, got, a.reservations)
		}
	}
}
