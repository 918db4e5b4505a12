package sched

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"heddle/internal/yarn"
)

// Where a queue has a usage half-life, its children or its users are served beyond their guarantees by effective arrival:
//
//	arrival = when it began to wait + half-life * its share of the members' recent usage
//
// So the lighter goes first, and nobody is overtaken by one who began to wait a half-life later. A grant starts the wait
// again. A gang has a wait of its own. Hadoop has nothing of the kind; Slurm's priority/multifactor adds an age factor to a
// fair-share factor.
//
// Usage is integrated exactly, from each change in what a member holds. The shares are worked out again in every second
// that has such a change, and then at growing intervals while nothing changes. Those times do not depend on when turns are
// taken, so a simulation that leaves out idle turns gets the same figures.

const (
	// rankInterval is the shortest of those intervals. A member is charged so far ahead for what it holds, so that equal
	// members share what one pass grants.
	rankInterval = 10 * time.Second
	// quietParts divides the time since the last change, to give the longer intervals.
	quietParts = 4
	// preemptionLead is a difference in penalties beyond that by which equals swing, as they take turns.
	preemptionLead = time.Hour
)

// A UsagePolicy is a Policy that can order by recent usage. The rules of SharingPolicy.Rank apply to both methods.
type UsagePolicy interface {
	// UsageWeight is what the usage of a queue or a user is divided by. The account is in the default partition.
	UsageWeight(a *Account) float64
	// RankByUsage ranks a queue among its siblings, or an application against those of other users, by an effective arrival. For an
	// application it leaves the last element 0. It reports false if the arrival has not counted, because the queue is
	// below its guarantee.
	RankByUsage(a *Account, arrival float64) (rank Rank, byUsage bool)
}

// A usageOrder stands between the accountTree and the policy while some queue has a half-life. Otherwise there is none,
// and grants pay nothing for it.
type usageOrder struct {
	SharingPolicy
	policy UsagePolicy
	s      *Scheduler

	groups  []*usageGroup  // in order of path
	changed []*recentUsage // those whose accounts may have changed since settle

	joins uint64 // counts the arrivals of users in leaves

	now       time.Time
	changedAt time.Time
	rankedAt  time.Time
	nextRank  time.Time                // if nothing changes
	perUnit   [yarn.Dimensions]float64 // the part of the cluster that one unit of each resource is; 0 if it is not counted
}

// setHalfLives keeps the usage of the queues that still have a half-life. InvalidateLimits must follow.
func (s *Scheduler) setHalfLives(halfLives map[string]time.Duration) {
	policy, ok := s.policy.(UsagePolicy)
	if s.tree.byUsage == nil && (!ok || len(halfLives) == 0) {
		return
	}
	o := cmp.Or(s.tree.byUsage, &usageOrder{SharingPolicy: s.policy, policy: policy, s: s, now: s.holds.now})
	var groups []*usageGroup
	for _, path := range slices.Sorted(maps.Keys(halfLives)) {
		g := cmp.Or(o.group(path), &usageGroup{path: path})
		if g.halfLife != halfLives[path] {
			for _, r := range g.members {
				r.advance(o.now)
			}
			g.halfLife = halfLives[path]
		}
		groups = append(groups, g)
	}
	o.groups = groups
	s.tree.byUsage = o
	s.tree.policy = o
	if len(groups) == 0 {
		o.bind()
		s.tree.byUsage = nil
		s.tree.policy = s.policy
	}
}

// RemembersUsage reports whether any queue has a usage half-life.
func (s *Scheduler) RemembersUsage() bool { return s.tree.byUsage != nil }

// IsOrderedByUsage reports whether a queue above q has a usage half-life.
func (q *Queue) IsOrderedByUsage() bool {
	for q != nil && q.recent == nil {
		q = q.Parent
	}
	return q != nil
}

func (o *usageOrder) group(path string) *usageGroup {
	at, found := slices.BinarySearchFunc(o.groups, path, func(g *usageGroup, path string) int { return cmp.Compare(g.path, path) })
	if !found {
		return nil
	}
	return o.groups[at]
}

// bind ties every queue and user to its recent usage, after a change in the tree, the weights or the size of the cluster.
// The caller must then rank every account afresh.
func (o *usageOrder) bind() {
	for _, g := range o.groups {
		for _, r := range g.members {
			if r.queue != nil && !o.s.Has(r.queue) {
				r.queue = nil
			}
		}
	}
	for q := range o.s.root.All() {
		q.usageGroup = o.group(q.Path)
		q.recent = nil
		if q.Parent != nil && q.Parent.usageGroup != nil {
			q.recent = q.Parent.usageGroup.member(memberName{name: q.Name})
			q.recent.queue = q
			o.weigh(q.recent, q.Account())
		}
		for a := range q.Account().Members() {
			if a.User != nil {
				o.bindUser(a.User, q)
			}
		}
	}
	o.computeShares()
}

func (o *usageOrder) bindUser(user *User, leaf *Queue) {
	user.recent = nil
	if leaf.usageGroup != nil {
		user.recent = leaf.usageGroup.member(memberName{name: user.Name, isUser: true})
		if user.recent.user != user {
			o.joins++
			user.recent.joined = o.joins
			user.recent.user = user
		}
		o.weigh(user.recent, user.Account())
	}
}

// weigh counts a weight of 0 as 1. The policy puts such members behind all others, and they still have an order among themselves.
func (o *usageOrder) weigh(r *recentUsage, a *Account) {
	r.weight = cmp.Or(o.policy.UsageWeight(a), 1)
	o.markChanged(r)
}

