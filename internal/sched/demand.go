package sched

import (
	"slices"

	"heddle/internal/yarn"
)

// demand is an application's open asks in one partition.
type demand struct {
	sizes      sizeBitmap // the union of their bits
	open       []*Ask     // in the order in which they are served
	inline     [2]*Ask    // backs open while it is short, which saves a cache miss in each grant
	reserved   []*Node    // the nodes that the application has reserved, oldest first
	asksPerBit [64]int32  // how many asks set each bit of sizes
}

// A demandTracker keeps each application's demand, and the table of sizes, in step with the counts of the asks.
type demandTracker struct {
	policy   PlacementPolicy
	sizes    sizeTable
	servable int // the asks that have bits

	// nodesAreOffered is true in heartbeat mode, where an ask learns of a node only by being visited.
	nodesAreOffered bool
}

// setCount changes an ask's size and count. The caller must add the change that it returns to the ask's account.
func (t *demandTracker) setCount(k *Ask, size yarn.Resource, count int32) (change ResourceUsage) {
	d := k.account.demand
	for i := range size {
		change.Pending[i] = size[i]*int64(count) - k.Size[i]*int64(k.Count)
	}
	change.PendingContainers = int64(count - k.Count)
	if (k.Count > 0) != (count > 0) {
		at, _ := slices.BinarySearchFunc(d.open, k.key, func(o *Ask, key schedulerRequestKey) int { return o.key.compare(key) })
		if count > 0 {
			d.open = slices.Insert(d.open, at, k)
		} else {
			d.open = slices.Delete(d.open, at, at+1)
			k.globalDelay = localityWait{}
		}
	}
	if k.sizeBit != 0 && (count == 0 || size != k.Size) {
		t.sizes.release(k.sizeBit)
		k.sizeBit = 0
	}
	if k.sizeBit == 0 && count > 0 {
		k.sizeBit = t.sizes.acquire(size)
	}
	k.Size = size
	k.Count = count
	t.updateBits(k)
	return change
}

// updateBits works out the ask's bits, which decide the passes that will visit it, and enters them in its
// application's demand.
func (t *demandTracker) updateBits(k *Ask) {
	var bits sizeBitmap
	switch {
	case k.Count == 0, k.inGang():
	case t.nodesAreOffered:
		bits = heartbeatModeBits(k, t.policy)
	default:
		bits = globalModeBits(k, t.policy)
	}
	d := k.account.demand
	for bit := range (k.bits &^ bits).bits() {
		d.asksPerBit[bit]--
		if d.asksPerBit[bit] == 0 {
			d.sizes &^= 1 << bit
		}
	}
	for bit := range (bits &^ k.bits).bits() {
		d.asksPerBit[bit]++
		d.sizes |= 1 << bit
	}
	if k.bits == 0 && bits != 0 {
		t.servable++
	} else if k.bits != 0 && bits == 0 {
		t.servable--
	}
	k.bits = bits
}

// updateAllBits is updateBits for each open ask of an application's account.
func (t *demandTracker) updateAllBits(app *Account) {
	for _, k := range app.demand.open {
		t.updateBits(k)
	}
}
