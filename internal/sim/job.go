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

	pending      int // containers
	pendingSince time.Duration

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

// arrivalEvent lets in the jobs whose time has come.
type arrivalEvent struct{}

func (arrivalEvent) fire(s *Simulation) {
	for ; s.arrived < len(s.arrivals) && s.arrivals[s.arrived].At <= s.now; s.arrived++ {
		j := &job{Arrival: s.arrivals[s.arrived], id: yarn.AppID{Cluster: epoch.UnixMilli(), Seq: int32(s.arrived + 1)}, callAt: never}
		s.jobs[s.arrived], j.outcome = j, &s.result.Jobs[s.arrived]
		j.submit(s)
	}
	if s.lastProgress = s.now; s.arrived < len(s.arrivals) {
		s.events.add(s.arrivals[s.arrived].At, arrivalEvent{})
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
			AMAsks: []yarn.ResourceRequest{{ResourceName: yarn.Anywhere, Count: 1, Size: s.sizes[spec.AM.Size], Label: spec.AM.Label}},
		},
	})
}

func (j *job) accept(s *Simulation, queue string) {
	j.outcome.Queue, j.queue = queue, s.meter.queue(queue)
	j.setPending(s, 1)
}

// setPending sets how many containers the job lacks. It waits for as long as it lacks any.
func (j *job) setPending(s *Simulation, count int) {
	switch {
	case count == j.pending:
		return
	case j.pending == 0:
		j.pendingSince = s.now
		s.jobsWaiting++
		s.cluster.startHeartbeats(s)
	case count == 0:
		j.outcome.Wait += s.now - j.pendingSince
		s.jobsWaiting--
	}
	j.queue.waiting.add(s.now, int64(count-j.pending))
	j.pending = count
}

func (j *job) launch(s *Simulation, granted *yarn.Container) {
	if j.attempt.Number == 0 {
		j.outcome.Start = s.now - j.At
	}
	j.setPending(s, 0)
	j.attempt = granted.ID.Attempt
	j.allocate = core.Allocate{Attempt: j.attempt, Request: &j.request}
	j.am = s.start(j, granted, new(s.sizes[j.Job.AM.Size]), s.cluster.byHost[granted.Node.Host], amTask)
	s.send(core.Launched{Attempt: j.attempt})
	startup := j.Job.AM.Startup(j.Rand.Sub(0), j.Number)
	j.setStarting(s, true)
	s.longestBusy, j.phase = max(s.longestBusy, startup), s.now+startup
	j.scheduleCall(s, j.phase)
}

func (j *job) setStarting(s *Simulation, starting bool) {
	if starting {
		s.busy++
	} else if j.starting {
		s.busy--
	}
	j.starting = starting
}

// noteProgress notes progress, unless the job has started over so often that it will never be done.
func (j *job) noteProgress(s *Simulation) {
	const hopefulAttempts = 100
	if j.attempt.Number <= hopefulAttempts {
		s.lastProgress = s.now
	}
}

// loseAM is the end of an attempt. The core kills its containers, and asks for another AM or ends the job.
func (j *job) loseAM(s *Simulation) {
	j.setStarting(s, false)
	j.am, j.stage, j.callAt = nil, nil, never
	j.setPending(s, 1)
}

func (j *job) scheduleCall(s *Simulation, at time.Duration) {
	j.callAt = at
	s.events.add(at, j)
}

// callSoon makes sure that the AM's next heartbeat is one of those that are played.
func (j *job) callSoon(s *Simulation) {
	if j.callAt == never && j.stage != nil {
		j.scheduleCall(s, nextHeartbeat(s.now-1, j.phase, j.Job.AM.Heartbeat))
	}
}

func (j *job) fire(s *Simulation) {
	if j.callAt != s.now {
		return
	}
	if j.callAt = never; j.starting {
		j.setStarting(s, false)
		j.noteProgress(s)
		j.call(s, core.Register{Attempt: j.attempt})
		return
	}
	j.callAt = inFlight
	j.stage.fill(&j.request)
	j.call(s, j.allocate)
}

// inFlight is the callAt of an AM whose call has yet to be answered.
const inFlight = -1

func (j *job) handleReply(s *Simulation, reply core.Reply) {
	switch {
	case reply.Err != nil && j.queue == nil:
		j.end(s, Refused, reply.Err.Error())
	case j.am == nil || j.starting || errors.Is(reply.Err, yarn.ErrAttemptNotFound): // it was for an earlier attempt
	case reply.Err != nil:
		j.refusal, j.outcome.Line = reply.Err.Error(), j.stage.Line
		j.unregister(s, yarn.StatusFailed)
	default:
		if answer, ok := core.ValueOf[*yarn.AllocateResponse](reply); ok {
			j.handleAllocate(s, answer)
		} else if _, ok := core.ValueOf[yarn.RegisterAMResponse](reply); ok {
			j.beginStage(s, 0)
		}
	}
}

// beginStage asks for a stage's tasks, without waiting for the next heartbeat.
func (j *job) beginStage(s *Simulation, index int) {
	if index == len(j.Job.Stages) {
		j.unregister(s, yarn.StatusSucceeded)
		return
	}
	j.stage = newStage(s, j, index)
	j.setPending(s, j.stage.pending)
	j.scheduleCall(s, s.now)
}

func (j *job) handleAllocate(s *Simulation, answer *yarn.AllocateResponse) {
	st := j.stage
	j.callAt = never
	for i := range answer.Allocated {
		st.assign(s, j, &answer.Allocated[i])
	}
	for i := range answer.Completed {
		if status := &answer.Completed[i]; status.ExitStatus == 0 {
			st.unfinished--
		} else {
			st.askAgain(s, status.ID)
		}
	}
	switch j.setPending(s, st.pending); {
	case st.unfinished == 0:
		j.beginStage(s, st.index+1)
	case st.pending > 0 || len(st.surplus) > 0 || len(st.preempted) > 0:
		j.scheduleCall(s, nextHeartbeat(s.now, j.phase, j.Job.AM.Heartbeat))
	}
}

func (j *job) unregister(s *Simulation, status yarn.FinalStatus) {
	j.stage, j.callAt = nil, never
	j.call(s, core.Unregister{Attempt: j.attempt, Outcome: yarn.FinishAMRequest{Status: status}})
}

func (j *job) handleEnd(s *Simulation, ended *core.EndedApp) {
	report := &ended.Report
	j.outcome.Waited, j.outcome.Preempted = ended.Waited, report.Usage.Preempted
	switch {
	case j.queue == nil:
		j.end(s, Refused, report.Diagnostics)
	case report.State != yarn.AppFinished:
		j.end(s, Failed, report.Diagnostics)
	case report.FinalStatus == yarn.StatusSucceeded:
		j.am.fire(s)
		j.end(s, Finished, "")
	default:
		j.am.fire(s)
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
	j.setPending(s, 0)
	j.setStarting(s, false)
	j.stage, j.callAt, s.jobs[j.id.Seq-1] = nil, never, nil
	j.outcome.Fate, j.outcome.Reason, j.outcome.Time = fate, reason, s.now-j.At
	j.outcome.Line = cmp.Or(j.outcome.Line, j.Job.Line)
	s.ended++
	s.lastProgress = s.now
}
