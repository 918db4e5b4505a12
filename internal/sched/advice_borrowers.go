package sched

import (
	"cmp"
	"slices"
	"time"

	"heddle/internal/yarn"
)

// Owed says that a leaf is below its share, and which leaves have borrowed from it.
type Owed struct {
	QueueShare
	Fair      bool         // the shares are fair shares, and not guaranteed capacities
	Borrowers []QueueShare // those few that are furthest above their shares
}

// A QueueShare is what a leaf holds, and what it may claim. Both have only the resources that the policy divides.
type QueueShare struct {
	Queue        string
	Holds, Share yarn.Resource
}

// Fraction is how much of its share the leaf holds, in the resource of which it holds most. It is 0 without a share.
func (q QueueShare) Fraction() float64 { return dominantFraction(q.Holds, q.Share) }

func dominantFraction(part, whole yarn.Resource) (fraction float64) {
	for i, amount := range whole {
		if amount > 0 {
			fraction = max(fraction, float64(part[i])/float64(amount))
		}
	}
	return fraction
}

func (s *Scheduler) shareOf(policy Adviser, leaf *Account) QueueShare {
	q := QueueShare{leaf.Queue.Path, s.calc.counted(s.Allocated(leaf)), s.calc.counted(policy.Share(leaf))}
	for i, amount := range q.Share {
		if amount == 0 && i != yarn.Memory {
			q.Holds[i] = 0
		}
	}
	return q
}

// A borrowerList is the result of a search of a partition's leaves.
type borrowerList struct {
	leaves []*Account
	found  time.Time
}

// hasManyQueues reports whether a reader would hold the lock too long in visiting every queue.
func (s *Scheduler) hasManyQueues() bool { return len(s.queues) > YieldsPerHold }

// noteBorrowers searches a large tree for the readers that follow, at most once a second.
func (s *Scheduler) noteBorrowers(p *Partition, now time.Time) {
	if policy, ok := s.policy.(Adviser); ok && now.Sub(p.borrowers.found) >= time.Second {
		p.borrowers = borrowerList{s.findBorrowers(policy, p), now}
	}
}

// findBorrowers lists the few leaves that have borrowed most of a partition.
func (s *Scheduler) findBorrowers(policy Adviser, p *Partition) (leaves []*Account) {
	borrowed := func(leaf *Account) float64 {
		q := s.shareOf(policy, leaf)
		return dominantFraction(q.Holds.Sub(q.Share), p.size)
	}
	for q := range s.root.All() {
		if leaf := q.In(p); len(q.Children) == 0 && leaf.Containers > 0 && borrowed(leaf) > 0 {
			leaves = append(leaves, leaf)
			slices.SortStableFunc(leaves, func(a, b *Account) int { return cmp.Compare(borrowed(b), borrowed(a)) })
			leaves = leaves[:min(len(leaves), maxExamples)]
		}
	}
	return leaves
}

// reclaim finds whether the ask's leaf is owed resources, and the fewest changes with which preemption takes them back.
func (a *advisor) reclaim() {
	if a.policy == nil {
		return
	}
	s := a.s
	owed := &Owed{QueueShare: s.shareOf(a.policy, a.ask.leaf()), Fair: s.rules.Name == FairScheduler}
	if owed.Share.IsZero() || owed.Fraction() >= 1 {
		return
	}
	leaves := a.partition.borrowers.leaves
	if !s.hasManyQueues() {
		leaves = s.findBorrowers(a.policy, a.partition)
	}
	var ways [][]Change
	for _, leaf := range leaves {
		if !s.Has(leaf.Queue) {
			continue
		}
		if q := s.shareOf(a.policy, leaf); !q.Holds.FitsIn(q.Share) {
			owed.Borrowers = append(owed.Borrowers, q)
			if changes, possible := a.policy.Reclaim(a.ask, a.Asked, leaf); possible {
				ways = append(ways, changes)
			}
		}
	}
	if len(owed.Borrowers) == 0 {
		return
	}
	a.Owed = owed
	if len(ways) > 0 {
		changes := slices.MinFunc(ways, func(a, b []Change) int { return len(a) - len(b) })
		a.change(changes)
		a.addIf(len(changes) == 0, AwaitScheduler)
	}
}
