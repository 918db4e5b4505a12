package protocol

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"heddle/internal/protocol/wire"
	"heddle/internal/rpc"
	"heddle/internal/yarn"
)

// hedgeDelay is how long one ResourceManager may owe an answer before the others are asked as well. One that is frozen, or
// whose machine is gone, refuses nothing, and would otherwise hold its callers for the two minutes of an RPC's timeout.
const hedgeDelay = time.Second

// callHedged calls one peer, and says which answered. Only a ResourceManager has peers, and all its calls are safe to repeat.
func (c *client) callHedged(ctx context.Context, first int, method string, request, reply proto.Message) (answered int, err error) {
	if len(c.servers) == 1 {
		return first, c.callServer(ctx, first, method, request, reply)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	kind, found := reply.ProtoReflect().Type(), make(chan hedgedAnswer, len(c.servers))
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

// A hedgedAnswer is an answer from another peer than the one that was asked first.
type hedgedAnswer struct {
	server int
	reply  proto.Message
	err    error
}

// hedge repeats a call after each silence, until the peer answers as the active one or ctx ends.
func (c *client) hedge(ctx context.Context, server int, method string, request proto.Message, newReply func() proto.Message) (hedgedAnswer, bool) {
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

// ActiveWeb is the web address of the active ResourceManager. With failover, it asks them all at once.
func (s Settings) ActiveWeb(ctx context.Context) (string, error) {
	if s.Peers == nil {
		return s.Web, nil
	}
	ctx, cancel := context.WithTimeout(ctx, 3*hedgeDelay)
	defer cancel()
	all := s.AtEachPeer(s.Web)
	answers := make(chan string, len(all))
	for _, address := range all {
		go func() {
			if !isActive(ctx, address) {
				address = ""
			}
			answers <- address
		}()
	}
	for range all {
		if address := <-answers; address != "" {
			return address, nil
		}
	}
	return "", fmt.Errorf("%w from an active ResourceManager at %s", ErrUnreachable, strings.Join(all, " or "))
}

func isActive(ctx context.Context, address string) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/isActive", nil)
	if err != nil {
		return false
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request) // straight there: no proxy, no redirect
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}
