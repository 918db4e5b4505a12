package capacity

import (
	"cmp"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// An application passes two gates before it may have containers: max-parallel-apps, then the limit on AMs.
type stage uint8

const (
	surplus stage = iota
	awaitsAM
	active
)

type app struct {
	*sched.App
	leaf      *queue  // in the main tree
	user      *member // in its AM's partition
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

// ams is a leaf's account of its ApplicationMasters in one partition. Each is charged on activation, before it has a container.
type ams struct {
	active  int
	used    yarn.Resource
	waiting line
}

// Joined implements sched.Admission.
func (p *policy) Joined(entry *sched.App) {
	q := queueOf(entry.Queue)
	a := &app{App: entry, leaf: q, user: memberOf(entry.User.In(entry.AMPartition)), priority: entry.Priority, recovered: entry.ID == p.recovered}
	entry.Policy = a
	p.noteArrival(q)
	if full, _ := p.parallelLimit(a); full && !entry.Started {
		p.surplus.add(a)
		return
	}
	p.letRun(a)
	if entry.Started {
		a.user.leaf.ams.waiting.remove(a)
		p.activate(a)
	}
	p.activateWaiting(a.user.leaf)
}

// Left implements sched.Admission.
func (p *policy) Left(entry *sched.App) {
	a := appOf(entry)
	p.noteDeparture(a.leaf)
	switch a.stage {
	case surplus:
		p.surplus.remove(a)
		return
	case awaitsAM:
		a.user.leaf.ams.waiting.remove(a)
		a.user.waiting--
	case active:
		a.chargeAM(-1)
	}
	p.recountUser(a)
	wasFull, _ := p.parallelLimit(a)
	if p.countRunning(a, -1); wasFull {
		p.admitSurplus()
	}
	p.activateWaiting(a.user.leaf)
}

// parallelLimit reports whether some max-parallel-apps has no room for one more like a, and if it is a queue's, which.
// Hadoop: CSMaxRunningAppsEnforcer.
func (p *policy) parallelLimit(a *app) (full bool, of *queue) {
	for q := a.leaf; q != nil; q = q.parent {
		if q.running >= q.maxParallel {
			return true, q
		}
	}
	return p.runningByUser[a.User.Name] >= p.config.capOf(a.User.Name).limit, nil
}

func (c *Config) capOf(user string) userCap { return cmp.Or(c.parallelByUser[user], c.parallel) }

func (p *policy) countRunning(a *app, change int) {
	for q := a.leaf; q != nil; q = q.parent {
		q.running += change
	}
	if p.runningByUser[a.User.Name] += change; p.runningByUser[a.User.Name] == 0 {
		delete(p.runningByUser, a.User.Name)
	}
}

func (p *policy) admitSurplus() {
	p.surplus.admit(func(a *app) bool {
		full, _ := p.parallelLimit(a)
		return !full
	}, func(a *app) {
		p.letRun(a)
		p.activateWaiting(a.user.leaf)
	})
}

func (p *policy) letRun(a *app) {
	p.countRunning(a, 1)
	a.stage = awaitsAM
	a.user.waiting++
	a.user.leaf.ams.waiting.add(a)
	p.recountUser(a)
}

func (p *policy) activate(a *app) {
	a.stage = active
	a.user.waiting--
	a.chargeAM(1)
	p.recountUser(a)
	p.s.Activate(a.App)
}

func (a *app) chargeAM(sign int) {
	m, size := &a.user.leaf.ams, a.AMSize.Times(int64(sign))
	m.active, m.used = m.active+sign, m.used.Add(size)
	a.user.home.active, a.user.ams = a.user.home.active+sign, a.user.ams.Add(size)
}

// activateWaiting starts those whose AMs fit, passing over any that do not. The first in a leaf always starts.
// Hadoop: AbstractLeafQueue.activateApplications.
func (p *policy) activateWaiting(q *queue) {
	m := &q.ams
	if len(m.waiting.lanes) == 0 {
		return
	}
	limit, users := q.amLimit(q.limit()), q.users.contenders()
	fitsQueue := func(size yarn.Resource) bool { return m.active == 0 || p.s.Fits(m.used.Add(size), limit) }
	if !m.waiting.anySize(fitsQueue) {
		return
	}
	m.waiting.admit(func(a *app) bool {
		return m.active == 0 || fitsQueue(a.AMSize) &&
			p.s.Fits(a.user.ams.Add(a.AMSize), q.userAMLimit(limit, a.user.weight.value, users))
	}, p.activate)
}

// amLimit is a part of the guarantee, or in the default partition of all that the leaf could hold if that is more.
func (q *queue) amLimit(couldHold yarn.Resource) yarn.Resource {
	if q.label != "" || q.calc.dominant && !q.guarantee.FitsIn(couldHold) || q.calc.less(couldHold, q.guarantee) {
		couldHold = q.guarantee
	}
	return q.calc.timesUp(couldHold, float64(q.amShare))
}

// userAMLimit is a part of the guarantee alone, for one of so many users.
func (q *queue) userAMLimit(ofQueue yarn.Resource, weight float32, users int) yarn.Resource {
	share := q.amShare
	if q.factor != noFactor {
		share = share * min(weight*max(q.userPercent/100, 1/float32(max(users, 1))), 1) * q.factor
	}
	return q.calc.lesser(q.calc.timesUp(q.guarantee, float64(share)), ofQueue)
}

// MayStartAM implements sched.Sharing: the limit was applied on activation.
func (*policy) MayStartAM(*sched.App) bool { return true }

// WhyInactive implements sched.Admission.
func (p *policy) WhyInactive(entry *sched.App) sched.Wait {
	a := appOf(entry)
	switch a.stage {
	case surplus:
		return p.countWait(a)
	case awaitsAM:
		return p.amWait(a)
	default:
		return sched.Wait{}
	}
}

func (p *policy) countWait(a *app) sched.Wait {
	w := sched.Wait{Reason: sched.AppCount}
	if _, q := p.parallelLimit(a); q != nil {
		w.Queue, w.Count, w.MaxCount, w.Setting = q.engine, q.running, q.maxParallel, q.blame.parallel
	} else {
		most := p.config.capOf(a.User.Name)
		w.User, w.Count, w.MaxCount, w.Setting = a.User.Name, p.runningByUser[a.User.Name], most.limit, most.key
	}
	w.Hopeless = w.MaxCount == 0
	return w
}

func (p *policy) amWait(a *app) sched.Wait {
	q := a.user.leaf
	w := sched.Wait{
		Reason: sched.AMLimit, Setting: q.blame.ams, Queue: q.engine,
		Used: q.ams.used, Asked: a.AMSize, Limit: q.amLimit(q.limit()),
	}
	if p.s.Fits(w.Used.Add(w.Asked), w.Limit) {
		w.User, w.Used = a.User.Name, a.user.ams
		w.Limit = q.userAMLimit(w.Limit, a.user.weight.value, q.users.contenders())
	}
	if p.s.Fits(w.Used.Add(w.Asked), w.Limit) { // the limit has grown since the last Tick
		return sched.Wait{Reason: sched.BehindOthers, Queue: q.engine}
	}
	return w
}
