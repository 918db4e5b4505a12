package core

func (in Reconfigure) serve(c *Core, from sender[Done]) {
	from.replyOrFail(Done{}, c.sched.Reconfigure(in.Queues))
}

func (in SetRules) serve(c *Core, from sender[Done]) {
	c.rules = in.Rules
	from.reply(Done{})
}
