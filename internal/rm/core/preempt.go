package core

import (
	"fmt"
	"iter"
	"time"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// containerRegistry lends the engine the core's lists of containers, for a round of preemption.
type containerRegistry struct{ *Core }

func (c *Core) preempt() (wake time.Time) {
	observed, wake := c.sched.Preempt(c.now, containerRegistry{c})
	if observed > 0 {
		c.logEvent("preemption only observes", "the cluster", fmt.Sprintf("it would have warned %d containers", observed))
	}
	return wake
}

// schedContainers gives the engine's side of the containers that have not ended.
func schedContainers(containers iter.Seq[*container]) (list []*sched.Container) {
	for ct := range containers {
		if !ct.ended() {
			list = append(list, &ct.Container)
		}
	}
	return list
}

func (containerRegistry) Of(entry *sched.App) []*sched.Container {
	return schedContainers(entry.Owner.(*app).containers.all())
}

func (containerRegistry) On(entry *sched.Node) []*sched.Container {
	return schedContainers(entry.Owner.(*node).containers.all())
}

func (h containerRegistry) Take(grants []sched.Grant) { h.addGrants(grants) }

// Evict starts its diagnostics with Hadoop's words, which some AMs look for.
func (h containerRegistry) Evict(entry *sched.Container, why sched.Eviction) {
	ct := entry.Owner.(*container)
	a := ct.app
	diagnostics := fmt.Sprintf("Container preempted by scheduler to make room on %v for %v of user %s in queue %s, which %s, and needs %s.",
		ct.node.id, why.For.ID, why.For.User.Name, why.For.Queue.Path, why.Cause, h.settings.Sched.Types.Format(why.Size))
	seconds := max(h.now.UnixMilli()-ct.created, 0) / 1000
	counts := []*yarn.Preempted{&a.Preempted}
	for q := a.schedApp.Queue; q != nil; q = q.Parent {
		counts = append(counts, &q.Preempted)
	}
	for _, lost := range counts {
		lost.Size = lost.Size.Add(ct.Size)
		lost.MemorySeconds += ct.Size[yarn.Memory] * seconds
		lost.VCoreSeconds += ct.Size[yarn.VCores] * seconds
		if ct.AM {
			lost.AMs++
		} else {
			lost.Containers++
		}
	}
	h.logEvent("container preempted", ct.ID, diagnostics)
	ct.end(containerKill, yarn.ExitPreempted, diagnostics)
	a.saveUsage()
}

// preemptionMessage lists the containers that are to be taken, or is nil.
func (a *app) preemptionMessage() *yarn.PreemptionMessage {
	marked := a.schedApp.MarkedForPreemption()
	if len(marked) == 0 {
		return nil
	}
	w := &yarn.PreemptionMessage{}
	var memory int64
	for _, c := range marked {
		w.Containers, memory = append(w.Containers, c.ID), memory+c.Size[yarn.Memory]
	}
	if a.core.sched.Preemption().Negotiable { // in the smallest containers, as Hadoop's FiCaSchedulerApp.getAllocation does
		unit := a.core.settings.Sched.MinSize
		count := min((memory+unit[yarn.Memory]-1)/unit[yarn.Memory], yarn.MaxCount)
		w.ResourceRequests = yarn.ResourceRequest{Priority: -1, ResourceName: yarn.Anywhere, Size: unit, Count: int32(count)}
	}
	return w
}
