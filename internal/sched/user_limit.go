package sched

// The user limit caps what one user holds in a leaf queue. The policy computes it, and only Capacity has one
// (minimum-user-limit-percent and user-limit-factor). The engine enforces it: pass.nextApp asks Policy.OverUserLimit before
// it serves an application. Hadoop: AbstractLeafQueue.canAssignToUser and UsersManager.computeUserLimit.
//
// A user who is over the limit is taken out of the candidates, so that later passes do not visit them. Most users of a
// leaf have the same limit, the common one. Those over it wait in the leaf's usersOverLimit, least used first, so when
// the limit rises only the first of them needs to be checked. A user with a limit of their own, through a weight, is
// only skipped for one pass.

// userOverLimit reports whether the user of an ask already holds more than their user limit.
func userOverLimit(policy SharingPolicy, k *Ask) bool {
	over, _ := policy.OverUserLimit(k.user())
	return over
}

// presentBit makes an entry compete in a tournament tree that does not select by container size. Any bit would do.
const presentBit = otherSizes

// blockUser takes a user who is over the common limit out of the candidates, until their usage changes or the limit
// rises above it.
func (t *accountTree) blockUser(user *Account) {
	overLimit := &user.Parent.usersOverLimit
	user.overLimitSlot = overLimit.add(user)
	user.keyDirty = user.keyDirty || t.byUsage != nil // its key may be that of the order by recent usage
	t.updateKey(user)
	overLimit.set(user.overLimitSlot, treeEntry{user, presentBit})
	t.publishUp(user)
}

// unblockUser undoes blockUser, if a is a blocked user. The caller must then publish a.
func (a *Account) unblockUser() {
	if a.overLimitSlot >= 0 {
		a.Parent.usersOverLimit.remove(a.overLimitSlot)
		a.overLimitSlot = -1
	}
}

// markUserLimitDirty notes that a leaf's user limit may have changed, if any of its users is blocked.
func (t *accountTree) markUserLimitDirty(leaf *Account) {
	if !leaf.userLimitDirty && leaf.usersOverLimit.top().best != nil {
		leaf.userLimitDirty = true
		t.userLimitDirty = append(t.userLimitDirty, leaf)
	}
}

// unblockUsersUnderLimit brings back the blocked users whose limit has risen above what they hold.
func (t *accountTree) unblockUsersUnderLimit() {
	for _, leaf := range t.userLimitDirty {
		for user := leaf.usersOverLimit.top().best; user != nil; user = leaf.usersOverLimit.top().best {
			if over, _ := t.policy.OverUserLimit(user); over {
				break
			}
			user.unblockUser()
			t.publishUp(user) // the addUsage that marked the leaf has already unblocked the queues above
		}
		leaf.userLimitDirty = false
	}
	t.userLimitDirty = t.userLimitDirty[:0]
}
