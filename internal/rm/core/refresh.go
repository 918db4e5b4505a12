package core

import "heddle/internal/sched"

func (in Reconfigure) serve(c *Core, from sender[Done]) {
	err := c.sched.Reconfigure(in.Queues)
	if err == nil {
		c.RestoreUsage(in.Past)
	}
	from.replyOrFail(Done{}, err)
}

// RestoreUsage gives the scheduler the stored usage for its queues' half-lives, which may be nil.
func (c *Core) RestoreUsage(past *sched.PastUsage) { c.sched.RestoreUsage(past) }

func (in SetRules) serve(c *Core, from sender[Done]) {
	c.rules = in.Rules
	from.reply(Done{})
}

// SetMaxPriority is an operator's refreshClusterMaxPriority.
type SetMaxPriority struct{ Priority int32 }

func (in SetMaxPriority) serve(c *Core, from sender[Done]) {
	c.sched.SetMaxPriority(in.Priority)
	from.reply(Done{})
}

// MaxPriority is the highest priority that an application may be given.
func (c *Core) MaxPriority() int32 { return c.sched.Settings().MaxPriority }
