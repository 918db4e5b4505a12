package sched

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"heddle/internal/yarn"
)

// Check verifies the invariants, against the containers that the caller believes to exist: a parent's resource usage is
// the sum of its members', nothing is negative or leaked, and the tournament trees and node indexes agree with the
// usage. With Settings.Checked it also reports any grant that overfilled a node or passed a maximum capacity.
// It visits everything, so it is for tests and simulations.
func (s *Scheduler) Check(containers []*Container) error {
	s.ensureLimits()
	s.tree.rankPendingQueues()
	c := checker{s: s, apps: map[*Account]*ResourceUsage{}, nodes: map[*Node]*ResourceUsage{}}
	c.addContainers(containers)
	c.checkNodes()
	c.checkGangs(containers)
	for q := range s.root.All() {
		c.checkCounts(q)
	}
	for _, p := range s.partitions {
		c.checkAccount(p.root)
	}
	for a := range c.apps {
		c.fail("%v has left, but holds containers or reservations", a.App.ID)
	}
	if c.asksPerSize != s.demand.sizes.asks {
		c.fail("the table of sizes counts %v asks, and there are %v", s.demand.sizes.asks, c.asksPerSize)
	}
	return errors.Join(append(c.errs, s.committer.violation)...)
}

// A checker adds up what the usage should be, and takes each sum out of its maps once it has compared it. Whatever
// stays in them belongs to an application or a node that has gone.
type checker struct {
	s           *Scheduler
	apps        map[*Account]*ResourceUsage
	nodes       map[*Node]*ResourceUsage
	asksPerSize [sizeBits]int
	errs        []error
}

func sumFor[K comparable](sums map[K]*ResourceUsage, key K) *ResourceUsage {
	if sums[key] == nil {
		sums[key] = &ResourceUsage{}
	}
	return sums[key]
}

func (c *checker) fail(format string, args ...any) {
	c.errs = append(c.errs, fmt.Errorf(format, args...))
}

// addContainers adds the containers to the sums, and checks their marks for preemption and their allocation tags.
func (c *checker) addContainers(containers []*Container) {
	var tags tagCounts
	for _, ct := range containers {
		usage := ct.usage()
		sumFor(c.nodes, ct.Node).add(&usage)
		sumFor(c.apps, ct.App.In(ct.Node.partition)).add(&usage)
		tags.add(ct.App, ct.Tags(), 1)
		isVictim := ct.Node.claims != nil && slices.Contains(ct.Node.claims.victims, ct)
		if ct.App.marked[ct] != isVictim {
			c.fail("%v is marked for preemption for no claim, or is a victim and not marked", ct.ID)
		}
	}
	if !maps.EqualFunc(tags, c.s.nodes.tags, maps.Equal) {
		c.fail("the containers carry the tags %v, and %v are counted", tags, c.s.nodes.tags)
	}
}

func (c *checker) checkCounts(q *Queue) {
	var active, started, usersWithPending int
	for app := range q.AllApps() {
		if app.active {
			active++
		}
		if app.Started {
			started++
		}
	}
	for below := range q.All() {
		for _, user := range below.users {
			if totalUsage(user.accounts).PendingContainers > 0 {
				usersWithPending++
			}
		}
	}
	if active != q.ActiveApps || started != q.StartedApps || usersWithPending != q.usersWithPending {
		c.fail("%s counts %d active and %d started applications and %d active users, and has %d, %d and %d",
			q.Path, q.ActiveApps, q.StartedApps, q.usersWithPending, active, started, usersWithPending)
	}
}

func (c *checker) checkNodes() {
	var cluster yarn.Resource
	sizes := make([]yarn.Resource, len(c.s.partitions))
	for _, r := range c.s.nodes.racks {
		for _, n := range r.nodes {
			cluster = cluster.Add(n.Size)
			sizes[n.partition.Index] = sizes[n.partition.Index].Add(n.Size)
			c.checkNode(n)
		}
	}
	hasSize := func(size yarn.Resource, p *Partition) bool { return size == p.size }
	if cluster != c.s.Cluster() || !slices.EqualFunc(sizes, c.s.partitions, hasSize) {
		c.fail("the nodes add up to %v, which is not what the cluster and its partitions record", sizes)
	}
	for n := range c.nodes {
		c.fail("%v has gone, but has containers", n.ID)
	}
}

