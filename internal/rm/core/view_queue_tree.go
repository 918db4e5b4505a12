package core

import (
	"time"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// A Standing is what a queue is due, has and wants.
type Standing struct {
	Path, Name    string
	State         yarn.QueueState
	Guarantee     yarn.Resource // under the Fair Scheduler, its fair share of the moment
	MaxCapacity   yarn.Resource
	Used, Pending yarn.Resource
	Apps          int
	Children      []*Standing

	Tenants // Standings leaves them out, since they take a visit to every application
}

// Tenants are the users and the waits of the live applications in a leaf.
type Tenants struct {
	Users   []UserStanding
	Waiting map[sched.Reason]int // applications, now
	Waited  []Waited             // summed over the applications, longest first
}

// A UserStanding is one user's part in a leaf.
type UserStanding struct {
	Name                 string
	Apps                 int
	Used, Pending, Limit yarn.Resource // Limit is zero if the policy has none
	Over                 bool
}

// StandingsIn describes the queue tree in one partition, or returns nil if there is none with that label.
func (c *Core) StandingsIn(label string, lock sched.ReadLock) *Standing {
	if p := c.sched.Partition(label); p != nil {
		return c.standing(c.sched.Root().In(p), 1, lock)
	}
	return nil
}

func (c *Core) standing(account *sched.Account, parentPart float64, lock sched.ReadLock) *Standing {
	q, report, size := account.Queue, c.sched.Policy().Report(account), account.Partition.Size()
	part := float64(report.Capacity)
	if c.sched.Rules().Name != "FairScheduler" { // whose capacities are parts of the cluster already
		part *= parentPart
	}
	s := &Standing{
		Path: q.Path, Name: q.Name, State: report.State, MaxCapacity: account.MaxCapacity.Min(size),
		Used: c.sched.Allocated(account), Pending: account.Pending, Apps: q.Apps,
	}
	for i, amount := range size {
		s.Guarantee[i] = int64(float64(amount)*part + 0.5)
	}
	for child := range c.children(q, lock) {
		s.Children = append(s.Children, c.standing(child.In(account.Partition), part, lock))
	}
	return s
}

// TenantsIn looks into the leaf at path. The users are those of one partition, and the waits those of all.
func (c *Core) TenantsIn(label, path string, now time.Time, lock sched.ReadLock) Tenants {
	t, q, p := Tenants{Waiting: map[sched.Reason]int{}}, c.sched.QueueAt(path), c.sched.Partition(label)
	if q == nil || p == nil || len(q.Children) > 0 {
		return t
	}
	policy := c.sched.Policy()
	for user := range q.In(p).ReadMembers(lock) {
		if user.User == nil { // a refresh has just made a parent of the leaf
			continue
		}
		over, _ := policy.OverLimit(user)
		t.Users = sched.Append(lock, t.Users, UserStanding{
			user.User.Name, user.User.Apps, c.sched.Allocated(user), user.Pending, policy.UserWait(user).Limit, over,
		})
	}
	var waited waitLog
	q.Account().ReadApps(lock, func(entry *sched.App) {
		a := c.apps[entry.ID]
		if reason := a.wait(now).Reason; reason != sched.NotWaiting {
			t.Waiting[reason]++
			waited.add(reason, a.unsampled(now))
		}
		for _, w := range a.waits {
			waited.add(w.Reason, w.For)
		}
	})
	t.Waited = longestFirst(waited)
	return t
}

// AddWaits adds in those of another queue.
func (t *Tenants) AddWaits(other Tenants) {
	if t.Waiting == nil {
		t.Waiting = map[sched.Reason]int{}
	}
	for reason, count := range other.Waiting {
		t.Waiting[reason] += count
	}
	waited := waitLog(t.Waited)
	for _, w := range other.Waited {
		waited.add(w.Reason, w.For)
	}
	t.Waited = longestFirst(waited)
}
