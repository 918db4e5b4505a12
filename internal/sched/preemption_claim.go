package sched

import (
	"maps"
	"slices"
	"time"

	"heddle/internal/yarn"
)

// A preemptionClaim is one container of one ask, on the node where preemption is freeing resources for it. It lasts
// from one round of preemption to the next, unless it is granted or withdrawn first.
type preemptionClaim struct {
	ask       *Ask
	node      *Node
	size      yarn.Resource
	victims   []*Container // in addition to those of the node's earlier claims
	elsewhere []*Container // the members on other nodes of the gangs among them
	due       time.Time    // when they may all be killed
	cause     string
	dropped   bool
}

func (cl *preemptionClaim) allVictims() []*Container { return slices.Concat(cl.victims, cl.elsewhere) }

// runningVictims leaves out those on its node that have ended.
func (cl *preemptionClaim) runningVictims() []*Container {
	return slices.DeleteFunc(slices.Clone(cl.victims), func(c *Container) bool { return !slices.Contains(cl.node.claims.victims, c) })
}

// nodeClaims is the claims on one node, and their victims.
type nodeClaims struct {
	list            []*preemptionClaim // oldest first
	victims         []*Container       // those that still run
	heldFree        yarn.Resource      // the node's free resources that the claims count on, and that no other ask may have
	listedAsChanged bool               // the node is in claimTable.changedNodes
}

// shortfall is how much more is claimed than the victims hold.
func (nc *nodeClaims) shortfall() (r yarn.Resource) {
	for _, cl := range nc.list {
		r = r.Add(cl.size)
	}
	for _, victim := range nc.victims {
		r = r.Sub(victim.Size)
	}
	return r.Max(yarn.Resource{})
}

// A claimTable keeps the claims in step with the asks, the nodes and the marks on the victims.
type claimTable struct {
	nodes        *nodeTracker
	reservations *reservationManager
	triggers     *triggers

	all          []*preemptionClaim // since the last round, oldest first; some may be dropped
	changedNodes []*Node            // the nodes with claims on which a container has changed since the last Schedule
}

// add enters a claim, and marks its victims for preemption. It ends any reservation on the node.
func (t *claimTable) add(cl *preemptionClaim) {
	n := cl.node
	t.reservations.unreserve(n)
	if n.claims == nil {
		n.claims = &nodeClaims{}
	}
	n.claims.list = append(n.claims.list, cl)
	n.claims.victims = append(n.claims.victims, cl.victims...)
	for _, c := range cl.victims {
		if c.App.marked == nil {
			c.App.marked = map[*Container]bool{}
		}
		c.App.marked[c] = true
	}
	cl.ask.claims = append(cl.ask.claims, cl)
	t.all = append(t.all, cl)
	t.recompute(n)
}

// drop ends a claim. Its victims stay marked while the node has other claims, which may count on them.
func (t *claimTable) drop(cl *preemptionClaim) {
	cl.dropped = true
	same := func(o *preemptionClaim) bool { return o == cl }
	k := cl.ask
	if last := len(k.claims) - 1; k.claims[last] == cl { // the usual case, in a list that may be long
		k.claims = k.claims[:last]
	} else {
		k.claims = slices.DeleteFunc(k.claims, same)
	}
	n := cl.node
	n.claims.list = slices.DeleteFunc(n.claims.list, same)
	if len(n.claims.list) == 0 {
		for _, c := range n.claims.victims {
			delete(c.App.marked, c)
		}
		n.claims = nil
	}
	t.recompute(n)
	t.triggers.changed = true
}

// dropAll ends every claim, and returns those that had not been dropped before, oldest first.
func (t *claimTable) dropAll() []*preemptionClaim {
	if len(t.all) == 0 {
		return nil
	}
	live := slices.DeleteFunc(t.all, func(cl *preemptionClaim) bool { return cl.dropped })
	for _, cl := range slices.Backward(live) {
		t.drop(cl)
	}
	t.all = nil
	return live
}

// dropOn ends the claims on a node.
func (t *claimTable) dropOn(n *Node) {
	for n.claims != nil {
		t.drop(n.claims.list[0])
	}
}

// trim ends the newest of an ask's claims, until it has no more than most.
func (t *claimTable) trim(k *Ask, most int) {
	for len(k.claims) > max(most, 0) {
		t.drop(k.claims[len(k.claims)-1])
	}
}

// recompute must follow every change in a node's claims or victims, since they change what Node.Free returns.
func (t *claimTable) recompute(n *Node) {
	if n.claims != nil {
		n.claims.heldFree = n.claims.shortfall()
	}
	t.nodes.reindex(n)
}

// containerChanged must follow the start, resizing or end of a container on a node that has claims.
func (t *claimTable) containerChanged(c *Container, ended bool) {
	n := c.Node
	if ended {
		n.claims.victims = slices.DeleteFunc(n.claims.victims, func(o *Container) bool { return o == c })
		delete(c.App.marked, c)
	}
	t.recompute(n)
	if !n.claims.listedAsChanged {
		n.claims.listedAsChanged = true
		t.changedNodes = append(t.changedNodes, n)
	}
}

// MarkedForPreemption lists the application's victims, in the order of their ids. They go in its PreemptionMessage.
func (app *App) MarkedForPreemption() []*Container {
	if len(app.marked) == 0 {
		return nil
	}
	marked := withWholeGangs(slices.Collect(maps.Keys(app.marked)))
	slices.SortFunc(marked, func(a, b *Container) int { return a.ID.Compare(b.ID) })
	return marked
}
