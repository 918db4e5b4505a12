package fair

import (
	"slices"

	"heddle/internal/sched"
)

// A appCounter is one maxRunningApps, of a queue or of a user. An application is active once it has passed its user's gate
// and those of all its queues. Hadoop: MaxRunningAppsEnforcer.
//
// The waiting applications of one user in one leaf have the same gates, so they stand in one line. Each line waits
// at one gate that is full, so an application that ends looks only at the lines at its own gates.
type appCounter struct {
	maxRunningApps
	running int
	blocked ageList // of the lines that wait here

	queue *sched.Queue // whose it is, or else
	user  string
}

func (g *appCounter) full() bool { return g.running >= g.max }

// A user's gate lasts as long as they have applications.
type user struct {
	counter appCounter
	apps    int
}

// A waitList is the policy's notes on a sched.User.
type waitList struct {
	counters  []*appCounter
	waiting   ageList
	blockedAt *appCounter // nil while none waits
}

// A move spans the Left and the Joined that follow a Destination. The places that the application gives up are
// offered only afterwards, so that it keeps those at the gates that both leaves share.
type move struct {
	app      *sched.App
	released []*appCounter // nil unless it was active
}

func waitListOf(app *sched.App) *waitList { return app.User.Policy.(*waitList) }

// blockingCounter returns the full gate that is likely to stay so longest, or nil if none is full.
func (l *waitList) blockingCounter() (worst *appCounter) {
	for _, g := range l.counters {
		if g.full() && (worst == nil || g.max == 0 && worst.max > 0) {
			worst = g
		}
	}
	return worst
}

// detach takes the line from its gate, so that its head may change; stepIn puts it at one again.
func (l *waitList) detach() {
	if l.blockedAt != nil {
		l.blockedAt.blocked.remove(l.waiting[0])
		l.blockedAt = nil
	}
}

func (l *waitList) attach() {
	if len(l.waiting) > 0 {
		l.blockedAt = l.blockingCounter()
		l.blockedAt.blocked.add(l.waiting[0])
	}
}

func (p *policy) Joined(app *sched.App) {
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

func (p *policy) Left(app *sched.App) {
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

// count books an application that starts or stops. A queue that so turns active, or idle, changes its siblings' shares.
func (l *waitList) count(change int) {
	for _, g := range l.counters {
		was := g.running
		g.running += change
		if (was == 0 || g.running == 0) && g.queue != nil && g.queue.Parent != nil {
			queueOf(g.queue.Parent).division.valid = false
		}
	}
}

// activateWaiting offers the place that has come free at each of the gates, oldest application first. Whoever takes a gate's
// place fills it again, so what is left of their line always has a gate to wait at.
func (p *policy) activateWaiting(counters []*appCounter) {
	for {
		var oldest *sched.App
		for _, g := range counters {
			if !g.full() && len(g.blocked) > 0 && (oldest == nil || compareAge(g.blocked[0], oldest) < 0) {
				oldest = g.blocked[0]
			}
		}
		if oldest == nil {
			return
		}
		l := waitListOf(oldest)
		l.detach()
		if l.blockingCounter() == nil {
			l.waiting.remove(oldest)
			p.activate(oldest)
		}
		l.attach()
	}
}

// reapplyAppLimits has all who wait arrive again, after any limit may have changed.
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

func (p *policy) WhyInactive(app *sched.App) sched.Wait {
	if app.Active() {
		return p.amLimitWait(app)
	}
	g := waitListOf(app).blockingCounter()
	return sched.Wait{
		Reason: sched.AppCount, Queue: g.queue, User: g.user, Count: g.running, MaxCount: g.max,
		Setting: g.setting, Hopeless: g.max == 0,
	}
}

// An ageList holds applications, oldest first. They mostly join at its end and leave at its start, which moves nothing.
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
