package capacity

import (
	"cmp"
	"container/heap"
	"slices"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// An appList is an ordered set of applications that wait for max-parallel-apps, or for the AM limit. Applications of
// one user, leaf and AM size are alike to every limit, so they form a group. If a group's first application does not
// fit then none does, so admit looks at one application in each group, however many wait.
type appList struct {
	order  func(a, b *app) int
	groups map[groupKey]*appGroup
	sizes  map[yarn.Resource]int // counts the applications by the size of their AM
	users  map[string]int        // counts them by user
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
		l.users = map[string]int{}
	}
	key := groupKey{a.user, a.AMSize}
	group := l.groups[key]
	if group == nil {
		group = &appGroup{}
		l.groups[key] = group
	}
	at, _ := slices.BinarySearchFunc(group.apps, a, l.order)
	group.apps = slices.Insert(group.apps, at, a)
	l.sizes[key.size]++
	l.users[a.User.Name]++
}

func (l *appList) remove(a *app) {
	key := groupKey{a.user, a.AMSize}
	group := l.groups[key]
	if at, _ := slices.BinarySearchFunc(group.apps, a, l.order); at == 0 {
		group.apps[0] = nil
		group.apps = group.apps[1:]
	} else {
		group.apps = slices.Delete(group.apps, at, at+1)
	}
	if len(group.apps) == 0 {
		delete(l.groups, key)
	}
	l.users[a.User.Name]--
	if l.users[a.User.Name] == 0 {
		delete(l.users, a.User.Name)
	}
	l.sizes[key.size]--
	if l.sizes[key.size] == 0 {
		delete(l.sizes, key.size)
	}
}

// anySize reports whether the AM size of some application in the list passes the test.
func (l *appList) anySize(test func(yarn.Resource) bool) bool {
	for size := range l.sizes {
		if test(size) {
			return true
		}
	}
	return false
}

// admit removes, in order, each application that fits, and calls take on it. Taking one must never make another fit.
// The order is total, so the result does not depend on the map's order. With usage half-lives it may not be, so the
// groups are sorted first.
func (l *appList) admit(s *sched.Scheduler, fits func(*app) bool, take func(*app)) {
	next := groupHeap{order: l.order}
	for _, group := range l.groups {
		if fits(group.apps[0]) {
			next.groups = append(next.groups, group)
		}
	}
	if s.RemembersUsage() {
		slices.SortFunc(next.groups, func(a, b *appGroup) int { return l.order(a.apps[0], b.apps[0]) })
		next.order = l.orderByUsage(s)
	}
	heap.Init(&next)
	for next.Len() > 0 {
		group := heap.Pop(&next).(*appGroup)
		if a := group.apps[0]; fits(a) {
			l.remove(a)
			take(a)
			if len(group.apps) > 0 {
				heap.Push(&next, group)
			}
		}
	}
}

// orderByUsage is the list's order with recent usage before age, and after recovery and priority.
func (l *appList) orderByUsage(s *sched.Scheduler) func(a, b *app) int {
	return func(a, b *app) int {
		if a.recovered != b.recovered || a.priority != b.priority && a.leaf == b.leaf {
			return l.order(a, b)
		}
		return cmp.Or(s.CompareByUsage(a.App, b.App), l.order(a, b))
	}
}

// groupHeap is a heap of groups, ordered by their first applications.
type groupHeap struct {
	order  func(a, b *app) int
	groups []*appGroup
}

func (f *groupHeap) Len() int           { return len(f.groups) }
func (f *groupHeap) Less(i, j int) bool { return f.order(f.groups[i].apps[0], f.groups[j].apps[0]) < 0 }
func (f *groupHeap) Swap(i, j int)      { f.groups[i], f.groups[j] = f.groups[j], f.groups[i] }
func (f *groupHeap) Push(group any)     { f.groups = append(f.groups, group.(*appGroup)) }

func (f *groupHeap) Pop() any {
	last := f.groups[len(f.groups)-1]
	f.groups = f.groups[:len(f.groups)-1]
	return last
}
