package schedtest

import (
	"fmt"
	"slices"
	"time"

	"heddle/internal/sched"
)

// containerRegistry gives one call of Preempt the Player's containers, and collects a line for each kill and grant.
type containerRegistry struct {
	*Player
	lines []string
}

// preempt runs a round if one is due, and returns a line for each kill and grant.
func (p *Player) preempt() (lines []string, wake time.Time) {
	r := &containerRegistry{Player: p}
	observed, wake := p.s.Preempt(p.now, r)
	if observed > 0 {
		p.printf("would mark %d", observed)
	}
	return r.lines, wake
}

func (p *Player) where(test func(*sched.Container) bool) []*sched.Container {
	return slices.DeleteFunc(slices.Clone(p.containers), func(c *sched.Container) bool { return !test(c) })
}

func (r *containerRegistry) Of(app *sched.App) []*sched.Container {
	return r.where(func(c *sched.Container) bool { return c.App == app })
}

func (r *containerRegistry) On(n *sched.Node) []*sched.Container {
	return r.where(func(c *sched.Container) bool { return c.Node == n })
}

// Evict releases a task. For an AM it ends the attempt, and starts another.
func (r *containerRegistry) Evict(c *sched.Container, why sched.Eviction) {
	a := r.apps[slices.IndexFunc(r.apps, func(a *app) bool { return a.App == c.App })]
	a.preempted++
	r.lines = append(r.lines, fmt.Sprintf("%s loses %s on %s%s to %s, which %s",
		a.name, formatSize(c.Size), c.Node.ID.Host, describeContainer(c), r.NameOf(why.For), why.Cause))
	if c.AM {
		r.restart(a)
	} else {
		r.release(c)
	}
}

func (r *containerRegistry) AddGrants(grants []sched.Grant) {
	r.lines = append(r.lines, r.recordGrants(grants, true)...)
}
