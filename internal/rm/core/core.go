package core

import (
	"time"

	"heddle/internal/auth/acl"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

const (
	// grantsPerTurn keeps a turn short, so that filling an empty cluster does not hold up other inputs. A turn may
	// grant one more for each container that ended in it, or grants would fall ever further behind a steady stream of exits.
	grantsPerTurn = 4096
	// tickInterval is how often Core.tick does the periodic work.
	tickInterval = time.Second
)

// Core is the state of one ResourceManager. It is for one goroutine at a time.
type Core struct {
	settings         Settings
	rules            acl.Rules
	sched            *sched.Scheduler
	clusterTimestamp int64     // in the ids of the applications that this start gives out
	now              time.Time // of the current turn
	effects          Effects   // of the current turn

	apps          map[yarn.AppID]*app
	byTag         tagIndex
	recentlyEnded recentlyEnded
	nodes         nodeTable
	labels        labelTable
	attributes    attributeTable
	recovery      recovery

	lastWriteSeq      uint64            // of the last Write that was asked for
	durableSeq        uint64            // of the last Write that has finished
	afterWrites       []afterWrite      // in the order of their writes
	pendingAllocates  []pendingAllocate // to answer when this turn has scheduled
	nodesWithResponse []*node           // those whose nextResponse this turn has added to
	nodesWithRemovals []*node           // those whose toRemoveFromNM is not empty
	removalsDue       time.Time         // when flushRemovals next empties nodesWithRemovals
	gangsToReview     []*app            // see queueGangReview
	freed             int               // containers that ended in this turn
	acquired          containerList     // the containers in the state ACQUIRED
	deadlines         deadlines
	lastTick          time.Time
	health            SchedulerHealth
	grantRate         grantRate
	fastForward       *FastForward // nil except in a simulation

	uptimeZero time.Time   // the start, moved later by the length of each pause; see uptime
	usageSaves []usageSave // soonest first

	hour         time.Time // that is being charged
	gpuDimension int       // of a yarn.Resource; below yarn.FirstCustom if the cluster has no GPUs

	logAggregations       map[yarn.AppID]*logAggregation // that wait for a node
	logDeadlines          []logDeadline                  // of logAggregations, oldest first, and some that no longer count
	failedLogAggregations map[yarn.AppID]*logAggregation // that have failed or timed out, and which a late report may still correct
	failedLogOrder        []yarn.AppID                   // the keys of failedLogAggregations, oldest first, and some that have been deleted
}

// New returns a core that has recovered the stored applications. The first Turn returns the effects of that.
func New(settings Settings, rules acl.Rules, queues sched.Config, stored Stored, now time.Time) *Core {
	settings.Sched.NewContainer = newContainer
	c := &Core{
		settings:              settings,
		rules:                 rules,
		sched:                 sched.New(settings.Sched, queues, stored.Epoch),
		clusterTimestamp:      stored.Cluster,
		now:                   now,
		apps:                  make(map[yarn.AppID]*app, len(stored.Apps)),
		byTag:                 tagIndex{},
		recentlyEnded:         recentlyEnded{users: map[yarn.AppID]string{}},
		nodes:                 newNodeTable(),
		attributes:            newAttributeTable(stored.Attributes),
		logAggregations:       map[yarn.AppID]*logAggregation{},
		failedLogAggregations: map[yarn.AppID]*logAggregation{},
		lastTick:              now,
		uptimeZero:            now,
		hour:                  hourOf(now),
	}
	c.gpuDimension, _ = settings.Sched.Types.Index(yarn.GPUName)
	c.nodes.listedSizes = settings.NodeSizes
	c.recoverLabels(stored.Labelling)
	c.recover(stored)
	return c
}

// Turn is one iteration of the event loop. It handles the deadlines that have passed, applies the events in order,
// schedules and preempts, and returns the effects. They are valid until the next Turn.
//
// Allocate calls are answered after scheduling, so a request can be granted in the reply to the call that made it.
func (c *Core) Turn(now time.Time, events []Event) *Effects {
	if c.effects.returned { // else they are those of New
		c.effects.reset()
	}
	c.now = now
	c.freed = 0
	c.sched.BeginTurn()
	c.handleDeadlines()
	for _, e := range events {
		e.Input.apply(c, e.Ticket)
	}

	c.reviewGangs()
	grants, scheduleAgainAt := c.sched.Schedule(now, grantsPerTurn+c.freed)
	c.addGrants(grants)
	c.reviewGangs()
	preemptAgainAt := c.preempt()
	if c.reviewGangs() { // preemption has taken a gang, or has granted one
		scheduleAgainAt = now
	}

	c.answerAllocates()
	c.flushRemovals()
	c.flushHeartbeatResponses()
	c.sched.TakeReserved(&c.health.Reserved)
	c.sched.EndTurn()
	c.effects.Overhead = c.sched.TakeOverhead()
	c.effects.Wake = yarn.Earliest(yarn.Earliest(scheduleAgainAt, preemptAgainAt), c.nextDeadline())
	c.effects.returned = true
	return &c.effects
}

func (c *Core) logEvent(event string, subject any, detail string) {
	c.effects.LogRecords = append(c.effects.LogRecords, LogRecord{Event: event, Subject: subject, Detail: detail})
}

// must ends the process on a transition that no state machine allows. The state in memory can no longer be trusted, and
// recovery rebuilds it.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
