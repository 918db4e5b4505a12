package capacity

import (
	"container/heap"
	"slices"

	"heddle/internal/yarn"
)

// A line holds applications that wait for a limit. Those that every limit treats alike share a lane, so a scan looks
// at one application in each lane, however many wait behind it.
type line struct {
	order func(a, b *app) int
	lanes map[laneKey]*lane
	sizes map[yarn.Resource]int // applications, by the size of their AM
}

type laneKey struct {
	user *member
	size yarn.Resource
}

type lane struct{ apps []*app } // in order

func (l *line) add(a *app) {
	if l.lanes == nil {
		l.lanes, l.sizes = map[laneKey]*lane{}, map[yarn.Resource]int{}
	}
	key := laneKey{a.user, a.AMSize}
	in := l.lanes[key]
	if in == nil {
		in = &lane{}
		l.lanes[key] = in
	}
	at, _ := slices.BinarySearchFunc(in.apps, a, l.order)
	in.apps = slices.Insert(in.apps, at, a)
	l.sizes[key.size]++
}

func (l *line) remove(a *app) {
	key := laneKey{a.user, a.AMSize}
	in := l.lanes[key]
	if at, _ := slices.BinarySearchFunc(in.apps, a, l.order); at == 0 {
		in.apps[0], in.apps = nil, in.apps[1:]
	} else {
		in.apps = slices.Delete(in.apps, at, at+1)
	}
	if len(in.apps) == 0 {
		delete(l.lanes, key)
	}
	if l.sizes[key.size]--; l.sizes[key.size] == 0 {
		delete(l.sizes, key.size)
	}
}

// anySize reports whether some AM in the line passes the test.
func (l *line) anySize(test func(yarn.Resource) bool) bool {
	for size := range l.sizes {
		if test(size) {
			return true
		}
	}
	return false
}

// admit takes out, in order, each application that fits. Taking one must never make another fit. The order is total,
// so that of the map does not show.
func (l *line) admit(fits func(*app) bool, take func(*app)) {
	next := fronts{order: l.order}
	for _, in := range l.lanes {
		if fits(in.apps[0]) {
			next.lanes = append(next.lanes, in)
		}
	}
	for heap.Init(&next); next.Len() > 0; {
		in := heap.Pop(&next).(*lane)
		if a := in.apps[0]; fits(a) {
			l.remove(a)
			take(a)
			if len(in.apps) > 0 {
				heap.Push(&next, in)
			}
		}
	}
}

// fronts is a heap of lanes, by their first applications.
type fronts struct {
	order func(a, b *app) int
	lanes []*lane
}

func (f *fronts) Len() int           { return len(f.lanes) }
func (f *fronts) Less(i, j int) bool { return f.order(f.lanes[i].apps[0], f.lanes[j].apps[0]) < 0 }
func (f *fronts) Swap(i, j int)      { f.lanes[i], f.lanes[j] = f.lanes[j], f.lanes[i] }
func (f *fronts) Push(in any)        { f.lanes = append(f.lanes, in.(*lane)) }

func (f *fronts) Pop() any {
	last := f.lanes[len(f.lanes)-1]
	f.lanes = f.lanes[:len(f.lanes)-1]
	return last
}
