package core

import (
	"fmt"
	"iter"
	"time"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// containerRegistry is the sched.ContainerRegistry: it lets a round of preemption list containers and kill its victims.
type containerRegistry struct{ *Core }

// preempt lets the scheduler run a round of preemption, if one is due, and returns when the next is. A round marks
// containers for preemption, and kills those whose AMs have had their time to give them up.
func (c *Core) preempt() (wake time.Time) {
	observed, wake := c.sched.Preempt(c.now, containerRegistry{c})
	if observed > 0 {
		c.logEvent("preemption only observes", "the cluster", fmt.Sprintf("it would have marked %d containers for preemption", observed))
	}
	return wake
}

// schedContainers gives the scheduler's side of the containers that have not ended.
func schedContainers(containers iter.Seq[*container]) (list []*sched.Container) {
	for ct := range containers {
		if !ct.ended() {
			list = append(list, &ct.Container)
		}
	}
	return list
}

func (containerRegistry) Of(schedApp *sched.App) []*sched.Container {
	return schedContainers(schedApp.Owner.(*app).containers.all())
}

func (containerRegistry) On(schedNode *sched.Node) []*sched.Container {
	return schedContainers(schedNode.Owner.(*node).containers.all())
}

func (r containerRegistry) AddGrants(grants []sched.Grant) { r.addGrants(grants) }

// Evict kills a victim, and counts it for its application and queues. The diagnostics start with Hadoop's words, which
// some AMs look for.
func (r containerRegistry) Evict(victim *sched.Container, why sched.Eviction) {
	ct := victim.Owner.(*container)
	a := ct.app
	claimant := "an application"
	if other := r.nameable(why.For.ID, nil); other != nil {
		claimant = other.idAndName() + " of user " + other.User
	}
	diagnostics := fmt.Sprintf("Container preempted by scheduler to make room on %v for %s in queue %s, which %s, and needs %s.",
		ct.node.id, claimant, why.For.Queue.Path, why.Cause, r.sched.FormatCounted(why.Size))
	seconds := max(r.now.UnixMilli()-ct.created, 0) / 1000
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
	ct.chargePreemption()
	r.health.Preempted.add(ct)
	r.logEvent("container preempted", ct.ID, diagnostics)
	ct.end(containerKill, yarn.ExitPreempted, diagnostics)
	a.saveUsage()
}

// preemptionMessage is the PreemptionMessage of an allocate response, or nil. Every response lists all of the
// application's containers that are marked for preemption at that moment, so that the AM can save their work or release
// them before Evict kills them.
//
// If the policy negotiates, as Capacity does, the message is a PreemptionContract: it also has a ResourceRequest for as
// much memory in containers of the minimum size, which the AM may give back in other containers. Without one, as under
// Fair, it is a StrictPreemptionContract. Hadoop: FiCaSchedulerApp.getAllocation and
// DefaultAMSProcessor.generatePreemptionMessage.
func (a *app) preemptionMessage() *yarn.PreemptionMessage {
	marked := a.schedApp.MarkedForPreemption()
	if len(marked) == 0 {
		return nil
	}
	message := &yarn.PreemptionMessage{}
	var memory int64
	for _, c := range marked {
		message.Containers = append(message.Containers, c.ID)
		memory += c.Size[yarn.Memory]
	}
	if a.core.sched.Preemption().Negotiable {
		unit := a.core.settings.Sched.MinSize
		count := min((memory+unit[yarn.Memory]-1)/unit[yarn.Memory], yarn.MaxCount)
		message.ResourceRequests = yarn.ResourceRequest{Priority: -1, ResourceName: yarn.Anywhere, Size: unit, Count: int32(count)}
	}
	return message
}
