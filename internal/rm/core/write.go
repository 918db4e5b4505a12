package core

// An afterWrite is work that may be done once the write with that Seq is durable.
type afterWrite struct {
	seq  uint64
	then func()
}

// write asks the caller to store a change.
func (c *Core) write(w Write) {
	c.lastWriteSeq++
	w.Seq = c.lastWriteSeq
	c.effects.Writes = append(c.effects.Writes, w)
}

// onceWritten puts off work until the write that has just been made is durable.
func (c *Core) onceWritten(then func()) {
	c.afterWrites = append(c.afterWrites, afterWrite{c.lastWriteSeq, then})
}

func (w Written) apply(c *Core, _ Ticket) {
	c.durableSeq = w.Seq
	for len(c.afterWrites) > 0 && c.afterWrites[0].seq <= w.Seq {
		then := c.afterWrites[0].then
		c.afterWrites[0] = afterWrite{}
		c.afterWrites = c.afterWrites[1:]
		then()
	}
}

// AwaitWrites is a call that is answered once every earlier write is durable.
type AwaitWrites struct{}

func (AwaitWrites) serve(c *Core, from sender[Done]) {
	if c.durableSeq == c.lastWriteSeq {
		from.reply(Done{})
	} else {
		from.replyOnceWritten(Done{})
	}
}
