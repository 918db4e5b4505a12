package sched

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"heddle/internal/yarn"
)

// Check audits the books against the containers that the caller believes to exist: parents equal the sum of their
// members, nothing is negative or leaked, and the brackets and indexes say what the ledger says. With
// Settings.Checked it also reports any grant that overfilled a node or passed a ceiling. It visits everything.
func (s *Scheduler) Check(containers []*Container) error {
	s.settle()
	s.rankLate()
	books := audit{s: s, apps: map[*Account]*ResourceUsage{}, nodes: map[*Node]*ResourceUsage{}}
	var tags tagCounts
	for _, c := range containers {
		line := ResourceUsage{Used: c.Size, Containers: 1}
		entryFor(books.nodes, c.Node).add(&line)
		if c.AM {
			line.AMUsed = c.Size
		}
		entryFor(books.apps, c.App.In(c.Node.partition)).add(&line)
		tags.add(c.App, c.Tags(), 1)
		if c.App.warned[c] != (c.Node.clearing != nil && slices.Contains(c.Node.clearing.victims, c)) {
			books.fail("%v is warned for no claim, or is a victim without a warning", c.ID)
		}
	}
	if !maps.EqualFunc(tags, s.tags, maps.Equal) {
		books.fail("the containers carry the tags %v, and %v are counted", tags, s.tags)
	}
	books.checkNodes()
	for q := range s.root.All() {
		books.checkCounts(q)
	}
	for _, p := range s.partitions {
		books.checkAccount(p.root)
	}
	for a := range books.apps {
		books.fail("%v has left, but holds containers or reservations", a.App.ID)
	}
	if books.asks != s.shapes.asks {
		books.fail("the table of shapes counts %v asks, and there are %v", s.shapes.asks, books.asks)
	}
	return errors.Join(append(books.errs, s.breach)...)
}

type audit struct {
	s     *Scheduler
	apps  map[*Account]*ResourceUsage
	nodes map[*Node]*ResourceUsage
	asks  [sizeBits]int
	errs  []error
}

func entryFor[K comparable](m map[K]*ResourceUsage, key K) *ResourceUsage {
	if m[key] == nil {
		m[key] = &ResourceUsage{}
	}
	return m[key]
}

func (b *audit) fail(format string, args ...any) {
	b.errs = append(b.errs, fmt.Errorf(format, args...))
}

func (b *audit) checkCounts(q *Queue) {
	var active, started, asking int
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
			if total(user.accounts).PendingContainers > 0 {
				asking++
			}
		}
	}
	if active != q.ActiveApps || started != q.StartedApps || asking != q.askingUsers {
		b.fail("%s counts %d active and %d started applications and %d users who ask, and has %d, %d and %d",
			q.Path, q.ActiveApps, q.StartedApps, q.askingUsers, active, started, asking)
	}
}

func (b *audit) checkNodes() {
	var cluster yarn.Resource
	sizes := make([]yarn.Resource, len(b.s.partitions))
	for _, r := range b.s.racks {
		for _, n := range r.nodes {
			cluster, sizes[n.partition.Index] = cluster.Add(n.Size), sizes[n.partition.Index].Add(n.Size)
			b.checkNode(n)
		}
	}
	if cluster != b.s.Cluster() || !slices.EqualFunc(sizes, b.s.partitions, func(size yarn.Resource, p *Partition) bool { return size == p.size }) {
		b.fail("the nodes add up to %v, which is not what the cluster and its partitions book", sizes)
	}
	for n := range b.nodes {
		b.fail("%v has gone, but has containers", n.ID)
	}
}

func (b *audit) checkNode(n *Node) {
	if held := entryFor(b.nodes, n); held.Used != n.Used || int(held.Containers) != n.Containers {
		b.fail("%v books %v, and its containers hold %v", n.ID, n.Used, held.Used)
	}
	delete(b.nodes, n)
	for _, which := range []int{inShard, inRack} {
		indexed := b.s.isOpen(n) && (which == inShard || n.rack.index != nil)
		if at := n.links[which].bucket; indexed != (at != nil) || indexed && at.free != b.s.counted(n.Free()) {
			b.fail("%v is misplaced in an index", n.ID)
		}
	}
	if n.clearing != nil {
		for _, cl := range n.clearing.claims {
			if k := cl.ask; cl.gone || n.held.ask != nil || len(k.claims) > int(k.Count) || !slices.Contains(k.claims, cl) {
				b.fail("%v has a claim on %v that it cannot use", k.App.ID, n.ID)
			}
		}
	}
	if k := n.held.ask; k != nil {
		line := ResourceUsage{Reserved: n.held.size, Reservations: 1}
		if b.s.rules.ChargeReserved {
			line.Used = n.held.size
		}
		entryFor(b.apps, k.account).add(&line)
		if !b.s.rules.HeartbeatMode && k.Reservations > int(k.Count) {
			b.fail("%v reserves %d nodes for %d containers", k.App.ID, k.Reservations, k.Count)
		}
	}
}

func (b *audit) checkAccount(a *Account) {
	name, sum := a.Queue.Path, ResourceUsage{}
	if a.App != nil {
		name, sum = a.App.ID.String(), b.sumApp(a)
	} else if a.User != nil {
		name += " user " + a.User.Name
	}
	for m := range a.Members() {
		b.checkAccount(m)
		sum.add(&m.ResourceUsage)
	}
	if sum != a.ResourceUsage {
		b.fail("%s books %+v, and its parts add up to %+v", name, a.ResourceUsage, sum)
	}
	if a.aside || !a.blocked.IsZero() {
		b.fail("%s is still set aside after a pass", name)
	}
	if a.shown != 0 && !a.isUser() && (a.stale || Rank(a.key[:len(Rank{})]) != b.s.policy.Rank(a)) {
		b.fail("%s is ranked %v, and should be %v", name, a.key, b.s.policy.Rank(a))
	}
	replayed := bracket{tree: slices.Clone(a.members.tree)}
	if replayed.replay(); !slices.Equal(replayed.tree, a.members.tree) {
		b.fail("the bracket of %s is out of date", name)
	}
}

func (b *audit) sumApp(a *Account) ResourceUsage {
	sum := *entryFor(b.apps, a)
	delete(b.apps, a)
	var shapes shapeSet
	for _, k := range a.demand.open {
		sum.Pending = sum.Pending.Add(k.Size.Times(int64(k.Count)))
		sum.PendingContainers += int64(k.Count)
		shapes |= k.shown
		for bit := range k.shape.sizes().bits() {
			b.asks[bit]++
		}
		if k.Count <= 0 || k.unfetched < 0 || a.App.asks[k.key] != k {
			b.fail("%v has a broken ask: %+v", a.App.ID, k.key)
		}
	}
	if shapes != a.demand.shapes || a.App.active && !a.parked && a.shown != shapes {
		b.fail("%v shows shapes %b, and wants %b", a.App.ID, a.shown, shapes)
	}
	return sum
}
