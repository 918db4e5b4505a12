package sched

import (
	"time"

	"heddle/internal/yarn"
)

// A Scheduler shares the nodes among the applications. It is not safe for concurrent use.
// Hadoop: AbstractYarnScheduler.
//
// Its exported methods validate a call and pass it to the parts below. A part holds only the other parts that it
// uses. Only preemptionMonitor.ensureLimits and the usageOrder call back into the Scheduler.
type Scheduler struct {
	settings Settings
	policy   Policy
	rules    Rules
	maxWaits maxWaits

	root       *Queue
	queues     map[string]*Queue // by path
	partitions []*Partition

	// The parts. Each uses only those above it.
	calc         calculator
	triggers     triggers
	nodes        nodeTracker
	demand       demandTracker
	tree         accountTree
	blockedAMs   blockedAMs
	reservations reservationManager
	claims       claimTable
	holds        holdTable
	committer    committer
	gangs        gangScheduler
	preemption   preemptionMonitor

	// Exactly one of the two modes is set. They are not behind an interface, so that no grant pays for a dynamic call.
	global    *globalMode
	heartbeat *heartbeatMode

	limitsInvalid bool // see InvalidateLimits
	paused        bool // see Pause
	reading       bool // see Reading
}

// triggers records what has happened since global mode last scheduled, so that an idle cluster costs nothing.
type triggers struct {
	changed bool // something has happened that may allow a grant
	freed   int  // how often a node has gained free resources; delay scheduling counts each time as an opportunity
}

// New returns a scheduler with no nodes or applications. Its container ids carry the epoch.
func New(settings Settings, config Config, epoch int64) *Scheduler {
	if settings.NewContainer == nil {
		settings.NewContainer = func() *Container { return new(Container) }
	}
	s := &Scheduler{settings: settings, queues: map[string]*Queue{}}
	config, perQueue := splitQueueSettings(config)
	s.maxWaits = perQueue.maxWaits
	s.rules = settings.override(config.Rules())
	s.calc = newCalculator(s.rules, settings.MinSize)
	s.nodes = newNodeTracker(&s.calc, &s.triggers, settings.Pack)
	s.addPartition()
	s.root = s.AddQueue(nil, RootName)
	s.policy = config.NewPolicy(s)
	s.buildParts(epoch)
	s.setHalfLives(perQueue.halfLives)
	return s
}

// buildParts makes the parts that consult the policy, and the mode. Nothing else in the engine reads Rules.HeartbeatMode:
// the few differences between the modes that lie outside their own types are set here.
func (s *Scheduler) buildParts(epoch int64) {
	byHeartbeat := s.rules.HeartbeatMode
	s.demand = demandTracker{policy: s.policy, sizes: sizeTable{calc: &s.calc}, nodesAreOffered: byHeartbeat}
	s.tree = accountTree{policy: s.policy, demand: &s.demand, triggers: &s.triggers, dimensions: s.settings.Types.Len()}
	s.blockedAMs = blockedAMs{tree: &s.tree, interval: s.settings.Heartbeat}
	s.reservations = reservationManager{calc: &s.calc, nodes: &s.nodes, demand: &s.demand, tree: &s.tree, onlyAtHeartbeat: byHeartbeat}
	s.claims = claimTable{nodes: &s.nodes, reservations: &s.reservations, triggers: &s.triggers}
	s.holds = holdTable{calc: &s.calc, triggers: &s.triggers, nodes: &s.nodes, tree: &s.tree, reservations: &s.reservations}
	s.holds.preemptor, _ = s.policy.(Preemptor)
	s.committer = committer{
		settings: &s.settings,
		policy:   s.policy,
		epoch:    epoch,

		calc: &s.calc, nodes: &s.nodes, demand: &s.demand, tree: &s.tree, reservations: &s.reservations, claims: &s.claims,
		holds: &s.holds,

		allowStaleNodes: byHeartbeat,
	}
	s.gangs = gangScheduler{
		settings: &s.settings, policy: s.policy, root: s.root, calc: &s.calc, triggers: &s.triggers, nodes: &s.nodes, sizes: &s.demand.sizes,
		tree: &s.tree, blockedAMs: &s.blockedAMs, reservations: &s.reservations, claims: &s.claims, holds: &s.holds, committer: &s.committer,
		placer: placer{calc: &s.calc, nodes: &s.nodes, budget: &s.gangs.budget},
	}
	s.preemption = preemptionMonitor{
		policy: s.policy, calc: &s.calc, nodes: &s.nodes, reservations: &s.reservations, claims: &s.claims, committer: &s.committer,
		gangs: &s.gangs, ensureLimits: s.ensureLimits,
	}
	if byHeartbeat {
		s.heartbeat = newHeartbeatMode(s)
	} else {
		s.global = newGlobalMode(s)
	}
}

// Settings returns what the scheduler was made with.
func (s *Scheduler) Settings() Settings { return s.settings }

// SetMaxPriority changes the cap on the priorities that are asked for from here on. Applications keep those that they have.
// Hadoop: AbstractYarnScheduler.setClusterMaxPriority.
func (s *Scheduler) SetMaxPriority(priority int32) { s.settings.MaxPriority = priority }

// Rules returns the policy's rules, as the settings have overridden them.
func (s *Scheduler) Rules() Rules { return s.rules }

// Policy returns the policy, with its limits up to date.
func (s *Scheduler) Policy() Policy {
	s.ensureLimits()
	return s.policy
}

