package core

import (
	"iter"
	"math/bits"
	"slices"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// A containerSet holds an application's or a node's containers by id. The zero value is empty.
//
// It is a hash table with linear probing. A large cluster has thousands of these and visits each too seldom for it to
// stay in the processor's cache, so what counts is the memory that a lookup waits for: one small slot here, against four
// separate addresses in a Go map.
type containerSet struct {
	slots []containerSlot // a power of two, and never full
	count int
}

type containerSlot struct {
	hash uint64
	ct   *container // nil if the slot is free
}

func hashOf(id yarn.ContainerID) uint64 {
	const golden = 0x9e3779b97f4a7c15
	return (uint64(id.Attempt.App.Seq)<<24 ^ uint64(id.Attempt.Number)<<56 ^ uint64(id.ID)) * golden
}

// home is where the search for a hash starts.
func (s *containerSet) home(hash uint64) int {
	slot, _ := bits.Mul64(hash, uint64(len(s.slots)))
	return int(slot)
}

// find returns the slot that has id, or else the free one where it belongs.
func (s *containerSet) find(id yarn.ContainerID) int {
	hash := hashOf(id)
	i := s.home(hash)
	for s.slots[i].ct != nil && (s.slots[i].hash != hash || s.slots[i].ct.ID != id) {
		i = (i + 1) & (len(s.slots) - 1)
	}
	return i
}

// get returns nil for an id that is not there.
func (s *containerSet) get(id yarn.ContainerID) *container {
	if s.count == 0 {
		return nil
	}
	return s.slots[s.find(id)].ct
}

func (s *containerSet) add(ct *container) {
	if old := s.slots; 4*s.count >= 3*len(old) {
		s.slots = make([]containerSlot, max(4, 2*len(old)))
		for _, slot := range old {
			if slot.ct != nil {
				s.slots[s.find(slot.ct.ID)] = slot
			}
		}
	}
	slot := &s.slots[s.find(ct.ID)]
	if slot.ct == nil {
		s.count++
	}
	*slot = containerSlot{hashOf(ct.ID), ct}
}

// remove closes the gap that it makes, by moving back each later entry whose search would cross it.
func (s *containerSet) remove(id yarn.ContainerID) {
	if s.count == 0 {
		return
	}
	gap := s.find(id)
	mask := len(s.slots) - 1
	if s.slots[gap].ct == nil {
		return
	}
	for i := (gap + 1) & mask; s.slots[i].ct != nil; i = (i + 1) & mask {
		if (i-s.home(s.slots[i].hash))&mask >= (i-gap)&mask {
			s.slots[gap] = s.slots[i]
			gap = i
		}
	}
	s.slots[gap] = containerSlot{}
	s.count--
}

// all yields the containers in no useful order. The set must not change meanwhile.
func (s *containerSet) all() iter.Seq[*container] {
	return func(yield func(*container) bool) {
		for _, slot := range s.slots {
			if slot.ct != nil && !yield(slot.ct) {
				return
			}
		}
	}
}

func (s *containerSet) sorted() []*container {
	return slices.SortedFunc(s.all(), func(a, b *container) int { return a.ID.Compare(b.ID) })
}

// read is sorted for a reader that gives up the lock now and then. It misses no container that stays in the set, though
// the set may change at each Yield.
//
// A removal only moves entries towards their home, so a walk from the last slot down meets each at least once. The
// exception is those that have wrapped around to the first slots, which are therefore taken before any Yield.
func (s *containerSet) read(lock sched.ReadLock) (found []*container) {
	slots := s.slots // growing the set leaves these as they are
	for i := 0; i < len(slots) && slots[i].ct != nil; i++ {
		found = append(found, slots[i].ct)
	}
	for i := len(slots) - 1; i >= 0; i-- {
		if ct := slots[i].ct; ct != nil {
			found = sched.Append(lock, found, ct)
		}
		lock.Yield()
	}
	lock.Without(func() {
		slices.SortFunc(found, func(a, b *container) int { return a.ID.Compare(b.ID) })
		found = slices.Compact(found)
	})
	return found
}
