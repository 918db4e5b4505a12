package chaos

import (
	"time"

	"heddle/internal/auth/acl"
	"heddle/internal/rm/core"
	"heddle/internal/yarn"
)

// A job is a model client and its application.
type job struct {
	*world
	yarn.Submission
	user        acl.User
	tags        yarn.SchedulingTags
	gang        *gangSpec     // or nil
	taskTime    time.Duration // the most that a task needs
	overruns    bool          // its tasks run until a limit has them killed
	undisturbed bool          // it has no blacklist
	submitted   bool          // its client has had the answer
	am          *am
	ran         *process // of the last AM that has registered
}

// addJob submits a job that has no feature that could make it fail, but for those that shape gives it.
func (w *world) addJob(shape func(*job)) *job {
	j := &job{world: w, undisturbed: true, user: acl.User{Name: pick(w, "ann", "bob")}, Submission: yarn.Submission{
		ID: yarn.AppID{Cluster: 1, Seq: int32(len(w.jobs) + 1)}, Queue: pick(w, "a", "b"),
		AMAsks: []yarn.ResourceRequest{{ResourceName: yarn.Anywhere, Size: yarn.Size(1024, 1), Count: 1}},
	}}
	j.taskTime = 8 * time.Second
	shape(j)
	j.Tags = j.tags.Tags()
	w.jobs = append(w.jobs, j)
	j.submit()
	return j
}

// shapeAtRandom is for a job of the fault period, which may be moved to any queue.
func (j *job) shapeAtRandom(p policy) {
	w := j.world
	j.undisturbed = false
	j.Queue = pick(w, "a", "a", "b", "b", "c")
	j.MaxAttempts = pick[int32](w, 0, 0, 1, 5)
	j.KeepContainers = w.oneIn(2)
	j.FailureValidity = pick(w, 0, 0, 10*time.Second)
	if w.oneIn(8) {
		j.Lifetime = w.upTo(faultPeriod)
	}
	if w.oneIn(8) {
		j.Unmanaged = true
		j.AMAsks = nil
	}
	if w.oneIn(6) {
		j.tags.TimeLimit = time.Duration(3+w.IntN(20)) * time.Second
		j.overruns = w.oneIn(2)
	}
	if w.oneIn(3) {
		j.makeGang(p.gangGB["a"])
	}
}

func (w *world) job(id yarn.AppID) *job { return w.jobs[id.Seq-1] }

func (j *job) submit() {
	j.callUntilAnswered(func(m *resourceManager, respond callback) {
		if j.disk.ended[j.ID] != nil {
			respond(nil, nil)
			return
		}
		m.callCore(core.Submit{Submission: &j.Submission, By: j.user}, func(value any, err error) {
			if err == nil && !j.disk.has(j.ID) {
				violated("the submission of %v is acknowledged, and not stored", j.ID)
			}
			respond(value, err)
		})
	}, func(_ any, err error) {
		j.submitted = err == nil
		if !j.submitted {
			j.after(heartbeatInterval, j.submit)
		} else if j.Unmanaged {
			j.awaitToken()
		}
	})
}

// awaitToken starts an unmanaged AM once the application's report has its AMRM token.
func (j *job) awaitToken() {
	if j.rm != nil {
		if view, _ := j.rm.core.App(j.ID, j.user, j.clock()); view.NeedsToken {
			running := yarn.ContainerStatus{State: yarn.ContainerRunning}
			j.startAM(view.Attempt, &process{NodeContainer: yarn.NodeContainer{ContainerStatus: running}})
			return
		}
	}
	if j.disk.ended[j.ID] == nil {
		j.after(heartbeatInterval, j.awaitToken)
	}
}

// disturb does to the job one of the things that users and bad luck do.
func (j *job) disturb() {
	switch kind := j.IntN(8); {
	case kind == 0:
		j.change("killed", core.Kill{App: j.ID, By: j.user}, func(ended any) bool { return ended == false || j.disk.ended[j.ID] != nil })
	case kind <= 2:
		queue := pick(j.world, "a", "b", "c")
		j.change("moved", core.Move{App: j.ID, By: j.user, Queue: queue}, func(any) bool {
			return j.disk.ended[j.ID] != nil || j.disk.everIn[placement{j.ID, "root." + queue}]
		})
	case kind == 3:
		j.change("priority set", core.SetPriority{App: j.ID, By: j.user, Priority: j.Int32N(3)}, func(any) bool { return true })
	case j.am == nil:
	case kind == 4:
		j.change("attempt failed by hand", core.FailAttempt{Attempt: j.am.id, By: j.user}, func(any) bool { return true })
	case kind == 5:
		j.happened("AM hung", j.am.id)
		j.am.hungUntil = j.now + j.upTo(2*amExpiry)
	default:
		j.happened("AM died", j.am.id)
		j.am.process.exit(1)
	}
}

// change makes a client's call, and checks that the change is stored by the time that it is acknowledged.
func (j *job) change(what string, input core.Input, stored func(value any) bool) {
	j.callUntilAnswered(func(m *resourceManager, respond callback) {
		m.callCore(input, func(value any, err error) {
			if err == nil && !stored(value) {
				violated("%v is said to be %s, and that is not stored", j.ID, what)
			}
			respond(value, err)
		})
	}, func(_ any, err error) {
		if err == nil {
			j.happened(what, j.ID)
		}
	})
}
