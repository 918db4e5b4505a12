package sched

import "time"

// localityWait is delay scheduling without heartbeats. An ask misses an offer for each freed place that it turns
// down, and while such room stays free, it misses as many in each heartbeat interval as there are nodes, as it would
// if they reported one by one.
type localityWait struct {
	misses float64
	since  time.Time // of the first refusal
	pass   uint64    // of the last
	needs  Locality  // the level of the room that it then turned down
}

// accepts decides whether an ask takes the nearest room that there is, which is at the given level.
func (s *Scheduler) accepts(k *Ask, level Locality) bool {
	if k.liveRows == 0 {
		return true
	}
	patience := s.policy.LocalityThresholds(k)
	if level != NodeLocal && s.shortfall(k, patience, level, s.pass.now) >= 0 {
		if k.wait.since.IsZero() {
			k.wait.since = s.pass.now
			k.wait.misses++
		} else if k.wait.pass != s.passes {
			k.wait.misses += float64(max(s.freed-len(s.grants), 0))
		}
		if s.shortfall(k, patience, level, s.pass.now) >= 0 {
			if k.wait.pass != s.passes {
				s.declined = append(s.declined, k)
			}
			k.wait.pass, k.wait.needs = s.passes, level
			return false
		}
	}
	if level == NodeLocal || level == RackLocal && patience.ResetOnRack {
		k.wait = localityWait{}
	}
	return true
}

// shortfall is how much longer the ask must wait before it accepts the level, in the units of its patience.
// It is negative once it need not. Nobody waits for places that have no node that they could use.
func (s *Scheduler) shortfall(k *Ask, patience LocalityThresholds, level Locality, now time.Time) float64 {
	threshold := patience.Anywhere
	if level == RackLocal { // whoever would take any node takes one on the rack
		threshold = min(patience.Rack, threshold)
	}
	waited := k.wait.misses
	if patience.ByClock {
		if waited = 0; !k.wait.since.IsZero() {
			waited = float64(now.Sub(k.wait.since)) / float64(time.Millisecond)
		}
	}
	if waited > threshold || !s.hasLiveHost(k) && (level == RackLocal || !s.hasLiveRack(k)) {
		return -1
	}
	return threshold - waited
}

func (s *Scheduler) hasLiveHost(k *Ask) bool {
	for _, r := range k.hosts {
		if r.count > 0 && s.hosts[r.place] != nil && s.anyUsable(k, s.hosts[r.place].nodes) {
			return true
		}
	}
	return false
}

func (s *Scheduler) hasLiveRack(k *Ask) bool {
	for _, r := range k.racks {
		if r.count > 0 && !r.strict && s.racks[r.place] != nil && s.anyUsable(k, s.racks[r.place].nodes) {
			return true
		}
	}
	return false
}

// anyUsable reports whether the ask could have one of the nodes once it had room.
func (s *Scheduler) anyUsable(k *Ask, nodes []*Node) bool {
	for _, n := range nodes {
		if !n.quiet && n.partition == k.account.Partition && !k.App.Blacklists(n) && s.Fits(k.Size, n.Size) {
			return true
		}
	}
	return false
}

// accrueMisses credits the time since the last pass to the asks that left room idle.
func (s *Scheduler) accrueMisses(now time.Time) {
	misses := float64(s.Nodes()) * float64(now.Sub(s.lastPass)) / float64(s.settings.Heartbeat)
	for _, k := range s.declined {
		if !k.wait.since.IsZero() {
			k.wait.misses += misses
		}
	}
	clear(s.declined)
	s.declined, s.lastPass = s.declined[:0], now
}

// planRelaxing keeps those of the asks that declined whose room is still free, and notes when the first will take it.
func (s *Scheduler) planRelaxing(now time.Time) {
	s.relax = time.Time{}
	idle := s.declined[:0]
	for _, k := range s.declined {
		if k.Count == 0 || !s.hasRoom(k.account.Partition, k.Size) {
			continue
		}
		idle = append(idle, k)
		patience := s.policy.LocalityThresholds(k)
		unit := float64(s.settings.Heartbeat) / float64(s.Nodes())
		if patience.ByClock {
			unit = float64(time.Millisecond)
		}
		wait := min(max(s.shortfall(k, patience, k.wait.needs, now), 0)*unit, float64(24*time.Hour))
		if at := now.Add(time.Duration(wait) + time.Millisecond); s.relax.IsZero() || at.Before(s.relax) {
			s.relax = at
		}
	}
	s.declined = idle
}
