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
	settings Settings
	rules    acl.Rules
	sched    *sched.Scheduler
	cluster  int64 // the timestamp in the ids that this start gives out
	now      time.Time
	out      Effects

	apps     map[yarn.AppID]*app
	byTag    tagIndex
	departed departed
	nodes    nodeTable
	labels   labelTable
	recovery recovery

	writes    uint64     // the Seq of the last one
	durable   uint64     // the Seq of the last one that has finished
	unwritten []awaiting // in the order of their writes
	fetches   []fetch    // allocate calls to answer when this turn has scheduled
	ordered   []*node    // those with orders from this turn
	forgetful []*node    // those with containers to forget, as of forgetAt
	forgetAt  time.Time
	freed     int // containers that ended in this turn
	unstarted containerList
	deadlines deadlines
	lastTick  time.Time

	uptimeZero time.Time   // the start, put off by each pause
	usageSaves []usageSave // soonest first

	logWatches   map[yarn.AppID]*logWatch
	logDeadlines []yarn.AppID // oldest first
}

// awaiting is work that may be done once a write is durable.
type awaiting struct {
	seq  uint64
	then func()
}

// New returns a core that has taken up the stored applications. The first Turn gives the effects of that.
func New(settings Settings, rules acl.Rules, queues sched.Config, stored Stored, now time.Time) *Core {
	settings.Sched.NewContainer = newContainer
	c := &Core{
		settings:   settings,
		rules:      rules,
		sched:      sched.New(settings.Sched, queues, stored.Epoch),
		cluster:    stored.Cluster,
		now:        now,
		apps:       make(map[yarn.AppID]*app, len(stored.Apps)),
		byTag:      tagIndex{},
		departed:   departed{users: map[yarn.AppID]string{}},
		nodes:      newNodeTable(),
		logWatches: map[yarn.AppID]*logWatch{},
		lastTick:   now,
		uptimeZero: now,
	}
	c.recoverLabels(stored.Labelling)
	c.recover(stored)
	return c
}

// Turn applies the events in order, schedules, and returns the effects. They are valid until the next Turn.
func (c *Core) Turn(now time.Time, events []Event) *Effects {
	if c.out.taken {
		c.out.reset()
	}
	c.now, c.freed = now, 0
	c.sched.BeginTurn()
	c.expire()
	for _, e := range events {
		e.Input.apply(c, e.Ticket)
	}
	grants, wake := c.sched.Schedule(now, grantsPerTurn+c.freed)
	c.take(grants)
	wake = earliest(wake, c.preempt())
	c.answerFetches()
	c.flushForgotten()
	c.flushOrders()
	c.sched.EndTurn()
	c.out.Overhead = c.sched.TakeOverhead()
	c.out.Wake, c.out.taken = earliest(wake, c.nextDeadline()), true
	return &c.out
}

func (c *Core) reply(t Ticket, value any, err error) {
	c.out.Replies = append(c.out.Replies, Reply{t, value, err})
}

func (c *Core) note(event string, subject any, detail string) {
	c.out.LogRecords = append(c.out.LogRecords, LogRecord{event, subject, detail})
}

func (c *Core) write(w Write) {
	c.writes++
	w.Seq = c.writes
	c.out.Writes = append(c.out.Writes, w)
}

// onceWritten puts off work until the write that has just been made is durable.
func (c *Core) onceWritten(then func()) {
	c.unwritten = append(c.unwritten, awaiting{c.writes, then})
}

func (w Written) apply(c *Core, _ Ticket) {
	c.durable = w.Seq
	for len(c.unwritten) > 0 && c.unwritten[0].seq <= w.Seq {
		then := c.unwritten[0].then
		c.unwritten[0] = awaiting{}
		c.unwritten = c.unwritten[1:]
		then()
	}
}

// must ends the process on a move that no table allows. The books can no longer be trusted, and recovery rebuilds them.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
