package sched

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"heddle/internal/yarn"
)

// A Partition is the nodes that have one node label. The default partition is those that have none. Each has its own
// tree of accounts and its own node index.
type Partition struct {
	Label        string
	NonExclusive bool // asks without a label may use its idle resources
	Index        int  // in Scheduler.Partitions

	removed     bool // its label has been removed
	size        yarn.Resource
	nodes       int
	staleNodes  int
	nodesBySize map[yarn.Resource]int // how many nodes have each size
	root        *Account
	index       nodeIndex // of its schedulable nodes

	reserved          [sizeBits + 1]nodeList // its reserved nodes, by the bit of the reservation's size, oldest first
	reservedSizes     sizeBitmap             // the bits whose lists are not empty
	reservedWithFreed []*Node                // the reserved nodes that have gained free resources since the last pass

	hold           *hold         // the one that has booked its nodes, or nil
	held           nodeIndex     // the pinned nodes that have something idle, by that
	withheld       yarn.Resource // what is idle on them, and not free
	nextOverdue    time.Time     // before which no gang may have the hold out of turn
	gangsSettledAt uint64        // the holdTable.attemptVersion at which none of its gangs had anything to do

	borrowers borrowerList // kept only in a large queue tree; see Scheduler.noteBorrowers
}

// A Partitioner is a Policy that has separate capacities for each partition. Under any other, labels mean nothing,
// and every node is in the default partition.
type Partitioner interface {
	// MayUse reports whether a leaf's applications may ask for a label: whether it is among its accessible-node-labels.
	MayUse(q *Queue, label string) bool
	// DefaultLabel is for the asks in a leaf that have none: its default-node-label-expression.
	DefaultLabel(q *Queue) string
	// QueueUsingLabel returns a queue whose settings list the label, which therefore cannot be removed, or nil.
	QueueUsingLabel(label string) *Queue
}

// Size is the sum of the partition's usable nodes.
func (p *Partition) Size() yarn.Resource { return p.size }

// Nodes counts the partition's usable nodes.
func (p *Partition) Nodes() int { return p.nodes }

func (p *Partition) isDefault() bool { return p.Index == 0 }

// largestNode is the most that any of its nodes has, in each dimension.
func (p *Partition) largestNode() (most yarn.Resource) {
	for size := range p.nodesBySize {
		most = most.Max(size)
	}
	return most
}

// isReusable reports whether the partition may be given another label: its own is removed, and no application has an
// account in it.
func (p *Partition) isReusable() bool {
	if !p.removed {
		return false
	}
	for range p.root.apps() {
		return false
	}
	return true
}

// Partitions lists the default partition, and then the others. One whose label is removed stays, without nodes, and
// may come to have another label. Each such change invalidates the limits.
func (s *Scheduler) Partitions() []*Partition { return s.partitions }

// Partition finds the one with a label, or returns nil.
func (s *Scheduler) Partition(label string) *Partition {
	for _, p := range s.partitions {
		if p.Label == label && !p.removed {
			return p
		}
	}
	return nil
}

func (s *Scheduler) addPartition() *Partition {
	p := &Partition{Index: len(s.partitions), nodesBySize: map[yarn.Resource]int{}}
	s.partitions = append(s.partitions, p)
	if s.root != nil {
		for q := range s.root.All() {
			q.addAccount(p)
		}
	}
	return p
}

// AddLabel makes a partition, if the policy has them.
func (s *Scheduler) AddLabel(label yarn.Label) {
	if _, ok := s.policy.(Partitioner); !ok {
		return
	}
	i := slices.IndexFunc(s.partitions, func(p *Partition) bool { return p.Label == label.Name })
	if i < 0 {
		i = slices.IndexFunc(s.partitions, (*Partition).isReusable)
	}
	if i < 0 {
		i = s.addPartition().Index
	}
	p := s.partitions[i]
	p.Label = label.Name
	p.NonExclusive = !label.Exclusive
	p.removed = false
	s.InvalidateLimits()
}

// RemoveLabel removes the label of a partition whose nodes have all left. Asks for that label wait for it to come back.
func (s *Scheduler) RemoveLabel(label string) {
	if p := s.Partition(label); p != nil {
		p.removed = true
		s.InvalidateLimits()
	}
}

// QueueUsingLabel returns a queue whose settings list the label, or nil.
func (s *Scheduler) QueueUsingLabel(label string) *Queue {
	if policy, ok := s.Policy().(Partitioner); ok {
		return policy.QueueUsingLabel(label)
	}
	return nil
}

// Relabel moves a node to another partition. Its containers, which the caller lists, go on running and count there.
func (s *Scheduler) Relabel(n *Node, label string, containers []*Container) {
	to := cmp.Or(s.Partition(label), s.partitions[0])
	if to == n.partition {
		return
	}
	wasStale := n.stale
	s.SetStale(n, true) // which takes it out of the indexes while it moves
	s.claims.dropOn(n)
	for _, c := range containers {
		s.cancelIncrease(c)
		usage := c.usage()
		s.tree.addUsage(c.account, &usage, -1)
		c.NonExclusive = !to.isDefault() && c.Label() == ""
		c.account = s.tree.accountIn(c.App, to)
		s.tree.addUsage(c.account, &usage, 1)
	}
	s.nodes.subtractFromTotals(n, s.partitions)
	n.partition.staleNodes--
	n.partition = to
	to.staleNodes++
	s.nodes.addToTotals(n)
	s.InvalidateLimits()
	s.SetStale(n, wasStale)
}

func findAccount(accounts []*Account, p *Partition) *Account {
	for _, a := range accounts {
		if a.Partition == p {
			return a
		}
	}
	return nil
}

// In is the queue's account in a partition.
func (q *Queue) In(p *Partition) *Account { return q.accounts[p.Index] }

// In is the user's account in a partition. It is nil until one of their applications has an account there.
func (u *User) In(p *Partition) *Account { return findAccount(u.accounts, p) }

// In is the application's account in a partition. It is nil unless that is the default one, or its AM's, or one in
// which it has asked for or held something.
func (app *App) In(p *Partition) *Account { return findAccount(app.accounts, p) }

// Accounts yields the user's account in each partition where they have one.
func (u *User) Accounts() iter.Seq[*Account] { return slices.Values(u.accounts) }

// Accounts yields the application's account in each partition where it has one.
func (app *App) Accounts() iter.Seq[*Account] { return slices.Values(app.accounts) }
