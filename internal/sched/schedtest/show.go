package schedtest

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"heddle/internal/auth/acl"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

var appFields = map[string]func(*sched.Scheduler, *app) any{
	"containers": func(_ *sched.Scheduler, a *app) any { return a.Total().Containers },
	"pending":    func(_ *sched.Scheduler, a *app) any { return a.Total().PendingContainers },
	"marked":     func(_ *sched.Scheduler, a *app) any { return len(a.MarkedForPreemption()) },
	"preempted":  func(_ *sched.Scheduler, a *app) any { return a.preempted },
	"reserved":   func(_ *sched.Scheduler, a *app) any { return a.Total().Reservations },
	"headroom":   func(s *sched.Scheduler, a *app) any { return formatSize(s.Headroom(a.App)) },
	"active":     func(_ *sched.Scheduler, a *app) any { return a.Active() },
	"placement":  func(_ *sched.Scheduler, a *app) any { return a.Queue.Path },
	"priority":   func(_ *sched.Scheduler, a *app) any { return a.Priority },
	"lifetime":   func(_ *sched.Scheduler, a *app) any { return a.lifetime },
}

func (p *Player) show(s *step) {
	var pairs []string
	switch what := s.word(); what {
	case "users":
		pairs = p.countBy(func(a *app) string { return a.User.Name })
	case "queues":
		pairs = p.countBy(func(a *app) string { return strings.TrimPrefix(a.Queue.Path, sched.RootName+".") })
	case "nodes":
		for _, n := range p.nodes {
			pairs = append(pairs, fmt.Sprintf("%s=%d", n.ID.Host, n.Containers))
		}
	case "tree":
		for q := range p.s.Root().All() {
			pairs = append(pairs, q.Path)
		}
	case "queue":
		pairs = p.queueFields(s)
	case "rights":
		submit, administer := p.s.Policy().Rights(p.queueNamed(s.word()), s.user(acl.User{Name: "ann"}))
		pairs = []string{fmt.Sprintf("submit=%v administer=%v", submit, administer)}
	case "held":
		p.showHeld()
	default:
		if appFields[what] == nil {
			fail("cannot show %s", what)
		}
		for _, a := range p.apps {
			pairs = append(pairs, fmt.Sprintf("%s=%v", a.name, appFields[what](p.s, a)))
		}
	}
	if len(pairs) > 0 {
		p.printf("%s", strings.Join(pairs, " "))
	}
}

func (p *Player) countBy(key func(*app) string) (pairs []string) {
	counts := map[string]int64{}
	for _, a := range p.apps {
		counts[key(a)] += a.Total().Containers
	}
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		pairs = append(pairs, fmt.Sprintf("%s=%d", name, counts[name]))
	}
	return pairs
}

// describeContainer says how a container differs from that of a plain task.
func describeContainer(c *sched.Container) (text string) {
	if c.AM {
		text += " AM"
	} else if c.Priority != 1 {
		text += fmt.Sprintf(" priority=%d", c.Priority)
	}
	if c.RequestID != 0 {
		text += fmt.Sprintf(" id=%d", c.RequestID)
	}
	if c.Locality != sched.OffSwitch {
		text += " " + c.Locality.String()
	}
	return text
}

func (p *Player) showHeld() {
	for _, a := range p.apps {
		counts := map[string]int{}
		for _, c := range p.containers {
			if c.App == a.App {
				counts[formatSize(c.Size)+describeContainer(c)]++
			}
		}
		for _, kind := range slices.Sorted(maps.Keys(counts)) {
			p.printf("%s %dx%s", a.name, counts[kind], kind)
		}
	}
}

func (p *Player) queueNamed(name string) *sched.Queue {
	q := p.s.Policy().Queue(name)
	if q == nil {
		fail("there is no queue %s; show tree lists them", name)
	}
	return q
}

func (p *Player) queueFields(s *step) (pairs []string) {
	q := p.queueNamed(s.word())
	var view sched.QueueView
	label := p.partition(s.option("label", "")).Label
	p.s.ViewQueue(q, sched.ViewScope{Stats: true, Labels: []string{label}}, &view, sched.NoLock)
	report := view.Report()
	stats := view.Stats
	var children []string
	for _, child := range q.Children {
		children = append(children, child.Name)
	}
	fields := map[string]any{
		"name": report.Name, "state": report.State, "capacity": report.Capacity, "maximum": report.MaxCapacity,
		"current": report.CurrentCapacity, "weight": report.Weight, "max-parallel-apps": report.MaxParallelApps,
		"children": strings.Join(children, ","), "apps": q.Apps,
		"allocated": formatSize(stats.Allocated), "pending": formatSize(stats.Pending), "reserved": formatSize(stats.Reserved),
		"available": formatSize(stats.Available), "max-capacity": formatSize(view.Partitions[0].MaxCapacity),
		"max-size": formatSize(p.s.MaxSize(q)), "max-lifetime": p.s.Policy().MaxLifetime(q),
	}
	for len(s.words) > 0 {
		name := s.word()
		if fields[name] == nil {
			fail("a queue has no field %s", name)
		}
		pairs = append(pairs, fmt.Sprintf("%s=%v", name, fields[name]))
	}
	return pairs
}

func (p *Player) why(s *step) {
	a := p.app(s)
	w := p.s.Explain(a.App, p.now)
	switch codeOnly := s.flag("code"); {
	case w.Reason == sched.NotWaiting:
		p.printf("not waiting")
	case codeOnly:
		p.printf("%s", w.Reason)
	default:
		advice := p.s.Advise(a.App, w, p.now, yarn.AppID.String)
		p.printf("%s: %s", w.Reason, sched.WithRemedies(advice.Cause(), advice.Remedies))
	}
	if s.flag("holders") {
		for _, h := range p.s.Holders(w, sched.NoLock) {
			p.printf("%s holds %s", p.NameOf(h.App), formatSize(h.Holds))
		}
	}
}
