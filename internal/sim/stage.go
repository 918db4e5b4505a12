package sim

import (
	"slices"
	"time"

	"heddle/internal/sim/workload"
	"heddle/internal/yarn"
)

// A stage is an AM's state for the stage that it is running.
type stage struct {
	*workload.Stage
	job       *job
	index     int
	durations workload.Rand
	ask       yarn.ResourceRequest // the ResourceRequest for any node
	locations localityRequests

	askedAt      []time.Duration // by task: when it was asked for, or assigned once it has a container
	pendingTasks taskList
	pending      int // counts the tasks without a container
	unfinished   int // counts the tasks that have not finished

	unasked int                  // pending tasks that the core has not been told of
	killed  map[int64]killedTask // by container, until the AM hears of it
	surplus []yarn.ContainerID   // granted containers that no task needs, to release in the next call
}

type killedTask struct {
	task   int
	exited bool // by itself, at the same instant
}

const assigned = -1

// A taskList is tasks in the order in which they were asked for. next skips those that have been assigned meanwhile.
type taskList []int32

func (l *taskList) next(askedAt []time.Duration) (task int, found bool) {
	for len(*l) > 0 {
		task = int((*l)[0])
		*l = (*l)[1:]
		if askedAt[task] != assigned {
			return task, true
		}
	}
	return 0, false
}

func newStage(s *Simulation, j *job, index int) *stage {
	spec := j.Job.Stages[index]
	random := j.Rand.Sub(1 + index)
	st := &stage{
		job:       j,
		Stage:     spec,
		index:     index,
		durations: random.Sub(0),
		ask: yarn.ResourceRequest{
			Priority: int32(1 + index), ResourceName: yarn.Anywhere, Size: s.sizes[spec.Size],
			Label: spec.Label, NoRelaxLocality: spec.Locality.Strict,
		},
		locations:    newLocalityRequests(&s.cluster, spec, random.Sub(1)),
		askedAt:      make([]time.Duration, spec.Tasks),
		pendingTasks: make(taskList, 0, spec.Tasks),
		unfinished:   spec.Tasks,
		killed:       map[int64]killedTask{},
	}
	for task := range spec.Tasks {
		st.enqueue(s, task)
	}
	return st
}

func (st *stage) enqueue(s *Simulation, task int) {
	if st.Gang && st.pending == 0 { // it forms for the first time, or again after it was preempted
		st.ask.RequestID = yarn.FirstGangRequestID + st.job.gangs
		st.job.gangs++
	}
	st.askedAt[task] = s.now
	st.pendingTasks = append(st.pendingTasks, int32(task))
	st.pending++
	st.unasked++
	st.locations.count(task, 1)
}

// complete takes in the end of a container. A task that was preempted is asked for again, and one that was cut off at
// its time limit fails the job.
func (st *stage) complete(s *Simulation, status *yarn.ContainerStatus) (failed bool) {
	killed, ours := st.killed[status.ID.ID]
	delete(st.killed, status.ID.ID)
	switch {
	case status.ExitStatus == 0:
		st.unfinished--
	case !ours: // it was surplus
	case status.ExitStatus == yarn.ExitPreempted || st.job.Job.TimeLimit == 0:
		st.enqueue(s, killed.task)
	case killed.exited: // it took exactly its time limit
		st.unfinished--
	default:
		return true
	}
	return false
}

// hasNews reports whether the AM's next call would tell the core anything, or is sure to hear something.
func (st *stage) hasNews() bool {
	return st.unasked+len(st.locations.changed)+len(st.surplus)+len(st.killed) > 0
}

// fill writes what has changed into the AM's next call.
func (st *stage) fill(r *yarn.AllocateRequest) {
	r.Asks = r.Asks[:0]
	r.SchedulingRequests = nil
	r.Releases = st.surplus
	st.surplus = nil
	switch {
	case len(st.Tags)+len(st.Constraints) == 0:
		r.Asks = st.locations.changes(r.Asks, st.ask)
		if st.unasked > 0 || len(r.Asks) > 0 {
			st.ask.Count = int32(st.pending)
			r.Asks = append(r.Asks, st.ask)
		}
	case st.unasked > 0: // a new request id, so that this adds to the earlier requests and does not replace them
		if !st.Gang {
			st.ask.RequestID++
		}
		r.SchedulingRequests = []yarn.SchedulingRequest{{
			Priority: st.ask.Priority, RequestID: st.ask.RequestID, Size: st.ask.Size, Count: int32(st.unasked),
			Tags: st.Tags, Constraint: st.constraint(),
		}}
	}
	st.unasked = 0
}

func (st *stage) constraint() *yarn.Constraint {
	all := st.Constraints
	if st.Label != "" {
		all = append(slices.Clip(all), yarn.Constraint{Scope: yarn.ScopeNode, Max: yarn.Unbounded, Label: st.Label, HasLabel: true})
	}
	switch len(all) {
	case 0:
		return nil
	case 1:
		return &all[0]
	}
	return &yarn.Constraint{All: all}
}

// assign starts a task in a granted container: one that prefers its host, else its rack, else any. If no task can use
// the container, it is released.
func (st *stage) assign(s *Simulation, j *job, granted *yarn.Container) {
	n := s.cluster.byHost[granted.Node.Host]
	task, level, found := st.locations.match(n, st.askedAt)
	if !found && !st.Locality.Strict {
		task, found = st.pendingTasks.next(st.askedAt)
	}
	if !found { // the core granted it before it heard that the task had another container
		st.surplus = append(st.surplus, granted.ID)
		st.unasked = min(st.unasked+1, st.pending)
		return
	}
	if j.Job.AM.None && !j.started {
		j.started = true
		j.outcome.Start = s.now - j.At
	}
	j.queue.TaskWaits = append(j.queue.TaskWaits, s.now-st.askedAt[task])
	if st.Locality.Requested() {
		j.queue.Locality[level]++
	}
	st.askedAt[task] = assigned
	st.pending--
	st.locations.count(task, -1)
	duration := st.Duration(st.durations, task)
	s.busy++
	s.longestBusy = max(s.longestBusy, duration)
	s.events.add(s.now+duration, s.start(j, granted, &st.ask.Size, n, task))
}
