package sched

import (
	"time"

	"heddle/internal/yarn"
)

// Delay scheduling lets an ask that names hosts decline other nodes for a while, in the hope that one of its own hosts
// comes free. It accepts its racks once it has missed enough scheduling opportunities, and any node after a second
// threshold. That one may be the lower, and then it ends both waits. Under Capacity's defaults it is, for a small ask.
// The policy sets both thresholds: Capacity from node-locality-delay and rack-locality-additional-delay, and Fair from
// locality.threshold.node and locality.threshold.rack, or in milliseconds.
// Hadoop: RegularContainerAllocator.canAssign and FSAppAttempt.getAllowedLocalityLevel.
//
// In heartbeat mode, an opportunity is each time that a node is offered to the ask. Policy.Offer counts them,
// in Ask.HeartbeatDelay.
//
// Global mode has no heartbeats to count, so delayScheduler counts what stands in for them, in Ask.globalDelay. An ask misses
// one opportunity each time that resources are freed and it declines them. While resources that it has declined stay
// free, it misses as many in each heartbeat interval as there are nodes, as it would if they reported one by one.

// DelayState is what the policy keeps for an ask's delay scheduling in heartbeat mode. It starts at zero.
type DelayState struct {
	SchedulingOpportunities int
	Level                   Locality // the worst that the ask accepts so far
	Since                   time.Time
}

// LocalityThresholds is what an ask's wait must exceed before it accepts its rack, and before it accepts any node.
// Both count from the start of the wait, and a negative figure means no wait.
type LocalityThresholds struct {
	Rack, Anywhere float64 // missed scheduling opportunities
	ByClock        bool    // the figures are milliseconds instead
	ResetOnRack    bool    // a rack-local grant starts the wait again, as a node-local one always does
	Setting        string  // the one that sets the wait
}

// NoLocalityDelay accepts any node at once.
var NoLocalityDelay = LocalityThresholds{Rack: -1, Anywhere: -1}

// localityWait is how long an ask has waited for a nearer node, in global mode.
type localityWait struct {
	missed        float64   // scheduling opportunities
	since         time.Time // when it first declined a node
	declinedPass  uint64    // the pass in which it last did
	declinedLevel Locality  // the locality of that node
}

// A delayScheduler does the delay scheduling of global mode.
type delayScheduler struct {
	policy   PlacementPolicy
	nodes    *nodeTracker
	interval time.Duration // between a node's heartbeats

	declined  []*Ask    // the asks that declined a node at lastRun
	lastRun   time.Time // of globalMode.schedule
	nextRelax time.Time // when the first of those asks will accept what it declined; zero if there is none
}

// offer decides whether an ask takes the nearest node that has enough free, whose locality is level. If it does not,
// it has missed opportunities: one at first, and later one for each time that resources were freed and not used again.
func (d *delayScheduler) offer(k *Ask, level Locality, p *pass, freedAndUnused int) (accepted bool) {
	if k.liveLocations == 0 {
		return true
	}
	thresholds := d.policy.LocalityThresholds(k)
	if level != NodeLocal && k.remainingDelay(thresholds, level, p.now) >= 0 {
		firstInPass := k.globalDelay.declinedPass != p.number
		if k.globalDelay.since.IsZero() {
			k.globalDelay.since = p.now
			k.globalDelay.missed++
		} else if firstInPass {
			k.globalDelay.missed += float64(freedAndUnused)
		}
		if k.remainingDelay(thresholds, level, p.now) >= 0 {
			if firstInPass {
				d.declined = append(d.declined, k)
			}
			k.globalDelay.declinedPass = p.number
			k.globalDelay.declinedLevel = level
			return false
		}
	}
	if level == NodeLocal || level == RackLocal && thresholds.ResetOnRack {
		k.globalDelay = localityWait{}
	}
	return true
}

// remainingDelay is how much longer the ask must wait before it accepts a locality level, in the units of the
// thresholds. It is negative once the wait is over. No ask waits for hosts or racks that have no node that it could use.
func (k *Ask) remainingDelay(thresholds LocalityThresholds, level Locality, now time.Time) float64 {
	threshold := thresholds.Anywhere
	if level == RackLocal { // an ask that would take any node takes one on its rack
		threshold = min(thresholds.Rack, threshold)
	}
	var waited float64
	switch {
	case !thresholds.ByClock:
		waited = k.globalDelay.missed
	case !k.globalDelay.since.IsZero():
		waited = float64(now.Sub(k.globalDelay.since)) / float64(time.Millisecond)
	}
	if waited > threshold {
		return -1
	}
	nodes := k.App.nodes
	nearerNodeExists := nodes.hasUsableHost(k) || level != RackLocal && nodes.hasUsableRack(k)
	if !nearerNodeExists {
		return -1
	}
	return threshold - waited
}

// addIdleOpportunities counts the time since the last run as missed opportunities, for the asks that left free
// resources idle.
func (d *delayScheduler) addIdleOpportunities(now time.Time) {
	missed := float64(d.nodes.count) * float64(now.Sub(d.lastRun)) / float64(d.interval)
	for _, k := range d.declined {
		if !k.globalDelay.since.IsZero() {
			k.globalDelay.missed += missed
		}
	}
	clear(d.declined)
	d.declined = d.declined[:0]
	d.lastRun = now
}

// planNextRelax keeps in declined only the asks for which some node still has enough free, and notes when the first
// of them will accept it.
func (d *delayScheduler) planNextRelax(now time.Time) {
	d.nextRelax = time.Time{}
	waiting := d.declined[:0]
	for _, k := range d.declined {
		if k.Count == 0 || !d.nodes.hasFree(k.account.Partition, k.Size) {
			continue
		}
		waiting = append(waiting, k)
		thresholds := d.policy.LocalityThresholds(k)
		unit := float64(d.interval) / float64(d.nodes.count)
		if thresholds.ByClock {
			unit = float64(time.Millisecond)
		}
		remaining := max(k.remainingDelay(thresholds, k.globalDelay.declinedLevel, now), 0)
		wait := time.Duration(min(remaining*unit, float64(24*time.Hour)))
		d.nextRelax = yarn.Earliest(d.nextRelax, now.Add(wait+time.Millisecond)) // the wait must exceed the threshold
	}
	d.declined = waiting
}
