package rm

import (
	"context"
	"sync"
	"time"

	"heddle/internal/histogram"
	"heddle/internal/rm/core"
	"heddle/internal/rm/event"
)

const (
	inboxSize = 4096 // inputs that may wait for the loop; beyond that, their senders wait
	batchSize = 256  // inputs that are taken from the inbox at once

	// shortestTurn is the fewest inputs in a turn, if that many are waiting. It is small so that the resources which a
	// heartbeat frees are granted while the data of its node and queues is still in the processor's cache.
	shortestTurn = 4
)

// The eventLoop is the only writer of the core. In each turn it gives the core a few inputs, has the effects carried out,
// and wakes the callers that have replies. Inputs come by two lanes: the inbox, and a priority lane for the store's
// confirmations and for administrators. Readers copy what they need between two turns (readlock.go), so they see everything
// that was acknowledged before they asked. Hadoop: AsyncDispatcher.
type eventLoop struct {
	events        *event.Dispatcher[envelope]
	carryOut      func(*core.Effects)
	replyChannels sync.Pool
	busy          busyMeter
	turns         histogram.Latency

	lock coreLock
	core *core.Core

	// Only the loop's goroutine uses these.
	lastTicket core.Ticket
	callers    map[core.Ticket]chan<- core.Reply
	batch      []core.Event
	overhead   int // core.Effects.Overhead of the last turn
}

// An envelope is an input on its way to the loop.
type envelope struct {
	input core.Input
	reply chan<- core.Reply // nil unless the input is a call
}

func newEventLoop(c *core.Core, carryOut func(*core.Effects)) *eventLoop {
	l := &eventLoop{core: c, carryOut: carryOut, callers: map[core.Ticket]chan<- core.Reply{}}
	l.replyChannels.New = func() any { return make(chan core.Reply, 1) }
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

// handleBatch divides a batch into turns, and returns when the core next wants one.
//
// Where each turn's scheduling has a fixed overhead, turns take more inputs, which share that cost. And once a turn has
// left scheduling work undone, the next takes the rest of the batch. Otherwise every few inputs would be followed by a full
// turn of that work, while the priority lane waited for the end of the batch.
func (l *eventLoop) handleBatch(envelopes []envelope) time.Time {
	start := time.Now()
	var elapsed time.Duration // when the last turn ended
	behind := false
	for {
		n := len(envelopes)
		if !behind {
			n = min(shortestTurn+l.overhead/shortestTurn, n)
		}
		wake := l.turn(envelopes[:n])
		envelopes = envelopes[n:]
		if len(envelopes) == 0 {
			l.turns.Observe(l.busy.add(start) - elapsed)
			return wake
		}
		began := elapsed
		elapsed = time.Since(start)
		l.turns.Observe(elapsed - began)
		behind = !wake.IsZero() && wake.Sub(start) <= elapsed
	}
}

func (l *eventLoop) turn(envelopes []envelope) time.Time {
	for _, e := range envelopes {
		var ticket core.Ticket
		if e.reply != nil {
			l.lastTicket++
			ticket = l.lastTicket
			l.callers[ticket] = e.reply
		}
		l.batch = append(l.batch, core.Event{Ticket: ticket, Input: e.input})
	}
	l.lock.turns.Lock()
	effects := l.core.Turn(time.Now(), l.batch)
	l.lock.turns.Unlock()
	recycleHeartbeats(l.batch)
	clear(l.batch)
	l.batch = l.batch[:0]
	l.overhead = effects.Overhead

	l.carryOut(effects)
	for _, reply := range effects.Replies {
		if caller := l.callers[reply.Ticket]; caller != nil {
			caller <- reply // the channel has a buffer, so this does not wait even if the caller has given up
			delete(l.callers, reply.Ticket)
		}
	}
	return effects.Wake
}
