package fair

import (
	"slices"

	"heddle/internal/sched"
)

// A gate is one maxRunningApps, of a queue or of a user. An application is active once it has passed its user's gate
// and those of all its queues. Hadoop: MaxRunningAppsEnforcer.
//
// The waiting applications of one user in one leaf have the same gates, so they stand in one line. Each line waits
// at one gate that is full, so an application that ends looks only at the lines at its own gates.
type gate struct {
	appLimit
	running int
	heads   ageList // of the lines that wait here

	queue *sched.Queue // whose it is, or else
	user  string
}

func (g *gate) full() bool { return g.running >= g.max }

// A user's gate lasts as long as they have applications.
type user struct {
	gate gate
	apps int
}

// A line is the policy's notes on a sched.User.
type line struct {
	gates   []*gate
	waiting ageList
	at      *gate // nil while none waits
}

// A move spans the Left and the Joined that follow a Destination. The places that the application gives up are
// offered only afterwards, so that it keeps those at the gates that both leaves share.
type move struct {
	app     *sched.App
	vacated []*gate // nil unless it was active
}

func lineOf(app *sched.App) *line { return app.User.Policy.(*line) }

// obstacle returns the full gate that is likely to stay so longest, or nil if none is full.
func (l *line) obstacle() (worst *gate) {
	for _, g := range l.gates {
		if g.full() && (worst == nil || g.max == 0 && worst.max > 0) {
			worst = g
		}
	}
	return worst
}

// stepOut takes the line from its gate, so that its head may change; stepIn puts it at one again.
func (l *line) stepOut() {
	if l.at != nil {
		l.at.heads.remove(l.waiting[0])
		l.at = nil
	}
}

func (l *line) stepIn() {
	if len(l.waiting) > 0 {
		l.at = l.obstacle()
		l.at.heads.add(l.waiting[0])
	}
}

func (p *policy) Joined(app *sched.App) {
	name := app.User.Name
	u := p.users[name]
	if u == nil {
		u = &user{gate: gate{appLimit: p.config.userLimit(name), user: name}}
		p.users[name] = u
	}
	u.apps++
	if app.User.Policy == nil {
		l := &line{gates: []*gate{&u.gate}}
		for q := queueOf(app.Queue); q != nil; q = q.parent {
			l.gates = append(l.gates, &q.gate)
		}
		app.User.Policy = l
	}
	vacated := p.move.vacated
	p.move = move{}
	if app.Started || vacated != nil {
		p.start(app)
	} else {
		p.startOrWait(app)
	}
	p.admit(vacated)
}

func (p *policy) startOrWait(app *sched.App) {
	l := lineOf(app)
	if l.obstacle() == nil {
		p.start(app)
		return
	}
	l.stepOut()
	l.waiting.add(app)
	l.stepIn()
}

func (p *policy) Left(app *sched.App) {
	u, l := p.users[app.User.Name], lineOf(app)
	if u.apps--; u.apps == 0 {
		delete(p.users, app.User.Name)
	}
	if !app.Active() {
		l.stepOut()
		l.waiting.remove(app)
		l.stepIn()
		return
	}
	queueOf(app.Queue).running.remove(app)
	l.count(-1)
	if p.move.app == app {
		p.move.vacated = l.gates
	} else {
		p.admit(l.gates)
	}
}

func (p *policy) start(app *sched.App) {
	queueOf(app.Queue).running.add(app)
	lineOf(app).count(1)
	p.s.Activate(app)
}

// count books an application that starts or stops. A queue that so turns active, or idle, changes its siblings' shares.
func (l *line) count(change int) {
	for _, g := range l.gates {
		was := g.running
		if g.running += change; (was == 0 || g.running == 0) && g.queue != nil && g.queue.Parent != nil {
			queueOf(g.queue.Parent).division.valid = false
		}
	}
}

// admit offers the place that has come free at each of the gates, oldest application first. Whoever takes a gate's
// place fills it again, so what is left of their line always has a gate to wait at.
func (p *policy) admit(gates []*gate) {
	for {
		var oldest *sched.App
		for _, g := range gates {
			if !g.full() && len(g.heads) > 0 && (oldest == nil || compareAge(g.heads[0], oldest) < 0) {
				oldest = g.heads[0]
			}
		}
		if oldest == nil {
			return
		}
		l := lineOf(oldest)
		l.stepOut()
		if l.obstacle() == nil {
			l.waiting.remove(oldest)
			p.start(oldest)
		}
		l.stepIn()
	}
}

// readmitAll has all who wait arrive again, after any limit may have changed.
func (p *policy) readmitAll() {
	for name, u := range p.users {
		u.gate.appLimit = p.config.userLimit(name)
	}
	var waiting []*sched.App
	for app := range p.s.Root().AllApps() {
		l := lineOf(app)
		l.stepOut()
		waiting, l.waiting = append(waiting, l.waiting...), nil
	}
	slices.SortFunc(waiting, compareAge)
	for _, app := range waiting {
		p.startOrWait(app)
	}
}

func (p *policy) WhyInactive(app *sched.App) sched.Wait {
	if app.Active() {
		return p.amWait(app)
	}
	g := lineOf(app).obstacle()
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
		(*list)[0], *list = nil, (*list)[1:]
	}
}
