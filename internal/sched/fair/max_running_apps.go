package fair

import (
	"slices"

	"heddle/internal/sched"
)

// maxRunningApps limits the active applications of a queue, with all beneath it, and of a user across queues. An
// application is activated once it is within the limits of its user, its leaf and every ancestor. Until then it is
// accepted and gets no container; the oldest that can run goes first.
// Hadoop: MaxRunningAppsEnforcer.
//
// The waiting applications of one user in one leaf are subject to the same limits, so they share a waitList. Each
// waitList that is not empty is attached to one counter that is full. When an application ends, only the lists attached
// to its own counters are examined, however many applications wait.

// An appCounter counts the active applications under one maxRunningApps, of a queue or of a user.
type appCounter struct {
	maxRunningApps
	running int
	blocked ageList // the oldest application of each waitList that is attached here

	queue *sched.Queue // whose limit it is; nil for a user's
	user  string
}

func (counter *appCounter) full() bool { return counter.running >= counter.max }

// A user is the policy's state for one user across all queues. It lasts as long as they have applications.
type user struct {
	counter appCounter
	apps    int
}

// A waitList is the policy's state for one user in one leaf.
type waitList struct {
	counters  []*appCounter // the user's, then the leaf's and its ancestors'
	waiting   ageList
	blockedAt *appCounter // the counter that it is attached to; nil while no application waits
}

// A move carries state from CheckMove through the AppRemoved and the AppAdded that follow it. Waiting applications are
// activated only after AppAdded, so that the moving one is not displaced under the limits that both leaves share.
type move struct {
	app      *sched.App
	released []*appCounter // nil unless it was active
}

func waitListOf(app *sched.App) *waitList { return app.User.Policy.(*waitList) }

// blockingCounter returns a counter that is full, or nil. It prefers one with a limit of 0, since that will stay full.
func (l *waitList) blockingCounter() (blocking *appCounter) {
	for _, counter := range l.counters {
		if counter.full() && (blocking == nil || counter.max == 0 && blocking.max > 0) {
			blocking = counter
		}
	}
	return blocking
}

// detach takes the list off its counter. It must be called before the list's oldest application changes.
func (l *waitList) detach() {
	if l.blockedAt != nil {
		l.blockedAt.blocked.remove(l.waiting[0])
		l.blockedAt = nil
	}
}

// attach puts the list, unless it is empty, on a counter that is full. There must be one.
func (l *waitList) attach() {
	if len(l.waiting) > 0 {
		l.blockedAt = l.blockingCounter()
		l.blockedAt.blocked.add(l.waiting[0])
	}
}

// AppAdded implements sched.AdmissionPolicy. An application that was active before a restart or a move stays so, whatever
// the limits say.
func (p *policy) AppAdded(app *sched.App) {
	name := app.User.Name
	u := p.users[name]
	if u == nil {
		u = &user{counter: appCounter{maxRunningApps: p.config.userLimit(name), user: name}}
		p.users[name] = u
	}
	u.apps++
	if app.User.Policy == nil {
		l := &waitList{counters: []*appCounter{&u.counter}}
		for q := queueOf(app.Queue); q != nil; q = q.parent {
			l.counters = append(l.counters, &q.counter)
		}
		app.User.Policy = l
	}
	released := p.move.released
	p.move = move{}
	if app.Started || released != nil {
		p.activate(app)
	} else {
		p.activateOrWait(app)
	}
	p.activateWaiting(released)
}

func (p *policy) activateOrWait(app *sched.App) {
	l := waitListOf(app)
	if l.blockingCounter() == nil {
		p.activate(app)
		return
	}
	l.detach()
	l.waiting.add(app)
	l.attach()
}

// AppRemoved implements sched.AdmissionPolicy.
func (p *policy) AppRemoved(app *sched.App) {
	u := p.users[app.User.Name]
	l := waitListOf(app)
	u.apps--
	if u.apps == 0 {
		delete(p.users, app.User.Name)
	}
	if !app.Active() {
		l.detach()
		l.waiting.remove(app)
		l.attach()
		return
	}
	queueOf(app.Queue).running.remove(app)
	l.count(-1)
	if p.move.app == app {
		p.move.released = l.counters
	} else {
		p.activateWaiting(l.counters)
	}
}

func (p *policy) activate(app *sched.App) {
	queueOf(app.Queue).running.add(app)
	waitListOf(app).count(1)
	p.s.Activate(app)
}

// count adds an application that starts to every counter, or subtracts one that stops. A queue that becomes active or
// idle by this changes its siblings' fair shares.
func (l *waitList) count(change int) {
	for _, counter := range l.counters {
		was := counter.running
		counter.running += change
		if (was == 0 || counter.running == 0) && counter.queue != nil && counter.queue.Parent != nil {
			queueOf(counter.queue.Parent).division.valid = false
		}
	}
}

// activateWaiting follows the end of one application under the counters. It activates waiting ones, in order, and
// moves a list that another counter still blocks to that counter. Each counter has gained only one free slot, and an
// activation fills it again, so the rest of a list always has a full counter to attach to.
func (p *policy) activateWaiting(counters []*appCounter) {
	for {
		var next *sched.App
		for _, counter := range counters {
			if counter.full() || len(counter.blocked) == 0 {
				continue
			}
			if first := p.firstBlocked(counter); next == nil || p.activatesBefore(first, next) {
				next = first
			}
		}
		if next == nil {
			return
		}
		l := waitListOf(next)
		l.detach()
		if l.blockingCounter() == nil {
			l.waiting.remove(next)
			p.activate(next)
		}
		l.attach()
	}
}

// reapplyAppLimits reconsiders every waiting application, oldest first, after a reload that may have changed any limit.
func (p *policy) reapplyAppLimits() {
	for name, u := range p.users {
		u.counter.maxRunningApps = p.config.userLimit(name)
	}
	var waiting []*sched.App
	for app := range p.s.Root().AllApps() {
		l := waitListOf(app)
		l.detach()
		waiting = append(waiting, l.waiting...)
		l.waiting = nil
	}
	slices.SortFunc(waiting, compareAge)
	for _, app := range waiting {
		p.activateOrWait(app)
	}
}

// WhyInactive implements sched.ReportingPolicy.
func (p *policy) WhyInactive(app *sched.App) sched.Wait {
	if app.Active() {
		return p.amLimitWait(app)
	}
	counter := waitListOf(app).blockingCounter()
	return sched.Wait{
		Reason: sched.AppCount, Queue: counter.queue, User: counter.user, Count: counter.running, MaxCount: counter.max,
		Setting: counter.setting, Hopeless: counter.max == 0,
	}
}

// An ageList holds applications, oldest first. Most join at its end and leave from its start, and neither copies any.
type ageList []*sched.App

func compareAge(a, b *sched.App) int { return a.ID.Compare(b.ID) }

func (list *ageList) add(app *sched.App) {
	at, _ := slices.BinarySearchFunc(*list, app, compareAge)
	*list = slices.Insert(*list, at, app)
}

func (list *ageList) remove(app *sched.App) {
	if at, _ := slices.BinarySearchFunc(*list, app, compareAge); at > 0 {
		*list = slices.Delete(*list, at, at+1)
	} else {
		(*list)[0] = nil
		*list = (*list)[1:]
	}
}
