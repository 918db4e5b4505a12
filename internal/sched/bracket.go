package sched

// A bracket is a tournament among an account's members. Each match keeps its winner and the shapes that are wanted
// anywhere beneath it, so the best member that wants one of some shapes is found without looking at the rest.
type bracket struct {
	tree    []entry    // tree[1] is the final, and the second half holds the slots
	members []*Account // by slot; nil where vacant
	vacant  []int
}

// An entry with no shapes is out of the running. A user's entry is led by their best application.
type entry struct {
	lead   *Account
	shapes shapeSet
}

func play(a, b entry) entry {
	switch {
	case a.shapes == 0:
		return b
	case b.shapes == 0:
		return a
	case b.lead.before(a.lead):
		return entry{b.lead, a.shapes | b.shapes}
	}
	return entry{a.lead, a.shapes | b.shapes}
}

func (b *bracket) add(a *Account) (slot int) {
	if n := len(b.vacant); n > 0 {
		slot, b.vacant = b.vacant[n-1], b.vacant[:n-1]
		b.members[slot] = a
		return slot
	}
	b.members = append(b.members, a)
	if width := len(b.tree) / 2; len(b.members) > width {
		wider := max(2*width, 1)
		tree := make([]entry, 2*wider)
		copy(tree[wider:], b.tree[width:])
		b.tree = tree
		b.replay()
	}
	return len(b.members) - 1
}

// replay plays every match again, as it must once more than one rank has changed.
func (b *bracket) replay() {
	for i := len(b.tree)/2 - 1; i > 0; i-- {
		b.tree[i] = play(b.tree[2*i], b.tree[2*i+1])
	}
}

func (b *bracket) remove(slot int) {
	b.set(slot, entry{})
	b.members[slot] = nil
	b.vacant = append(b.vacant, slot)
}

// set replays the matches above a slot whose entry, or whose lead's rank, has changed.
func (b *bracket) set(slot int, e entry) {
	i := len(b.tree)/2 + slot
	if e.shapes == 0 {
		if b.tree[i].shapes == 0 {
			return
		}
		e.lead = nil
	}
	b.tree[i] = e
	for i /= 2; i > 0; i /= 2 {
		winner := play(b.tree[2*i], b.tree[2*i+1])
		if winner == b.tree[i] && winner.lead != e.lead {
			return
		}
		b.tree[i] = winner
	}
}

func (b *bracket) top() entry {
	if len(b.tree) == 0 {
		return entry{}
	}
	return b.tree[1]
}

// first returns the best queue or application that wants one of the shapes, or nil.
func (b *bracket) first(want shapeSet) *Account {
	if len(b.tree) == 0 {
		return nil
	}
	return b.search(1, want, nil)
}

func (b *bracket) search(i int, want shapeSet, best *Account) *Account {
	e := b.tree[i]
	switch {
	case e.shapes&want == 0, best != nil && !e.lead.before(best):
		return best
	case e.lead.shown&want != 0:
		return e.lead
	case i >= len(b.tree)/2: // a user, whose best application wants other shapes
		return e.lead.Parent.members.search(1, want, best)
	}
	return b.search(2*i+1, want, b.search(2*i, want, best))
}
