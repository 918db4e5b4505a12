package schedtest

import (
	"fmt"
	"slices"
	"time"

	"heddle/internal/sched"
)

// holdings are the Player's containers, as one round of preemption sees them.
type holdings struct {
	*Player
	lines []string
}

// preempt runs a round if one is due, and returns a line for each kill and grant.
func (p *Player) preempt() (lines []string, wake time.Time) {
	h := &holdings{Player: p}
	observed, wake := p.s.Preempt(p.now, h)
	if observed > 0 {
		p.printf("would warn %d", observed)
	}
	return h.lines, wake
}

func (p *Player) where(test func(*sched.Container) bool) []*sched.Container {
	return slices.DeleteFunc(slices.Clone(p.containers), func(c *sched.Container) bool { return !test(c) })
}

func (h *holdings) Of(app *sched.App) []*sched.Container {
	return h.where(func(c *sched.Container) bool { return c.App == app })
}

func (h *holdings) On(n *sched.Node) []*sched.Container {
	return h.where(func(c *sched.Container) bool { return c.Node == n })
}

// Evict starts another attempt after an AM.
func (h *holdings) Evict(c *sched.Container, why sched.Eviction) {
	a := h.apps[slices.IndexFunc(h.apps, func(a *app) bool { return a.App == c.App })]
	a.preempted++
	h.lines = append(h.lines, fmt.Sprintf("%s loses %s on %s%s to %s, which %s", a.name, formatSize(c.Size), c.Node.ID.Host, traits(c), h.nameOf(why.For), why.Cause))
	if c.AM {
		h.restart(a)
	} else {
		h.release(c)
	}
}

func (h *holdings) Take(grants []sched.Grant) { h.lines = append(h.lines, h.book(grants, true)...) }
