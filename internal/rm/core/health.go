package core

import (
	"time"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// SchedulerHealth is what the scheduler has done last. Hadoop: SchedulerHealth.
type SchedulerHealth struct {
	LastTurn                       time.Time
	Allocated, Released, Preempted Operations
	Reserved                       sched.Reserved
}

// Operations sums up those of one kind in the last turn that had any, and names the last of them.
type Operations struct {
	Count     int64
	Size      yarn.Resource
	Node      yarn.NodeID
	Container yarn.ContainerID
	Queue     string

	turn time.Time
}

func (o *Operations) add(ct *container) {
	if now := ct.app.core.now; !o.turn.Equal(now) {
		*o = Operations{turn: now}
	}
	o.Count++
	o.Size = o.Size.Add(ct.Size)
	o.Node = ct.node.id
	o.Container = ct.ID
	o.Queue = ct.app.Queue
}

// SchedulerHealth describes the last operations.
func (c *Core) SchedulerHealth() SchedulerHealth {
	health := c.health
	health.LastTurn = c.now
	return health
}

// grantRate counts the containers that are granted in one second of the clock, and in the one before.
type grantRate struct {
	second            int64
	current, previous int64
}

func (r *grantRate) at(now time.Time) grantRate {
	switch second := now.Unix(); second {
	case r.second:
		return *r
	case r.second + 1:
		return grantRate{second: second, previous: r.current}
	default:
		return grantRate{second: second}
	}
}

func (c *Core) noteGrant(ct *container) {
	c.health.Allocated.add(ct)
	c.grantRate = c.grantRate.at(c.now)
	c.grantRate.current++
}

// GrantsPerSecond counts the containers that were granted in the last whole second. Hadoop: ClusterMetrics.containerAssignedPerSecond.
func (c *Core) GrantsPerSecond(now time.Time) int64 { return c.grantRate.at(now).previous }
