package sched

import "heddle/internal/yarn"

// ResourceUsage is what a queue, a user or an application holds and asks for in one partition. A parent's is the sum
// of its members'. The same type describes a change in those figures. Hadoop: ResourceUsage.
type ResourceUsage struct {
	Containers, PendingContainers int64

	Used    yarn.Resource // includes Reserved under Rules.ChargeReserved
	Pending yarn.Resource // asked for and not yet granted, reserved or not

	Reservations int64
	Reserved     yarn.Resource
	AMUsed       yarn.Resource // the part of Used that AMs hold
}

func (u *ResourceUsage) add(change *ResourceUsage) {
	u.addUsedAndPending(change, 1, yarn.Dimensions)
	u.addReservedAndAM(change, 1)
}

// addUsedAndPending adds all that the grant or end of a task's container changes, in the dimensions that are in use.
func (u *ResourceUsage) addUsedAndPending(change *ResourceUsage, sign int64, dimensions int) {
	u.Containers += sign * change.Containers
	u.PendingContainers += sign * change.PendingContainers
	for i := range u.Used[:dimensions] {
		u.Used[i] += sign * change.Used[i]
		u.Pending[i] += sign * change.Pending[i]
	}
}

// addReservedAndAM adds the other figures, which most changes leave alone.
func (u *ResourceUsage) addReservedAndAM(change *ResourceUsage, sign int64) {
	u.Reservations += sign * change.Reservations
	u.Reserved = u.Reserved.Add(change.Reserved.Times(sign))
	u.AMUsed = u.AMUsed.Add(change.AMUsed.Times(sign))
}

func totalUsage(accounts []*Account) (sum ResourceUsage) {
	for _, a := range accounts {
		sum.add(&a.ResourceUsage)
	}
	return sum
}

// Total adds up the queue's usage in all partitions.
func (q *Queue) Total() ResourceUsage { return totalUsage(q.accounts) }

// Total adds up the application's usage in all partitions.
func (app *App) Total() ResourceUsage { return totalUsage(app.accounts) }

// Allocated is what an account's containers hold, leaving out reservations.
func (s *Scheduler) Allocated(a *Account) yarn.Resource { return s.calc.allocated(&a.ResourceUsage) }

// AllocatedOf is Allocated for any ResourceUsage, such as a Total.
func (s *Scheduler) AllocatedOf(u *ResourceUsage) yarn.Resource { return s.calc.allocated(u) }
