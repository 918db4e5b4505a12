package sched

import (
	"fmt"

	"heddle/internal/yarn"
)

// A Grant is a new container, or one that has grown to the size that its AM asked for.
type Grant struct {
	Container *Container
	Grew      bool
}

// The committer turns the choice of an ask and a node into a container. Every grant goes through it: those of both
// modes, of reservations, of preemption and of gangs.
// Hadoop: CapacityScheduler.tryCommit and AppSchedulingInfo.allocate.
type committer struct {
	settings *Settings
	policy   SharingPolicy
	epoch    int64

	calc         *calculator
	nodes        *nodeTracker
	demand       *demandTracker
	tree         *accountTree
	reservations *reservationManager
	claims       *claimTable
	holds        *holdTable

	// allowStaleNodes is true in heartbeat mode, where a node that is offered has just reported.
	allowStaleNodes bool
	grantingGang    bool // the grants are those of a whole gang

	grants    []Grant // since startBatch
	violation error   // the first grant that broke a limit, or kill that served nobody; Scheduler.Check reports it
}

// startBatch empties the list of grants, and keeps its storage.
func (cm *committer) startBatch() { cm.grants = cm.grants[:0] }

// commit grants resources that came free without preemption. The ask then needs one preemption claim less, if it has any.
func (cm *committer) commit(k *Ask, n *Node, level Locality) {
	if cm.settings.Checked && cm.violation == nil {
		cm.violation = cm.holds.verify(k, n)
	}
	cm.grant(k, n, level)
	cm.claims.trim(k, len(k.claims)-1)
}

// grant gives an ask one container on a node, or the increase that it asks for. The caller has checked the limits.
func (cm *committer) grant(k *Ask, n *Node, level Locality) {
	if cm.settings.Checked && cm.violation == nil {
		cm.violation = cm.verify(k, n)
	}
	if k.hold != nil {
		cm.holds.end(k.hold)
	}
	k.holdGivenUp = false
	change := cm.demand.setCount(k, k.Size, k.Count-1)
	c := k.grows
	if c != nil {
		c.Size = c.Size.Add(k.Size)
		delete(k.App.asks, k.key)
	} else {
		c = cm.newContainer(k, n, level)
		cm.splitPendingChange(k, c, &change)
		change.Containers = 1
		n.Containers++
	}
	cm.charge(c, k.Size, &change)
	cm.grants = append(cm.grants, Grant{Container: c, Grew: k.grows != nil})
	// A grant that lowers the count for a host or rack, or adds a tag, may rule out a node that the ask has reserved.
	if k.Reservations > int(k.Count) || level != OffSwitch || k.spec != nil {
		cm.reservations.trim(k)
	}
}

// newContainer makes the container, and lowers the ask's counts for the host and rack that it satisfies.
func (cm *committer) newContainer(k *Ask, n *Node, level Locality) *Container {
	app := k.App
	app.sequence++
	c := cm.settings.NewContainer()
	*c = Container{
		ID: yarn.NewContainerID(app.attempt, cm.epoch, app.sequence), App: app, Node: n, Size: k.Size,
		RequestID: k.key.id, Priority: k.key.priority, Locality: level, AM: k.AM, ask: k,
		account: k.account, spec: k.spec, Owner: c.Owner,
	}
	if n.partition != k.account.Partition {
		c.account = cm.tree.accountIn(app, n.partition)
		c.NonExclusive = true
	}
	if c.spec != nil {
		cm.nodes.countTags(c, 1)
	}
	if level == NodeLocal {
		c.locations[NodeLocal] = k.locations[n.ID.Host]
	}
	if level != OffSwitch {
		c.locations[RackLocal] = k.locations[n.Rack]
	}
	for _, r := range c.locations {
		if r != nil {
			k.setLocationCount(r, r.count-1, r.count == 1)
			r.unfetched++
		}
	}
	if app.timed {
		c.Granted = cm.holds.now.UnixNano()
		cm.holds.attach(c)
		n.partition.hold.noteShortGrant(c)
	}
	k.unfetched++
	app.unfetched = append(app.unfetched, c)
	if k.AM {
		app.addToQueueCounts(-1)
		app.Started = true
		app.addToQueueCounts(1)
		app.am = c
		c.detachFromAsk()
		delete(app.asks, k.key) // so that the requests for the AM do not mix with those that the AM will make
	}
	return c
}

// splitPendingChange is for a change in an ask's pending resources, which is usually added along with the change in
// used resources, in one walk up the tree. If the container is in another partition than its ask, this adds the change
// to the ask's account now, and clears it.
func (cm *committer) splitPendingChange(k *Ask, c *Container, change *ResourceUsage) {
	if k.account != c.account {
		cm.tree.addUsage(k.account, change, 1)
		*change = ResourceUsage{}
	}
}

// charge adds amount, which may be negative, to what a container's node and accounts use. It adds change to the
// accounts in the same walk.
func (cm *committer) charge(c *Container, amount yarn.Resource, change *ResourceUsage) {
	change.Used = amount
	if c.AM {
		change.AMUsed = amount
		if g := c.App.gang; g != nil {
			g.amGranted = cm.holds.now
			cm.holds.reshape()
		}
	}
	if c.lease != nil {
		cm.holds.leaseCharged(c, amount)
	}
	n := c.Node
	for i := range amount {
		n.Used[i] += amount[i]
	}
	cm.tree.addUsage(c.account, change, 1)
	if app := c.App; app.gang != nil && app.am != nil && app.Total().Containers <= 2 { // see holdTable.waitsBeside
		cm.holds.reshape()
	}
	if n.claims != nil {
		cm.claims.containerChanged(c, change.Containers < 0)
	}
	if amount.FitsIn(yarn.Resource{}) { // nothing was added
		cm.nodes.resourcesFreed(n)
		cm.reservations.resourcesFreed(n)
	} else {
		cm.nodes.reindex(n)
	}
}

// verify repeats the checks that led to a grant, from resource usage alone and without the trees and indexes.
func (cm *committer) verify(k *Ask, n *Node) error {
	_, allowed := k.LocalityOn(n)
	switch {
	case !k.App.active, k.Count <= 0:
		return fmt.Errorf("%v was granted what it may not have, or did not ask for", k.App.ID)
	case k.inGang() && !cm.grantingGang:
		return fmt.Errorf("%v was granted a part of its gang", k.App.ID)
	case n.removed, n.isReserved(), n.stale && !cm.allowStaleNodes, !cm.calc.fits(k.Size, n.Size.Sub(n.Used)):
		return fmt.Errorf("%v was granted %v on %v, which is not schedulable or has only %v free", k.App.ID, k.Size, n.ID, n.Free())
	case k.grows == nil && (!allowed || k.App.Blacklists(n) || !k.mayRunIn(n.partition, cm.settings)):
		return fmt.Errorf("%v was granted %v, which it had ruled out", k.App.ID, n.ID)
	}
	if q := cm.calc.queueAtMaxCapacity(k); q != nil && q.Partition == n.partition {
		return fmt.Errorf("%v was granted %v, which takes %s past its maximum capacity", k.App.ID, k.Size, q.Queue.Path)
	}
	return nil
}
