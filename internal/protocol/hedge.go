package protocol

import (
	"context"
	"errors"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"heddle/internal/protocol/wire"
	"heddle/internal/rpc"
	"heddle/internal/yarn"
)

// hedgeDelay is how long a call waits for one ResourceManager before it is sent to the others as well. One that is
// frozen, or whose machine is gone, sends no error, so its callers would otherwise wait the two minutes of an RPC's
// timeout.
const hedgeDelay = time.Second

// callHedged calls the server at the index first, and after hedgeDelay the others too. It returns the index of the one
// that answered. Only ResourceManagers come in groups, and all their calls are safe to repeat. Hadoop's
// RequestHedgingRMFailoverProxyProvider is similar, but calls them all at once.
func (c *client) callHedged(ctx context.Context, first int, method string, request, reply proto.Message) (answered int, err error) {
	if len(c.servers) == 1 {
		return first, c.callServer(ctx, first, method, request, reply)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	kind := reply.ProtoReflect().Type()
	found := make(chan hedgedAnswer, len(c.servers))
	var hedges sync.WaitGroup
	for i := range c.servers {
		if i != first {
			hedges.Go(func() {
				if a, ok := c.hedge(ctx, i, method, request, kind.New().Interface); ok {
					found <- a
					cancel()
				}
			})
		}
	}
	err = c.callServer(ctx, first, method, request, reply)
	cancel()
	hedges.Wait()
	if len(found) == 0 {
		return first, err
	}
	a := <-found
	proto.Reset(reply)
	proto.Merge(reply, a.reply)
	return a.server, a.err
}

// A hedgedAnswer is an answer from a server other than the one that was called first.
type hedgedAnswer struct {
	server int
	reply  proto.Message
	err    error
}

// hedge repeats a call after each hedgeDelay, until the server answers as the active ResourceManager or ctx ends.
func (c *client) hedge(
	ctx context.Context, server int, method string, request proto.Message, newReply func() proto.Message,
) (hedgedAnswer, bool) {
	for {
		select {
		case <-time.After(hedgeDelay):
		case <-ctx.Done():
			return hedgedAnswer{}, false
		}
		reply := newReply()
		err := c.callServer(ctx, server, method, request, reply)
		if _, refused := errors.AsType[*yarn.Error](err); err == nil || refused && !errors.Is(err, yarn.ErrStandby) {
			return hedgedAnswer{server, reply, err}, true
		}
	}
}

func (c *client) callServer(ctx context.Context, server int, method string, request, reply proto.Message) error {
	err := c.servers[server].Call(ctx, method, request, reply)
	if _, lost := errors.AsType[*rpc.ConnError](err); lost {
		return err
	}
	if refused, ok := errors.AsType[*rpc.Error](err); ok {
		return wire.Refusal(refused.Class, refused.Message)
	}
	return err
}
