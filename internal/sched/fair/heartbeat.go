package fair

import "heddle/internal/sched"

// ContinueHeartbeat implements sched.PlacementPolicy. A heartbeat brings one container unless assignmultiple is set. Then it
// goes on until more than half of what was free is granted (dynamic.max.assign), or up to max.assign containers.
// Hadoop: FairScheduler.shouldContinueAssigning.
func (p *policy) ContinueHeartbeat(b sched.HeartbeatProgress) bool {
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
