package sched

import (
	"time"

	"heddle/internal/yarn"
)

// An Inspector is a Policy with more to say of a queue than its Report holds.
type Inspector interface {
	Inspect(q *Queue) Terms
}

// Terms are a queue's effective settings and limits, in figures. A policy leaves out those that it does not have.
type Terms struct {
	Leaf     bool
	Ordering string
	Minimum  yarn.Resource // the guarantee

	Masters, MasterLimit yarn.Resource // what a leaf's masters are charged, and may hold

	Share, SteadyShare yarn.Resource // Fair's

	// The rest is Capacity's.
	Part, MaxPart           float32 // of the cluster
	Mode                    string  // percentage, weight or absolute
	Creation, Creates       string  // how it was made, and how it makes queues
	Priority, AppPriority   int
	MaxApps, MaxAppsPerUser int
	UserPercent, UserFactor float32
	MasterShare             float32
	UserMasterLimit         yarn.Resource
	Lifetime                time.Duration
	Users                   []UserTerms
}

// UserTerms are one user's standing in a leaf.
type UserTerms struct {
	Name                 string
	Weight               float32
	Active, Waiting      int // applications
	Busy                 bool
	Used, Limit          yarn.Resource
	Masters, MasterLimit yarn.Resource
}
