// Package sim is a discrete-event simulator. It plays a workload against the ResourceManager's own core, in virtual
// time. It serves the purpose of Hadoop's Scheduler Load Simulator (SLS), and is behind `heddle simulate`.
//
// It takes the place of the daemon's event loop: it hands core.Turn the inputs of each instant, and applies the
// effects. NodeManagers (cluster.go) and ApplicationMasters (job.go) are small models, and the state store takes no
// time. Time jumps from one event to the next. Heartbeats that could tell the core nothing and bring nothing back are
// left out (repeats.go), and so is the core's periodic work while it would only repeat itself (core.FastForward). The cost
// of a run therefore follows its events, and not its length.
//
// Package workload is the input, history makes one from a live cluster, and report formats the Result.
package sim

import (
	"context"
	"errors"
	"time"

	"heddle/internal/rm/core"
	"heddle/internal/sim/workload"
	"heddle/internal/yarn"
)

const (
	// stallTimeout is how long a run goes on after its last progress, so that the scheduler's own timers can fire.
	stallTimeout = time.Hour
	never        = time.Duration(1<<63 - 1)
	// longestRun keeps virtual time from overflowing.
	longestRun = 200 * 365 * 24 * time.Hour
	// stepsPerProgress is how often a run shows progress and checks its context.
	stepsPerProgress = 4096
)

// epoch is when every run begins. It shows in application ids and in a few diagnostics.
var epoch = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

// Progress is how far a run has come.
type Progress struct {
	Now         time.Duration
	Ended, Jobs int
}

// A Simulation is one workload under one configuration, to be run once.
type Simulation struct {
	work    *workload.Workload
	core    *core.Core
	turn    func(time.Time, []core.Event) *core.Effects // core.Turn; tests wrap it
	sizes   map[*workload.Size]yarn.Resource
	cluster cluster
	meter   meter
	result  Result

	now    time.Duration
	wake   time.Duration // when the core wants its next turn
	events eventQueue
	inputs []core.Event // for the next turn
	spare  []core.Event // the last turn's buffer, for reuse

	fastForward *core.FastForward
	repeats     repeatFinder
	changed     bool          // this turn has an input that is more than an idle heartbeat
	changedAt   time.Duration // of the last such turn, or the last change in the scheduler

	arrivals       []workload.Arrival
	jobs           []*job // in order of arrival; nil before a job arrives and after it ends
	arrived, ended int
	jobsWaiting    int // jobs that have pending containers

	busy         int           // tasks that run, and AMs that are starting
	longestBusy  time.Duration // the longest task or start-up so far
	lastProgress time.Duration
}

// New checks the workload against the configuration, and registers its nodes.
func New(config Config, work *workload.Workload, seed uint64) (s *Simulation, err error) {
	s = &Simulation{work: work, meter: meter{step: time.Second}}
	s.sizes, err = config.sizes(work)
	if err != nil {
		return nil, err
	}
	s.arrivals, err = work.Arrivals(seed)
	if err != nil {
		return nil, err
	}
	s.jobs = make([]*job, len(s.arrivals))
	s.result = Result{Scheduler: config.queues.Rules().Name, Types: config.core.Sched.Types, Jobs: make([]Outcome, len(s.arrivals))}
	labels := labelling(work)
	s.result.LabelsOff = len(labels.Nodes) > 0 && !config.core.Sched.Labels
	s.core = core.New(config.core, config.rules, config.queues, core.Stored{Cluster: epoch.UnixMilli(), Labelling: labels}, epoch)
	s.turn = s.core.Turn
	s.fastForward = s.core.FastForward()
	s.result.HeartbeatMode = s.core.HeartbeatMode()
	s.addNodes(config.core.Sched.Heartbeat, workload.Rand(seed))
	if len(s.arrivals) > 0 {
		s.events.add(s.arrivals[0].At, arrivalEvent{})
	}
	return s, nil
}

// Run plays the workload to its end, or until what is left of it can make no progress.
func (s *Simulation) Run(ctx context.Context, show func(Progress)) (*Result, error) {
	for steps := 0; s.ended < len(s.jobs); steps++ {
		if steps%stepsPerProgress == 0 {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			show(Progress{s.now, s.ended, len(s.jobs)})
		}
		if s.now > longestRun {
			return nil, errors.New("the run is still going after 200 years of virtual time; give it less work, or more nodes")
		}
		if s.now > s.stallsAt() {
			s.abandonAll()
			break
		}
		s.step()
	}
	s.result.Length = s.now
	s.result.Step = s.meter.step
	s.result.Queues = s.meter.close(s.now)
	return &s.result, nil
}

