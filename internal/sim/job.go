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

// A job is one submission, and the model of its ApplicationMaster (AM). The AM asks for a whole stage at once, ignores
// PreemptionMessages, asks again for a task that is preempted, and starts over if it is preempted itself. It heartbeats
// at a fixed interval, while it lacks a container or has something to hear.
//
// A job with no AM is played as an unmanaged one, which holds no container and hears of everything at once.
type job struct {
	workload.Arrival
	id      yarn.AppID
	outcome *Outcome
	queue   *Queue // nil until it is accepted

	pending      int // containers that it has asked for and lacks, the AM's included
	pendingSince time.Duration
	started      bool  // without an AM: a task has had a container
	gangs        int64 // that it has asked for

	attempt     yarn.AttemptID
	am          *container    // nil between attempts, and if it is unmanaged
	hasAM       bool          // an attempt is open
	starting    bool          // the AM has been launched, and has not registered
	phase       time.Duration // of its heartbeat
	callAt      time.Duration // of the AM's next call, or never or inFlight; an event at any other time is stale
	stage       *stage        // nil unless it is registered and has work left
	expectsNews bool          // since its last answer, it has been granted a container or one has ended
	request     yarn.AllocateRequest
	allocate    core.Input // made once for each attempt, and points to request
	fate        Fate       // if the AM has given up
	reason      string     // why it has
}

// An arrivalEvent submits the jobs that are due, and schedules the next arrival.
type arrivalEvent struct{}

func (arrivalEvent) fire(s *Simulation) {
	for ; s.arrived < len(s.arrivals) && s.arrivals[s.arrived].At <= s.now; s.arrived++ {
		j := &job{Arrival: s.arrivals[s.arrived], id: yarn.AppID{Cluster: epoch.UnixMilli(), Seq: int32(s.arrived + 1)}, callAt: never}
		s.jobs[s.arrived] = j
		j.outcome = &s.result.Jobs[s.arrived]
		j.submit(s)
	}
	s.lastProgress = s.now
	if s.arrived < len(s.arrivals) {
		s.events.add(s.arrivals[s.arrived].At, arrivalEvent{})
	}
}

func (j *job) call(s *Simulation, input core.Input) {
	s.changed = true
	s.inputs = append(s.inputs, core.Event{Ticket: core.Ticket(j.id.Seq), Input: input})
}

func (j *job) submit(s *Simulation) {
	spec := j.Job
	*j.outcome = Outcome{Job: spec, Queue: spec.Queue}
	tags := yarn.SchedulingTags{Rack: spec.GangRack, TimeLimit: spec.TimeLimit}
	if len(spec.Stages) > 0 && spec.Stages[0].Gang {
		tags.Gang = int32(spec.Stages[0].Tasks)
	}
	submission := &yarn.Submission{
		ID: j.id, Name: spec.Name, Queue: spec.Queue, Priority: spec.Priority, HasPriority: spec.HasPriority, Label: spec.Label,
		Lifetime: spec.Lifetime, Tags: tags.Tags(), Unmanaged: spec.AM.None,
	}
	if !spec.AM.None {
		submission.AMAsks = []yarn.ResourceRequest{{ResourceName: yarn.Anywhere, Count: 1, Size: s.sizes[spec.AM.Size], Label: spec.AM.Label}}
	}
	groups, listed := s.work.Groups[spec.User]
	if !listed {
		groups = spec.Groups
	}
	j.call(s, core.Submit{By: acl.User{Name: spec.User, Groups: groups}, Submission: submission})
}

func (j *job) accept(s *Simulation, queue string) {
	j.outcome.Queue = queue
	j.queue = s.meter.queue(queue)
	j.setPending(s, 1)
}

// setPending sets how many containers the job lacks. The job counts as waiting while that is not 0.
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
	j.am = s.start(j, granted, new(s.sizes[j.Job.AM.Size]), s.cluster.byHost[granted.Node.Host], amTask)
	s.send(core.Launched{Attempt: granted.ID.Attempt})
	j.startAM(s, granted.ID.Attempt, j.Job.AM.Startup(j.Rand.Sub(0), j.Number))
}

