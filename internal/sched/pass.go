package sched

import (
	"time"

	"heddle/internal/yarn"
)

// A pass is one or more descents of a partition's tree of accounts, each from the root to the ask that is served
// next. An account that can use nothing now is skipped until the pass ends, so no descent meets it twice.
//
// This type has what the two modes share: the order, the user limit, the AM limit and the skipped accounts. Each mode
// has its own descend, since they treat headroom and nodes differently.
type pass struct {
	policy     SharingPolicy
	tree       *accountTree
	blockedAMs *blockedAMs
	holds      *holdTable
	gangs      *gangScheduler

	number    uint64 // counts the passes
	now       time.Time
	partition *Partition
	wanted    sizeBitmap // an account is visited only if it has one of these bits

	skipped  []*Account
	holding  []*Account // the queues whose heldHeadroom may not be zero
	tooLarge *Ask       // the ask that caused the last outOfHeadroom
}

func newPass(s *Scheduler) pass {
	return pass{policy: s.policy, tree: &s.tree, blockedAMs: &s.blockedAMs, holds: &s.holds, gangs: &s.gangs}
}

// An outcome is the result of a descent.
type outcome uint8

const (
	notServed     outcome = iota
	served                // an ask has been given a container, or a reservation
	outOfHeadroom         // the next ask is too large for its queues' headroom, which is to be held for it
)

func (p *pass) begin(partition *Partition, now time.Time) {
	p.tree.rankPendingQueues()
	p.tree.inPass = true
	p.number++
	p.now = now
	p.partition = partition
}

func (p *pass) end() {
	p.unskip()
	for _, q := range p.holding {
		q.heldHeadroom = yarn.Resource{}
	}
	p.holding = p.holding[:0]
	p.tooLarge = nil
	p.tree.inPass = false
}

// skip takes an account out of the candidates until the pass ends.
func (p *pass) skip(a *Account) {
	a.skipped = true
	p.tree.overhead++
	p.skipped = append(p.skipped, a)
	for ; a != nil; a = a.Parent {
		a.lastSkipPass = p.number
		p.tree.publish(a)
	}
}

// unskip brings back the skipped accounts.
func (p *pass) unskip() {
	for _, a := range p.skipped {
		a.skipped = false
		p.tree.publishUp(a)
	}
	clear(p.skipped)
	p.skipped = p.skipped[:0]
}

// hasSkippedUnder reports whether this pass has skipped q, or an account beneath it.
func (p *pass) hasSkippedUnder(q *Account) bool { return q.lastSkipPass == p.number }

// holdHeadroom keeps some of a queue's headroom from its other members until the pass ends, so that their smaller
// containers do not use it up before p.tooLarge fits. Hadoop: ResourceLimits.addBlockedHeadroom.
func (p *pass) holdHeadroom(q *Account, amount yarn.Resource) {
	p.holding = append(p.holding, q)
	q.heldHeadroom = q.heldHeadroom.Add(amount.Max(yarn.Resource{}))
	q.heldFor = p.tooLarge
}

// mayHoldHeadroom reports whether an ask that is too large for its headroom may keep that from the asks after it. It may
// not if the whole partition is short and has a hold, which already decides who may have what is idle.
func (p *pass) mayHoldHeadroom(k *Ask) bool {
	return p.partition.hold == nil || p.holds.calc.fits(k.Size, p.partition.root.Available())
}

// nextApp returns the best application of a leaf that the user limit and Fair's AM limit let through, or nil. It takes
// those that they stop out of the candidates. Hadoop: AbstractLeafQueue.assignContainers.
//
// With mayUnreserve, a user who is over the limit is let through if they hold a reservation, since trading that for a
// container does not raise their usage. The result overLimit is then true.
func (p *pass) nextApp(leaf *Account, mayUnreserve bool) (app *Account, overLimit bool) {
	for {
		app = p.tree.firstApp(leaf, p.wanted)
		if app == nil {
			return nil, false
		}
		user := app.Parent
		over, commonLimit := p.policy.OverUserLimit(user)
		stopped := over && (!mayUnreserve || user.Reservations == 0)
		switch {
		case stopped && commonLimit:
			p.tree.blockUser(user)
		case stopped:
			p.skip(user)
		case app.demand.open[0].AM && !p.gangs.mayStartAM(app.demand.open[0]):
			p.blockedAMs.block(app)
		default:
			return app, over
		}
	}
}