// step moves to the next instant at which something happens, and takes one turn if the core needs it.
func (s *Simulation) step() {
	live := s.arrived > s.ended // with no live job, the core's timers do not matter
	if len(s.inputs)+len(s.cluster.reporting) == 0 {
		s.skipRepeats()
		s.now = s.events.nextTime()
		if live {
			s.now = min(s.now, s.wake)
		}
		s.meter.sample(s.now)
	}
	for s.events.nextTime() <= s.now {
		s.events.pop().fire(s)
	}
	if !s.changed && len(s.cluster.reporting) == 0 && len(s.inputs) > 0 && s.now < s.wake {
		s.answerIdleCalls()
		return
	}
	events := append(s.cluster.appendHeartbeats(s.spare[:0]), s.inputs...)
	s.inputs = s.inputs[:0]
	s.spare = events
	if live {
		s.fastForward.SkipTo(epoch.Add(s.now))
	}
	effects := s.turn(epoch.Add(s.now), events)
	s.applyEffects(effects)
	s.cluster.dropReportedExits()
	s.planWake(effects.Wake)
}

// answerIdleCalls stands in for a turn whose only inputs are the heartbeats of idle AMs.
func (s *Simulation) answerIdleCalls() {
	var nothing yarn.AllocateResponse
	for _, call := range s.inputs {
		s.jobs[call.Ticket-1].handleAllocate(s, &nothing)
	}
	s.inputs = s.inputs[:0]
}

// planWake follows each turn. A run that is about to stall leaves nothing out, so that it ends at its next tick or heartbeat.
func (s *Simulation) planWake(wake time.Time) {
	s.wake = s.stallsAt()
	if s.wake <= s.now {
		s.wake = never
		s.changed = true
	}
	changedAt, periodic := s.fastForward.Observe(s.changed)
	s.changedAt = changedAt.Sub(epoch)
	s.changed = len(s.inputs) > 0
	for _, at := range [...]time.Time{wake, periodic} {
		switch due := at.Sub(epoch); {
		case at.IsZero():
		case due > s.now:
			s.wake = min(s.wake, due)
		default: // the core has more to do at once, and time must still pass
			s.wake = min(s.wake, s.now+time.Microsecond)
		}
	}
}

// send queues an input that needs no reply for the next turn.
func (s *Simulation) send(input core.Input) {
	s.changed = true
	s.inputs = append(s.inputs, core.Event{Input: input})
}

func (s *Simulation) applyEffects(effects *core.Effects) {
	for i := range effects.Writes {
		s.observeWrite(&effects.Writes[i])
	}
	if n := len(effects.Writes); n > 0 {
		s.send(core.Written{Seq: effects.Writes[n-1].Seq})
	}
	for _, change := range effects.AMChanges {
		switch j := s.job(change.Attempt.App); {
		case j == nil:
		case !change.Open:
			j.loseAM(s)
		case j.Job.AM.None:
			j.startAM(s, change.Attempt, 0)
		}
	}
	for i := range effects.Launches {
		if granted := &effects.Launches[i].Container; s.job(granted.ID.Attempt.App) != nil {
			s.job(granted.ID.Attempt.App).launch(s, granted)
		}
	}
	for i := range effects.HeartbeatResponseParts {
		for _, id := range effects.HeartbeatResponseParts[i].ContainersToCleanup {
			s.cluster.nodes[effects.HeartbeatResponseParts[i].Session.Number-1].kill(s, id)
		}
	}
	for _, id := range s.fastForward.Granted() {
		if j := s.job(id); j != nil {
			j.handleGrant(s)
		}
	}
	for _, reply := range effects.Replies {
		if reply.Ticket != 0 && s.jobs[reply.Ticket-1] != nil {
			s.jobs[reply.Ticket-1].handleReply(s, reply)
		}
	}
}

// observeWrite learns an application's queue, and its end, from what the core writes to the state store.
func (s *Simulation) observeWrite(w *core.Write) {
	switch {
	case w.Submission != nil:
		s.job(w.App.ID).accept(s, w.App.Queue)
	case w.Ended != nil:
		if j := s.job(w.Ended.Report.ID); j != nil {
			j.handleEnd(s, w.Ended)
		}
	}
}

func (s *Simulation) job(id yarn.AppID) *job { return s.jobs[id.Seq-1] }

// stallsAt is the time after which, unless there is progress first, the remaining jobs are taken never to end: nothing
// runs, or all that runs is preempted before it finishes.
func (s *Simulation) stallsAt() time.Duration {
	switch {
	case s.arrived < len(s.jobs):
		return never
	case s.busy == 0:
		return s.lastProgress + stallTimeout
	}
	return s.lastProgress + stallTimeout + s.longestBusy
}

func (s *Simulation) abandonAll() {
	for _, j := range s.jobs {
		if j != nil {
			j.abandon(s)
		}
	}
}
