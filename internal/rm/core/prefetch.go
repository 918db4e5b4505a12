package core

import (
	"heddle/internal/sched"
	"heddle/internal/sched/prefetch"
	"heddle/internal/yarn"
)

// Each prefetch function runs just before a loop over containers, and asks for the memory that the loop will touch, one
// level of pointers at a time. None changes a result.

// lookahead is the most containers that are asked for at once. More would push the first out of the cache again.
const lookahead = 64

func ahead[T any](s []T) []T { return s[:min(len(s), lookahead)] }

func (s *containerSet) prefetchSlot(id yarn.ContainerID) {
	if len(s.slots) > 0 {
		prefetch.Of(&s.slots[s.home(hashOf(id))])
	}
}

// guess is get by the hash alone, so it reads no container. It is nearly always right.
func (s *containerSet) guess(id yarn.ContainerID) *container {
	if s.count == 0 {
		return nil
	}
	hash := hashOf(id)
	i := s.home(hash)
	for s.slots[i].ct != nil && s.slots[i].hash != hash {
		i = (i + 1) & (len(s.slots) - 1)
	}
	return s.slots[i].ct
}

func (n *node) prefetchReported(statuses []yarn.ContainerStatus) {
	statuses = ahead(statuses)
	for i := range statuses {
		n.containers.prefetchSlot(statuses[i].ID)
	}
	running, exited := make([]*container, 0, lookahead), make([]*container, 0, lookahead)
	for i := range statuses {
		switch ct := n.containers.guess(statuses[i].ID); {
		case ct == nil:
		case statuses[i].State == yarn.ContainerComplete:
			prefetch.Of(ct)
			exited = append(exited, ct)
		default:
			prefetch.Of(&ct.state)
			prefetch.Of(&ct.ID)
			running = append(running, ct)
		}
	}
	for _, ct := range running {
		if ct.state == containerAcquired {
			prefetch.At(ct.app)
			prefetch.At(ct.prev)
			prefetch.At(ct.next)
		}
	}
	prefetchEnds(exited)
}

func prefetchEnds(containers []*container) {
	live := containers[:0]
	for _, ct := range containers {
		if !ct.ended() {
			a := ct.app
			prefetch.Of(&a.core)
			prefetch.Of(&a.Usage)
			prefetch.Of(&a.attempt)
			prefetch.Of(&a.containers)
			prefetch.Of(&a.usageQueued)
			prefetch.Of(&a.forAM.justFinished)
			prefetch.Of(&a.endedContainers)
			live = append(live, ct)
		}
	}
	sched.Prefetch(live, func(ct *container) *sched.Container { return &ct.Container })
	for _, ct := range live {
		a := ct.app
		a.containers.prefetchSlot(ct.ID)
		prefetch.Next(a.forAM.justFinished)
		if t := a.attempt; t != nil {
			prefetch.Of(&t.AM.ID)
			prefetch.Of(&t.Number)
		}
		if len(a.endedContainers.ring) == keptContainers {
			prefetch.Of(&a.endedContainers.ring[a.endedContainers.oldest])
		}
	}
}

func prefetchGrants(grants []sched.Grant) {
	for _, g := range grants {
		a := g.Container.App.Owner.(*app)
		a.containers.prefetchSlot(g.Container.ID)
		prefetch.Next(a.forAM.newlyAllocated)
		g.Container.Node.Owner.(*node).containers.prefetchSlot(g.Container.ID)
	}
}

func prefetchDescribed(containers []*container) {
	containers = ahead(containers)
	for _, ct := range containers {
		prefetch.Of(ct)
	}
	for _, ct := range containers {
		prefetch.Of(&ct.node.id)
		prefetch.Of(&ct.node.http)
	}
}

func prefetchSeen(completions []completion) {
	completions = ahead(completions)
	for i := range completions {
		if n := completions[i].node; n != nil {
			prefetch.Of(&n.core)
			prefetch.Of(&n.toRemoveFromNM)
		}
	}
	for i := range completions {
		if n := completions[i].node; n != nil {
			prefetch.Next(n.toRemoveFromNM)
		}
	}
}

func (n *node) prefetchForgotten() {
	ids := ahead(n.toRemoveFromNM)
	for _, id := range ids {
		n.containers.prefetchSlot(id)
	}
	for _, id := range ids {
		if ct := n.containers.guess(id); ct != nil {
			prefetch.Of(&ct.ID)
		}
	}
}
