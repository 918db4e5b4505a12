package sched

import (
	"iter"

	"heddle/internal/yarn"
)

// Unlimited is the maximum capacity of a queue that has none.
var Unlimited = func() (r yarn.Resource) {
	for i := range r {
		r[i] = 1 << 60
	}
	return r
}()

// An Account is the scheduler's entry for a queue, a user in a leaf queue, or an application, in one partition.
// Accounts form a tree: root, queues, users, applications. The package comment gives the invariants of the flags.
//
// The fields that every grant and release touches come first, so that they share cache lines.
type Account struct {
	key       [len(Rank{}) + 2]float64 // the sort key: its Rank, then the tie-break
	published sizeBitmap               // what its entry in the parent's tournament tree asks for; 0 if it is not a candidate

	Parent    *Account
	Partition *Partition

	Queue  *Queue  // the queue itself, or the leaf that the user or application is in
	User   *User   // nil for a queue
	App    *App    // nil for a queue or a user
	demand *demand // an application's open asks
	Policy any     // the policy's own data
	slot   int     // in the parent's tournament tree

	keyDirty    bool // key is out of date
	rankPending bool // a queue that is listed in accountTree.rankPending
	hasPending  bool // a user who is counted in User.pendingPartitions

	// Each of these keeps the account from being a candidate for a grant.
	skipped       bool // until the end of this pass
	blocked       bool // until it, or something beneath it, changes: a queue at its maximum capacity, or an AM at the AM limit
	overLimitSlot int  // until the user limit allows it: a user's slot in the leaf's usersOverLimit, or -1

	members tournamentTree
	ResourceUsage
	MaxCapacity yarn.Resource // for a queue: no grant takes Used above it

	// The rest is for queues.
	lastSkipPass   uint64         // the last pass in which it, or an account beneath it, was skipped
	heldHeadroom   yarn.Resource  // headroom that this pass holds back for members whose asks are too large for it
	heldFor        *Ask           // the last ask for which headroom was held, for explanations
	usersOverLimit tournamentTree // a leaf's users who are over the common user limit, least used first
	userLimitDirty bool           // a leaf that is listed in accountTree.userLimitDirty

	held *heldLimit // for a queue or a user: what a hold has booked under its limit, or nil
}

// before reports whether a is served before b.
func (a *Account) before(b *Account) bool {
	for i, x := range &a.key {
		if y := b.key[i]; x != y {
			return x < y
		}
	}
	return false
}

func (a *Account) isUser() bool { return a.User != nil && a.App == nil }

// isUnder reports whether a is q, or lies beneath it.
func (a *Account) isUnder(q *Account) bool {
	for a != nil && a != q {
		a = a.Parent
	}
	return a != nil
}

// Available is what a queue may still take before it reaches its own maximum capacity.
func (a *Account) Available() yarn.Resource { return a.MaxCapacity.Sub(a.Used) }

// init fills in a blank account, and attaches it to its parent if it has one.
func (a *Account) init(p *Partition, parent *Account, q *Queue, u *User, app *App) {
	*a = Account{Partition: p, Queue: q, User: u, App: app, MaxCapacity: Unlimited, keyDirty: true, overLimitSlot: -1}
	if parent != nil {
		a.attach(parent)
	}
}

func newAccount(p *Partition, parent *Account, q *Queue, u *User, app *App) *Account {
	a := new(Account)
	a.init(p, parent, q, u, app)
	return a
}

func (a *Account) attach(parent *Account) {
	a.Parent = parent
	a.slot = parent.members.add(a)
}

// Members yields the accounts directly beneath a, in an order that repeats from run to run.
func (a *Account) Members() iter.Seq[*Account] {
	return func(yield func(*Account) bool) {
		for _, m := range a.members.slots {
			if m != nil && !yield(m) {
				return
			}
		}
	}
}

// apps yields the applications that have an account beneath a.
func (a *Account) apps() iter.Seq[*App] {
	return func(yield func(*App) bool) { a.walkApps(yield) }
}

func (a *Account) walkApps(yield func(*App) bool) bool {
	if a.App != nil {
		return yield(a.App)
	}
	for m := range a.Members() {
		if !m.walkApps(yield) {
			return false
		}
	}
	return true
}

// ReadMembers is Members for a reader. It yields the lock before each, and leaves out those that have gone meanwhile.
func (a *Account) ReadMembers(lock ReadLock) iter.Seq[*Account] {
	return func(yield func(*Account) bool) {
		for slot := 0; slot < len(a.members.slots); slot++ {
			lock.Yield()
			if m := a.members.slots[slot]; m != nil && !yield(m) {
				return
			}
		}
	}
}

// ReadApps visits the applications that have an account beneath a. One that moves meanwhile may be visited twice, or
// not at all.
func (a *Account) ReadApps(lock ReadLock, visit func(*App)) {
	for m := range a.ReadMembers(lock) {
		if m.App != nil {
			visit(m.App)
		} else {
			m.ReadApps(lock, visit)
		}
	}
}
