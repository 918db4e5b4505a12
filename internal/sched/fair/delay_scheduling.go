package fair

import (
	"math"
	"time"

	"heddle/internal/sched"
)

// Delay scheduling lets an ask that names hosts or racks decline other nodes for a while, in the hope of a node-local
// or rack-local container. It is off by default. The ask's allowed locality level starts at node-local, and is relaxed
// to rack-local and then to off-switch as each wait runs out. In heartbeat mode Offer applies the waits; in global mode
// the engine does, from LocalityThresholds.

// Offer implements sched.PlacementPolicy. A node that could never serve the ask does not count as a missed opportunity.
// A grant at a better level than the allowed one tightens that again.
// Hadoop: FSAppAttempt.assignContainer.
func (p *policy) Offer(k *sched.Ask, n *sched.Node, now time.Time) (sched.Verdict, sched.Locality) {
	level, allowed := k.LocalityOn(n)
	if !allowed || !p.s.Fits(k.Size, n.Size) {
		return sched.NextAsk, level
	}
	if k.Locations() > 0 && p.delayRuns(&k.HeartbeatDelay) {
		p.s.NoteChange()
	}
	allowedLevel := p.countOffer(&k.HeartbeatDelay, now)
	switch {
	case level > allowedLevel && k.Locations() > 0:
		return sched.NextAsk, level
	case p.s.Fits(k.Size, n.Free()):
		k.HeartbeatDelay.Level = min(k.HeartbeatDelay.Level, level)
		return sched.Take, level
	case p.meetsReservationThreshold(k) && p.belowReservationLimit(k.App, n, level) && p.MayReserve(k.App):
		return sched.Reserve, level
	}
	return sched.NextApp, level
}

// delayRuns reports whether further offers can still change what countOffer answers, now or after a nearer grant.
func (p *policy) delayRuns(d *sched.DelayState) bool {
	delay := &p.config.delay
	counting := !delay.byClock && float64(d.SchedulingOpportunities) <= max(delay.node, delay.rack)*float64(p.s.Nodes())
	return delay.enabled && (d.Level != sched.OffSwitch || counting)
}

// countOffer counts one scheduling opportunity, and returns the worst locality that the ask now accepts. The level is
// relaxed one step at a time, and never at the first offer. Only that step resets the count.
// Hadoop: FSAppAttempt.getAllowedLocalityLevel and getAllowedLocalityLevelByTime.
func (p *policy) countOffer(d *sched.DelayState, now time.Time) sched.Locality {
	delay := &p.config.delay
	if !delay.enabled {
		return sched.OffSwitch
	}
	d.SchedulingOpportunities++
	if d.Since.IsZero() {
		d.Since = now
		return d.Level
	}
	threshold := delay.node
	if d.Level == sched.RackLocal {
		threshold = delay.rack
	}
	expired := float64(d.SchedulingOpportunities) > threshold*float64(p.s.Nodes())
	if delay.byClock {
		expired = float64(now.Sub(d.Since).Milliseconds()) > threshold
	}
	if expired && d.Level != sched.OffSwitch {
		*d = sched.DelayState{Level: d.Level + 1, Since: now}
	}
	return d.Level
}

// LocalityThresholds implements sched.PlacementPolicy. Its thresholds both count from the start of the wait, so the
// second is the sum of the two waits of countOffer, plus the offer at which countOffer moves to the rack level and
// starts its count again. As in countOffer, the first offer is always declined.
func (p *policy) LocalityThresholds(*sched.Ask) sched.LocalityThresholds {
	delay := &p.config.delay
	switch {
	case !delay.enabled:
		return sched.NoLocalityDelay
	case delay.byClock:
		return sched.LocalityThresholds{Rack: delay.node, Anywhere: delay.node + delay.rack, ByClock: true, Setting: delay.setting}
	}
	nodes := float64(p.s.Nodes())
	rack := max(math.Floor(delay.node*nodes), 1)
	return sched.LocalityThresholds{Rack: rack, Anywhere: rack + 1 + math.Floor(delay.rack*nodes), Setting: delay.setting}
}
