package sched

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"heddle/internal/yarn"
)

// An assignment is so many members of a gang, from one ask, on one node.
type assignment struct {
	ask   *Ask
	node  *Node
	count int32
}

func (a assignment) amount() yarn.Resource { return a.ask.Size.Times(int64(a.count)) }

// A placement says where members of a gang go, in the order in which they are to be granted.
type placement []assignment

func (p placement) members() (count int32) {
	for _, a := range p {
		count += a.count
	}
	return count
}

// A room says what a node has for a gang: now, at some later time, or if it were empty.
type room func(*Node) yarn.Resource

// nodePaper is a node's entries in the trial and the timeline that were last worked out.
type nodePaper struct {
	trial    uint64
	taken    yarn.Resource
	timeline uint64
	released yarn.Resource
}

// rackPaper is a rack's place among the groups of placer.byRack, in one trial.
type rackPaper struct {
	trial uint64
	group int
}

func (n *Node) onPaper() *nodePaper {
	if n.paper == nil {
		n.paper = &nodePaper{}
	}
	return n.paper
}

// A placer finds nodes for all the members of a gang, on paper. It leaves the nodes and the asks as they were.
type placer struct {
	calc   *calculator
	nodes  *nodeTracker
	budget *budget

	trial   uint64 // counts the trials
	placed  placement
	lowered []*locationRequest
}

// fill places as many members as it can, on as few of the first nodes as it can. It tries each room on all nodes before
// the next, so each should include the one before.
func (p *placer) fill(parts []part, nodes iter.Seq[*Node], rooms ...room) placement {
	p.trial++
	p.placed = nil
	changed := p.nodes.triggers.changed
	left := slices.Clone(parts)
	for len(left) > 0 {
		alike := 1
		for alike < len(left) && areAlike(left[0], left[alike]) {
			alike++
		}
		p.fillAlike(left[:alike], nodes, rooms)
		left = left[alike:]
	}
	for _, a := range p.placed {
		p.countTags(a.ask, a.node, -1)
	}
	p.undoLocations()
	p.nodes.triggers.changed = changed
	return p.placed
}

// isParticular reports whether where the ask's next container may go depends on where its last went.
func (k *Ask) isParticular() bool { return k.liveLocations > 0 || k.spec != nil || k.NoRelaxLocality }

func areAlike(a, b part) bool {
	return a.size == b.size && a.account == b.account && !a.ask.isParticular() && !b.ask.isParticular()
}

// fillAlike places parts that the same nodes suit, nearest nodes first, and lowers their counts.
func (p *placer) fillAlike(parts []part, nodes iter.Seq[*Node], rooms []room) {
	worst := OffSwitch
	if parts[0].ask.liveLocations > 0 {
		worst = NodeLocal
	}
	for ; worst <= OffSwitch; worst++ {
		for _, room := range rooms {
			for n := range nodes {
				p.budget.visits++
				parts = p.fillNode(parts, n, room(n), worst)
				if len(parts) == 0 {
					return
				}
			}
		}
	}
}

func (p *placer) paperOf(n *Node) *nodePaper {
	paper := n.onPaper()
	if paper.trial != p.trial {
		paper.trial = p.trial
		paper.taken = yarn.Resource{}
	}
	return paper
}

// fillNode returns the parts that still lack a node.
func (p *placer) fillNode(parts []part, n *Node, available yarn.Resource, worst Locality) []part {
	first := &parts[0]
	if !p.calc.fits(first.size, available) || n.partition != first.account.Partition || first.ask.App.Blacklists(n) {
		return parts
	}
	paper := p.paperOf(n)
	for slots := p.calc.slots(first.size, available.Sub(paper.taken)); slots > 0 && len(parts) > 0; {
		k := parts[0].ask
		count := min(slots, parts[0].count)
		if k.isParticular() {
			level, allowed := k.LocalityOn(n)
			if !allowed || level > worst {
				break
			}
			count = 1
			p.countTags(k, n, 1)
			p.lowerLocations(k, n, level)
		}
		a := assignment{k, n, count}
		p.placed = append(p.placed, a)
		paper.taken = paper.taken.Add(a.amount())
		slots -= count
		parts[0].count -= count
		if parts[0].count == 0 {
			parts = parts[1:]
		}
	}
	return parts
}

// countTags counts the allocation tags of one member, as its grant will, or with -1 takes them out again.
func (p *placer) countTags(k *Ask, n *Node, sign int32) {
	if k.spec != nil {
		p.nodes.countTags(&Container{App: k.App, Node: n, spec: k.spec}, sign)
	}
}

// lowerLocations lowers the counts for a member's host and rack, as its grant will, until undoLocations.
func (p *placer) lowerLocations(k *Ask, n *Node, level Locality) {
	for _, name := range []string{n.ID.Host, n.Rack}[level:] {
		k.locations[name].count--
		p.lowered = append(p.lowered, k.locations[name])
	}
}

func (p *placer) undoLocations() {
	for _, r := range p.lowered {
		r.count++
	}
	p.lowered = nil
}

// slots is how many containers of a size available holds.
func (c *calculator) slots(size, available yarn.Resource) int32 {
	slots := int64(math.MaxInt32)
	for i, amount := range c.counted(size) {
		if amount > 0 {
			slots = min(slots, available[i]/amount)
		}
	}
	return int32(max(slots, 0))
}

