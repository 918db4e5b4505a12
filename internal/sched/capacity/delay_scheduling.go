package capacity

import (
	"time"

	"heddle/internal/sched"
)

// localityDelay is how long an ask waits for its hosts and racks, in missed offers.
type localityDelay struct {
	nodeDelay, rackDelay int
	fullReset            bool // a grant on the rack starts the wait again
	fullResetSet         bool // global mode does that only if the file says so
}

// heartbeatLimits caps what one heartbeat brings, in heartbeat mode.
type heartbeatLimits struct{ maxAssignments, maxOffSwitch int }

func (l *loader) readNodeSelection() {
	const perHeartbeat = prefix + "per-node-heartbeat."
	reset := l.markKnown(prefix + "rack-locality-full-reset")
	l.localityDelay = localityDelay{
		nodeDelay: l.integer(l.markKnown(nodeDelayKey), 40), rackDelay: l.integer(l.markKnown(rackDelayKey), -1),
		fullReset: l.r.Bool(reset, true), fullResetSet: l.r.String(reset, "") != "",
	}
	l.heartbeatLimits = heartbeatLimits{
		maxAssignments: l.integer(l.markKnown(perHeartbeat+"maximum-container-assignments"), 100),
		maxOffSwitch:   max(l.integer(l.markKnown(perHeartbeat+"maximum-offswitch-assignments"), 1), 1),
	}
	if l.maxAssignments == -1 {
		l.maxAssignments = unlimited
	}
	if !l.r.Bool(l.markKnown(perHeartbeat+"multiple-assignments-enabled"), true) || l.maxAssignments < 1 {
		l.maxAssignments = 1
	}
}

// LocalityThresholds implements sched.Placing. Hadoop: RegularContainerAllocator.canAssign.
func (p *policy) LocalityThresholds(k *sched.Ask) sched.LocalityThresholds {
	c := p.config.localityDelay
	nodes := p.s.Nodes()
	thresholds := sched.LocalityThresholds{
		Rack: float64(min(nodes, c.nodeDelay)), Anywhere: float64(min(nodes, c.nodeDelay+c.rackDelay)),
		ResetOnRack: c.fullReset && c.fullResetSet, Setting: nodeDelayKey,
	}
	switch {
	case k.Locations() == 0 || nodes == 0:
		return sched.NoLocalityDelay
	case k.NoRelaxLocality: // it never goes further than the rack
		thresholds.Anywhere = thresholds.Rack
	case c.rackDelay < 0:
		spread := min(float32(k.Locations())/float32(nodes), 1)
		thresholds.Anywhere = float64(min(float32(nodes), float32(k.Count)*spread))
		thresholds.Setting = rackDelayKey
	}
	return thresholds
}

// ReserveLimit implements sched.Placing: a node for each container, and more as the reserved ones keep failing,
// sooner for a small container. Hadoop: RegularContainerAllocator.shouldAllocOrReserveNewContainer.
func (p *policy) ReserveLimit(k *sched.Ask) int {
	if k.Reservations == 0 || k.Retries == 0 {
		return int(k.Count)
	}
	largest := queueOf(k.App.Queue).maxSize
	_, size := p.calc.dominantShare(k.Size, largest)
	_, span := p.calc.dominantShare(largest.Sub(p.calc.minAllocation), largest)
	return int(k.Count) + int(float32(k.Retries)/float32(k.Reservations)*(1-float32(min(size, span))))
}

// Starved implements sched.Placing: whoever's turn it is may reserve.
func (*policy) Starved(*sched.App) bool { return true }

// Continue implements sched.Placing. Hadoop: CapacityScheduler.canAllocateMore.
func (p *policy) Continue(b sched.HeartbeatProgress) bool {
	return !b.WasReserved && b.Granted < p.config.maxAssignments && b.OffSwitch < p.config.maxOffSwitch &&
		p.s.Fits(p.calc.minAllocation, b.Node.Free())
}

// Offer implements sched.Placing. Hadoop: RegularContainerAllocator.assignContainersOnNode, which never grants an ask
// that is pinned to a rack, because it does not count the offers of that rack.
func (p *policy) Offer(k *sched.Ask, n *sched.Node, _ time.Time) (sched.Verdict, sched.Locality) {
	level, allowed := k.Level(n)
	if !allowed {
		return sched.NextAsk, level
	}
	k.Delay.MissedOpportunities++
	thresholds := p.LocalityThresholds(k)
	misses := float64(k.Delay.MissedOpportunities)
	if level == sched.RackLocal && misses <= thresholds.Rack {
		level = sched.OffSwitch
	}
	verdict := sched.NextApp
	switch {
	case level == sched.OffSwitch && misses <= thresholds.Anywhere:
	case p.s.Fits(k.Size, n.Free()):
		verdict = sched.Take
	case p.s.Fits(k.Size, n.Size) && p.ReserveLimit(k) > k.Reservations:
		verdict = sched.Reserve
	}
	switch {
	case verdict == sched.NextApp && k.NoRelaxLocality:
		return sched.NextAsk, level
	case verdict != sched.NextApp && (level == sched.NodeLocal || level == sched.RackLocal && p.config.fullReset):
		k.Delay.MissedOpportunities = 0
	}
	return verdict, level
}
