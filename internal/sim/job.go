package sim

import (
	"cmp"
	"errors"
	"time"

	"heddle/internal/auth/acl"
	"heddle/internal/rm/core"
	"heddle/internal/sched"
	"heddle/internal/sim/workload"
	"heddle/internal/yarn"
)

// A job is one submission, and its AM. The AM asks for a whole stage at once, ignores warnings, asks again
// for what is taken from it, and starts over if it is itself taken. It calls on a fixed beat, but only the calls that
// can carry news are made.
type job struct {
	workload.Arrival
	id      yarn.AppID
	outcome *Outcome
	queue   *Queue // nil until it is accepted

	wants      int // containers
	wantsSince time.Duration

	attempt  yarn.AttemptID
	am       *container // nil between attempts
	starting bool
	phase    time.Duration // of its heartbeat
	callAt   time.Duration // its entry on the agenda that counts
	stage    *stage        // nil unless it is registered and has work left
	request  yarn.AllocateRequest
	allocate core.Input // made once for each attempt, and points to request
	refusal  string     // why the AM has given up
}

// door lets in the jobs whose time has come.
type door struct{}

func (door) act(s *Simulation) {
	for ; s.arrived < len(s.arrivals) && s.arrivals[s.arrived].At <= s.now; s.arrived++ {
		j := &job{Arrival: s.arrivals[s.arrived], id: yarn.AppID{Cluster: epoch.UnixMilli(), Seq: int32(s.arrived + 1)}, callAt: never}
		s.jobs[s.arrived], j.outcome = j, &s.result.Jobs[s.arrived]
		j.submit(s)
	}
	if s.lastProgress = s.now; s.arrived < len(s.arrivals) {
		s.agenda.add(s.arrivals[s.arrived].At, door{})
	}
}

func (j *job) call(s *Simulation, input core.Input) {
	s.inputs = append(s.inputs, core.Event{Ticket: core.Ticket(j.id.Seq), Input: input})
}

func (j *job) submit(s *Simulation) {
	spec := j.Job
	*j.outcome = Outcome{Job: spec, Queue: spec.Queue}
	j.call(s, core.Submit{
		By: acl.User{Name: spec.User, Groups: s.work.Groups[spec.User]},
		Submission: &yarn.Submission{
			ID: j.id, Name: spec.Name, Queue: spec.Queue, Priority: spec.Priority, HasPriority: spec.HasPriority, Label: spec.Label,
			AMAsks: []yarn.ResourceRequest{{ResourceName: yarn.Anywhere, Count: 1, Size: s.sizes[spec.Master.Size], Label: spec.Master.Label}},
		},
	})
}

func (j *job) accept(s *Simulation, queue string) {
	j.outcome.Queue, j.queue = queue, s.meter.queue(queue)
	j.want(s, 1)
}

// want sets how many containers the job lacks. It waits for as long as it lacks any.
func (j *job) want(s *Simulation, count int) {
	switch {
	case count == j.wants:
		return
	case j.wants == 0:
		j.wantsSince = s.now
		s.wanting++
		s.machines.offer(s)
	case count == 0:
		j.outcome.Wait += s.now - j.wantsSince
		s.wanting--
	}
	j.queue.waiting.add(s.now, int64(count-j.wants))
	j.wants = count
}

func (j *job) launch(s *Simulation, granted *yarn.Container) {
	if j.attempt.Number == 0 {
		j.outcome.Start = s.now - j.At
	}
	j.want(s, 0)
	j.attempt = granted.ID.Attempt
	j.allocate = core.Allocate{Attempt: j.attempt, Request: &j.request}
	j.am = s.start(j, granted, new(s.sizes[j.Job.Master.Size]), s.machines.byHost[granted.Node.Host], theAM)
	s.tell(core.Launched{Attempt: j.attempt})
	startup := j.Job.Master.Startup(j.Rand.Sub(0), j.Number)
	j.setStarting(s, true)
	s.longest, j.phase = max(s.longest, startup), s.now+startup
	j.plan(s, j.phase)
}

func (j *job) setStarting(s *Simulation, starting bool) {
	if starting {
		s.busy++
	} else if j.starting {
		s.busy--
	}
	j.starting = starting
}

// advance notes progress, unless the job has started over so often that it will never be done.
func (j *job) advance(s *Simulation) {
	const hopefulAttempts = 100
	if j.attempt.Number <= hopefulAttempts {
		s.lastProgress = s.now
	}
}

// loseAM is the end of an attempt. The core kills its containers, and asks for another AM or ends the job.
func (j *job) loseAM(s *Simulation) {
	j.setStarting(s, false)
	j.am, j.stage, j.callAt = nil, nil, never
	j.want(s, 1)
}

