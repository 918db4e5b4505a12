package capacity

import (
	"time"

	"heddle/internal/sched"
)

// Delay scheduling lets an ask that names hosts or racks decline other nodes for a while, in the hope of a node-local
// or rack-local container. The wait is counted in missed scheduling opportunities: nodes that were offered to the ask.
// LocalityThresholds gives the counts. In heartbeat mode Offer applies them; in global mode the engine does.

// localityDelay is the settings of delay scheduling.
type localityDelay struct {
	nodeDelay    int  // node-locality-delay: missed opportunities before the rack is accepted
	rackDelay    int  // rack-locality-additional-delay: further ones before any node is; if negative, it follows from the ask
	fullReset    bool // rack-locality-full-reset: a rack-local grant resets the count, as a node-local one always does
	fullResetSet bool // if it is not set, fullReset is true in heartbeat mode and false in global mode
}

func (l *loader) readLocalityDelay() {
	resetKey := l.markKnown(prefix + "rack-locality-full-reset")
	l.localityDelay = localityDelay{
		nodeDelay:    l.integer(l.markKnown(nodeDelayKey), 40),
		rackDelay:    l.integer(l.markKnown(rackDelayKey), -1),
		fullReset:    l.r.Bool(resetKey, true),
		fullResetSet: l.r.String(resetKey, "") != "",
	}
}

// LocalityThresholds implements sched.PlacementPolicy. No threshold is above the number of nodes. Without
// rack-locality-additional-delay, the wait for an off-switch node is the number of pending containers times the
// fraction of the cluster that the ask names.
// Hadoop: RegularContainerAllocator.canAssign and getLocalityWaitFactor.
func (p *policy) LocalityThresholds(k *sched.Ask) sched.LocalityThresholds {
	c := p.config.localityDelay
	nodes := p.s.Nodes()
	thresholds := sched.LocalityThresholds{
		Rack:        float64(min(nodes, c.nodeDelay)),
		Anywhere:    float64(min(nodes, c.nodeDelay+c.rackDelay)),
		ResetOnRack: c.fullReset && c.fullResetSet,
		Setting:     nodeDelayKey,
	}
	switch {
	case k.Locations() == 0 || nodes == 0:
		return sched.NoLocalityDelay
	case k.NoRelaxLocality: // it never goes further than the rack
		thresholds.Anywhere = thresholds.Rack
	case c.rackDelay < 0:
		waitFactor := min(float32(k.Locations())/float32(nodes), 1)
		thresholds.Anywhere = float64(min(float32(nodes), float32(k.Count)*waitFactor))
		thresholds.Setting = rackDelayKey
	}
	return thresholds
}

// Offer implements sched.PlacementPolicy. It counts one scheduling opportunity and, if the ask has waited long enough
// for the node's locality, takes the node or reserves it. An ask that declines also holds back its application's later
// asks, unless relaxLocality is false.
// Hadoop: RegularContainerAllocator.assignContainersOnNode. Hadoop does not count the opportunities of an ask that is
// pinned to a rack, and so never grants it. Heddle counts them.
func (p *policy) Offer(k *sched.Ask, n *sched.Node, _ time.Time) (sched.Verdict, sched.Locality) {
	level, allowed := k.LocalityOn(n)
	if !allowed {
		return sched.NextAsk, level
	}
	k.HeartbeatDelay.SchedulingOpportunities++
	thresholds := p.LocalityThresholds(k)
	missed := float64(k.HeartbeatDelay.SchedulingOpportunities)
	if level == sched.RackLocal && missed <= thresholds.Rack {
		level = sched.OffSwitch // too early for the rack, but the wait for any node may be the shorter one
	}
	verdict := sched.NextApp
	switch {
	case level == sched.OffSwitch && missed <= thresholds.Anywhere: // it waits for a better node
	case p.s.Fits(k.Size, n.Free()):
		verdict = sched.Take
	case p.s.Fits(k.Size, n.Size) && p.ReserveLimit(k) > k.Reservations:
		verdict = sched.Reserve
	case k.Reservations > 0 && p.s.Fits(k.Size, n.Size): // its ReserveLimit grows with each heartbeat
		p.s.NoteChange()
	}
	switch {
	case verdict == sched.NextApp && k.NoRelaxLocality:
		return sched.NextAsk, level
	case verdict != sched.NextApp && (level == sched.NodeLocal || level == sched.RackLocal && p.config.fullReset):
		k.HeartbeatDelay.SchedulingOpportunities = 0
	}
	return verdict, level
}
