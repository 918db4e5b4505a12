package sched

import "heddle/internal/yarn"

// A Container is the scheduler's record of a granted container. Hadoop: the scheduler's half of RMContainerImpl.
type Container struct {
	ID           yarn.ContainerID
	App          *App
	Node         *Node
	Size         yarn.Resource
	RequestID    int64
	Priority     int32
	Locality     Locality
	AM           bool
	NonExclusive bool  // it was asked for without a label, and its node has one
	Member       bool  // of a gang, with which it is preempted
	stuck        bool  // it is in the stuckTable
	seemedToEnd  bool  // see gangScheduler.forgetNearEnds
	Owner        any   // the caller's own data
	Granted      int64 // in Unix nanoseconds; set only if its application has a time limit or a deadline

	account *Account
	spec    *constraintSpec // for its allocation tags

	// Until the AM fetches the grant: the ask that it came out of, and the requests for its host and rack, by Locality.
	ask       *Ask
	locations [OffSwitch]*locationRequest

	increase *Ask // its last request to grow

	lease                 *lease // nil unless its application has a time limit or a deadline
	leaseSlot, memberSlot int32
}

// Account is the application's account in the partition of the container's node.
func (c *Container) Account() *Account { return c.account }

// Label is the node label that the container was asked for with.
func (c *Container) Label() string {
	if c.NonExclusive {
		return ""
	}
	return c.account.Partition.Label
}

// usage is what the container adds to its account.
func (c *Container) usage() ResourceUsage {
	u := ResourceUsage{Used: c.Size, Containers: 1}
	if c.AM {
		u.AMUsed = c.Size
	}
	return u
}

// detachFromAsk stops counting a container as an unfetched grant of its ask.
func (c *Container) detachFromAsk() {
	c.ask.unfetched--
	for _, r := range c.locations {
		if r != nil {
			r.unfetched--
		}
	}
	c.ask = nil
	c.locations = [OffSwitch]*locationRequest{}
}

// Release frees a container's resources. If its AM has not fetched it, it is asked for again.
// Hadoop: AbstractYarnScheduler.completedContainer and recoverResourceRequestForContainer.
func (s *Scheduler) Release(c *Container) {
	s.cancelIncrease(c)
	var change ResourceUsage
	if k := c.ask; k != nil {
		for _, r := range c.locations {
			if r != nil {
				k.setLocationCount(r, r.count+1, false)
			}
		}
		c.detachFromAsk()
		change = s.demand.setCount(k, k.Size, k.Count+1)
		s.committer.splitPendingChange(k, c, &change)
		s.gangs.refreshIfAny(c.App)
	}
	if c.Member {
		s.gangs.removeMember(c)
	}
	if c.stuck {
		s.gangs.stuck.remove(c)
	}
	if c.spec != nil {
		s.nodes.countTags(c, -1)
	}
	change.Containers = -1
	c.Node.Containers--
	s.committer.charge(c, c.Size.Times(-1), &change)
	if c.lease != nil {
		s.holds.detach(c)
	}
	if c.AM {
		c.App.am = nil
		c.App.forgetAMEnd()
		s.blockedAMs.unblockAll()
	}
}

// RecoverContainer accounts for a container that was granted before a restart, whatever the limits say. The caller sets
// Member and Granted.
// Hadoop: AbstractYarnScheduler.recoverContainersOnNode.
func (s *Scheduler) RecoverContainer(c *Container, label string, tags []string) {
	c.account = s.tree.accountIn(c.App, c.Node.partition)
	c.NonExclusive = label == "" && !c.Node.partition.isDefault()
	if len(tags) > 0 {
		c.spec = &constraintSpec{tags: tags}
		s.nodes.countTags(c, 1)
	}
	if c.AM {
		c.App.am = c
	}
	if c.Member {
		s.gangs.addMember(c)
		s.gangs.reconsider(c.App.gang)
	}
	if c.App.timed {
		s.holds.attach(c)
	}
	s.holds.changes++
	c.Node.Containers++
	s.committer.charge(c, c.Size, &ResourceUsage{Containers: 1})
}

// Resize decreases a container at once, or asks for it to be increased. An increase comes as a Grant, after the
// application's other asks. It reports whether the change is already made. Hadoop: ContainerUpdateContext.
func (s *Scheduler) Resize(c *Container, size yarn.Resource, grow bool) (done bool, err error) {
	s.ensureLimits()
	size, err = s.normalize(size, c.App.Queue)
	if err != nil {
		return false, err
	}
	if grow && !c.Size.FitsIn(size) || !grow && !size.FitsIn(c.Size) {
		return false, yarn.ErrInvalidResourceRequest.Errorf("%v cannot become %v by the kind of change that was asked for", c.Size, size)
	}
	s.cancelIncrease(c)
	extra := size.Sub(c.Size)
	if !grow || extra.IsZero() {
		c.Size = size
		s.committer.charge(c, extra, &ResourceUsage{})
		return true, nil
	}
	// The key only has to be unique to the container, and to put older containers first.
	c.increase = c.App.ensureAsk(schedulerRequestKey{grows: true, priority: c.ID.Attempt.Number, id: c.ID.ID})
	c.increase.grows = c
	c.increase.account = c.account
	s.setDemand(c.increase, extra, 1)
	return false, nil
}

func (s *Scheduler) cancelIncrease(c *Container) {
	if k := c.increase; k != nil && k.Count > 0 {
		s.dropAsk(k)
	}
	c.increase = nil
}