func (j *job) plan(s *Simulation, at time.Duration) {
	j.callAt = at
	s.agenda.add(at, j)
}

// callSoon makes sure that the AM's next heartbeat is one of those that are played.
func (j *job) callSoon(s *Simulation) {
	if j.callAt == never && j.stage != nil {
		j.plan(s, nextBeat(s.now-1, j.phase, j.Job.Master.Heartbeat))
	}
}

func (j *job) act(s *Simulation) {
	if j.callAt != s.now {
		return
	}
	if j.callAt = never; j.starting {
		j.setStarting(s, false)
		j.advance(s)
		j.call(s, core.Register{Attempt: j.attempt})
		return
	}
	j.callAt = inFlight
	j.stage.fill(&j.request)
	j.call(s, j.allocate)
}

// inFlight is the callAt of an AM whose call has yet to be answered.
const inFlight = -1

func (j *job) hear(s *Simulation, reply core.Reply) {
	switch {
	case reply.Err != nil && j.queue == nil:
		j.end(s, Refused, reply.Err.Error())
	case j.am == nil || j.starting || errors.Is(reply.Err, yarn.ErrAttemptNotFound): // it was for an earlier attempt
	case reply.Err != nil:
		j.refusal, j.outcome.Line = reply.Err.Error(), j.stage.Line
		j.unregister(s, yarn.StatusFailed)
	default:
		if answer, ok := core.ValueOf[*yarn.AllocateResponse](reply); ok {
			j.take(s, answer)
		} else if _, ok := core.ValueOf[yarn.RegisterAMResponse](reply); ok {
			j.begin(s, 0)
		}
	}
}

// begin asks for a stage's tasks, without waiting for the next heartbeat.
func (j *job) begin(s *Simulation, index int) {
	if index == len(j.Job.Stages) {
		j.unregister(s, yarn.StatusSucceeded)
		return
	}
	j.stage = newStage(s, j, index)
	j.want(s, j.stage.pending)
	j.plan(s, s.now)
}

func (j *job) take(s *Simulation, answer *yarn.AllocateResponse) {
	st := j.stage
	j.callAt = never
	for i := range answer.Allocated {
		st.place(s, j, &answer.Allocated[i])
	}
	for i := range answer.Completed {
		if status := &answer.Completed[i]; status.ExitStatus == 0 {
			st.left--
		} else {
			st.askAgain(s, status.ID)
		}
	}
	switch j.want(s, st.pending); {
	case st.left == 0:
		j.begin(s, st.index+1)
	case st.pending > 0 || len(st.surplus) > 0 || len(st.taken) > 0:
		j.plan(s, nextBeat(s.now, j.phase, j.Job.Master.Heartbeat))
	}
}

func (j *job) unregister(s *Simulation, status yarn.FinalStatus) {
	j.stage, j.callAt = nil, never
	j.call(s, core.Unregister{Attempt: j.attempt, Outcome: yarn.FinishAMRequest{Status: status}})
}

func (j *job) conclude(s *Simulation, ended *core.EndedApp) {
	report := &ended.Report
	j.outcome.Waited, j.outcome.Preempted = ended.Waited, report.Usage.Preempted
	switch {
	case j.queue == nil:
		j.end(s, Refused, report.Diagnostics)
	case report.State != yarn.AppFinished:
		j.end(s, Failed, report.Diagnostics)
	case report.FinalStatus == yarn.StatusSucceeded:
		j.am.act(s)
		j.end(s, Finished, "")
	default:
		j.am.act(s)
		j.end(s, Refused, j.refusal)
	}
}

// abandon ends a job that will never end by itself, with what `heddle why` would say of it.
func (j *job) abandon(s *Simulation) {
	why, _ := s.core.Explain(j.id, acl.User{Name: j.Job.User}, epoch.Add(s.now), sched.NoLock) // it is live, and the viewer's own
	reason := "Its containers are taken from it again and again, before they can finish."
	if why.Wait.Reason != sched.NotWaiting {
		reason = string(why.Wait.Reason) + ": " + why.Sentence
	}
	if j.stage != nil {
		j.outcome.Line = j.stage.Line
	}
	j.outcome.Waited, j.outcome.Preempted = why.Waited, why.Report.Usage.Preempted
	j.end(s, Stuck, reason)
}

func (j *job) end(s *Simulation, fate Fate, reason string) {
	j.want(s, 0)
	j.setStarting(s, false)
	j.stage, j.callAt, s.jobs[j.id.Seq-1] = nil, never, nil
	j.outcome.Fate, j.outcome.Reason, j.outcome.Time = fate, reason, s.now-j.At
	j.outcome.Line = cmp.Or(j.outcome.Line, j.Job.Line)
	s.ended++
	s.lastProgress = s.now
}