// Schedule makes up to about limit grants, and says when it next has work even if nothing happens: now if it stopped
// at the limit, and the zero time for never. In heartbeat mode it grants only gangs, backfill and preemption's claims.
// The grants are valid until the next call of Schedule or Heartbeat.
func (s *Scheduler) Schedule(now time.Time, limit int) (grants []Grant, wake time.Time) {
	clear(s.committer.grants)
	s.committer.startBatch()
	byUsage := s.tree.byUsage
	if byUsage != nil {
		byUsage.beginTurn(now)
	}
	if s.paused {
		return nil, time.Time{}
	}
	s.holds.now = now
	if len(s.claims.changedNodes) > 0 {
		s.ensureLimits()
		s.preemption.fulfilClaimsOnChangedNodes()
	}
	s.serveHolds()
	if s.global != nil {
		s.blockedAMs.recheck(now)
		if s.global.hasWork(now) {
			s.ensureLimits()
			s.global.schedule(s.partitions, now, limit)
		}
		wake = s.global.nextWake(now)
	} else if s.triggers.changed && !s.gangs.isIdle() {
		s.triggers.changed = false
		s.heartbeat.serveGangs(s.partitions, limit)
		if s.gangs.hasUnseenChange() || s.triggers.changed {
			wake = now
		}
	}
	if byUsage != nil {
		wake = yarn.Earliest(wake, byUsage.endTurn())
	}
	if !s.gangs.isIdle() {
		if !s.preemption.fastForwarded { // a simulation shows no estimates
			s.gangs.forecast(s.partitions)
		}
		wake = yarn.Earliest(wake, s.gangs.wake())
	}
	return s.committer.grants, wake
}

// serveHolds comes before every other grant that is not preemption's.
func (s *Scheduler) serveHolds() {
	if !s.gangs.isIdle() {
		s.ensureLimits()
		s.gangs.serveHolds()
	}
}

// Heartbeat offers a reporting node to the queues, in heartbeat mode. In global mode it does nothing.
// The grants are valid until the next call of Schedule or Heartbeat.
func (s *Scheduler) Heartbeat(n *Node, now time.Time) []Grant {
	s.committer.startBatch()
	if s.heartbeat == nil || s.paused {
		return nil
	}
	s.ensureLimits()
	if byUsage := s.tree.byUsage; byUsage != nil {
		byUsage.beginTurn(now)
		defer byUsage.settle()
	}
	s.holds.now = now
	s.serveHolds()
	s.blockedAMs.recheck(now)
	s.heartbeat.nodeUpdate(n, now)
	if len(s.committer.grants) > 0 { // a gang may have been waiting for its turn behind them
		s.triggers.changed = true
	}
	return s.committer.grants
}

// TakeOverhead counts the accounts that were visited without a grant since its last call: skipped, or ranked afresh.
func (s *Scheduler) TakeOverhead() (visits int) {
	visits = s.tree.overhead
	s.tree.overhead = 0
	return visits
}

// Pause stops or resumes all grants. Resource usage is still kept up to date.
func (s *Scheduler) Pause(paused bool) {
	s.paused = paused
	s.triggers.changed = true
}

// InvalidateLimits tells the engine that limits or order have changed across the queue tree, as they do when the
// cluster changes size. Before anything depends on them, it calls the policy's UpdateLimits and ranks everyone afresh.
func (s *Scheduler) InvalidateLimits() {
	s.limitsInvalid = true
	s.tree.changes++
	s.triggers.changed = true
}

// ensureLimits does the work that InvalidateLimits put off, so that a thousand nodes joining in one turn cost it once.
func (s *Scheduler) ensureLimits() {
	if !s.limitsInvalid {
		return
	}
	s.limitsInvalid = false
	s.holds.reshape()
	s.policy.UpdateLimits()
	if s.tree.byUsage != nil {
		s.tree.byUsage.bind()
	}
	for _, p := range s.partitions {
		s.tree.republishAll(p.root)
	}
}

// Compatible reports why Reconfigure would refuse the settings, if it would.
func (s *Scheduler) Compatible(config Config, lock ReadLock) error {
	config, _ = splitQueueSettings(config)
	return s.Policy().Compatible(config, lock)
}

// Reconfigure applies new queue settings, all or nothing. It serves `rmadmin -refreshQueues`.
func (s *Scheduler) Reconfigure(config Config) error {
	if err := s.Compatible(config, NoLock); err != nil {
		return err
	}
	config, perQueue := splitQueueSettings(config)
	s.maxWaits = perQueue.maxWaits
	s.preemption.resetSchedule()
	s.policy.Reconfigure(config)
	s.setHalfLives(perQueue.halfLives)
	s.InvalidateLimits()
	s.ensureLimits()
	return nil
}

// BeginTurn starts a turn of the event loop, and so ends the time in which only readers call.
func (s *Scheduler) BeginTurn() { s.reading = false }

// EndTurn brings the limits up to date. That work visits every queue and may activate applications, so it must not be
// left for a reader to set off.
func (s *Scheduler) EndTurn() {
	for s.limitsInvalid { // an activation may invalidate them again
		s.ensureLimits()
	}
	if s.tree.byUsage != nil { // preemption comes after Schedule
		s.tree.byUsage.settle()
	}
	s.reading = true
}

// Reading reports whether the caller is a reader, between two turns. A reader is given the answer of the last tick
// where a fresh one would have to look at more than YieldsPerHold things.
func (s *Scheduler) Reading() bool { return s.reading }

// Fits reports whether available holds size, in the dimensions that the policy counts and that size needs.
func (s *Scheduler) Fits(size, available yarn.Resource) bool { return s.calc.fits(size, available) }
