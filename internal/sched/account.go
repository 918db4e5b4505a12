package sched

import (
	"iter"

	"heddle/internal/yarn"
)

// Unlimited is the ceiling of a queue that has none.
var Unlimited = func() (r yarn.Resource) {
	for i := range r {
		r[i] = 1 << 60
	}
	return r
}()

// ResourceUsage is one line of the ledger. A parent's is the sum of its members'.
type ResourceUsage struct {
	Containers, PendingContainers int64

	Used    yarn.Resource // includes Reserved where the rules charge for reservations
	Pending yarn.Resource // asked for and not yet granted, reserved or not

	Reservations int64
	Reserved     yarn.Resource
	AMUsed       yarn.Resource // the part of Used that AMs hold
}

func (t *ResourceUsage) add(d *ResourceUsage) {
	t.addTasks(d, 1, yarn.Dimensions)
	t.addRest(d, 1)
}

// addTasks adds all that a task's grant or end changes, in the dimensions that are in use.
func (t *ResourceUsage) addTasks(d *ResourceUsage, sign int64, dimensions int) {
	t.Containers += sign * d.Containers
	t.PendingContainers += sign * d.PendingContainers
	for i := range t.Used[:dimensions] {
		t.Used[i] += sign * d.Used[i]
		t.Pending[i] += sign * d.Pending[i]
	}
}

func (t *ResourceUsage) addRest(d *ResourceUsage, sign int64) {
	t.Reservations += sign * d.Reservations
	t.Reserved, t.AMUsed = t.Reserved.Add(d.Reserved.Times(sign)), t.AMUsed.Add(d.AMUsed.Times(sign))
}

// An Account is the standing of a queue, a user in a leaf, or an application, in one partition.
// Accounts form a tree: root, queues, users, applications.
type Account struct {
	key   [len(Rank{}) + 2]float64 // its Rank, then the tie-break
	shown shapeSet                 // as entered in the parent's bracket

	Parent    *Account
	Partition *Partition

	// What every change touches comes first, to share cache lines.
	Queue  *Queue  // the queue itself, or the leaf that the user or application is in
	User   *User   // nil for a queue
	App    *App    // nil for a queue or a user
	demand *demand // an application's open asks
	Policy any     // the policy's own notes
	slot   int     // in the parent's bracket
	stale  bool    // key is out of date
	late   bool    // a leaf in Scheduler.late
	asking bool    // a user who is counted in User.askingIn

	// An account leaves the running for three spans of time.
	aside  bool // until the end of this pass
	parked bool // until something beneath it changes: a queue at its ceiling, or a held AM
	overAt int  // until the limit moves: a user's slot in the leaf's over, or -1

	members bracket
	ResourceUsage
	MaxCapacity yarn.Resource // for a queue: no grant takes Used above it

	asideIn uint64        // the last pass in which an application beneath was set aside
	blocked yarn.Resource // room kept, in this pass, for members that were too large for it
	keptFor *Ask          // the last ask for which that was done, for explanations
	over    bracket       // a leaf's users who are over the common limit, least used first
	stirred bool
}

func (a *Account) before(b *Account) bool {
	for i, x := range &a.key {
		if y := b.key[i]; x != y {
			return x < y
		}
	}
	return false
}

func (a *Account) isUser() bool { return a.User != nil && a.App == nil }

// Available is what a queue may still take before its own ceiling.
func (a *Account) Available() yarn.Resource { return a.MaxCapacity.Sub(a.Used) }

// Members yields the accounts directly beneath a, in an order that repeats from run to run.
func (a *Account) Members() iter.Seq[*Account] {
	return func(yield func(*Account) bool) {
		for _, m := range a.members.members {
			if m != nil && !yield(m) {
				return
			}
		}
	}
}

// open readies a blank account, and returns it.
func (a *Account) open(p *Partition, parent *Account, q *Queue, u *User, app *App) *Account {
	*a = Account{Partition: p, Queue: q, User: u, App: app, MaxCapacity: Unlimited, stale: true, overAt: -1}
	a.attach(parent)
	return a
}

func (a *Account) attach(parent *Account) {
	if a.Parent = parent; parent != nil {
		a.slot = parent.members.add(a)
	}
}

// detach takes a's figures out of its ancestors, and a out of the tree.
func (s *Scheduler) detach(a *Account) {
	s.unparkUser(a)
	a.Parent.members.remove(a.slot)
	s.post(a.Parent, &a.ResourceUsage, -1)
	a.Parent, a.shown = nil, 0
}

