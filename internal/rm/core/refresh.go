package core

func (in Reconfigure) serve(c *Core, from sender[Done]) {
	from.replyOrFail(Done{}, c.sched.Reconfigure(in.Queues))
}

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
