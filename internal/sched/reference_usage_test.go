package sched_test

import (
	"cmp"
	"math"
	"slices"
	"testing"
	"time"

	"heddle/internal/yarn"
)

// The reference keeps every period for which a member held something, and adds them all up for each ranking.

const period = 10 * time.Second

// A refMember is a queue, or with a name a user in it.
type refMember struct {
	queue *queue
	user  string
}

type refUsage struct {
	periods    []yarn.Resource // what it held in each, oldest first
	held       yarn.Resource
	containers int
	waiting    bool
	waitStart  float64
	weight     float32 // a user's, as of when they last had an application
	joined     int     // for a user, when they last came to the leaf
}

type refHistory struct {
	members map[refMember]*refUsage
	totals  map[*queue]float64
	periods int
	joins   int
	changed bool // in this period
}

func (m refMember) group() *queue {
	if m.user != "" {
		return m.queue
	}
	return m.queue.parent
}

func (m refMember) apps() (apps []*refApp) {
	m.queue.walk(func(q *queue) { apps = append(apps, q.apps...) })
	return slices.DeleteFunc(apps, func(a *refApp) bool { return m.user != "" && a.user != m.user })
}

// state gives what the member's containers hold, that with its reservations, and whether it waits.
func (m refMember) state() (held, used yarn.Resource, containers int, waiting bool) {
	apps := m.apps()
	for _, a := range apps {
		used = used.Add(a.used)
		containers += len(a.containers)
		for _, c := range a.containers {
			held = held.Add(c.size)
		}
		waiting = waiting || slices.ContainsFunc(a.asks, func(k *refAsk) bool { return k.count > 0 })
	}
	return held, used, containers, waiting || len(apps) > 0 && containers == 0
}

func (r *reference) eachMember(visit func(refMember, *refUsage)) {
	if r.history.members == nil {
		r.history.members = map[refMember]*refUsage{}
	}
	r.root.walk(func(q *queue) {
		for _, user := range []string{"", "ann", "bob", "cat"} {
			m := refMember{q, user}
			if m.group() == nil || m.group().halfLife == 0 || user != "" && len(q.children) > 0 {
				continue
			}
			if r.history.members[m] == nil {
				r.history.members[m] = &refUsage{}
			}
			visit(m, r.history.members[m])
		}
	})
}

// noteUsage follows each step and each heartbeat.
func (r *reference) noteUsage() {
	h := &r.history
	r.eachMember(func(m refMember, u *refUsage) {
		held, _, containers, waiting := m.state()
		h.changed = h.changed || held != u.held || containers != u.containers || waiting != u.waiting
		if containers > u.containers || waiting != u.waiting {
			u.waitStart = float64(h.periods) * period.Seconds()
		}
		u.held = held
		u.containers = containers
		u.waiting = waiting
		if len(m.apps()) == 0 {
			u.joined = 0
		} else if u.joined == 0 {
			h.joins++
			u.joined = h.joins
		}
	})
}

func (r *reference) endPeriod() {
	r.eachMember(func(_ refMember, u *refUsage) { u.periods = append(u.periods, u.held) })
	r.history.periods++
	r.history.changed = false
}

func (r *reference) addUpUsage() {
	r.history.totals = map[*queue]float64{}
	r.root.walk(r.setLimits)
	r.eachMember(func(m refMember, _ *refUsage) {
		held, _, _, _ := m.state()
		r.history.totals[m.group()] += r.weightedUsage(m, held)
	})
}

func (r *reference) weightedUsage(m refMember, held yarn.Resource) float64 {
	dominant := func(memory, vcores float64) float64 {
		if !r.fair && !r.dominant {
			vcores = 0
		}
		return max(memory/float64(r.cluster[yarn.Memory]), vcores/float64(r.cluster[yarn.VCores]))
	}
	lifetime := m.group().halfLife.Seconds() / math.Ln2
	var memory, vcores float64
	periods := r.history.members[m].periods
	for i, amount := range periods {
		age := float64(len(periods)-i) * period.Seconds()
		seconds := lifetime * (math.Exp(-(age-period.Seconds())/lifetime) - math.Exp(-age/lifetime))
		memory += float64(amount[yarn.Memory]) * seconds
		vcores += float64(amount[yarn.VCores]) * seconds
	}
	weight := 1.0
	switch {
	case m.user != "" && !r.fair:
		u := r.history.members[m]
		if len(m.apps()) > 0 {
			u.weight = m.queue.weightOf(m.user)
		}
		weight = float64(cmp.Or(u.weight, 1))
	case m.user == "" && !r.fair:
		weight = float64(m.queue.absoluteCapacity)
	case m.user == "" && m.queue.weight > 0:
		weight = float64(m.queue.weight)
	}
	return (dominant(memory, vcores) + period.Seconds()*dominant(float64(held[yarn.Memory]), float64(held[yarn.VCores]))) / weight
}

