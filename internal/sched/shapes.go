package sched

import (
	"iter"
	"math/bits"

	"heddle/internal/yarn"
)

// A shapeSet says what an account wants, one bit for each container size in demand. A search skips everyone who wants
// only sizes that fit nowhere, however many they are.
type shapeSet uint64

const (
	sizeBits = 60

	anySize     shapeSet = 1 << sizeBits // shared by the sizes that found no bit free, and assumed to fit
	wouldHold   shapeSet = anySize << 1  // an ask would reserve a node on which it does not fit
	countsOffer shapeSet = anySize << 2  // an ask counts the offers that it turns down
	growth      shapeSet = anySize << 3  // a container waits to grow, perhaps by less than makes a node open
)

func (set shapeSet) bits() iter.Seq[int] {
	return func(yield func(int) bool) {
		for ; set != 0 && yield(bits.TrailingZeros64(uint64(set))); set &= set - 1 {
		}
	}
}

// sizes leaves out the bits that stand for no one size.
func (set shapeSet) sizes() shapeSet { return set & (anySize - 1) }

// A shapeTable lends bits to sizes while some ask has them.
type shapeTable struct {
	size  [sizeBits]yarn.Resource
	asks  [sizeBits]int
	inUse shapeSet

	unnamed int // asks whose sizes found no bit free
}

func (t *shapeTable) acquire(size yarn.Resource) shapeSet {
	for bit := range t.inUse.bits() {
		if t.size[bit] == size {
			t.asks[bit]++
			return 1 << bit
		}
	}
	bit := bits.TrailingZeros64(uint64(^t.inUse))
	if bit < sizeBits {
		t.size[bit], t.asks[bit] = size, 1
		t.inUse |= 1 << bit
	} else {
		t.unnamed++
	}
	return 1 << bit
}

func (t *shapeTable) release(shape shapeSet) {
	if shape == anySize {
		t.unnamed--
	}
	for bit := range shape.sizes().bits() {
		if t.asks[bit]--; t.asks[bit] == 0 {
			t.inUse &^= 1 << bit
		}
	}
}

// fitting keeps those of the sizes in set that room holds.
func (s *Scheduler) fitting(set shapeSet, room yarn.Resource) shapeSet {
	fit := set & anySize
	for bit := range set.sizes().bits() {
		if s.Fits(s.shapes.size[bit], room) {
			fit |= 1 << bit
		}
	}
	return fit
}
