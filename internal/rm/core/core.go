// Package core is the ResourceManager with its edges cut off: the state machines of applications, attempts,
// containers and nodes, around the scheduling engine.
//
// It is pure. Turn takes inputs and the time, and returns what must happen next; the caller stores, signs, launches
// and replies. The daemon and the seeded simulation drive this same code, so a list of inputs reproduces any bug.
//
// A finished write is an input too. Whatever depends on a write, such as the answer to a submission or the launch of
// an AM, waits here until Written arrives.
package core

import (
	"time"

	"heddle/internal/auth/acl"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

const (
	// grantsPerTurn keeps a turn short, so that filling an empty cluster does not hold up other inputs. Room that
	// the turn itself freed comes on top, or grants would fall ever further behind a steady stream of exits.
	grantsPerTurn = 4096
	// tickInterval is how often waits are sampled, and the policy does its housekeeping.
	tickInterval = time.Second
)

// Core is the state of one ResourceManager. It is for one goroutine at a time.
type Core struct {
	settings         Settings
	rules            acl.Rules
	sched            *sched.Scheduler
	clusterTimestamp int64 // the timestamp in the ids that this start gives out
	now              time.Time
	effects          Effects

	apps          map[yarn.AppID]*app
	byTag         tagIndex
	recentlyEnded recentlyEnded
	nodes         nodeTable
	labels        labelTable
	recovery      recovery

	lastWriteSeq      uint64            // the Seq of the last one
	durableSeq        uint64            // the Seq of the last one that has finished
	afterWrites       []afterWrite      // in the order of their writes
	pendingAllocates  []pendingAllocate // allocate calls to answer when this turn has scheduled
	nodesWithResponse []*node           // those with orders from this turn
	nodesWithRemovals []*node           // those with containers to forget, as of forgetAt
	removalsDue       time.Time
	freed             int // containers that ended in this turn
	acquired          containerList
	deadlines         deadlines
	lastTick          time.Time

	uptimeZero time.Time   // the start, put off by each pause
	usageSaves []usageSave // soonest first

	logAggregations map[yarn.AppID]*logAggregation
	logDeadlines    []yarn.AppID // oldest first
}

// New returns a core that has taken up the stored applications. The first Turn gives the effects of that.
func New(settings Settings, rules acl.Rules, queues sched.Config, stored Stored, now time.Time) *Core {
	settings.Sched.NewContainer = newContainer
	c := &Core{
		settings:         settings,
		rules:            rules,
		sched:            sched.New(settings.Sched, queues, stored.Epoch),
		clusterTimestamp: stored.Cluster,
		now:              now,
		apps:             make(map[yarn.AppID]*app, len(stored.Apps)),
		byTag:            tagIndex{},
		recentlyEnded:    recentlyEnded{users: map[yarn.AppID]string{}},
		nodes:            newNodeTable(),
		logAggregations:  map[yarn.AppID]*logAggregation{},
		lastTick:         now,
		uptimeZero:       now,
	}
	c.recoverLabels(stored.Labelling)
	c.recover(stored)
	return c
}

// Turn applies the events in order, schedules, and returns the effects. They are valid until the next Turn.
func (c *Core) Turn(now time.Time, events []Event) *Effects {
	if c.effects.returned {
		c.effects.reset()
	}
	c.now, c.freed = now, 0
	c.sched.BeginTurn()
	c.handleDeadlines()
	for _, e := range events {
		e.Input.apply(c, e.Ticket)
	}
	grants, wake := c.sched.Schedule(now, grantsPerTurn+c.freed)
	c.addGrants(grants)
	wake = earliest(wake, c.preempt())
	c.answerAllocates()
	c.flushRemovals()
	c.flushHeartbeatResponses()
	c.sched.EndTurn()
	c.effects.Overhead = c.sched.TakeOverhead()
	c.effects.Wake, c.effects.returned = earliest(wake, c.nextDeadline()), true
	return &c.effects
}

func (c *Core) logEvent(event string, subject any, detail string) {
	c.effects.LogRecords = append(c.effects.LogRecords, LogRecord{event, subject, detail})
}

// must ends the process on a move that no table allows. The books can no longer be trusted, and recovery rebuilds them.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
