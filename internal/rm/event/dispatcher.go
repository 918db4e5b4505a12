// Package event feeds one handler from many goroutines. The handler runs on a
// single goroutine, so what it owns needs no lock. It works in batches: each call
// of it gets whatever has queued up, and says when the next one is due if nothing
// else arrives. Hadoop: AsyncDispatcher, which takes one event at a time.
package event

import (
	"context"
	"errors"
	"time"
)

// ErrStopped is what senders get once the dispatcher has stopped.
var ErrStopped = errors.New("the dispatcher has stopped")

// A Handler takes one batch. That is reused, so it must not be kept. The
// handler returns when it wants a call even without events: the zero time for
// never, and any time that is not in the future for at once. It must not send
// to its own dispatcher, since a full inbox would deadlock.
type Handler[E any] func(batch []E) (wake time.Time)

// A Dispatcher hands events to its handler in the order they were sent, those
// sent with priority first.
type Dispatcher[E any] struct {
	inbox, priority chan E // bounded, so overload slows the sender
	maxBatch        int
	handle          Handler[E]
	stopped         chan struct{}
}

// New returns a dispatcher whose two channels each hold capacity events, and whose
// handler gets at most maxBatch events at a time.
func New[E any](capacity, maxBatch int, handle Handler[E]) *Dispatcher[E] {
	return &Dispatcher[E]{
		inbox:    make(chan E, capacity),
		priority: make(chan E, capacity),
		maxBatch: maxBatch,
		handle:   handle,
		stopped:  make(chan struct{}),
	}
}

// Send queues e, and waits while the inbox is full.
func (d *Dispatcher[E]) Send(ctx context.Context, e E) error { return d.send(ctx, d.inbox, e) }

// SendPriority queues e ahead of the inbox, in a channel that a full inbox does not block.
func (d *Dispatcher[E]) SendPriority(ctx context.Context, e E) error {
	return d.send(ctx, d.priority, e)
}

func (d *Dispatcher[E]) send(ctx context.Context, ch chan<- E, e E) error {
	select {
	case <-d.stopped:
		return ErrStopped
	default:
	}
	select {
	case ch <- e:
		return nil
	case <-d.stopped:
		return ErrStopped
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Stopped is closed when Run has returned. Events still queued are dropped, so
// whoever waits for an answer to one should also wait for this.
func (d *Dispatcher[E]) Stopped() <-chan struct{} { return d.stopped }

// Waiting counts the events in each of the two channels.
func (d *Dispatcher[E]) Waiting() (inbox, priority int) { return len(d.inbox), len(d.priority) }

// Run calls the handler until ctx is cancelled. The first call is at once, so that
// a handler that starts with deadlines can say when to wake it.
func (d *Dispatcher[E]) Run(ctx context.Context, ready func()) error {
	defer close(d.stopped)
	ready()
	clock := alarm{timer: time.NewTimer(time.Hour)}
	clock.timer.Stop()
	defer clock.timer.Stop()
	batch := make([]E, 0, d.maxBatch)
	for ctx.Err() == nil {
		batch = d.drain(batch)
		wake := d.handle(batch)
		clear(batch)
		batch = batch[:0]
		if wake.IsZero() || time.Until(wake) > 0 {
			clock.set(wake)
			batch = d.wait(ctx, &clock, batch)
		}
	}
	return nil
}

// wait blocks until a call of the handler is due, and adds to batch the event that made it so.
func (d *Dispatcher[E]) wait(ctx context.Context, clock *alarm, batch []E) []E {
	if len(d.priority) > 0 || len(d.inbox) > 0 {
		return batch // select would choose between the channels at random
	}
	select {
	case e := <-d.priority:
		return append(batch, e)
	case e := <-d.inbox:
		return append(batch, e)
	case <-clock.timer.C:
		clock.at = time.Time{}
	case <-ctx.Done():
	}
	return batch
}

// drain adds what is waiting. Only Run receives, so a channel that is not empty cannot block.
func (d *Dispatcher[E]) drain(batch []E) []E {
	for _, ch := range [...]chan E{d.priority, d.inbox} {
		for len(batch) < d.maxBatch && len(ch) > 0 {
			batch = append(batch, <-ch)
		}
	}
	return batch
}

// An alarm is a timer that is touched only when its time changes.
type alarm struct {
	timer *time.Timer
	at    time.Time // zero while the timer is off
}

func (a *alarm) set(at time.Time) {
	switch {
	case at.Equal(a.at):
	case at.IsZero():
		a.timer.Stop()
	default:
		a.timer.Reset(time.Until(at))
	}
	a.at = at
}
