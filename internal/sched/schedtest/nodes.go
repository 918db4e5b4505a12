package schedtest

import (
	"fmt"
	"slices"
	"time"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

const (
	grantsPerTurn = 1000
	idleRounds    = 5 // enough for every delay that is counted in scheduling opportunities to run out
	maxTurns      = 100_000
)

func (p *Player) findNode(name string) int {
	return slices.IndexFunc(p.nodes, func(n *sched.Node) bool { return n.ID.Host == name })
}

func (p *Player) nodeList(list string) (nodes []*sched.Node) {
	for _, name := range names(list) {
		at := p.findNode(name)
		if at < 0 {
			fail("there is no node %s", name)
		}
		nodes = append(nodes, p.nodes[at])
	}
	return nodes
}

func (p *Player) addNodes(s *step) {
	list := names(s.word())
	size := nodeSize(s.word())
	label := s.option("label", "")
	for _, name := range list {
		if at := p.findNode(name); at >= 0 {
			p.s.ResizeNode(p.nodes[at], size)
		} else {
			p.nodes = append(p.nodes, p.s.AddNode(yarn.NodeID{Host: name, Port: 1}, "/"+rackOf(name), label, size))
		}
	}
}

func (p *Player) shutdown(s *step) {
	for _, n := range p.nodeList(s.word()) {
		p.releaseAll(func(c *sched.Container) bool { return c.Node == n })
		p.s.RemoveNode(n)
		p.nodes = slices.DeleteFunc(p.nodes, func(o *sched.Node) bool { return o == n })
	}
}

func (p *Player) setStale(s *step) {
	for _, n := range p.nodeList(s.word()) {
		p.stale[n] = s.verb == "stale"
		if p.mode == "global" {
			p.s.SetStale(n, p.stale[n])
		}
	}
}

// recordGrants notes grants, and returns a line for each.
func (p *Player) recordGrants(grants []sched.Grant, fetch bool) (lines []string) {
	for _, g := range grants {
		c := g.Container
		line := fmt.Sprintf("%s %s on %s", p.NameOf(c.App), formatSize(c.Size), c.Node.ID.Host)
		if g.Grew {
			line += " grown"
		} else {
			line += describeContainer(c)
			p.containers = append(p.containers, c)
		}
		lines = append(lines, line)
	}
	if fetch {
		for _, a := range p.apps {
			p.s.Fetched(a.App)
		}
	}
	return lines
}

func (p *Player) heartbeat(s *step) {
	if p.mode != "heartbeat" {
		fail("this step is for heartbeat mode")
	}
	nodes := p.nodeList(s.word())
	fetch := !s.flag("unfetched")
	beats := 0
	for range number(s.option("times", "1")) {
		for _, n := range nodes {
			beats++
			for _, line := range p.recordGrants(p.s.Heartbeat(n, p.now), fetch) {
				p.printf("%d: %s", beats, line)
			}
		}
	}
}

func (p *Player) schedule(s *step) {
	if p.mode != "global" {
		fail("this step is for global mode")
	}
	grants, wake := p.s.Schedule(p.now, number(s.option("limit", fmt.Sprint(grantsPerTurn))))
	for _, line := range p.recordGrants(grants, !s.flag("unfetched")) {
		p.printf("%s", line)
	}
	if !wake.IsZero() {
		p.printf("again in %v", wake.Sub(p.now).Round(time.Millisecond))
	}
}

// runUntil takes the turns of global mode that fall due up to end, and leaves the clock there.
func (p *Player) runUntil(end time.Time) (lines []string) {
	start := p.now
	for turn := 0; ; turn++ {
		if turn > maxTurns {
			fail("the engine always has more to do")
		}
		grants, wake := p.s.Schedule(p.now, grantsPerTurn)
		for _, line := range p.recordGrants(grants, true) {
			lines = append(lines, fmt.Sprintf("%v: %s", p.now.Sub(start).Round(time.Millisecond), line))
		}
		taken, next := p.preempt()
		for _, line := range taken {
			lines = append(lines, fmt.Sprintf("%v: %s", p.now.Sub(start).Round(time.Millisecond), line))
		}
		if wake.IsZero() || !next.IsZero() && next.Before(wake) {
			wake = next
		}
		if wake.IsZero() || wake.After(end) {
			p.now = end
			return lines
		}
		p.now = wake
	}
}

// offer schedules the nodes once, in either mode, and counts the grants and kills.
func (p *Player) offer(nodes ...*sched.Node) (granted int) {
	granted = len(p.runUntil(p.now))
	for _, n := range nodes {
		if !p.stale[n] {
			granted += len(p.recordGrants(p.s.Heartbeat(n, p.now), true))
		}
	}
	return granted
}

func (p *Player) settle(s *step) {
	span := duration(s.option("for", "0"))
	end := p.now.Add(span)
	for idle := 0; span == 0 && idle < idleRounds || p.now.Before(end); idle++ {
		events := p.offer(p.nodes...)
		events += len(p.runUntil(p.now.Add(p.s.Settings().Heartbeat)))
		if events > 0 {
			idle = -1
			p.checkInvariants()
		}
	}
}

func (p *Player) churn(s *step) {
	for range number(s.word()) {
		c := p.oldest(nil)
		p.release(c)
		for granted := 1; granted > 0; {
			granted = p.offer(c.Node)
		}
		p.checkInvariants()
	}
}

func (p *Player) advance(s *step) {
	for _, line := range p.runUntil(p.now.Add(duration(s.word()))) {
		p.printf("%s", line)
	}
	p.s.Policy().Tick(p.now)
}
