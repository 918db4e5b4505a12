package core

func (in Reconfigure) apply(c *Core, ticket Ticket) {
	c.reply(ticket, nil, c.sched.Reconfigure(in.Queues))
}

func (in SetRules) apply(c *Core, ticket Ticket) {
	c.rules = in.Rules
	c.reply(ticket, nil, nil)
}
