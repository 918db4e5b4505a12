package schedtest

import (
	"errors"
	"slices"
	"strings"
	"time"

	"heddle/internal/auth/acl"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

type app struct {
	*sched.App
	name     string
	owner    acl.User
	lifetime time.Duration
	attempt  yarn.AttemptID
	am       []yarn.ResourceRequest // nil for an unmanaged one

	gang      int32
	preempted int
}

func (p *Player) app(s *step) *app { return p.appNamed(s.word()) }

// App finds an application by its name in the story.
func (p *Player) App(name string) *sched.App { return p.appNamed(name).App }

func (p *Player) appNamed(name string) *app {
	at := slices.IndexFunc(p.apps, func(a *app) bool { return a.name == name })
	if at < 0 {
		fail("there is no application %s", name)
	}
	return p.apps[at]
}

// NameOf is an application's name in the story.
func (p *Player) NameOf(entry *sched.App) string {
	return p.apps[slices.IndexFunc(p.apps, func(a *app) bool { return a.App == entry })].name
}

func (p *Player) submit(s *step) {
	p.submitted++
	a := &app{name: s.word(), owner: s.user(acl.User{Name: "ann"})}
	r := sched.AppSubmission{
		ID: yarn.AppID{Cluster: 1, Seq: p.submitted}, User: a.owner, Name: a.name, Queue: s.option("queue", yarn.DefaultQueue),
		Lifetime: duration(s.option("lifetime", "0")), Unmanaged: true, Recovered: s.flag("recovered"), Started: s.flag("started"),
		Label: s.option("label", ""), AMLabel: s.option("am-label", ""),
		Rack: yarn.RackRule(s.option("rack", "")), TimeLimit: duration(s.option("limit", "0")),
	}
	a.gang = int32(number(s.option("gang", "0")))
	if priority := s.option("priority", ""); priority != "" {
		r.Priority = int32(number(priority))
		r.HasPriority = true
	}
	if size := s.option("am", ""); size != "" {
		r.Unmanaged = false
		r.AMSize = containerSize(size)
		a.am = resourceRequests(yarn.ResourceRequest{Size: r.AMSize, Count: 1}, s.option("at", yarn.Anywhere))
	}
	entry, placement, err := p.s.AddApp(r)
	if rejection, rejected := errors.AsType[*sched.Rejection](err); rejected {
		p.printf("FAILED: %v", rejection)
		return
	}
	if err != nil {
		p.printRefusal(err)
		return
	}
	a.App = entry
	a.lifetime = placement.Lifetime
	a.attempt = yarn.AttemptID{App: r.ID, Number: 1}
	p.apps = append(p.apps, a)
	if r.Started {
		p.s.StartAttempt(entry, a.attempt, nil)
	} else {
		p.s.StartAttempt(entry, a.attempt, a.am)
	}
	p.formGang(a)
	if a.lifetime > 0 {
		p.s.SetDeadline(entry, p.now.Add(a.lifetime), nil)
	}
}

func (p *Player) formGang(a *app) {
	if a.gang > 0 {
		p.s.SetGang(a.App, a.gang)
	}
}

func (p *Player) setGang(s *step) { p.s.SetGang(p.app(s).App, int32(number(s.word()))) }

func (p *Player) setDeadline(s *step) {
	a := p.app(s)
	p.s.SetDeadline(a.App, p.now.Add(duration(s.word())), p.where(func(c *sched.Container) bool { return c.App == a.App }))
}

func (p *Player) ask(s *step) {
	a := p.app(s)
	count, size, _ := strings.Cut(s.word(), "x")
	id := int64(number(s.option("id", "0")))
	if s.flag("gang") {
		id += yarn.FirstGangRequestID
	}
	p.update(a, sched.Update{Asks: resourceRequests(yarn.ResourceRequest{
		Count: int32(number(count)), Size: containerSize(size), Label: s.option("label", ""),
		Priority: int32(number(s.option("priority", "1"))), RequestID: id,
	}, s.option("at", yarn.Anywhere))})
}

func (p *Player) blacklist(s *step) {
	a := p.app(s)
	locations := names(s.word())
	if s.verb == "blacklist" {
		p.update(a, sched.Update{Blacklist: locations})
	} else {
		p.update(a, sched.Update{Unblacklist: locations})
	}
}

func (p *Player) update(a *app, u sched.Update) {
	if err := p.s.Validate(a.App, u); err != nil {
		p.printRefusal(err)
		return
	}
	for _, c := range p.s.Apply(a.App, u) {
		p.printf("surplus: %s on %s", formatSize(c.Size), c.Node.ID.Host)
		p.release(c)
	}
}

func (p *Player) fetch(s *step) { p.s.Fetched(p.app(s).App) }

// oldest finds the oldest task container of an application, or of any.
func (p *Player) oldest(a *app) *sched.Container {
	at := slices.IndexFunc(p.containers, func(c *sched.Container) bool { return !c.AM && (a == nil || c.App == a.App) })
	if at < 0 {
		fail("there is no container")
	}
	return p.containers[at]
}

func (p *Player) release(c *sched.Container) {
	p.releaseAll(func(o *sched.Container) bool { return o == c })
}

func (p *Player) releaseAll(which func(*sched.Container) bool) {
	for _, c := range p.containers {
		if which(c) {
			p.s.Release(c)
		}
	}
	p.containers = slices.DeleteFunc(p.containers, which)
}

func (p *Player) exit(s *step) {
	a := p.app(s)
	for range number(s.word()) {
		p.release(p.oldest(a))
	}
}

func (p *Player) resize(s *step) {
	c := p.oldest(p.app(s))
	size := containerSize(s.word())
	_, err := p.s.Resize(c, size, !size.FitsIn(c.Size))
	p.printRefusal(err)
}

func (p *Player) adopt(s *step) {
	a := p.app(s)
	c := &sched.Container{App: a.App, Node: p.nodeList(s.word())[0], Size: containerSize(s.word()), Priority: 1, Locality: sched.OffSwitch}
	c.ID = yarn.NewContainerID(a.attempt, 1, int64(len(p.containers)+1))
	c.Member = s.flag("member")
	c.Granted = p.now.UnixNano()
	p.s.RecoverContainer(c, s.option("label", ""), nil)
	p.containers = append(p.containers, c)
}

func (p *Player) endAttempt(a *app) {
	p.s.EndAttempt(a.App)
	p.releaseAll(func(c *sched.Container) bool { return c.App == a.App })
}

func (p *Player) crash(s *step) { p.restart(p.app(s)) }

func (p *Player) restart(a *app) {
	p.endAttempt(a)
	a.attempt.Number++
	p.s.StartAttempt(a.App, a.attempt, a.am)
	p.formGang(a)
}

func (p *Player) finish(s *step) {
	a := p.app(s)
	p.endAttempt(a)
	p.s.RemoveApp(a.App, yarn.AppFinished)
	p.apps = slices.DeleteFunc(p.apps, func(o *app) bool { return o == a })
}

func (p *Player) move(s *step) {
	a := p.app(s)
	p.printRefusal(p.s.Move(a.App, s.word(), s.user(a.owner)))
}

func (p *Player) prioritise(s *step) {
	a := p.app(s)
	p.printRefusal(p.s.SetPriority(a.App, int32(number(s.word())), s.user(a.owner)))
}
