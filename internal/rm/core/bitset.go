package core

import (
	"iter"
	"math/bits"
)

// A bitset is a set of node serials. Every application has several, so on 10,000 nodes a member may cost only one bit.
type bitset []uint64

// add reports whether i is new.
func (b *bitset) add(i int) bool {
	if missing := i/64 + 1 - len(*b); missing > 0 {
		*b = append(*b, make(bitset, missing)...)
	}
	word := &(*b)[i/64]
	bit := uint64(1) << (i % 64)
	isNew := *word&bit == 0
	*word |= bit
	return isNew
}

func (b bitset) has(i int) bool { return i/64 < len(b) && b[i/64]&(1<<(i%64)) != 0 }

// removeAll keeps the set's length.
func (b bitset) removeAll(others bitset) {
	for i := range min(len(b), len(others)) {
		b[i] &^= others[i]
	}
}

func (b bitset) all() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, word := range b {
			for ; word != 0; word &= word - 1 {
				if !yield(i*64 + bits.TrailingZeros64(word)) {
					return
				}
			}
		}
	}
}
