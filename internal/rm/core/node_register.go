package core

import (
	"cmp"
	"net"
	"slices"
	"strconv"

	"heddle/internal/yarn"
)

// serve adds a node, or reconnects one that is active. It recovers the containers from before a restart that the node
// reports, and then treats its list like that of a heartbeat. Hadoop: RMNodeImpl.AddNodeTransition and
// ReconnectNodeTransition.
func (in NodeRegistered) serve(c *Core, from sender[yarn.Resource]) {
	r := in.Registration
	t := &c.nodes
	if in.Excluded != nil && !c.wasLeavingGracefully(r.ID) {
		if n := t.byID[r.ID]; n != nil && !n.isInactive() && n.session < in.Session.Number {
			n.exclude(c.now) // its earlier session has been replaced, so nothing would ever expire it
		}
		from.fail(ErrExcluded(r.ID))
		return
	}
	n := t.byID[r.ID]
	switch {
	case n != nil && n.session > in.Session.Number: // a later registration has overtaken this one
		from.reply(n.givenSize())
		return
	case n == nil || n.isInactive():
		n = c.addNode(r.ID, in.Rack, n)
	}
	n.setStale(false)
	n.setRegisteredSize(t.listedSizes.sizeOf(r.ID, r.Size))
	from.reply(n.givenSize())
	n.ownLabel = *cmp.Or(r.Label, new(string))
	n.relabel()
	n.setOwnAttributes(cmp.Or(r.Attributes, new(yarn.NodeAttributes)))
	n.session = in.Session.Number
	n.software = r.Software()
	n.http = net.JoinHostPort(r.ID.Host, strconv.Itoa(int(r.HTTPPort)))
	n.setHealth(r.Health)
	c.recovery.nodeRegistered(n, r)

	statuses := make([]yarn.ContainerStatus, len(r.Containers))
	for i, reported := range r.Containers {
		statuses[i] = reported.ContainerStatus
	}
	n.reconcileContainers(statuses)
	if !hasKeptState(r) {
		n.watchUnconfirmed()
	}
	for _, id := range r.Apps {
		n.holdsFilesOf(id)
	}
	if in.Excluded != nil && n.state != yarn.NodeDecommissioning {
		n.excludeAfterRestart(in.Excluded)
	}
	n.save()
}

// hasKeptState reports whether a node that registers still knows of every container that it has started.
func hasKeptState(r *yarn.RegisterNodeManagerRequest) bool {
	return len(r.Containers) > 0 || r.Recovery != nil && *r.Recovery
}

// watchUnconfirmed follows the registration of a NodeManager that may have restarted and lost its containers. One that
// it had launched and not yet reported is still ACQUIRED here, just like one that its AM is about to launch. So each
// ACQUIRED container gets only RejoinExpiry to appear in a heartbeat.
func (n *node) watchUnconfirmed() {
	n.unconfirmed = slices.DeleteFunc(n.containers.sorted(), func(ct *container) bool { return ct.state != containerAcquired })
	n.confirmDeadline = n.core.uptime() + n.core.settings.RejoinExpiry
	if len(n.unconfirmed) > 0 {
		n.core.nodes.watch(n)
	}
}

func (n *node) expireUnconfirmed() {
	if n.core.uptime() < n.confirmDeadline {
		return
	}
	for _, ct := range n.unconfirmed {
		if ct.state == containerAcquired {
			ct.end(containerKill, yarn.ExitAborted, "Container is not on its node, which has restarted or registered again")
		}
	}
	n.unconfirmed = nil
}

func (in NodeRemoved) serve(c *Core, from sender[Done]) {
	event := nodeExpired
	if !in.Lost {
		event = nodeUnregistered
		from.reply(Done{})
	}
	if n := c.nodeOfSession(in.Session); n != nil {
		n.fire(event)
	}
}
