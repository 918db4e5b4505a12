package chaos

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"sort"
	"time"

	"heddle/internal/rm/core"
	"heddle/internal/yarn"
)

// The cluster's timers are short, so that all of them run out within a seed.
const (
	heartbeatInterval = time.Second
	staleAfter        = 3 * heartbeatInterval
	nodeExpiry        = 8 * time.Second
	amExpiry          = 12 * time.Second
	containerExpiry   = 7 * time.Second
	rejoinExpiry      = 3 * time.Second
	usageInterval     = 5 * time.Second
	schedulingWait    = 4 * time.Second
	gangReplacement   = 6 * time.Second
	faultPeriod       = 30 * time.Second // how long faults go on
	finishTimeout     = 10 * time.Minute // for the work to end after that
)

// An hour ends in the middle of the faults.
const firstHourEnd = faultPeriod / 2

var origin = time.Date(2023, 11, 14, 23, 0, 0, 0, time.UTC).Add(-firstHourEnd)

// A world is one seed's cluster. All that happens in it is a step, which runs at a point in virtual time.
type world struct {
	*rand.Rand
	now   time.Duration
	steps []step    // latest first
	trace io.Writer // or nil
	seen  tally

	lossy      bool // in this seed, messages are lost and repeated in the fault period
	settings   core.Settings
	queues     []version
	disk       disk
	rm         *resourceManager // nil while it is down
	epoch      int64
	nodes      []*node
	unlabelled []*node // all but the one that has a label, if the policy has partitions
	jobs       []*job
	history    history
	usage      usageAudit
	contention contention
	calmSince  time.Duration // the end of the faults, or of the contention
}

type step struct {
	at time.Duration
	do func()
}

// A tally counts what has happened, so that a test can tell that the simulation still reaches it.
type tally map[string]int

// A violation is the panic with which a broken invariant ends a seed.
type violation string

func violated(format string, args ...any) { panic(violation(fmt.Sprintf(format, args...))) }

// run plays one seed to its end.
func run(seed uint64, policies []policy, trace io.Writer, seen tally) (err error) {
	w := &world{Rand: rand.New(rand.NewPCG(seed, 0)), trace: trace, seen: seen, disk: newDisk(), history: newHistory(), epoch: -1}
	w.usage = newUsageAudit()
	w.disk.usage = &w.usage
	w.calmSince = faultPeriod
	p := policies[seed%uint64(len(policies))]
	mode := []string{"global", "heartbeat"}[seed/uint64(len(policies))%2]
	defer func() {
		switch thrown := recover().(type) {
		case nil:
		case violation:
			err = fmt.Errorf("%s, %s mode, at %v: %s", p.name, mode, w.now, thrown)
		default:
			err = fmt.Errorf("%s, %s mode, at %v: panic: %v\n%s", p.name, mode, w.now, thrown, debug.Stack())
		}
	}()
	w.populate(p, mode)
	w.runUntil(func() bool { return w.now >= faultPeriod })
	w.runUntil(func() bool { return w.leftover() == nil })
	if w.oneIn(3) {
		w.contend(p)
		w.calmSince = w.now
		w.runUntil(func() bool { return w.leftover() == nil })
	}

	// If the faults have left a limit or a count wrong, a new job will not finish.
	probe := w.addJob(func(*job) {})
	w.runUntil(func() bool { return w.leftover() == nil })
	if report := w.disk.ended[probe.ID].Report; report.FinalStatus != yarn.StatusSucceeded {
		violated("a job submitted after the faults ended %v: %s", report.State, report.Diagnostics)
	}
	w.auditUsage()
	return nil
}

func (w *world) populate(p policy, mode string) {
	w.settings = core.Settings{
		Sched: schedSettings, DefaultAttempts: 3, MaxAttempts: 5, AMExpiry: amExpiry, ContainerExpiry: containerExpiry,
		SchedulingWait: schedulingWait, RejoinExpiry: rejoinExpiry, UsageInterval: usageInterval, GangReplacement: gangReplacement,
		RemoveFromNMDelay: w.upTo(2 * heartbeatInterval),
	}
	w.settings.Sched.Mode = mode
	w.settings.Sched.Pack = w.oneIn(3)
	w.queues = p.versions
	w.lossy = !w.oneIn(4)
	for i := range 3 + w.IntN(2) {
		w.addNode(i)
	}
	w.unlabelled = w.nodes
	if p.labelled {
		w.addNode(len(w.nodes))
		w.disk.labelling = yarn.Labelling{
			Labels: []yarn.Label{{Name: label, Exclusive: w.oneIn(2)}}, Nodes: []yarn.NodeLabel{{Node: w.nodes[len(w.unlabelled)].id, Label: label}},
		}
	}
	w.startRM()
	for range 2 + w.IntN(5) {
		w.after(w.upTo(faultPeriod*2/3), func() { w.addJob(func(j *job) { j.shapeAtRandom(p) }) })
	}
	for range w.IntN(20) {
		w.after(w.upTo(faultPeriod), w.fault)
	}
}