// arrival is rounded, so that members who are equal tie however their sums were taken.
func (r *reference) arrival(m refMember) float64 {
	_, used, _, _ := m.state()
	share := r.weightedUsage(m, used) / max(r.history.totals[m.group()], 1e-9)
	return float64(float32(share*m.group().halfLife.Seconds())) + r.history.members[m].waitStart
}

func (r *reference) rankAppByUsage(a *refApp, rank []float64) []float64 {
	m := refMember{a.leaf, a.user}
	byUsage := []float64{0, r.arrival(m), float64(r.history.members[m].joined)}
	if !r.fair && a.leaf.order == "fifo" {
		byUsage[0] = float64(-a.priority)
	}
	return append(byUsage, rank...)
}

func (r *reference) rankQueueByUsage(q *queue, rank []float64) []float64 {
	arrival := r.arrival(refMember{queue: q})
	switch {
	case r.fair && rank[0] == 0:
		return rank
	case r.fair:
		if forChildren := r.fairRank(nil, q.parent.order, q.used, q.demand, childrensMin(q), float64(q.weight)); forChildren[0] == 0 {
			return append([]float64{0.5}, forChildren...)
		}
		return []float64{rank[0], arrival}
	case rank[0] < 1:
		return append([]float64{0}, rank...)
	}
	return []float64{1, arrival, rank[0]}
}

func childrensMin(q *queue) (sum yarn.Resource) {
	for _, child := range q.children {
		sum = sum.Add(child.min.Max(childrensMin(child)))
	}
	return sum
}

// withHalfLives gives most queues one. It is long enough that no usage is forgotten within a trial.
func (x *trial) withHalfLives() {
	x.root.walk(func(q *queue) {
		q.halfLife = pick(x.r, 0, 3*time.Minute, 3*time.Minute, time.Hour)
		x.do("set heddle.queue.%s.usage-half-life=%.0fs", q.path, q.halfLife.Seconds())
	})
}

func TestRandomHeartbeatsMatchTheReferenceWithHalfLives(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) {
		x := newTrial(t, seed, "heartbeat", "yarn.scheduler.reservation-threshold.increment-multiple=1000")
		x.withHalfLives()
		x.startNodes()
		x.do("advance 0")
		x.addUpUsage()
		for range stepsPerTrial {
			cluster := x.cluster
			refreshes := x.made.refreshes
			x.randomStep()
			x.do("advance 0")
			x.noteUsage()
			if x.cluster != cluster || x.made.refreshes != refreshes {
				x.addUpUsage()
			}
			for range x.r.IntN(4) {
				x.compareHeartbeat(pick(x.r, x.live...))
				x.noteUsage()
			}
			if x.history.changed { // the engine then ranks again after exactly one period
				x.do("advance %v\nadvance 0", period)
				x.endPeriod()
				x.addUpUsage()
			}
		}
	})
}

// Half-lives come, change and go among gangs and preemption, and the player's audit holds after every step.
func TestRandomHalfLivesKeepTheInvariants(t *testing.T) {
	refresh := func(x *trial) {
		x.withHalfLives()
		x.do("refresh")
	}
	eachSeed(t, func(t *testing.T, seed uint64) {
		x := newTrial(t, seed, modeOf(seed), "RM.placement-constraints.handler=scheduler")
		if seed%4 < 2 {
			x.withPreemption()
		}
		x.startNodes()
		for step := range stepsPerTrial / 2 {
			if step%20 == 5 {
				refresh(x)
			}
			pick(x.r, x.randomStep, x.randomStep, x.randomGangStep, x.randomOtherStep)()
			x.do("advance %s", pick(x.r, "0", "300ms", "4s", "30s"))
			if modeOf(seed) == "heartbeat" {
				x.do("heartbeat %s", pick(x.r, x.live...).host)
			}
			for app := range x.player.Scheduler().Root().AllApps() {
				x.do("why A%d", app.ID.Seq)
			}
		}
	})
}
