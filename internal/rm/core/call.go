package core

import (
	"time"

	"heddle/internal/yarn"
)

// A Call is an Input whose sender waits for a value of type R, or an error. Each call gets exactly one Reply, in its
// own turn or a later one. The exception is a NodeRemoved with Lost, which nobody waits for.
type Call[R any] interface {
	Input
	serve(c *Core, from sender[R])
}

// Done is the value of a call that only succeeds or fails.
type Done struct{}

// A Ticket pairs a call with its Reply. The sender chooses it.
type Ticket uint64

// A Reply answers a call. Result reads its value.
type Reply struct {
	Ticket Ticket
	Err    error
	value  any // an R of the Call[R]; nil if Err is set
}

// Result returns the value and the error in the reply to a call. The call's type decides the value's.
func Result[R any](_ Call[R], reply Reply) (value R, err error) {
	if reply.Err != nil {
		return value, reply.Err
	}
	return reply.value.(R), nil
}

// ValueOf returns a reply's value if that is an R. It is for code that sees replies without their calls, such as a trace.
func ValueOf[R any](reply Reply) (R, bool) {
	value, ok := reply.value.(R)
	return value, ok
}

// A sender is whoever waits for the reply to a Call[R]. Replies are made only through it, so none can hold a value of
// another type.
type sender[R any] struct {
	core   *Core
	ticket Ticket
}

func (from sender[R]) replyOf(value R) Reply { return Reply{Ticket: from.ticket, value: value} }

func (from sender[R]) reply(value R) { from.core.send(from.replyOf(value)) }

func (from sender[R]) fail(err error) { from.core.send(Reply{Ticket: from.ticket, Err: err}) }

// replyOrFail fails the call if err is not nil.
func (from sender[R]) replyOrFail(value R, err error) {
	if err != nil {
		from.fail(err)
	} else {
		from.reply(value)
	}
}

// replyOnceWritten replies when the last write so far is durable.
func (from sender[R]) replyOnceWritten(value R) {
	from.core.onceWritten(func() { from.reply(value) })
}

func (c *Core) send(reply Reply) { c.effects.Replies = append(c.effects.Replies, reply) }

// Every call, with the type of its reply.

func (in Submit) apply(c *Core, t Ticket)      { in.serve(c, sender[Done]{c, t}) }
func (in Kill) apply(c *Core, t Ticket)        { in.serve(c, sender[bool]{c, t}) }
func (in FailAttempt) apply(c *Core, t Ticket) { in.serve(c, sender[Done]{c, t}) }
func (in Move) apply(c *Core, t Ticket)        { in.serve(c, sender[Done]{c, t}) }
func (in SetPriority) apply(c *Core, t Ticket) { in.serve(c, sender[int32]{c, t}) }
func (in SetExpiry) apply(c *Core, t Ticket)   { in.serve(c, sender[time.Time]{c, t}) }
func (in Signal) apply(c *Core, t Ticket)      { in.serve(c, sender[Done]{c, t}) }

func (in Register) apply(c *Core, t Ticket)   { in.serve(c, sender[yarn.RegisterAMResponse]{c, t}) }
func (in Allocate) apply(c *Core, t Ticket)   { in.serve(c, sender[*yarn.AllocateResponse]{c, t}) }
func (in Unregister) apply(c *Core, t Ticket) { in.serve(c, sender[Done]{c, t}) }

func (in NodeRegistered) apply(c *Core, t Ticket) { in.serve(c, sender[yarn.Resource]{c, t}) }
func (in NodeRemoved) apply(c *Core, t Ticket)    { in.serve(c, sender[Done]{c, t}) }

func (in Reconfigure) apply(c *Core, t Ticket)      { in.serve(c, sender[Done]{c, t}) }
func (in SetRules) apply(c *Core, t Ticket)         { in.serve(c, sender[Done]{c, t}) }
func (in SetMaxPriority) apply(c *Core, t Ticket)   { in.serve(c, sender[Done]{c, t}) }
func (in ListNodeSizes) apply(c *Core, t Ticket)    { in.serve(c, sender[Done]{c, t}) }
func (in Exclude) apply(c *Core, t Ticket)          { in.serve(c, sender[Done]{c, t}) }
func (in ResizeNodes) apply(c *Core, t Ticket)      { in.serve(c, sender[Done]{c, t}) }
func (in ChangeLabels) apply(c *Core, t Ticket)     { in.serve(c, sender[Done]{c, t}) }
func (in ChangeAttributes) apply(c *Core, t Ticket) { in.serve(c, sender[Done]{c, t}) }
func (in AwaitWrites) apply(c *Core, t Ticket)      { in.serve(c, sender[Done]{c, t}) }
func (in Ping) apply(c *Core, t Ticket)             { in.serve(c, sender[Done]{c, t}) }