func (c *checker) checkNode(n *Node) {
	sum := sumFor(c.nodes, n)
	delete(c.nodes, n)
	if sum.Used != n.Used || int(sum.Containers) != n.Containers {
		c.fail("%v records %v as used, and its containers hold %v", n.ID, n.Used, sum.Used)
	}
	for _, kind := range []listKind{inPartition, inRack} {
		indexed := c.s.nodes.isSchedulable(n) && (kind == inPartition || n.rack.index != nil)
		if b := n.links[kind].bucket; indexed != (b != nil) || indexed && b.free != c.s.calc.counted(n.Free()) {
			c.fail("%v is misplaced in an index", n.ID)
		}
	}
	if n.claims != nil {
		for _, cl := range n.claims.list {
			if k := cl.ask; cl.dropped || n.isReserved() || len(k.claims) > int(k.Count) || !slices.Contains(k.claims, cl) {
				c.fail("%v has a claim on %v that it cannot use", k.App.ID, n.ID)
			}
		}
	}
	if k := n.reservation.ask; k != nil {
		usage := c.s.reservations.usageOf(n.reservation)
		sumFor(c.apps, k.account).add(&usage)
		if !c.s.reservations.onlyAtHeartbeat && k.Reservations > int(k.Count) {
			c.fail("%v reserves %d nodes for %d containers", k.App.ID, k.Reservations, k.Count)
		}
	}
}

func (c *checker) checkAccount(a *Account) {
	name := a.Queue.Path
	var sum ResourceUsage
	if a.App != nil {
		name = a.App.ID.String()
		sum = c.checkApp(a)
	} else if a.User != nil {
		name += " user " + a.User.Name
	}
	for m := range a.Members() {
		c.checkAccount(m)
		sum.add(&m.ResourceUsage)
	}
	if sum != a.ResourceUsage {
		c.fail("%s records %+v, and its parts add up to %+v", name, a.ResourceUsage, sum)
	}
	if a.skipped || !a.heldHeadroom.IsZero() {
		c.fail("%s is still skipped, or holds headroom, after a pass", name)
	}
	isRanked := a.published != 0 && (!a.isUser() || a.recent() != nil)
	if isRanked && (a.keyDirty || Rank(a.key[:len(Rank{})]) != c.s.tree.policy.Rank(a)) {
		c.fail("%s is ranked %v, and should be %v", name, a.key, c.s.tree.policy.Rank(a))
	}
	c.checkRecentUsage(a, name)
	rebuilt := tournamentTree{entries: slices.Clone(a.members.entries)}
	rebuilt.rebuild()
	if !slices.Equal(rebuilt.entries, a.members.entries) {
		c.fail("the tournament tree of %s is out of date", name)
	}
}

// checkRecentUsage checks that recent usage is counted exactly where there is a half-life, and at the right rate.
func (c *checker) checkRecentUsage(a *Account, name string) {
	o := c.s.tree.byUsage
	r := a.recent()
	isCounted := o != nil && a.App == nil && a.Parent != nil && o.group(a.Parent.Queue.Path) != nil
	switch {
	case isCounted != (r != nil):
		c.fail("%s has recent usage and no half-life, or the reverse", name)
	case r == nil:
	case r.group != o.group(a.Parent.Queue.Path), !slices.Contains(r.group.members, r), !slices.Contains(r.accounts(), a):
		c.fail("the recent usage of %s is not its own", name)
	case !r.changed && o.hasChanged(r):
		c.fail("the recent usage of %s grows by %v, which is not what it holds", name, r.held)
	}
}

// checkApp checks an application's open asks, and returns what its usage should be.
func (c *checker) checkApp(a *Account) ResourceUsage {
	sum := *sumFor(c.apps, a)
	delete(c.apps, a)
	var sizes sizeBitmap
	for _, k := range a.demand.open {
		sum.Pending = sum.Pending.Add(k.Size.Times(int64(k.Count)))
		sum.PendingContainers += int64(k.Count)
		sizes |= k.bits
		for bit := range k.sizeBit.exactSizes().bits() {
			c.asksPerSize[bit]++
		}
		if k.Count <= 0 || k.unfetched < 0 || a.App.asks[k.key] != k {
			c.fail("%v has a broken ask: %+v", a.App.ID, k.key)
		}
	}
	if sizes != a.demand.sizes || a.App.active && !a.blocked && a.published != sizes {
		c.fail("%v publishes the sizes %b, and asks for %b", a.App.ID, a.published, sizes)
	}
	return sum
}
