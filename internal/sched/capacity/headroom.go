package capacity

import (
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// currentLimit is the most that a leaf could hold now: what it uses, plus what is available under its own maximum
// capacity and that of every ancestor.
func (q *queue) currentLimit() yarn.Resource {
	available := sched.Unlimited
	for a := q.account; a != nil; a = a.Parent {
		available = available.Min(a.Available())
	}
	return q.calc.roundDown(available.Add(q.account.Used).Max(yarn.Resource{}))
}

// Headroom implements sched.SharingPolicy. In one partition it is what is left of the user limit or of the leaf's
// current limit, whichever is less. That is summed over the partitions in which the application has an account. The
// default partition counts only if the application has its AM, containers or asks there.
// Hadoop: AbstractLeafQueue.getHeadroom.
func (*policy) Headroom(app *sched.App) (headroom yarn.Resource) {
	for a := range app.Accounts() {
		if a.Partition != app.AMPartition && a.Partition.Index == 0 && a.Containers+a.PendingContainers == 0 {
			continue
		}
		user := userOf(a.Parent)
		leaf := user.leaf
		forUser := user.userLimit().Sub(a.Parent.Used)
		forQueue := leaf.currentLimit().Sub(leaf.account.Used)
		headroom = headroom.Add(leaf.calc.roundDown(forUser.Min(forQueue).Max(yarn.Resource{})))
	}
	return headroom
}
