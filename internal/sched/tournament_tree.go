package sched

// A tournamentTree orders the members of an account. It is a binary tree with one member at each leaf. An inner node
// holds the best member beneath it, and the union of the container sizes that are asked for beneath it. So the best
// member that asks for one of some sizes is found, and a member's rank is changed, without looking at the rest.
type tournamentTree struct {
	entries   []treeEntry // entries[1] is the root, the children of i are 2i and 2i+1, and the second half holds the slots
	slots     []*Account  // the members; nil where a slot is free
	freeSlots []int
}

// A treeEntry is one node of a tournamentTree. One with no sizes is not a candidate. In a user's slot, best is that
// user's best application, or the user where the leaf orders by recent usage.
type treeEntry struct {
	best  *Account
	sizes sizeBitmap
}

// merge gives the entry of the inner node whose children are a and b.
func merge(a, b treeEntry) treeEntry {
	switch {
	case a.sizes == 0:
		return b
	case b.sizes == 0:
		return a
	case b.best.before(a.best):
		return treeEntry{b.best, a.sizes | b.sizes}
	}
	return treeEntry{a.best, a.sizes | b.sizes}
}

// add gives a member a slot, whose entry is empty until it is set.
func (t *tournamentTree) add(a *Account) (slot int) {
	if n := len(t.freeSlots); n > 0 {
		slot = t.freeSlots[n-1]
		t.freeSlots = t.freeSlots[:n-1]
		t.slots[slot] = a
		return slot
	}
	t.slots = append(t.slots, a)
	if width := len(t.entries) / 2; len(t.slots) > width {
		wider := max(2*width, 1)
		entries := make([]treeEntry, 2*wider)
		copy(entries[wider:], t.entries[width:])
		t.entries = entries
		t.rebuild()
	}
	return len(t.slots) - 1
}

// rebuild recomputes every inner node. It is needed once more than one rank has changed.
func (t *tournamentTree) rebuild() {
	for i := len(t.entries)/2 - 1; i > 0; i-- {
		t.entries[i] = merge(t.entries[2*i], t.entries[2*i+1])
	}
}

func (t *tournamentTree) remove(slot int) {
	t.set(slot, treeEntry{})
	t.slots[slot] = nil
	t.freeSlots = append(t.freeSlots, slot)
}

// set stores a slot's entry, and recomputes the inner nodes above it. It is also called when only the rank of e.best
// has changed.
func (t *tournamentTree) set(slot int, e treeEntry) {
	i := len(t.entries)/2 + slot
	if e.sizes == 0 {
		if t.entries[i].sizes == 0 {
			return
		}
		e.best = nil
	}
	t.entries[i] = e
	for i /= 2; i > 0; i /= 2 {
		merged := merge(t.entries[2*i], t.entries[2*i+1])
		if merged == t.entries[i] && merged.best != e.best {
			return // nothing above depends on what has changed
		}
		t.entries[i] = merged
	}
}

// top is the best of all members, and all the sizes that they ask for.
func (t *tournamentTree) top() treeEntry {
	if len(t.entries) == 0 {
		return treeEntry{}
	}
	return t.entries[1]
}

// first returns the best queue, application or user (see treeEntry) that asks for one of the wanted sizes, or nil.
func (t *tournamentTree) first(wanted sizeBitmap) *Account {
	if len(t.entries) == 0 {
		return nil
	}
	return t.search(1, wanted, nil)
}

// search is first for the subtree at i. It returns found unless the subtree has a better one.
func (t *tournamentTree) search(i int, wanted sizeBitmap, found *Account) *Account {
	e := t.entries[i]
	switch {
	case e.sizes&wanted == 0, found != nil && !e.best.before(found):
		return found
	case e.best.published&wanted != 0:
		return e.best
	case i >= len(t.entries)/2: // a user's slot: their best application asks for other sizes, so look at their others
		return e.best.Parent.members.search(1, wanted, found)
	}
	found = t.search(2*i, wanted, found)
	return t.search(2*i+1, wanted, found)
}
