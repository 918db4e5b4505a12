package fair

import (
	"math"
	"time"

	"heddle/internal/sched"
)

func (p *policy) Continue(b sched.HeartbeatProgress) bool {
	switch t := &p.config.siteSettings; {
	case b.Granted == 0:
		return true
	case !t.assignMultiple:
		return false
	case t.dynamicMaxAssign:
		return p.s.Fits(b.Amount.Times(2), b.FreeAtStart)
	default:
		return t.maxAssign <= 0 || b.Granted < t.maxAssign
	}
}

// Offer matches Hadoop's FSAppAttempt.assignContainer. A node that could never serve the ask is no missed offer.
func (p *policy) Offer(k *sched.Ask, n *sched.Node, now time.Time) (sched.Verdict, sched.Locality) {
	level, allowed := k.Level(n)
	if !allowed || !p.s.Fits(k.Size, n.Size) {
		return sched.NextAsk, level
	}
	switch accepted := p.countOffer(&k.Delay, now); {
	case level > accepted && k.Locations() > 0:
		return sched.NextAsk, level
	case p.s.Fits(k.Size, n.Free()):
		k.Delay.Level = min(k.Delay.Level, level)
		return sched.Take, level
	case p.meetsReservationThreshold(k) && p.mayReserve(k.App, n, level) && p.Starved(k.App):
		return sched.Reserve, level
	}
	return sched.NextApp, level
}

// countOffer returns the worst locality that an ask now accepts. That drops one level at a time, never at the first
// offer, and only a drop starts the count again.
func (p *policy) countOffer(d *sched.DelayState, now time.Time) sched.Locality {
	delay := &p.config.delay
	if !delay.enabled {
		return sched.OffSwitch
	}
	d.MissedOpportunities++
	if d.Since.IsZero() {
		d.Since = now
		return d.Level
	}
	threshold := delay.node
	if d.Level == sched.RackLocal {
		threshold = delay.rack
	}
	expired := float64(d.MissedOpportunities) > threshold*float64(p.s.Nodes())
	if delay.byClock {
		expired = float64(now.Sub(d.Since).Milliseconds()) > threshold
	}
	if expired && d.Level != sched.OffSwitch {
		*d = sched.DelayState{Level: d.Level + 1, Since: now}
	}
	return d.Level
}

// LocalityThresholds adds up the two waits that countOffer counts one after the other.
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
