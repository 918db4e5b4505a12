package capacity

import (
	"container/heap"
	"slices"

	"heddle/internal/yarn"
)

// A appList holds applications that wait for a limit. Those that every limit treats alike share a lane, so a scan looks
// at one application in each lane, however many wait behind it.
type appList struct {
	order  func(a, b *app) int
	groups map[groupKey]*appGroup
	sizes  map[yarn.Resource]int // applications, by the size of their AM
}

type groupKey struct {
	user *leafUser
	size yarn.Resource
}

type appGroup struct{ apps []*app } // in order

func (l *appList) add(a *app) {
	if l.groups == nil {
		l.groups = map[groupKey]*appGroup{}
		l.sizes = map[yarn.Resource]int{}
	}
	key := groupKey{a.user, a.AMSize}
	in := l.groups[key]
	if in == nil {
		in = &appGroup{}
		l.groups[key] = in
	}
	at, _ := slices.BinarySearchFunc(in.apps, a, l.order)
	in.apps = slices.Insert(in.apps, at, a)
	l.sizes[key.size]++
}

func (l *appList) remove(a *app) {
	key := groupKey{a.user, a.AMSize}
	in := l.groups[key]
	if at, _ := slices.BinarySearchFunc(in.apps, a, l.order); at == 0 {
		in.apps[0] = nil
		in.apps = in.apps[1:]
	} else {
		in.apps = slices.Delete(in.apps, at, at+1)
	}
	if len(in.apps) == 0 {
		delete(l.groups, key)
	}
	l.sizes[key.size]--
	if l.sizes[key.size] == 0 {
		delete(l.sizes, key.size)
	}
}

// anySize reports whether some AM in the line passes the test.
func (l *appList) anySize(test func(yarn.Resource) bool) bool {
	for size := range l.sizes {
		if test(size) {
			return true
		}
	}
	return false
}

// admit takes out, in order, each application that fits. Taking one must never make another fit. The order is total,
// so that of the map does not show.
func (l *appList) admit(fits func(*app) bool, take func(*app)) {
	next := groupHeap{order: l.order}
	for _, in := range l.groups {
		if fits(in.apps[0]) {
			next.groups = append(next.groups, in)
		}
	}
	for heap.Init(&next); next.Len() > 0; {
		in := heap.Pop(&next).(*appGroup)
		if a := in.apps[0]; fits(a) {
			l.remove(a)
			take(a)
			if len(in.apps) > 0 {
				heap.Push(&next, in)
			}
		}
	}
}

// groupHeap is a heap of lanes, by their first applications.
type groupHeap struct {
	order  func(a, b *app) int
	groups []*appGroup
}

func (f *groupHeap) Len() int           { return len(f.groups) }
func (f *groupHeap) Less(i, j int) bool { return f.order(f.groups[i].apps[0], f.groups[j].apps[0]) < 0 }
func (f *groupHeap) Swap(i, j int)      { f.groups[i], f.groups[j] = f.groups[j], f.groups[i] }
func (f *groupHeap) Push(in any)        { f.groups = append(f.groups, in.(*appGroup)) }

func (f *groupHeap) Pop() any {
	last := f.groups[len(f.groups)-1]
	f.groups = f.groups[:len(f.groups)-1]
	return last
}
