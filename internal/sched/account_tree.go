package sched

// An accountTree keeps the accounts of all partitions up to date: their resource usage, and their order in their
// parents' tournament trees. Hadoop sorts child queues for each allocation instead: PriorityUtilizationQueueOrderingPolicy.
type accountTree struct {
	policy     SharingPolicy
	demand     *demandTracker
	triggers   *triggers
	dimensions int         // the resource types in use
	byUsage    *usageOrder // nil unless some queue has a usage half-life; it is then the policy too

	inPass         bool       // a pass is reading the order, so queues are ranked as soon as they change
	rankPending    []*Account // queues that have changed between passes; they and their ancestors are yet to be ranked
	userLimitDirty []*Account // leaves that have users over the user limit, and whose limit may have changed
	overhead       int        // see Scheduler.TakeOverhead
	changes        uint64     // counts whatever may alter a later decision; see FastForward
}

// addUsage adds sign times change to a and all its ancestors, and unblocks them. It is the only writer of an
// account's ResourceUsage.
//
// Between passes nothing reads the order of the queues, so they are ranked only when the next pass begins, once for
// all the containers that have ended meanwhile.
func (t *accountTree) addUsage(a *Account, change *ResourceUsage, sign int64) {
	reservedOrAM := change.Reservations != 0 || !change.Reserved.IsZero() || !change.AMUsed.IsZero()
	postponed := false
	t.changes++
	for ; a != nil; a = a.Parent {
		a.addUsedAndPending(change, sign, t.dimensions)
		if reservedOrAM {
			a.addReservedAndAM(change, sign)
		}
		a.keyDirty = true
		a.blocked = false
		if a.isUser() {
			if a.hasPending != (a.PendingContainers > 0) {
				a.toggleHasPending()
			}
			t.policy.UserChanged(a)
			a.unblockUser()
			t.markUserLimitDirty(a.Parent)
		}
		if a.User != nil || t.inPass {
			t.publish(a)
		} else if !postponed { // only the lowest queue is listed, since rankPendingQueues goes up from it
			postponed = true
			t.postponeRank(a)
		}
	}
}

func (t *accountTree) postponeRank(q *Account) {
	if !q.rankPending {
		q.rankPending = true
		t.rankPending = append(t.rankPending, q)
	}
}

// rankPendingQueues does the ranking that addUsage has put off.
func (t *accountTree) rankPendingQueues() {
	for _, q := range t.rankPending {
		q.rankPending = false
		for ; q != nil; q = q.Parent {
			t.publish(q)
		}
	}
	clear(t.rankPending)
	t.rankPending = t.rankPending[:0]
}

// wake unblocks a and its ancestors and has them ranked again, though their usage has not changed.
func (t *accountTree) wake(a *Account) {
	t.addUsage(a, &ResourceUsage{}, 1)
	t.triggers.changed = true
}

// wakeApp wakes an application's account in each partition.
func (t *accountTree) wakeApp(app *App) {
	for _, a := range app.accounts {
		t.wake(a)
	}
}

// block takes an account out of the candidates until addUsage or republishAll next reaches it.
func (t *accountTree) block(a *Account) {
	a.blocked = true
	t.publishUp(a)
}

// detach takes a's usage out of its ancestors, and a out of the tree.
func (t *accountTree) detach(a *Account) {
	a.unblockUser()
	a.Parent.members.remove(a.slot)
	t.addUsage(a.Parent, &a.ResourceUsage, -1)
	a.Parent = nil
	a.published = 0
}

// publish brings a's entry in its parent's tournament tree up to date. It reports whether the entry has changed, in
// which case the parent's own entry may have to change too.
func (t *accountTree) publish(a *Account) (changed bool) {
	if a.Parent == nil {
		return false
	}
	e := treeEntry{best: a}
	switch {
	case a.skipped, a.blocked, a.overLimitSlot >= 0: // not a candidate, so its entry asks for nothing
	case a.App != nil:
		if a.App.active {
			e.sizes = a.demand.sizes
		}
	case a.User != nil: // users are not ranked against each other: each competes with their best application
		e = a.members.top()
		if t.byUsage != nil && a.User.recent != nil { // except by recent usage
			e.best = a
			a.keyDirty = true
		}
	default:
		e.sizes = a.members.top().sizes
	}
	if e.sizes == a.published && (e.sizes == 0 || e.best == a && !a.keyDirty) {
		return false
	}
	if e.sizes != 0 && e.best == a {
		t.updateKey(a)
	}
	a.published = e.sizes
	a.Parent.members.set(a.slot, e)
	return true
}

// publishUp publishes a and its ancestors, as far as their entries change.
func (t *accountTree) publishUp(a *Account) {
	for {
		changed := t.publish(a)
		if !changed {
			return
		}
		a = a.Parent
	}
}

// firstApp returns the best application of a leaf that asks for one of the wanted sizes, or nil.
func (t *accountTree) firstApp(leaf *Account, wanted sizeBitmap) *Account {
	first := leaf.members.first(wanted)
	if first != nil && first.App == nil {
		return t.byUsage.firstApp(first, wanted)
	}
	return first
}

// updateKey asks the policy for a's Rank, if it may have changed.
func (t *accountTree) updateKey(a *Account) {
	if !a.keyDirty {
		return
	}
	a.keyDirty = false
	rank := t.policy.Rank(a)
	copy(a.key[:], rank[:])
	tieBreak := a.key[len(rank):]
	if a.App != nil {
		tieBreak[0] = float64(a.App.ID.Cluster)
		tieBreak[1] = float64(a.App.ID.Seq)
	} else if a.User == nil {
		tieBreak[0] = float64(a.Queue.Order)
	}
}

// republishAll unblocks a and every account beneath it, and ranks them afresh.
func (t *accountTree) republishAll(a *Account) {
	for m := range a.Members() {
		t.republishAll(m)
	}
	if a.App != nil {
		t.demand.updateAllBits(a)
	}
	t.overhead++
	a.members.rebuild()
	a.keyDirty = true
	a.blocked = false
	a.unblockUser()
	t.publish(a)
}

// accountIn returns an application's account in a partition, and makes it if there is none.
func (t *accountTree) accountIn(app *App, p *Partition) *Account {
	a := app.In(p)
	if a == nil {
		a = newAccount(p, app.User.accountIn(p), app.Queue, app.User, app)
		a.demand = &demand{}
		app.accounts = append(app.accounts, a)
		t.addUsage(a, &ResourceUsage{}, 1) // so that the policy hears of the user in this partition
	}
	return a
}
