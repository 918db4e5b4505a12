package core

import (
	"iter"
	"slices"
	"strings"

	"heddle/internal/auth/acl"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// MaxSize is the largest container that any queue may be asked for.
func (c *Core) MaxSize() yarn.Resource { return c.sched.MaxSize(nil) }

// Size is the sum of the usable nodes.
func (c *Core) Size() yarn.Resource { return c.sched.Cluster() }

// HeartbeatMode reports whether grants wait for heartbeats, so that every heartbeat must be passed on.
func (c *Core) HeartbeatMode() bool { return c.sched.Rules().HeartbeatMode }

// Compatible reports why Reconfigure would refuse the queues, if it would.
func (c *Core) Compatible(queues sched.Config, lock sched.ReadLock) error {
	return c.sched.Compatible(queues, lock)
}

// Metrics counts the nodes.
func (c *Core) Metrics() yarn.ClusterMetrics {
	in := c.nodes.counts
	return yarn.ClusterMetrics{
		Nodes: in[yarn.NodeRunning] + in[yarn.NodeUnhealthy] + in[yarn.NodeDecommissioning], Active: in[yarn.NodeRunning], Unhealthy: in[yarn.NodeUnhealthy],
		Lost: in[yarn.NodeLost], Shutdown: in[yarn.NodeShutdown],
		Decommissioning: in[yarn.NodeDecommissioning], Decommissioned: in[yarn.NodeDecommissioned],
	}
}

// A Census counts the things that a read may have to list.
type Census struct{ Apps, Nodes, Queues, Partitions, Containers int }

// Census counts them. The containers are those of one application.
func (c *Core) Census(id yarn.AppID) Census {
	census := Census{Apps: len(c.apps), Nodes: len(c.nodes.byID), Queues: c.sched.Queues(), Partitions: len(c.sched.Partitions())}
	if a := c.apps[id]; a != nil {
		census.Containers = a.containers.count
	}
	return census
}

// Nodes describes, in order of id, the nodes in the given states, or all if none is given.
func (c *Core) Nodes(states []yarn.NodeState, lock sched.ReadLock) Pages[yarn.NodeReport] {
	wanted := func(n *node) bool { return len(states) == 0 || slices.Contains(states, n.state) }
	return func(yield func([]yarn.NodeReport) bool) {
		var found []*node
		for _, n := range c.nodes.byID {
			if wanted(n) {
				found = sched.Append(lock, found, n)
			}
			lock.Yield()
		}
		lock.Without(func() {
			slices.SortFunc(found, func(a, b *node) int { return a.id.Compare(b.id) })
			found = slices.CompactFunc(found, func(a, b *node) bool { return a.id == b.id })
		})
		inPages(found, func(n *node) (yarn.NodeReport, bool) { return n.report(), wanted(n) }, lock, yield)
	}
}

// Node describes one node.
func (c *Core) Node(id yarn.NodeID) (yarn.NodeReport, bool) {
	if n := c.nodes.byID[id]; n != nil {
		return n.report(), true
	}
	return yarn.NodeReport{}, false
}

func (n *node) report() yarn.NodeReport {
	r := yarn.NodeReport{
		ID: n.id, HTTPAddress: n.http, Rack: n.rack, State: n.state, Size: n.size, HealthReport: n.health.Report,
		HealthChecked: n.health.Checked,
	}
	if n.label != "" {
		r.Labels = []string{n.label}
	}
	if n.schedNode != nil {
		r.Used, r.Containers = n.schedNode.Used, int32(n.schedNode.Containers)
	}
	return r
}

// Queue describes a queue, without its applications, or returns nil.
func (c *Core) Queue(query yarn.QueueQuery, lock sched.ReadLock) *yarn.QueueReport {
	q := c.sched.Policy().Queue(query.Name)
	if q == nil {
		return nil
	}
	report := c.queueReport(q, query, lock)
	return &report
}

func (c *Core) queueReport(q *sched.Queue, query yarn.QueueQuery, lock sched.ReadLock) yarn.QueueReport {
	policy := c.sched.Policy()
	r := policy.Report(q.Account())
	r.Path, r.Policy, r.Stats = q.Path, c.sched.Rules().Name, c.sched.Stats(q)
	if inspector, ok := policy.(sched.Inspector); ok {
		inspector.CompleteReport(&r, q, lock)
	}
	if query.Children {
		query.Children = query.Recursive
		for child := range c.children(q, lock) {
			r.Children = sched.Append(lock, r.Children, c.queueReport(child, query, lock))
		}
	}
	return r
}

// children yields the lock before each child of a queue, and leaves out those that have been removed meanwhile.
func (c *Core) children(q *sched.Queue, lock sched.ReadLock) iter.Seq[*sched.Queue] {
	return func(yield func(*sched.Queue) bool) {
		for _, child := range q.Children {
			lock.Yield()
			if c.sched.Has(child) && !yield(child) {
				return
			}
		}
	}
}

// AppsIn lists, oldest first, the live applications in a queue and beneath it.
func (c *Core) AppsIn(path string, lock sched.ReadLock) (ids []yarn.AppID) {
	q := c.sched.QueueAt(path)
	if q == nil {
		return nil
	}
	if len(q.Children) == 0 {
		q.Account().ReadApps(lock, func(entry *sched.App) { ids = sched.Append(lock, ids, entry.ID) })
	} else { // a walk over the leaves could miss one that moves between them
		prefix := path + "."
		for _, a := range c.apps {
			if a.schedApp != nil && strings.HasPrefix(a.schedApp.Queue.Path, prefix) {
				ids = sched.Append(lock, ids, a.ID)
			}
			lock.Yield()
		}
	}
	lock.Without(func() {
		slices.SortFunc(ids, yarn.AppID.Compare)
		ids = slices.Compact(ids)
	})
	return ids
}

// QueueRights lists what a user may do in each queue, parents first.
func (c *Core) QueueRights(user acl.User, lock sched.ReadLock) (rights []yarn.QueueRights) {
	var visit func(q *sched.Queue)
	visit = func(q *sched.Queue) {
		submit, administer := c.sched.Policy().Rights(q, user)
		rights = sched.Append(lock, rights, yarn.QueueRights{Queue: q.Path, Submit: submit, Administer: administer})
		for child := range c.children(q, lock) {
			visit(child)
		}
	}
	visit(c.sched.Root())
	return rights
}
