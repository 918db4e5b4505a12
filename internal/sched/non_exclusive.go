package sched

import (
	"cmp"
	"slices"
	"time"

	"heddle/internal/yarn"
)

// A nonExclusiveAllocator gives the idle resources of a non-exclusive partition to asks without a label that the
// default partition cannot serve. No maximum capacity or user limit applies, since the partition's own queues get the
// resources back as containers end, or by preemption. Hadoop: SchedulingMode.IGNORE_PARTITION_EXCLUSIVITY.
//
// Those asks are in the default partition's tree, but the queues are served in the order of the non-exclusive
// partition. No tournament tree has both, so the allocator sorts the queues and users that it visits.
type nonExclusiveAllocator struct {
	settings         *Settings
	policy           Policy
	nodes            *nodeTracker
	sizes            *sizeTable
	committer        *committer
	pass             *pass
	defaultPartition *Partition
}

func newNonExclusiveAllocator(s *Scheduler, pass *pass) nonExclusiveAllocator {
	return nonExclusiveAllocator{
		settings: &s.settings, policy: s.policy, nodes: &s.nodes, sizes: &s.demand.sizes, committer: &s.committer,
		pass: pass, defaultPartition: s.partitions[0],
	}
}

// A nonExclusivePass is one call of allocate.
type nonExclusivePass struct {
	*nonExclusiveAllocator
	partition *Partition              // the non-exclusive one
	heartbeat *HeartbeatProgress      // nil in global mode
	order     map[*Account][]*Account // for each queue visited so far, the members that may still be served, best first
}

// allocate makes up to limit grants in partition p, if it is non-exclusive, and reports whether it stopped at the
// limit. In heartbeat mode it uses only the reporting node. In global mode heartbeat is nil.
func (a *nonExclusiveAllocator) allocate(p *Partition, heartbeat *HeartbeatProgress, now time.Time, limit int) (more bool) {
	root := a.defaultPartition.root
	if !p.NonExclusive || root.PendingContainers == 0 || !a.nodes.hasFree(p, a.settings.MinSize) {
		return false
	}
	np := nonExclusivePass{nonExclusiveAllocator: a, partition: p, heartbeat: heartbeat, order: map[*Account][]*Account{}}
	a.pass.begin(a.defaultPartition, now)
	defer a.pass.end()
	for ; limit > 0; limit-- {
		a.pass.wanted = a.fittingSizes(p)
		if a.pass.wanted == 0 || heartbeat != nil && !a.policy.ContinueHeartbeat(*heartbeat) {
			return false
		}
		granted := np.descend(root)
		if !granted {
			granted = np.grantToReserved()
		}
		if !granted {
			return false
		}
	}
	return true
}

// fittingSizes gives the sizes in demand that some schedulable node of p has free.
func (a *nonExclusiveAllocator) fittingSizes(p *Partition) (fit sizeBitmap) {
	if a.sizes.otherAsks > 0 && a.nodes.hasFree(p, a.settings.MinSize) {
		fit = otherSizes
	}
	for bit := range a.sizes.inUse.bits() {
		if a.nodes.hasFree(p, a.sizes.size[bit]) {
			fit |= 1 << bit
		}
	}
	return fit
}

// descend makes one grant beneath a queue or a user, if it can.
func (np *nonExclusivePass) descend(a *Account) (granted bool) {
	if a.isUser() {
		return np.descendUser(a)
	}
	members, sorted := np.order[a]
	if !sorted {
		members = slices.DeleteFunc(slices.Collect(a.Members()), func(m *Account) bool { return m.PendingContainers == 0 })
		slices.SortFunc(members, np.compare)
	}
	for len(members) > 0 {
		granted = np.descend(members[0])
		if granted {
			break
		}
		members = members[1:]
	}
	np.order[a] = members
	if !granted {
		return false
	}
	// The grant has changed the rank of the first member, so move it to its new position.
	first := members[0]
	at, _ := slices.BinarySearchFunc(members[1:], first, np.compare)
	copy(members, members[1:at+1])
	members[at] = first
	return true
}

func (np *nonExclusivePass) descendUser(user *Account) (granted bool) {
	for {
		app := user.members.first(np.pass.wanted)
		if app == nil {
			return false
		}
		for _, k := range app.demand.open {
			granted = np.tryGrant(k)
			if granted {
				return true
			}
		}
		np.pass.skip(app)
	}
}

// grantToReserved makes one grant to an ask that no descent visits, because it has reserved a node for each of its
// containers.
func (np *nonExclusivePass) grantToReserved() (granted bool) {
	p := np.defaultPartition
	for bit := range (p.reservedSizes & np.pass.wanted).bits() {
		for n := p.reserved[bit].head; n != nil; n = n.links[inReserved].next {
			k := n.reservation.ask
			if k.bits != 0 || k.Count == 0 || !k.App.active {
				continue
			}
			granted = np.tryGrant(k)
			if granted {
				return true
			}
		}
	}
	return false
}

// compare orders two queues by their ranks in the non-exclusive partition, or two users by the memory that they use there.
// In a leaf that has a usage half-life, users go by their effective arrivals.
func (np *nonExclusivePass) compare(a, b *Account) int {
	tree := np.pass.tree
	if a.isUser() && a.recent() != nil {
		return cmp.Or(cmp.Compare(np.arrival(a.User), np.arrival(b.User)), cmp.Compare(a.User.Name, b.User.Name))
	}
	if a.isUser() {
		return cmp.Or(cmp.Compare(np.usedMemory(a.User), np.usedMemory(b.User)), cmp.Compare(a.User.Name, b.User.Name))
	}
	rankA := tree.policy.Rank(a.Queue.In(np.partition))
	rankB := tree.policy.Rank(b.Queue.In(np.partition))
	return cmp.Or(slices.Compare(rankA[:], rankB[:]), cmp.Compare(a.Queue.Order, b.Queue.Order))
}

func (np *nonExclusivePass) arrival(u *User) float64 {
	return np.pass.tree.byUsage.arrival(cmp.Or(u.In(np.partition), u.Account()), nil)
}

func (np *nonExclusivePass) usedMemory(u *User) int64 {
	if a := u.In(np.partition); a != nil {
		return a.Used[yarn.Memory]
	}
	return 0
}

func (np *nonExclusivePass) tryGrant(k *Ask) (granted bool) {
	if !k.mayUseNonExclusive(np.settings) || k.AM && !np.pass.gangs.mayStartAM(k) {
		return false
	}
	search := np.nodes.searchFor(k)
	search.partition = np.partition
	var n *Node
	if np.heartbeat != nil {
		n = np.heartbeat.Node
	} else {
		n = search.nearest()
	}
	if n == nil || !search.accepts(n) {
		return false
	}
	if !userOverLimit(np.policy, k) && np.nodes.canPlace(k) {
		return false // only a short wait, for locality or for a heartbeat, keeps it from its own partition
	}
	level, _ := k.LocalityOn(n)
	if np.heartbeat != nil {
		np.heartbeat.addGrant(k.Size, level)
	}
	np.committer.commit(k, n, level)
	return true
}

// mayUseNonExclusive reports whether the ask may be served in a non-exclusive partition that is not its own.
func (k *Ask) mayUseNonExclusive(settings *Settings) bool {
	return k.account.Partition.isDefault() && k.grows == nil && !k.inGang() && (!k.AM || settings.AMsOnNonExclusive)
}

// mayRunIn reports whether the ask could be granted a container in a partition.
func (k *Ask) mayRunIn(p *Partition, settings *Settings) bool {
	return p == k.account.Partition || p.NonExclusive && k.mayUseNonExclusive(settings)
}
