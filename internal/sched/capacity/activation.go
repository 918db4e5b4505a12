package capacity

import (
	"cmp"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// An application passes two gates before it may have containers: max-parallel-apps, then the limit on AMs.
type stage uint8

const (
	nonRunnable stage = iota
	awaitingActivation
	active
)

type app struct {
	*sched.App
	leaf      *queue    // in the main tree
	user      *leafUser // in its AM's partition
	stage     stage
	priority  int32 // as its line knows it
	recovered bool
}

func appOf(entry *sched.App) *app { return entry.Policy.(*app) }

func olderFirst(a, b *app) int { return a.ID.Compare(b.ID) }

func activationOrder(a, b *app) int {
	switch {
	case a.recovered == b.recovered:
		return cmp.Or(cmp.Compare(b.priority, a.priority), olderFirst(a, b))
	case a.recovered:
		return -1
	}
	return 1
}

// amUsage is a leaf's account of its ApplicationMasters in one partition. Each is charged on activation, before it has a container.
type amUsage struct {
	activeApps int
	used       yarn.Resource
	pending    appList
}

// Joined implements sched.Admission.
func (p *policy) Joined(entry *sched.App) {
	q := queueOf(entry.Queue)
	a := &app{App: entry, leaf: q, user: userOf(entry.User.In(entry.AMPartition)), priority: entry.Priority, recovered: entry.ID == p.recovered}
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

// Left implements sched.Admission.
func (p *policy) Left(entry *sched.App) {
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

// atParallelLimit reports whether some max-parallel-apps has no room for one more like a, and if it is a queue's, which.
// Hadoop: CSMaxRunningAppsEnforcer.
func (p *policy) atParallelLimit(a *app) (full bool, of *queue) {
	for q := a.leaf; q != nil; q = q.parent {
		if q.runnableApps >= q.maxParallel {
			return true, q
		}
	}
	return p.runnableByUser[a.User.Name] >= p.config.parallelLimitOf(a.User.Name).limit, nil
}

func (c *Config) parallelLimitOf(user string) userParallelLimit {
	return cmp.Or(c.parallelByUser[user], c.userParallel)
}

func (p *policy) countRunnable(a *app, change int) {
	for q := a.leaf; q != nil; q = q.parent {
		q.runnableApps += change
	}
	p.runnableByUser[a.User.Name] += change
	if p.runnableByUser[a.User.Name] == 0 {
		delete(p.runnableByUser, a.User.Name)
	}
}

func (p *policy) admitNonRunnable() {
	p.nonRunnable.admit(func(a *app) bool {
		full, _ := p.atParallelLimit(a)
		return !full
	}, func(a *app) {
		p.makeRunnable(a)
		p.activateApplications(a.user.leaf)
	})
}

func (p *policy) makeRunnable(a *app) {
	p.countRunnable(a, 1)
	a.stage = awaitingActivation
	a.user.pendingApps++
	a.user.leaf.ams.pending.add(a)
	p.recountUser(a)
}

func (p *policy) activate(a *app) {
	a.stage = active
	a.user.pendingApps--
	a.chargeAM(1)
	p.recountUser(a)
	p.s.Activate(a.App)
}

func (a *app) chargeAM(sign int) {
	m := &a.user.leaf.ams
	size := a.AMSize.Times(int64(sign))
	m.activeApps = m.activeApps+sign
	m.used = m.used.Add(size)
	a.user.inDefault.activeApps = a.user.inDefault.activeApps+sign
	a.user.amUsed = a.user.amUsed.Add(size)
}

// activateApplications starts those whose AMs fit, passing over any that do not. The first in a leaf always starts.
// Hadoop: AbstractLeafQueue.activateApplications.
func (p *policy) activateApplications(q *queue) {
	m := &q.ams
	if len(m.pending.groups) == 0 {
		return
	}
	limit := q.amLimit(q.currentLimit())
	users := q.users.sharingAMLimit()
	fitsQueue := func(size yarn.Resource) bool { return m.activeApps == 0 || p.s.Fits(m.used.Add(size), limit) }
	if !m.pending.anySize(fitsQueue) {
		return
	}
	m.pending.admit(func(a *app) bool {
		return m.activeApps == 0 || fitsQueue(a.AMSize) &&
			p.s.Fits(a.user.amUsed.Add(a.AMSize), q.userAMLimit(limit, a.user.weight.value, users))
	}, p.activate)
}

// amLimit is a part of the guarantee, or in the default partition of all that the leaf could hold if that is more.
func (q *queue) amLimit(currentLimit yarn.Resource) yarn.Resource {
	if q.label != "" || q.calc.dominant && !q.guaranteed.FitsIn(currentLimit) || q.calc.less(currentLimit, q.guaranteed) {
		currentLimit = q.guaranteed
	}
	return q.calc.timesRoundUp(currentLimit, float64(q.maxAMPercent))
}

// userAMLimit is a part of the guarantee alone, for one of so many users.
func (q *queue) userAMLimit(queueLimit yarn.Resource, weight float32, users int) yarn.Resource {
	share := q.maxAMPercent
	if q.userLimitFactor != noFactor {
		share = share * min(weight*max(q.minUserLimitPercent/100, 1/float32(max(users, 1))), 1) * q.userLimitFactor
	}
	return q.calc.lesser(q.calc.timesRoundUp(q.guaranteed, float64(share)), queueLimit)
}

// MayStartAM implements sched.Sharing: the limit was applied on activation.
func (*policy) MayStartAM(*sched.App) bool { return true }

// WhyInactive implements sched.Admission.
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

func (p *policy) parallelAppsWait(a *app) sched.Wait {
	w := sched.Wait{Reason: sched.AppCount}
	if _, q := p.atParallelLimit(a); q != nil {
		w.Queue = q.engine
		w.Count = q.runnableApps
		w.MaxCount = q.maxParallel
		w.Setting = q.limitKeys.parallel
	} else {
		most := p.config.parallelLimitOf(a.User.Name)
		w.User = a.User.Name
		w.Count = p.runnableByUser[a.User.Name]
		w.MaxCount = most.limit
		w.Setting = most.key
	}
	w.Hopeless = w.MaxCount == 0
	return w
}

func (p *policy) amLimitWait(a *app) sched.Wait {
	q := a.user.leaf
	w := sched.Wait{
		Reason: sched.AMLimit, Setting: q.limitKeys.ams, Queue: q.engine,
		Used: q.ams.used, Asked: a.AMSize, Limit: q.amLimit(q.currentLimit()),
	}
	if p.s.Fits(w.Used.Add(w.Asked), w.Limit) {
		w.User = a.User.Name
		w.Used = a.user.amUsed
		w.Limit = q.userAMLimit(w.Limit, a.user.weight.value, q.users.sharingAMLimit())
	}
	if p.s.Fits(w.Used.Add(w.Asked), w.Limit) { // the limit has grown since the last Tick
		return sched.Wait{Reason: sched.BehindOthers, Queue: q.engine}
	}
	return w
}
