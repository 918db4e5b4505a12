package core

import (
	"slices"
	"time"

	"heddle/internal/acl"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// The methods here give the figures that the web services need beyond what RPC reports.

// A QueueInspection is all that is known of a queue.
type QueueInspection struct {
	yarn.QueueReport
	sched.Terms
	Ceiling          yarn.Resource
	Totals           sched.Totals   // in the partition
	Preempted        yarn.Preempted // in all, since start-up
	SteadyShare      yarn.Resource
	MaxSize          yarn.Resource
	MaxLifetime      time.Duration
	Active, Inactive int // applications that the policy has let have containers, and those that it has not
	Queues           []*QueueInspection
}

// A PartitionReport is a label's nodes, as the policy shares them.
type PartitionReport struct {
	yarn.Label
	Size, Used, Pending yarn.Resource
	Nodes               int
}

// Partitions lists the default one, and then those of the labels. Only Capacity has any such.
func (c *Core) Partitions() (reports []PartitionReport) {
	for _, label := range slices.Concat([]yarn.Label{{Exclusive: true}}, c.labels.labels) {
		if p := c.sched.Partition(label.Name); p != nil {
			root := c.sched.Root().In(p)
			reports = append(reports, PartitionReport{label, p.Size(), c.sched.Allocated(root), root.Pending, p.Nodes()})
		}
	}
	return reports
}

// InspectIn describes the whole tree of queues in one partition, whose size is the root's Ceiling, or returns nil if
// there is none with that label. The Stats are those of all partitions.
func (c *Core) InspectIn(label string) *QueueInspection {
	if p := c.sched.Partition(label); p != nil {
		return c.inspect(c.sched.Root().In(p), p.Size())
	}
	return nil
}

func (c *Core) inspect(account *sched.Account, above yarn.Resource) *QueueInspection {
	policy, q := c.sched.Policy(), account.Queue
	in := &QueueInspection{
		QueueReport: policy.Report(account), Ceiling: account.Ceiling.Min(above), Totals: account.Totals, Preempted: q.Preempted,
		MaxSize: c.sched.MaxSize(q), MaxLifetime: policy.MaxLifetime(q),
	}
	in.Path, in.Policy, in.Stats = q.Path, c.sched.Rules().Name, c.stats(q)
	if q.Parent == nil {
		in.Ceiling, in.SteadyShare = above, above
	}
	if in.Leaf = len(q.Children) == 0; in.Leaf {
		for app := range q.AllApps() {
			if app.Active() {
				in.Active++
			}
		}
	}
	if inspector, ok := policy.(sched.Inspector); ok {
		in.Terms = inspector.Inspect(account)
	}
	for i, child := range q.Children {
		below := c.inspect(child.In(account.Partition), in.Ceiling)
		if in.SteadyShares != nil {
			below.SteadyShare = in.SteadyShares[i]
		}
		in.Queues, in.Active = append(in.Queues, below), in.Active+below.Active
	}
	in.Inactive = q.Apps - in.Active
	return in
}

// All lists the queue and those beneath it, parents first.
func (q *QueueInspection) All() []*QueueInspection {
	all := []*QueueInspection{q}
	for _, child := range q.Queues {
		all = append(all, child.All()...)
	}
	return all
}

// RootStats counts what is in all queues.
func (c *Core) RootStats() yarn.QueueStats {
	return c.stats(c.sched.Root())
}

// stats counts an application as running from its master's grant on, as Hadoop's QueueMetrics does.
func (c *Core) stats(q *sched.Queue) yarn.QueueStats {
	stats := c.sched.Stats(q)
	for app := range q.AllApps() {
		if app.Started {
			stats.AppsRunning++
		} else {
			stats.AppsPending++
		}
	}
	return stats
}

// An AppInspection is what an application's report leaves out.
type AppInspection struct {
	Attempts   []AttemptRecord
	Queued     bool // it is in a queue, and so has the rest
	Totals     sched.Totals
	MasterSize yarn.Resource
	Asks       []yarn.Ask
	Blacklist  []string
}

// InspectApp describes an application that the core still holds.
func (c *Core) InspectApp(id yarn.AppID, viewer acl.User) (AppInspection, error) {
	a, err := c.viewable(id, viewer)
	if err != nil {
		return AppInspection{}, err
	}
	in := AppInspection{Attempts: a.attempts()}
	if e := a.entry; e != nil {
		in.Queued, in.Totals, in.MasterSize, in.Asks, in.Blacklist = true, e.Total(), e.MasterSize, e.Wanted(), e.Shunned()
	}
	return in, nil
}

// Forbids reports whether an application is here, and the user may not change it.
func (c *Core) Forbids(id yarn.AppID, user acl.User) bool {
	a := c.apps[id]
	return a != nil && c.MayModify(user, a.ID, a.User, a.Queue, a.submission.Master.ACLs) != nil
}

// A Waiter is an application that gets nothing now, and why.
type Waiter struct {
	App      yarn.AppID
	Queue    string
	Priority int32
	Reason   sched.Reason
	Sentence string
}

// Waiters lists, oldest first, the waiting applications that a user may view.
func (c *Core) Waiters(viewer acl.User, now time.Time) (waiters []Waiter) {
	for _, a := range c.apps {
		if w := a.wait(now); w.Reason != sched.NotWaiting && a.visibleTo(viewer) {
			waiters = append(waiters, Waiter{a.ID, a.Queue, a.Priority, w.Reason, a.sentence(w, now)})
		}
	}
	slices.SortFunc(waiters, func(a, b Waiter) int { return a.App.Compare(b.App) })
	return waiters
}

// Ping changes nothing. Its answer shows that turns are being taken.
type Ping struct{}

func (Ping) apply(c *Core, ticket Ticket) { c.reply(ticket, nil, nil) }
