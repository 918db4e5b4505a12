package core

import (
	"errors"
	"fmt"
	"slices"

	"heddle/internal/acl"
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
func (c *Core) Compatible(queues sched.Config) error { return c.sched.Compatible(queues) }

// Metrics counts the nodes.
func (c *Core) Metrics() yarn.ClusterMetrics {
	in := c.nodes.counts
	return yarn.ClusterMetrics{
		Nodes: in[yarn.NodeRunning] + in[yarn.NodeUnhealthy] + in[yarn.NodeDecommissioning], Active: in[yarn.NodeRunning], Unhealthy: in[yarn.NodeUnhealthy],
		Lost: in[yarn.NodeLost], Shutdown: in[yarn.NodeShutdown],
		Decommissioning: in[yarn.NodeDecommissioning], Decommissioned: in[yarn.NodeDecommissioned],
	}
}

// Nodes describes, in no order, the nodes in the given states, or all if none is given.
func (c *Core) Nodes(states []yarn.NodeState) (reports []yarn.NodeReport) {
	for _, n := range c.nodes.byID {
		if len(states) == 0 || slices.Contains(states, n.state) {
			reports = append(reports, n.report())
		}
	}
	return reports
}

func (n *node) report() yarn.NodeReport {
	r := yarn.NodeReport{
		ID: n.id, HTTPAddress: n.http, Rack: n.rack, State: n.state, Size: n.size, HealthReport: n.health.Report,
		HealthChecked: n.health.Checked,
	}
	if n.label != "" {
		r.Labels = []string{n.label}
	}
	if n.entry != nil {
		r.Used, r.Containers = n.entry.Used, int32(n.entry.Containers)
	}
	return r
}

// Queue describes a queue, without its applications, or returns nil.
func (c *Core) Queue(query yarn.QueueQuery) *yarn.QueueReport {
	q := c.sched.Policy().Queue(query.Name)
	if q == nil {
		return nil
	}
	report := c.queueReport(q, query)
	return &report
}

func (c *Core) queueReport(q *sched.Queue, query yarn.QueueQuery) yarn.QueueReport {
	r := c.sched.Policy().Report(q.Account())
	r.Path, r.Policy, r.Stats = q.Path, c.sched.Rules().Name, c.stats(q)
	if query.Children {
		query.Children = query.Recursive
		for _, child := range q.Children {
			r.Children = append(r.Children, c.queueReport(child, query))
		}
	}
	return r
}

// AppsIn lists the live applications in a queue and beneath it.
func (c *Core) AppsIn(path string) (ids []yarn.AppID) {
	if q := c.sched.QueueAt(path); q != nil {
		for entry := range q.AllApps() {
			ids = append(ids, entry.ID)
		}
	}
	slices.SortFunc(ids, yarn.AppID.Compare)
	return ids
}

// QueueRights lists what a user may do in each queue.
func (c *Core) QueueRights(user acl.User) (rights []yarn.QueueRights) {
	policy := c.sched.Policy()
	for q := range c.sched.Root().All() {
		submit, administer := policy.Rights(q, user)
		rights = append(rights, yarn.QueueRights{Queue: q.Path, Submit: submit, Administer: administer})
	}
	return rights
}

// Check audits all the books: the engine's against the core's containers, and those of applications and nodes against
// each other. Tests and the simulation call it after every turn.
func (c *Core) Check() error {
	var errs []error
	var entries []*sched.Container
	for _, a := range c.apps {
		var held yarn.Resource
		for ct := range a.containers.all() {
			id := ct.ID
			entries, held = append(entries, &ct.Container), held.Add(ct.Size)
			if ct.ended() || ct.node.containers.get(id) != ct || a.entry == nil {
				errs = append(errs, fmt.Errorf("%v is %v, and its node or its application has lost track of it", id, ct.state))
			}
		}
		if held != a.held {
			errs = append(errs, fmt.Errorf("%v books %v, and its containers hold %v", a.ID, a.held, held))
		}
	}
	for _, n := range c.nodes.byID {
		errs = append(errs, n.check())
	}
	for entry := range c.sched.Root().AllApps() {
		if a := c.apps[entry.ID]; a == nil || a.entry != entry {
			errs = append(errs, fmt.Errorf("%v has ended, but is still in its queue", entry.ID))
		}
	}
	return errors.Join(append(errs, c.sched.Check(entries))...)
}

func (n *node) check() error {
	running := 0
	for ct := range n.containers.all() {
		id := ct.ID
		switch a := ct.app; {
		case ct.state == containerRunning:
			running++
			fallthrough
		case !ct.ended():
			if a.containers.get(id) != ct {
				return fmt.Errorf("%v is on %v, but not in its application", id, n.id)
			}
		case slices.Contains(n.forgotten, id):
		case !slices.ContainsFunc(slices.Concat(a.inbox.completed, a.inbox.delivered), func(news completion) bool { return news.ID == id }):
			return fmt.Errorf("%v has exited, and %v will never be told to forget it", id, n.id)
		}
	}
	if running != n.running {
		return fmt.Errorf("%v counts %d running containers, and has %d", n.id, n.running, running)
	}
	return nil
}

// Diagrams returns each state machine as a Mermaid diagram, by its name.
func Diagrams() map[string]string {
	return map[string]string{
		"application": appMachine.Mermaid(), "attempt": attemptMachine.Mermaid(), "container": containerMachine.Mermaid(),
		"node": nodeMachine.Mermaid(),
	}
}