func (o *usageOrder) markChanged(r *recentUsage) {
	if r != nil && !r.changed {
		r.changed = true
		o.changed = append(o.changed, r)
	}
}

// UserChanged implements SharingPolicy. Every change in resource usage passes through a user's account.
func (o *usageOrder) UserChanged(a *Account) {
	o.SharingPolicy.UserChanged(a)
	if a.User.recent == nil {
		o.bindUser(a.User, a.Queue)
	}
	o.markChanged(a.User.recent)
	for q := a.Queue; q != nil; q = q.Parent {
		o.markChanged(q.recent)
	}
}

// recent is the usage by which a queue or a user is ordered, or nil.
func (a *Account) recent() *recentUsage {
	switch {
	case a.App != nil:
		return nil
	case a.User != nil:
		return a.User.recent
	}
	return a.Queue.recent
}

// Rank implements SharingPolicy. A user who is a candidate is ranked with their best application.
func (o *usageOrder) Rank(a *Account) Rank {
	switch {
	case a.recent() == nil, a.overLimitSlot >= 0:
		return o.SharingPolicy.Rank(a)
	case a.User != nil:
		return o.rankFor(a, a.members.top().best)
	}
	return o.rankFor(a, nil)
}

// rankFor ranks a queue or a user on behalf of an application beneath it. For a queue, that may be nil.
func (o *usageOrder) rankFor(member, app *Account) Rank {
	arrival := o.arrival(member, app)
	if member.User == nil {
		rank, _ := o.policy.RankByUsage(member, arrival)
		return rank
	}
	rank, _ := o.policy.RankByUsage(app, arrival)
	rank[len(rank)-1] = float64(member.User.recent.joined)
	return rank
}

// arrival is the effective arrival, in seconds since 1970.
func (o *usageOrder) arrival(member, app *Account) float64 {
	r := member.recent()
	weighted := o.weightedUsage(r, member.Used)
	return float64(o.waitStart(r, app).UnixMilli())/1000 + r.group.penalty(weighted)
}

func (o *usageOrder) waitStart(r *recentUsage, app *Account) time.Time {
	switch {
	case app != nil && app.demand.sizes == 0 && app.App.gang != nil && !app.App.gang.readyAt.IsZero():
		return app.App.gang.readyAt
	case r.waiting:
		return r.waitStart
	}
	return o.rankedAt
}

func (o *usageOrder) weightedUsage(r *recentUsage, held yarn.Resource) float64 {
	var share float64
	for i, amount := range held {
		share = max(share, float64(amount)*o.perUnit[i])
	}
	return (r.dominant + float64(share*rankInterval.Seconds())) / r.weight
}

// before reports whether one queue or user comes before a sibling, each on behalf of an application as for rankFor.
func (o *usageOrder) before(a, aApp, b, bApp *Account) bool {
	rankA := o.rankFor(a, aApp)
	rankB := o.rankFor(b, bApp)
	return cmp.Or(slices.Compare(rankA[:], rankB[:]), cmp.Compare(a.Queue.Order, b.Queue.Order)) < 0
}

// firstApp is accountTree.firstApp once it has found the best user. That user was ranked with their best application. If that
// asks for other sizes, and has a higher priority than the one that is wanted, another user may come first after all.
func (o *usageOrder) firstApp(user *Account, wanted sizeBitmap) *Account {
	first := user.members.first(wanted)
	if first.App.Priority == user.members.top().best.App.Priority {
		return first
	}
	for other := range user.Parent.Members() {
		if other.published&wanted == 0 {
			continue
		}
		if app := other.members.first(wanted); o.before(other, app, first.Parent, first) {
			first = app
		}
	}
	return first
}

// branches returns the two users or sibling queues by which two applications are compared, if those are ordered by recent
// usage, or else nil.
func branches(a, b *Account) (ofA, ofB *Account) {
	ofA = a.Parent
	ofB = b.Parent
	if a.Queue != b.Queue {
		ofA, ofB = siblingsAbove(ofA.Parent, ofB.Parent)
	}
	if ofA == ofB || ofA.recent() == nil || ofB.recent() == nil {
		return nil, nil
	}
	return ofA, ofB
}

// CompareByUsage orders two applications that wait to be activated, by the effective arrivals of their users or queues. A queue
// below its guarantee comes first. It gives 0 between two such, and where no half-life applies. Where only some queues have one,
// the order is not transitive.
func (s *Scheduler) CompareByUsage(a, b *App) int {
	o := s.tree.byUsage
	if o == nil {
		return 0
	}
	ofA, ofB := branches(a.Account(), b.Account())
	if ofA == nil {
		return 0
	}
	if aIsOwed, bIsOwed := !o.isBeyondGuarantee(ofA), !o.isBeyondGuarantee(ofB); aIsOwed || bIsOwed {
		return trueFirst(aIsOwed, bIsOwed)
	}
	return cmp.Compare(o.arrival(ofA, nil), o.arrival(ofB, nil))
}

// UsageAllowsPreemption reports whether one application may preempt another for more than its guarantee. Where recent
// usage orders the two, the victim must have used over twice as much, or have a penalty longer by preemptionLead. The order would
// give straight back what was taken from a lighter one, and two who are about equal would take from each other in turn.
func (s *Scheduler) UsageAllowsPreemption(claimant, victim *App) bool {
	if s.tree.byUsage == nil {
		return true
	}
	taker, giver := branches(claimant.Account(), victim.Account())
	if taker == nil {
		return true
	}
	less, more := taker.recent().weighted, giver.recent().weighted
	return 2*less < more || taker.recent().group.penalty(more-less) > preemptionLead.Seconds()
}
