package sched

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"heddle/internal/yarn"
)

// A Partition is the nodes that have one label, with a ledger of its own. The default one has those without.
type Partition struct {
	Label        string
	NonExclusive bool // its idle room is lent to asks without a label
	Index        int  // in Partitions

	retired bool // its label has been removed
	size    yarn.Resource
	nodes   int
	quiet   int                   // nodes
	added   int                   // nodes ever, to deal them out among the shards
	sizes   map[yarn.Resource]int // nodes, by size
	root    *Account
	shards  []nodeIndex // one for each proposer

	reserved [sizeBits + 1]nodeList // reserved nodes, by the bit of the size that they wait for, oldest first
	holding  shapeSet               // the bits whose lists are not empty
	ripening []*Node                // reserved nodes that have gained room since the last pass
}

// A Partitioner is a Policy that shares each partition by its own terms. Under any other, labels mean nothing, and
// every node is in the default partition.
type Partitioner interface {
	// MayUse reports whether a leaf's applications may ask for a label.
	MayUse(q *Queue, label string) bool
	// DefaultLabel is for the asks in a leaf that have none.
	DefaultLabel(q *Queue) string
	// QueueUsingLabel returns a queue whose settings list the label, which therefore cannot be removed, or nil.
	QueueUsingLabel(label string) *Queue
}

// Size is the sum of the partition's usable nodes.
func (p *Partition) Size() yarn.Resource { return p.size }

// Nodes counts the partition's usable nodes.
func (p *Partition) Nodes() int { return p.nodes }

// Partitions lists the default partition, and then the others. One whose label is removed stays, without nodes, and
// may come to have another label. Each such change is a Reshape.
func (s *Scheduler) Partitions() []*Partition { return s.partitions }

// Partition finds the one with a label, or returns nil.
func (s *Scheduler) Partition(label string) *Partition {
	for _, p := range s.partitions {
		if p.Label == label && !p.retired {
			return p
		}
	}
	return nil
}

func (s *Scheduler) addPartition() *Partition {
	p := &Partition{Index: len(s.partitions), sizes: map[yarn.Resource]int{}, shards: make([]nodeIndex, s.rules.Proposers)}
	s.partitions = append(s.partitions, p)
	if s.root != nil {
		for q := range s.root.All() {
			q.openAccount(p)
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
		i = slices.IndexFunc(s.partitions, s.isVacant)
	}
	if i < 0 {
		i = s.addPartition().Index
	}
	p := s.partitions[i]
	p.Label, p.NonExclusive, p.retired = label.Name, !label.Exclusive, false
	s.InvalidateLimits()
}

func (s *Scheduler) isVacant(p *Partition) bool {
	if !p.retired {
		return false
	}
	for range p.root.apps() {
		return false
	}
	return true
}

// RemoveLabel retires a partition whose nodes have all left. The asks that name it wait for it to come back.
func (s *Scheduler) RemoveLabel(label string) {
	if p := s.Partition(label); p != nil {
		p.retired = true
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
	quiet := n.quiet
	s.SetStale(n, true) // which takes it out of the indexes
	s.dropClaimsOn(n)
	for _, c := range containers {
		s.cancelGrowth(c)
		line := ResourceUsage{Used: c.Size, Containers: 1}
		if c.AM {
			line.AMUsed = c.Size
		}
		s.post(c.account, &line, -1)
		c.account, c.NonExclusive = s.accountIn(c.App, to), to.Index > 0 && c.Label() == ""
		s.post(c.account, &line, 1)
	}
	s.countNode(n, -1)
	n.partition.quiet--
	n.enter(to)
	to.quiet++
	s.countNode(n, 1)
	s.SetStale(n, quiet)
}

// partitionFor checks a label on behalf of a leaf. Hadoop: SchedulerUtils.validateResourceRequest.
func (s *Scheduler) partitionFor(q *Queue, label string) (*Partition, error) {
	if label == "" {
		return s.partitions[0], nil
	}
	refuse := func(why string, args ...any) (*Partition, error) {
		return nil, yarn.ErrInvalidLabel.Errorf("Invalid resource request: it names the label %q, "+why, append([]any{label}, args...)...)
	}
	policy, partitioned := s.policy.(Partitioner)
	switch p := s.Partition(label); {
	case !s.settings.Labels:
		return refuse("but node labels are off; set %s to true", LabelsKey)
	case !partitioned:
		return refuse("but %s has no partitions; use CapacityScheduler", s.rules.Name)
	case p == nil:
		return refuse("which the cluster does not have; add it with `yarn rmadmin -addToClusterNodeLabels`%s", s.otherLabels())
	case !policy.MayUse(q, label):
		return refuse("which queue %s may not use; add it to that queue's accessible-node-labels, or use another queue", q.Path)
	default:
		return p, nil
	}
}

func (s *Scheduler) otherLabels() string {
	var labels []string
	for _, p := range s.partitions[1:] {
		if !p.retired && len(labels) < 20 {
			labels = append(labels, p.Label)
		}
	}
	if labels == nil {
		return ""
	}
	return ", or name one of " + strings.Join(labels, ", ")
}

func (s *Scheduler) defaultLabel(q *Queue) string {
	if policy, ok := s.policy.(Partitioner); ok && s.settings.Labels {
		return policy.DefaultLabel(q)
	}
	return ""
}

// labelOf is the label that counts for an ask: its own, else the application's, else the queue's.
func (s *Scheduler) labelOf(app *App, own string) string {
	if !s.settings.Labels {
		return own
	}
	return cmp.Or(own, app.Label, s.defaultLabel(app.Queue))
}

func accountAmong(accounts []*Account, p *Partition) *Account {
	for _, a := range accounts {
		if a.Partition == p {
			return a
		}
	}
	return nil
}

func total(accounts []*Account) (sum ResourceUsage) {
	for _, a := range accounts {
		sum.add(&a.ResourceUsage)
	}
	return sum
}

// In is the queue's standing in a partition.
func (q *Queue) In(p *Partition) *Account { return q.accounts[p.Index] }

// In is the user's standing in a partition. It is nil until one of their applications has an account there.
func (u *User) In(p *Partition) *Account { return accountAmong(u.accounts, p) }

// In is the application's standing in a partition. It is nil unless that is the default one, or its AM's, or one
// in which it has asked for or held something.
func (app *App) In(p *Partition) *Account { return accountAmong(app.accounts, p) }

// Accounts yields the user's standing in each partition where they have one.
func (u *User) Accounts() iter.Seq[*Account] { return slices.Values(u.accounts) }

// Accounts yields the application's standing in each partition where it has one.
func (app *App) Accounts() iter.Seq[*Account] { return slices.Values(app.accounts) }

// Total adds up all partitions.
func (q *Queue) Total() ResourceUsage { return total(q.accounts) }

// Total adds up all partitions.
func (app *App) Total() ResourceUsage { return total(app.accounts) }

// accountIn opens an application's account in a partition, unless it has one.
func (s *Scheduler) accountIn(app *App, p *Partition) *Account {
	a := app.In(p)
	if a == nil {
		a = new(Account).open(p, app.User.accountIn(p), app.Queue, app.User, app)
		a.demand = &demand{}
		app.accounts = append(app.accounts, a)
		s.post(a, &ResourceUsage{}, 1) // so that the policy hears of the user there
	}
	return a
}

func (u *User) accountIn(p *Partition) *Account {
	a := u.In(p)
	if leaf := u.home.Queue; a == nil {
		a = new(Account).open(p, leaf.In(p), leaf, u, nil)
		u.accounts = append(u.accounts, a)
	}
	return a
}
