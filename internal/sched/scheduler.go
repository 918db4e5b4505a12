// Package sched is the scheduling engine: the ask table, the queue tree and its ledger, the node index, delay
// scheduling, reservations, preemption, and the one path by which a container is granted. A Policy supplies order, limits and
// locality rules.
//
// The package is pure. It has no clock, lock or I/O, and no decision depends on map order, so the same calls give
// the same grants.
//
// Every queue, user and application has an Account. Each Account keeps its members that have demand in a bracket, so
// finding who is served next, and booking the grant, take time logarithmic in the size of the cluster. In global mode
// the request then picks its node from the index; in heartbeat mode the reporting node is offered to each request in
// turn.
package sched

import (
	"time"

	"heddle/internal/yarn"
)

// A Scheduler shares the nodes among the applications. It is for one goroutine.
type Scheduler struct {
	settings Settings
	policy   Policy
	rules    Rules
	epoch    int64

	root       *Queue
	queues     map[string]*Queue // by path
	partitions []*Partition
	hosts      map[string]*host
	racks      map[string]*rack
	shapes     shapeTable
	largest    yarn.Resource // of any node, in each dimension
	capToNodes bool
	size       yarn.Resource // of all partitions
	nodes      int
	quiet      int // nodes
	tags       tagCounts
	maxWaits   maxWaits

	racksIndexed bool // see indexRacks
	reading      bool // see Reading

	reshaped bool // the cluster's size or the tree has changed since the policy last worked out its limits
	overhead int  // see TakeOverhead
	changed  bool // something has happened that may allow a grant
	paused   bool
	freed    int // places freed since the last pass

	pass     pass
	passes   uint64
	rounds   uint64     // of proposals
	stirred  []*Account // leaves whose users' limit may have moved
	late     []*Account // queues that have changed, and whose ranks and ancestors' are yet to follow
	heldAMs  []*Account // applications whose AM the policy would not start
	recheck  time.Time  // when to put those to the policy again
	declined []*Ask     // those that turned down room in the last pass, to wait for a better place
	lastPass time.Time
	relax    time.Time // when the first of those will accept more
	grants   []Grant
	breach   error // the first grant that broke a limit

	claims      []*claim // since the last round of preemption, oldest first; some are gone
	ripe        []*Node  // those with claims that have gained room since the last pass
	warned      warnings // as the last regular round left them
	nextRound   time.Time
	nextRegular time.Time // the next round that may warn
	unreached   *Account  // the first to be owed room for whom the last round had no time
}

// New returns a scheduler with no nodes or applications. Its container ids carry the epoch.
func New(settings Settings, config Config, epoch int64) *Scheduler {
	s := &Scheduler{
		settings: settings,
		epoch:    epoch,
		queues:   map[string]*Queue{},
		hosts:    map[string]*host{},
		racks:    map[string]*rack{},
		reshaped: true,
	}
	if settings.NewContainer == nil {
		s.settings.NewContainer = func() *Container { return new(Container) }
	}
	config, s.maxWaits = withoutWaits(config)
	s.rules = settings.overrule(config.Rules())
	s.addPartition()
	s.root = s.AddQueue(nil, RootName)
	s.policy = config.NewPolicy(s)
	return s
}

// Settings returns what the scheduler was made with.
func (s *Scheduler) Settings() Settings { return s.settings }

// Rules returns the policy's rules, as the settings have amended them.
func (s *Scheduler) Rules() Rules { return s.rules }

// Policy returns the policy, with its limits up to date.
func (s *Scheduler) Policy() Policy {
	s.settle()
	return s.policy
}

// Pause stops or resumes all grants. The ledger goes on.
func (s *Scheduler) Pause(paused bool) { s.paused, s.changed = paused, true }

// InvalidateLimits tells the engine that limits or order have changed across the tree. Before anything depends on them, it
// calls the policy's Resized, and ranks everyone afresh.
func (s *Scheduler) InvalidateLimits() { s.reshaped, s.changed = true, true }

// Compatible reports why Reconfigure would refuse the settings, if it would.
func (s *Scheduler) Compatible(config Config, lock ReadLock) error {
	config, _ = withoutWaits(config)
	return s.Policy().Compatible(config, lock)
}

// Reconfigure applies new queue settings, all or nothing.
func (s *Scheduler) Reconfigure(config Config) error {
	if err := s.Compatible(config, NoLock); err != nil {
		return err
	}
	config, s.maxWaits = withoutWaits(config)
	s.nextRound, s.nextRegular = time.Time{}, time.Time{}
	s.policy.Reconfigure(config)
	s.InvalidateLimits()
	s.settle()
	return nil
}

// BeginTurn ends the time in which only readers call.
func (s *Scheduler) BeginTurn() { s.reading = false }

// EndTurn does all the work that has been put off. That work visits every queue and may activate applications, so it
// must not be left for a reader to set off.
func (s *Scheduler) EndTurn() {
	for s.reshaped { // an activation may reshape again
		s.settle()
	}
	s.reading = true
}

// Reading reports whether the caller is a reader, between two turns. A reader is given the answer of the last tick
// where a fresh one would take a look at more than YieldsPerHold things.
func (s *Scheduler) Reading() bool { return s.reading }

// settle does the work that Reshape put off, so that a thousand nodes joining in one turn cost it once.
func (s *Scheduler) settle() {
	if !s.reshaped {
		return
	}
	s.reshaped = false
	s.policy.UpdateLimits()
	for _, p := range s.partitions {
		s.republish(p.root)
	}
}

// counted drops the dimensions that the policy does not count.
func (s *Scheduler) counted(r yarn.Resource) yarn.Resource {
	if s.rules.AllDimensions {
		return r
	}
	return yarn.Resource{yarn.Memory: r[yarn.Memory]}
}

// Fits reports whether room holds size, in the dimensions that the policy counts and that size needs.
func (s *Scheduler) Fits(size, room yarn.Resource) bool {
	if !s.rules.AllDimensions {
		return size[yarn.Memory] <= room[yarn.Memory]
	}
	for i, amount := range size {
		if amount > room[i] && amount > 0 {
			return false
		}
	}
	return true
}
