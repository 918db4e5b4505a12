package rm

import (
	"context"
	"sync"
	"time"

	"heddle/internal/protocol/wire"
	"heddle/internal/rm/core"
	"heddle/internal/rm/event"
	"heddle/internal/yarn"
)

const (
	inboxSize = 4096 // beyond which callers wait
	batchSize = 256  // inputs that are taken from it at once

	// shortestTurn is a few inputs, so that the room which a heartbeat frees is granted while the books of its node and
	// queues are still in the processor's cache.
	shortestTurn = 4

	// writeTimeout is how long a call waits for its change to be durable. The change is still made if that ends.
	writeTimeout = 30 * time.Second
	// hangUpTimeout is how long it waits on once its caller has gone, so that the audit log can say what came of it.
	// It is short because a port that is closing waits for its calls.
	hangUpTimeout = time.Second
)

// The eventLoop is the only writer of the core. Readers copy what they need between two turns, under the same lock, so
// they see everything that was acknowledged before they asked.
type eventLoop struct {
	events   *event.Dispatcher[envelope]
	carryOut func(*core.Effects)
	channels sync.Pool // for replies

	lock coreLock
	core *core.Core

	tickets  core.Ticket
	callers  map[core.Ticket]chan<- core.Reply
	batch    []core.Event
	overhead int // of the last turn
}

type envelope struct {
	input core.Input
	reply chan<- core.Reply // nil for news
}

func newEventLoop(c *core.Core, carryOut func(*core.Effects)) *eventLoop {
	l := &eventLoop{core: c, carryOut: carryOut, callers: map[core.Ticket]chan<- core.Reply{}}
	l.channels.New = func() any { return make(chan core.Reply, 1) }
	l.events = event.New(inboxSize, batchSize, l.handleBatch)
	return l
}

// run takes a first turn before it is ready, so that recovered AMs have their sessions when the ports open.
func (l *eventLoop) run(ctx context.Context, ready func()) error {
	l.turn(nil)
	err := l.events.Run(ctx, ready)
	l.turn([]envelope{{input: core.SaveUsage{}}}) // the store stops after the loop, and commits what is pending first
	return err
}

// handleBatch works a batch off in turns. They grow longer where scheduling has a cost of its own, so that inputs share it.
// Once a turn leaves work that is due, the next takes all the rest: each would do a turn's fill of that work, while the
// other lane waits.
func (l *eventLoop) handleBatch(envelopes []envelope) time.Time {
	for behind := false; ; {
		n := len(envelopes)
		if !behind {
			n = min(shortestTurn+l.overhead/shortestTurn, n)
		}
		wake := l.turn(envelopes[:n])
		if envelopes = envelopes[n:]; len(envelopes) == 0 {
			return wake
		}
		behind = !wake.IsZero() && time.Until(wake) <= 0
	}
}

func (l *eventLoop) turn(envelopes []envelope) time.Time {
	for _, e := range envelopes {
		var ticket core.Ticket
		if e.reply != nil {
			l.tickets++
			ticket, l.callers[l.tickets] = l.tickets, e.reply
		}
		l.batch = append(l.batch, core.Event{Ticket: ticket, Input: e.input})
	}
	l.lock.turns.Lock()
	effects := l.core.Turn(time.Now(), l.batch)
	l.lock.turns.Unlock()
	for _, e := range l.batch {
		if report, ok := e.Input.(core.NodeReported); ok {
			wire.Recycle(report.Heartbeat.Containers)
		}
	}
	clear(l.batch)
	l.batch, l.overhead = l.batch[:0], effects.Overhead

	l.carryOut(effects)
	for _, reply := range effects.Replies {
		if caller := l.callers[reply.Ticket]; caller != nil {
			caller <- reply
			delete(l.callers, reply.Ticket)
		}
	}
	return effects.Wake
}

var (
	errStopping = yarn.ErrRetriable.Errorf("the ResourceManager is stopping")

	// These two answer a call that the loop has been given, so its change may be made all the same.
	errStoppedMidway = yarn.ErrRetriable.Errorf("the ResourceManager is stopping, and may or may not have made this change")
	errNotYetStored  = yarn.ErrRetriable.Errorf(
		"the ResourceManager has not been able to store this change yet; check its state directory or ZooKeeper")
)

// notify passes on news. It waits only while the inbox is full.
func (l *eventLoop) notify(ctx context.Context, input core.Input) error {
	if l.events.Send(ctx, envelope{input: input}) != nil {
		return errStopping
	}
	return nil
}

// notifyFirst passes on news ahead of the inbox. It fails only when the daemon is stopping, and then nobody needs it.
func (l *eventLoop) notifyFirst(ctx context.Context, input core.Input) {
	_ = l.events.SendPriority(ctx, envelope{input: input})
}

// call is for an input that is answered in its own turn. Once sent, it waits for the answer even if ctx ends, since a
// session must remember what the core has done.
func call[R any](ctx context.Context, l *eventLoop, c core.Call[R]) (R, error) {
	return callBy(ctx, l, l.events.Send, c, nil)
}

// callFirst is call, ahead of the inbox.
func callFirst[R any](ctx context.Context, l *eventLoop, c core.Call[R]) (R, error) {
	return callBy(ctx, l, l.events.SendPriority, c, nil)
}

// callDurably is for an input whose answer waits for a write.
func callDurably[R any](ctx context.Context, l *eventLoop, c core.Call[R]) (R, error) {
	waiting, giveUp := context.WithTimeout(context.WithoutCancel(ctx), writeTimeout)
	defer giveUp()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(hangUpTimeout, giveUp) })()
	return callBy(waiting, l, l.events.Send, c, waiting.Done())
}

// callBy sends a call by one of the two lanes, and waits for its reply or for giveUp.
func callBy[R any](
	ctx context.Context, l *eventLoop, send func(context.Context, envelope) error, c core.Call[R], giveUp <-chan struct{},
) (R, error) {
	var none R
	replies := l.channels.Get().(chan core.Reply)
	if send(ctx, envelope{c, replies}) != nil {
		return none, errStopping
	}
	select {
	case reply := <-replies:
		l.channels.Put(replies)
		return core.Result(c, reply)
	case <-l.events.Stopped():
		return none, errStoppedMidway
	case <-giveUp:
		return none, errNotYetStored
	}
}
