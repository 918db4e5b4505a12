package capacity

import (
	"cmp"

	"heddle/internal/sched"
)

// A stage says how far an application is toward getting containers. It must first pass max-parallel-apps
// (max_parallel_apps.go), and then the AM limit (am_limit.go). It never goes back, unless it moves to another queue.
type stage uint8

const (
	nonRunnable        stage = iota // held back by max-parallel-apps
	awaitingActivation              // runnable, and held back by the AM limit; Hadoop calls it pending
	active
)

// An app is the policy's state for one application.
type app struct {
	*sched.App
	leaf      *queue    // in the default partition's tree
	user      *leafUser // its user, in its AM's partition
	stage     stage
	priority  int32 // the priority by which it is sorted in an appList, which may be ahead of App.Priority
	recovered bool  // it was accepted before a restart
}

func appOf(entry *sched.App) *app { return entry.Policy.(*app) }

func olderFirst(a, b *app) int { return a.ID.Compare(b.ID) }

// activationOrder puts recovered applications first, then the higher priority, then the older.
// Hadoop: FifoOrderingPolicyForPendingApps.
func activationOrder(a, b *app) int {
	switch {
	case a.recovered == b.recovered:
		return cmp.Or(cmp.Compare(b.priority, a.priority), olderFirst(a, b))
	case a.recovered:
		return -1
	}
	return 1
}

// AppAdded implements sched.AdmissionPolicy. An application whose AM has already started, before a restart or a move, is
// activated whatever the limits say.
func (p *policy) AppAdded(entry *sched.App) {
	q := queueOf(entry.Queue)
	a := &app{
		App:       entry,
		leaf:      q,
		user:      userOf(entry.User.In(entry.AMPartition)),
		priority:  entry.Priority,
		recovered: entry.ID == p.recovered,
	}
	entry.Policy = a
	p.noteArrival(q)
	if full, _ := p.atParallelLimit(a); full && !entry.Started {
		p.nonRunnable.add(a)
		return
	}
	p.makeRunnable(a)
	if entry.Started {
		a.user.leaf.ams.pending.remove(a)
		p.activate(a)
	}
	p.activateApplications(a.user.leaf)
}

// AppRemoved implements sched.AdmissionPolicy. It gives what the application used of each limit to those that wait.
func (p *policy) AppRemoved(entry *sched.App) {
	a := appOf(entry)
	p.noteDeparture(a.leaf)
	switch a.stage {
	case nonRunnable:
		p.nonRunnable.remove(a)
		return
	case awaitingActivation:
		a.user.leaf.ams.pending.remove(a)
		a.user.pendingApps--
	case active:
		a.chargeAM(-1)
	}
	p.recountUser(a)
	wasFull, _ := p.atParallelLimit(a)
	p.countRunnable(a, -1)
	if wasFull {
		p.admitNonRunnable()
	}
	p.activateApplications(a.user.leaf)
}

// WhyInactive implements sched.ReportingPolicy.
func (p *policy) WhyInactive(entry *sched.App) sched.Wait {
	a := appOf(entry)
	switch a.stage {
	case nonRunnable:
		return p.parallelAppsWait(a)
	case awaitingActivation:
		return p.amLimitWait(a)
	default:
		return sched.Wait{}
	}
}
