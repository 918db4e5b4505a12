package sched

import (
	"iter"
	"math/bits"

	"heddle/internal/yarn"
)

// A sizeBitmap says what an account asks for, with one bit for each distinct container size in demand. A pass sets the
// bits of the sizes that fit some node, and so passes over all accounts that ask only for other sizes, however many
// they are. The top three bits mark asks that must be visited even if their size fits nowhere.
type sizeBitmap uint64

const (
	sizeBits = 60 // the bits that stand for one size each

	otherSizes          sizeBitmap = 1 << sizeBits   // shared by the sizes that found no bit free, and assumed to fit
	mayReserve          sizeBitmap = otherSizes << 1 // an ask may reserve a node on which it does not fit yet
	countsOpportunities sizeBitmap = otherSizes << 2 // an ask counts missed scheduling opportunities, in heartbeat mode
	wantsIncrease       sizeBitmap = otherSizes << 3 // a container waits to grow, perhaps by less than the minimum allocation
)

// bits yields the numbers of the bits that are set, lowest first.
func (set sizeBitmap) bits() iter.Seq[int] {
	return func(yield func(int) bool) {
		for ; set != 0; set &= set - 1 {
			if !yield(bits.TrailingZeros64(uint64(set))) {
				return
			}
		}
	}
}

// exactSizes leaves out the bits that do not stand for one size.
func (set sizeBitmap) exactSizes() sizeBitmap { return set & (otherSizes - 1) }

// A sizeTable assigns a bit to each size for as long as some open ask has that size.
type sizeTable struct {
	calc *calculator

	size      [sizeBits]yarn.Resource // by bit
	asks      [sizeBits]int           // how many open asks have each bit
	inUse     sizeBitmap
	otherAsks int // how many have otherSizes
}

// acquire returns the bit of a size, on behalf of one ask.
func (t *sizeTable) acquire(size yarn.Resource) sizeBitmap {
	for bit := range t.inUse.bits() {
		if t.size[bit] == size {
			t.asks[bit]++
			return 1 << bit
		}
	}
	bit := bits.TrailingZeros64(uint64(^t.inUse))
	if bit == sizeBits {
		t.otherAsks++
		return otherSizes
	}
	t.size[bit] = size
	t.asks[bit] = 1
	t.inUse |= 1 << bit
	return 1 << bit
}

// release undoes one acquire.
func (t *sizeTable) release(sizeBit sizeBitmap) {
	if sizeBit == otherSizes {
		t.otherAsks--
	}
	for bit := range sizeBit.exactSizes().bits() {
		t.asks[bit]--
		if t.asks[bit] == 0 {
			t.inUse &^= 1 << bit
		}
	}
}

// fitting keeps those of the sizes in set that available holds.
func (t *sizeTable) fitting(set sizeBitmap, available yarn.Resource) sizeBitmap {
	fit := set & otherSizes
	for bit := range set.exactSizes().bits() {
		if t.calc.fits(t.size[bit], available) {
			fit |= 1 << bit
		}
	}
	return fit
}