// post books a change in a and all its ancestors. It is the only writer of the ledger.
//
// Between passes nobody looks at the order of the queues, so they are ranked only when the next begins, once for all
// the containers that have ended meanwhile.
func (s *Scheduler) post(a *Account, d *ResourceUsage, sign int64) {
	dimensions, rest := s.settings.Types.Len(), d.Reservations != 0 || !d.Reserved.IsZero() || !d.AMUsed.IsZero()
	for postponed := false; a != nil; a = a.Parent {
		if a.addTasks(d, sign, dimensions); rest {
			a.addRest(d, sign)
		}
		a.stale, a.parked = true, false
		if a.isUser() {
			if a.asking != (a.PendingContainers > 0) {
				a.countAsking()
			}
			s.policy.UserChanged(a)
			s.unparkUser(a)
			s.stir(a.Parent)
		}
		if a.User != nil || s.pass.open {
			s.publish(a)
		} else if !postponed { // the lowest queue stands for those above it
			postponed = true
			s.postpone(a)
		}
	}
}

func (s *Scheduler) postpone(q *Account) {
	if !q.late {
		q.late, s.late = true, append(s.late, q)
	}
}

// rankLate catches up with what post has put off.
func (s *Scheduler) rankLate() {
	for _, a := range s.late {
		for a.late = false; a != nil; a = a.Parent {
			s.publish(a)
		}
	}
	clear(s.late)
	s.late = s.late[:0]
}

// wake has a and its ancestors looked at again, though no figure has changed.
func (s *Scheduler) wake(a *Account) {
	s.post(a, &ResourceUsage{}, 1)
	s.changed = true
}

// publish enters a in its parent's bracket, or takes it out. It reports whether the parent may have to follow.
func (s *Scheduler) publish(a *Account) (changed bool) {
	if a.Parent == nil {
		return false
	}
	e := entry{lead: a}
	switch {
	case a.aside, a.parked, a.overAt >= 0:
	case a.App != nil:
		if a.App.active {
			e.shapes = a.demand.shapes
		}
	case a.User != nil:
		e = a.members.top()
	default:
		e.shapes = a.members.top().shapes
	}
	if e.shapes == a.shown && (e.shapes == 0 || e.lead == a && !a.stale) {
		return false
	}
	if e.shapes != 0 && e.lead == a {
		s.rank(a)
	}
	a.shown = e.shapes
	a.Parent.members.set(a.slot, e)
	return true
}

func (s *Scheduler) publishUp(a *Account) {
	for s.publish(a) {
		a = a.Parent
	}
}

func (s *Scheduler) rank(a *Account) {
	if !a.stale {
		return
	}
	a.stale = false
	rank := s.policy.Rank(a)
	tie := a.key[copy(a.key[:], rank[:]):]
	if a.App != nil {
		tie[0], tie[1] = float64(a.App.ID.Cluster), float64(a.App.ID.Seq)
	} else if a.User == nil {
		tie[0] = float64(a.Queue.Order)
	}
}

// republish forgets every rank and every parking beneath a.
func (s *Scheduler) republish(a *Account) {
	for m := range a.Members() {
		s.republish(m)
	}
	if a.App != nil {
		s.reviewAsks(a)
	}
	s.overhead++
	a.members.replay()
	a.stale, a.parked = true, false
	s.unparkUser(a)
	s.publish(a)
}

// parkUser keeps a user who is over the leaf's common limit out of the running until it has moved.
func (s *Scheduler) parkUser(user *Account) {
	over := &user.Parent.over
	s.rank(user)
	user.overAt = over.add(user)
	over.set(user.overAt, entry{user, anySize})
	s.publishUp(user)
}

func (s *Scheduler) unparkUser(user *Account) {
	if user.overAt >= 0 {
		user.Parent.over.remove(user.overAt)
		user.overAt = -1
	}
}

func (s *Scheduler) stir(leaf *Account) {
	if !leaf.stirred && leaf.over.top().lead != nil {
		leaf.stirred = true
		s.stirred = append(s.stirred, leaf)
	}
}

// readmitUsers brings back the parked users whose limit has risen above what they hold.
func (s *Scheduler) readmitUsers() {
	for _, leaf := range s.stirred {
		for user := leaf.over.top().lead; user != nil; user = leaf.over.top().lead {
			if over, _ := s.policy.OverLimit(user); over {
				break
			}
			s.unparkUser(user)
			s.publishUp(user) // the change that stirred the leaf has woken the queues above
		}
		leaf.stirred = false
	}
	s.stirred = s.stirred[:0]
}
