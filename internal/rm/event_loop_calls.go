package rm

import (
	"context"
	"fmt"
	"time"

	"heddle/internal/rm/core"
	"heddle/internal/yarn"
)

// These are the ways in which other goroutines send inputs to the event loop.

const (
	// writeTimeout is how long a call waits for its change to be durable. The change is still made after that.
	writeTimeout = 30 * time.Second
	// hangUpTimeout is how much longer it waits once its caller has gone, so that the audit log can record the outcome.
	// It is short because a port that is closing waits for its calls.
	hangUpTimeout = time.Second
	// healthTimeout is how long the loop may take to answer a check of its health.
	healthTimeout = 5 * time.Second
)

var (
	errStopping = yarn.ErrRetriable.Errorf("the ResourceManager is stopping")

	// These two answer a call that the loop has been given, so its change may be made all the same.
	errStoppedMidway = yarn.ErrRetriable.Errorf("the ResourceManager is stopping, and may or may not have made this change")
	errNotYetStored  = yarn.ErrRetriable.Errorf(
		"the ResourceManager has not been able to store this change yet; check its state directory or ZooKeeper")
)

// notify sends an input that has no reply. It waits only while the inbox is full.
func (l *eventLoop) notify(ctx context.Context, input core.Input) error {
	err := l.events.Send(ctx, envelope{input: input})
	if err != nil {
		return errStopping
	}
	return nil
}

// notifyFirst is notify, by the priority lane. It fails only when the daemon is stopping, and then nobody needs the input.
func (l *eventLoop) notifyFirst(ctx context.Context, input core.Input) {
	_ = l.events.SendPriority(ctx, envelope{input: input})
}

// call is for an input that is answered in its own turn. Once that is sent, it waits for the reply even if ctx ends, since
// a session must remember what the core has done.
func call[R any](ctx context.Context, l *eventLoop, c core.Call[R]) (R, error) {
	return callBy(ctx, l, l.events.Send, c, nil)
}

// callFirst is call, by the priority lane.
func callFirst[R any](ctx context.Context, l *eventLoop, c core.Call[R]) (R, error) {
	return callBy(ctx, l, l.events.SendPriority, c, nil)
}

// callDurably is for an input whose reply waits for a write.
func callDurably[R any](ctx context.Context, l *eventLoop, c core.Call[R]) (R, error) {
	waiting, giveUp := context.WithTimeout(context.WithoutCancel(ctx), writeTimeout)
	defer giveUp()
	stopWatchingCaller := context.AfterFunc(ctx, func() { time.AfterFunc(hangUpTimeout, giveUp) })
	defer stopWatchingCaller()
	return callBy(waiting, l, l.events.Send, c, waiting.Done())
}

// checkHealth sends a call through the inbox, so it fails both if the loop has stopped and if it has fallen far behind.
func (l *eventLoop) checkHealth(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, healthTimeout)
	defer cancel()
	_, err := callBy(ctx, l, l.events.Send, core.Ping{}, ctx.Done())
	if err != nil {
		return fmt.Errorf("the scheduling loop has not answered within %v", healthTimeout)
	}
	return nil
}

// callBy sends a call by one of the two lanes, and waits for its reply or for giveUp.
func callBy[R any](
	ctx context.Context, l *eventLoop, send func(context.Context, envelope) error, c core.Call[R], giveUp <-chan struct{},
) (R, error) {
	var none R
	replies := l.replyChannels.Get().(chan core.Reply)
	err := send(ctx, envelope{input: c, reply: replies})
	if err != nil {
		return none, errStopping
	}
	select {
	case reply := <-replies:
		l.replyChannels.Put(replies) // only here: in the other cases the reply may still come
		return core.Result(c, reply)
	case <-l.events.Stopped():
		return none, errStoppedMidway
	case <-giveUp:
		return none, errNotYetStored
	}
}