// mayUse keeps a gang that wants one rack, and has members running, to their rack.
func (g *gang) mayUse(r *rack) bool { return g.survivor == nil || r == g.survivor.Node.rack }

// byRack groups nodes by rack, and puts first the rack with most memory in the room. It leaves out those that the gang may not use.
func (p *placer) byRack(g *gang, nodes iter.Seq[*Node], room room) [][]*Node {
	type group struct {
		nodes  []*Node
		memory int64
	}
	p.trial++
	groups := make([]group, 0, len(p.nodes.racks))
	for n := range nodes {
		p.budget.visits++
		if !g.mayUse(n.rack) {
			continue
		}
		paper := &n.rack.paper
		if paper.trial != p.trial {
			*paper = rackPaper{trial: p.trial, group: len(groups)}
			groups = append(groups, group{nodes: make([]*Node, 0, len(n.rack.nodes))})
		}
		in := &groups[paper.group]
		in.nodes = append(in.nodes, n)
		in.memory += max(room(n)[yarn.Memory], 0)
	}
	slices.SortStableFunc(groups, func(a, b group) int { return cmp.Compare(b.memory, a.memory) })
	racks := make([][]*Node, len(groups))
	for i, in := range groups {
		racks[i] = in.nodes
	}
	return racks
}

// fillOneRack places the gang in the first rack that holds it, or else as much of it as any one does.
func (p *placer) fillOneRack(g *gang, racks iter.Seq2[int, []*Node], rooms ...room) (best placement) {
	for _, nodes := range racks {
		placed := p.fill(g.parts, slices.Values(nodes), rooms...)
		if placed.members() == g.members {
			return placed
		}
		if placed.members() > best.members() {
			best = placed
		}
	}
	return best
}

// placeLater is for a gang that does not start now, and so heeds only a rack that is required.
func (p *placer) placeLater(g *gang, nodes iter.Seq[*Node], rooms ...room) placement {
	if g.rackRule() == yarn.RackRequired {
		return p.fillOneRack(g, slices.All(p.byRack(g, nodes, rooms[0])), rooms...)
	}
	return p.fill(g.parts, nodes, rooms...)
}

// mostMembers is how many members placeLater would place on all the nodes. Which rack takes them does not matter here, so
// the racks are not compared, and the first that holds the gang ends the search.
func (p *placer) mostMembers(g *gang, room room) (most int32) {
	if g.rackRule() != yarn.RackRequired {
		return p.fill(g.parts, slices.Values(p.nodes.all), room).members()
	}
	for _, n := range p.nodes.all {
		p.budget.visits++
		if n != n.rack.nodes[0] || !g.mayUse(n.rack) {
			continue
		}
		most = max(most, p.fill(g.parts, slices.Values(n.rack.nodes), room).members())
		if most == g.members {
			break
		}
	}
	return most
}

// placeNow takes the tightest rack that holds the gang, if it wants one, to leave the roomier ones for larger gangs. A
// gang that only prefers one does not wait for it, and takes as few as it can.
func (p *placer) placeNow(g *gang, nodes iter.Seq[*Node], rooms ...room) placement {
	if g.rackRule() == yarn.RackAny {
		return p.fill(g.parts, nodes, rooms...)
	}
	racks := p.byRack(g, nodes, rooms[len(rooms)-1])
	placed := p.fillOneRack(g, slices.Backward(racks), rooms...)
	if placed.members() == g.members || g.rackRule() == yarn.RackRequired {
		return placed
	}
	return p.fill(g.parts, concat(slices.Values(slices.Concat(racks...)), nodes), rooms...)
}

func concat(lists ...iter.Seq[*Node]) iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		for _, list := range lists {
			for n := range list {
				if !yield(n) {
					return
				}
			}
		}
	}
}

// idleNodes yields, once each, the nodes of the partitions that have something idle and are not stale or reserved.
func (p *placer) idleNodes(partitions []*Partition) iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		unpinned := func(n *Node) bool { return n.pin != nil || yield(n) }
		for _, partition := range partitions {
			if !partition.held.each(inHeld, p.nodes.pack, yield) {
				return
			}
			if !partition.index.each(inPartition, p.nodes.pack, unpinned) {
				return
			}
		}
	}
}

// each visits the nodes of an index, emptiest or fullest first, for as long as visit returns true.
func (x *nodeIndex) each(kind listKind, fullestFirst bool, visit func(*Node) bool) (finished bool) {
	buckets := slices.Backward(x.buckets)
	if fullestFirst {
		buckets = slices.All(x.buckets)
	}
	for _, b := range buckets {
		for n := b.head; n != nil; n = n.links[kind].next {
			if !visit(n) {
				return false
			}
		}
	}
	return true
}

// stillFits reports whether an earlier placement holds in a room.
func (p *placer) stillFits(placed placement, room room) bool {
	p.trial++
	for _, a := range placed {
		p.budget.visits++
		paper := p.paperOf(a.node)
		paper.taken = paper.taken.Add(a.amount())
		if !p.calc.fits(paper.taken, room(a.node)) || !p.nodes.wouldSuit(a.ask, a.node) {
			return false
		}
	}
	return placed != nil
}
