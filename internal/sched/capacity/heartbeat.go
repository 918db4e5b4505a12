package capacity

import "heddle/internal/sched"

// heartbeatLimits are the per-node-heartbeat settings. They cap the grants of one node heartbeat, in heartbeat mode.
type heartbeatLimits struct{ maxAssignments, maxOffSwitch int }

func (l *loader) readHeartbeatLimits() {
	const perHeartbeat = prefix + "per-node-heartbeat."
	l.heartbeatLimits = heartbeatLimits{
		maxAssignments: l.integer(l.markKnown(perHeartbeat+"maximum-container-assignments"), 100),
		maxOffSwitch:   max(l.integer(l.markKnown(perHeartbeat+"maximum-offswitch-assignments"), 1), 1),
	}
	if l.maxAssignments == -1 {
		l.maxAssignments = unlimited
	}
	multiple := l.r.Bool(l.markKnown(perHeartbeat+"multiple-assignments-enabled"), true)
	if !multiple || l.maxAssignments < 1 {
		l.maxAssignments = 1
	}
}

// ContinueHeartbeat implements sched.PlacementPolicy. Hadoop: CapacityScheduler.canAllocateMore.
func (p *policy) ContinueHeartbeat(b sched.HeartbeatProgress) bool {
	return !b.WasReserved && b.Granted < p.config.maxAssignments && b.OffSwitch < p.config.maxOffSwitch &&
		p.s.Fits(p.calc.minAllocation, b.Node.Free())
}
