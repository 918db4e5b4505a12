package sched

import (
	"cmp"
	"time"

	"heddle/internal/yarn"
)

// An Inspector is a Policy with more to say of a queue than its Report holds.
type Inspector interface {
	Inspect(queue *Account, lock ReadLock) QueueLimits
	// Guarantee is the Minimum of Inspect alone, at a fraction of the cost.
	Guarantee(queue *Account) yarn.Resource
	// CompleteReport adds the Partitions or the Shares.
	CompleteReport(report *yarn.QueueReport, q *Queue, lock ReadLock)
}

// A UserInspector is an Inspector that has limits for each user in a leaf.
type UserInspector interface {
	InspectUser(user *Account) UserLimits
}

// QueueLimits are a queue's effective settings and limits in one partition, in figures. A policy leaves out those that it does not have.
type QueueLimits struct {
	Leaf     bool
	Ordering string
	Minimum  yarn.Resource // the guarantee

	AMUsed, AMLimit yarn.Resource // what a leaf's AMs are charged, and may hold

	Share, SteadyShare yarn.Resource // Fair's

	// The rest is Capacity's.
	Part, MaxPart           float32       // of the cluster
	SetMin, SetMax          yarn.Resource // where they are written as amounts
	Mode                    string        // percentage, weight or absolute
	Creation, Creates       string        // how it was made, and how it makes queues
	Priority, AppPriority   int
	MaxApps, MaxAppsPerUser int
	UserPercent, UserFactor float32
	AMShare                 float32
	UserAMLimit             yarn.Resource
	Lifetime                time.Duration
}

// UserLimits are one user's standing in a leaf.
type UserLimits struct {
	Name                           string
	Weight                         float32
	Active, Waiting                int // applications
	Busy                           bool
	Used, Reserved, Pending, Limit yarn.Resource
	AMUsed, AMLimit                yarn.Resource
}

// PendingRequests gives the * row of each open ask, in the order in which they are served.
func (app *App) PendingRequests(lock ReadLock) (rows []yarn.ResourceRequest) {
	for key, k := range app.asks {
		if k.Count > 0 && !key.grows {
			rows = Append(lock, rows, yarn.ResourceRequest{
				ResourceName: yarn.Anywhere, Priority: key.priority, RequestID: key.id, Size: k.Size, Count: k.Count, NoRelaxLocality: k.NoRelaxLocality,
				Label: k.account.Partition.Label,
			})
		}
		lock.Yield()
	}
	Sort(lock, rows, func(a, b yarn.ResourceRequest) int {
		return cmp.Or(cmp.Compare(a.Priority, b.Priority), cmp.Compare(a.RequestID, b.RequestID))
	})
	return rows
}

// Blacklist lists the hosts and racks that the application has blacklisted.
func (app *App) Blacklist(lock ReadLock) (places []string) {
	for place := range app.blacklist {
		places = Append(lock, places, place)
		lock.Yield()
	}
	Sort(lock, places, cmp.Compare)
	return places
}