// runUntil looks at its condition once a second.
func (w *world) runUntil(done func() bool) {
	for !done() {
		if w.now > w.calmSince+finishTimeout {
			violated("long after the last fault, %v", w.leftover())
		}
		w.runFor(time.Second)
	}
}

func (w *world) runFor(d time.Duration) {
	end := w.now + d
	for last := len(w.steps) - 1; w.steps[last].at <= end; last = len(w.steps) - 1 {
		next := w.steps[last]
		w.steps = w.steps[:last]
		w.now = next.at
		next.do()
	}
	w.now = end
}

func (w *world) after(d time.Duration, do func()) {
	at := w.now + d
	w.steps = slices.Insert(w.steps, sort.Search(len(w.steps), func(i int) bool { return w.steps[i].at <= at }), step{at, do})
}

func (w *world) clock() time.Time    { return origin.Add(w.now) }
func (w *world) labelled() bool      { return len(w.nodes) > len(w.unlabelled) }
func (w *world) inFaultPeriod() bool { return w.now < faultPeriod }
func (w *world) oneIn(n int) bool    { return w.IntN(n) == 0 }

func (w *world) upTo(d time.Duration) time.Duration {
	return time.Duration(w.Int64N(d.Milliseconds())) * time.Millisecond
}

func pick[T any](w *world, among ...T) T { return among[w.IntN(len(among))] }

func (w *world) log(format string, args ...any) {
	if w.trace != nil {
		fmt.Fprintf(w.trace, "%8.3f %s\n", w.now.Seconds(), fmt.Sprintf(format, args...))
	}
}

func (w *world) happened(what string, subject any) {
	w.seen[what]++
	w.log("%s: %v", what, subject)
}

func (w *world) fault() {
	switch n := pick(w, w.nodes...); w.IntN(13) {
	case 0, 1:
		w.crashRM()
	case 2:
		n.die()
	case 3:
		n.hang()
	case 4:
		n.becomeUnhealthy()
	case 5:
		w.disk.stall(w)
	case 6:
		w.refreshQueues()
	case 7:
		n.relabel()
	default:
		if len(w.jobs) > 0 {
			pick(w, w.jobs...).disturb()
		}
	}
}

var errNetwork = errors.New("no answer")

func (w *world) drops() bool { return w.lossy && w.inFaultPeriod() && w.oneIn(12) }

// latency is mostly short. The rare long one lets messages cross.
func (w *world) latency() time.Duration {
	if w.inFaultPeriod() && w.oneIn(6) {
		return w.upTo(1500 * time.Millisecond)
	}
	return w.upTo(20 * time.Millisecond)
}

// A callback receives the answer to a call.
type callback func(value any, err error)

// call carries a request to the ResourceManager, and exactly one answer back. Either may be lost, and the request may
// be served twice.
func (w *world) call(serve func(*resourceManager, callback), got callback) {
	answered := false
	respond := func(value any, err error) {
		if answered {
			return
		}
		answered = true
		if w.drops() {
			w.seen["reply lost"]++
			value = nil
			err = errNetwork
		}
		w.after(w.latency(), func() { got(value, err) })
	}
	w.after(w.latency(), func() {
		if w.rm == nil || w.drops() {
			respond(nil, errNetwork)
			return
		}
		w.rm.connections = append(w.rm.connections, respond)
		serve(w.rm, respond)
		if w.drops() {
			serve(w.rm, respond)
		}
	})
}

// callUntilAnswered repeats a call until the ResourceManager itself has answered.
func (w *world) callUntilAnswered(serve func(*resourceManager, callback), got callback) {
	w.call(serve, func(value any, err error) {
		if errors.Is(err, errNetwork) {
			w.after(heartbeatInterval, func() { w.callUntilAnswered(serve, got) })
		} else {
			got(value, err)
		}
	})
}