func (j *job) startAM(s *Simulation, attempt yarn.AttemptID, startup time.Duration) {
	j.attempt = attempt
	j.hasAM = true
	j.allocate = core.Allocate{Attempt: j.attempt, Request: &j.request}
	j.setStarting(s, true)
	s.longestBusy = max(s.longestBusy, startup)
	j.phase = s.now + startup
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

// noteProgress puts off the stall timeout, unless the job has started over so often that it will never finish.
func (j *job) noteProgress(s *Simulation) {
	const maxUsefulAttempts = 100
	if j.attempt.Number <= maxUsefulAttempts {
		s.lastProgress = s.now
	}
}

// loseAM follows the end of an attempt. The core kills its containers, and either asks for another AM or ends the job.
func (j *job) loseAM(s *Simulation) {
	j.setStarting(s, false)
	j.am = nil
	j.hasAM = false
	j.stage = nil
	j.callAt = never
	j.setPending(s, 1)
}

func (j *job) scheduleCall(s *Simulation, at time.Duration) {
	j.callAt = at
	s.events.add(at, j)
}

// heartbeatAfter is the AM's first heartbeat after a time.
func (j *job) heartbeatAfter(s *Simulation, t time.Duration) time.Duration {
	if j.Job.AM.None {
		return s.now
	}
	return nextHeartbeat(t, j.phase, j.Job.AM.Heartbeat)
}

// callSoon makes sure that the AM's next heartbeat is played.
func (j *job) callSoon(s *Simulation) {
	j.expectsNews = true
	if j.callAt == never && j.stage != nil {
		j.scheduleCall(s, j.heartbeatAfter(s, s.now-1))
	}
}

// handleGrant follows a grant that the AM has yet to fetch.
func (j *job) handleGrant(s *Simulation) {
	j.expectsNews = true
	if j.Job.AM.None {
		j.callSoon(s)
	}
}

// isIdle reports whether the AM's next heartbeat will say nothing, and hear nothing unless something changes first.
func (j *job) isIdle() bool { return j.stage != nil && !j.expectsNews && !j.stage.hasNews() }

// fire makes the AM's next call: register at the end of its start-up, and allocate after that.
func (j *job) fire(s *Simulation) {
	if j.callAt != s.now {
		return
	}
	j.callAt = never
	if j.starting {
		j.setStarting(s, false)
		j.noteProgress(s)
		j.call(s, core.Register{Attempt: j.attempt})
		return
	}
	j.callAt = inFlight
	s.changed = s.changed || !j.isIdle()
	j.stage.fill(&j.request)
	s.inputs = append(s.inputs, core.Event{Ticket: core.Ticket(j.id.Seq), Input: j.allocate})
}

// inFlight is the callAt of an AM whose call has yet to be answered.
const inFlight = -1

func (j *job) handleReply(s *Simulation, reply core.Reply) {
	switch {
	case reply.Err != nil && j.queue == nil:
		j.end(s, Refused, reply.Err.Error())
	case !j.hasAM || j.starting || errors.Is(reply.Err, yarn.ErrAttemptNotFound): // it was for an earlier attempt
	case reply.Err != nil:
		j.giveUp(s, Refused, reply.Err.Error())
	default:
		if answer, ok := core.ValueOf[*yarn.AllocateResponse](reply); ok {
			j.handleAllocate(s, answer)
		} else if _, ok := core.ValueOf[yarn.RegisterAMResponse](reply); ok {
			j.beginStage(s, 0)
		}
	}
}

// beginStage asks for a stage's tasks, without waiting for the next heartbeat. After the last stage the AM unregisters.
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
	j.expectsNews = false
	for i := range answer.Allocated {
		st.assign(s, j, &answer.Allocated[i])
	}
	for i := range answer.Completed {
		failed := st.complete(s, &answer.Completed[i])
		if failed {
			j.giveUp(s, Failed, answer.Completed[i].Diagnostics)
			return
		}
	}
	s.changed = s.changed || len(answer.Allocated)+len(answer.Completed) > 0
	j.setPending(s, st.pending)
	switch {
	case st.unfinished == 0:
		j.beginStage(s, st.index+1)
	case j.Job.AM.None && !st.hasNews():
	case st.pending > 0 || len(st.surplus) > 0 || len(st.killed) > 0:
		j.scheduleCall(s, j.heartbeatAfter(s, s.now))
	}
}

func (j *job) giveUp(s *Simulation, fate Fate, reason string) {
	j.fate = fate
	j.reason = reason
	j.outcome.Line = j.stage.Line
	j.unregister(s, yarn.StatusFailed)
}

func (j *job) unregister(s *Simulation, status yarn.FinalStatus) {
	j.stage = nil
	j.callAt = never
	j.call(s, core.Unregister{Attempt: j.attempt, Outcome: yarn.FinishAMRequest{Status: status}})
}

// handleEnd records the outcome of an application that the core has ended.
func (j *job) handleEnd(s *Simulation, ended *core.EndedApp) {
	report := &ended.Report
	j.outcome.Waited = ended.Waited
	j.outcome.Preempted = report.Usage.Preempted
	switch {
	case j.queue == nil:
		j.end(s, Refused, report.Diagnostics)
	case report.State != yarn.AppFinished:
		j.end(s, Failed, report.Diagnostics)
	default:
		if j.am != nil {
			j.am.fire(s)
		}
		j.end(s, cmp.Or(j.fate, Finished), j.reason)
	}
}

// abandon ends a job that will never end by itself, with the reason that `heddle why` would give.
func (j *job) abandon(s *Simulation) {
	why, _ := s.core.Explain(j.id, acl.User{Name: j.Job.User}, epoch.Add(s.now), sched.NoLock) // cannot fail: it is live, and its owner asks
	reason := "Its containers are preempted again and again, before they can finish."
	if why.Wait.Reason != sched.NotWaiting {
		reason = string(why.Wait.Reason) + ": " + why.Sentence
	}
	if j.stage != nil {
		j.outcome.Line = j.stage.Line
	}
	j.outcome.Waited = why.Waited
	j.outcome.Preempted = why.Report.Usage.Preempted
	j.end(s, Stuck, reason)
}

func (j *job) end(s *Simulation, fate Fate, reason string) {
	j.setPending(s, 0)
	j.setStarting(s, false)
	j.stage = nil
	j.callAt = never
	s.jobs[j.id.Seq-1] = nil
	j.outcome.Fate = fate
	j.outcome.Reason = reason
	j.outcome.Time = s.now - j.At
	j.outcome.Line = cmp.Or(j.outcome.Line, j.Job.Line)
	s.ended++
	s.lastProgress = s.now
}
