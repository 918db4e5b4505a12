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

// silence is how long one ResourceManager may owe an answer before the others are asked as well. One that is frozen, or
// whose machine is gone, refuses nothing, and would otherwise hold its callers for the two minutes of an RPC's timeout.
const silence = time.Second

// ask calls one peer, and says which answered. Only a ResourceManager has peers, and all its calls are safe to repeat.
func (c *client) ask(ctx context.Context, first int, method string, request, reply proto.Message) (answered int, err error) {
	if len(c.peers) == 1 {
		return first, c.callPeer(ctx, first, method, request, reply)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	kind, found := reply.ProtoReflect().Type(), make(chan sighting, len(c.peers))
	var scouts sync.WaitGroup
	for i := range c.peers {
		if i != first {
			scouts.Go(func() {
				if a, ok := c.scout(ctx, i, method, request, kind.New().Interface); ok {
					found <- a
					cancel()
				}
			})
		}
	}
	err = c.callPeer(ctx, first, method, request, reply)
	cancel()
	scouts.Wait()
	if len(found) == 0 {
		return first, err
	}
	a := <-found
	proto.Reset(reply)
	proto.Merge(reply, a.reply)
	return a.peer, a.err
}

// A sighting is an answer from another peer than the one that was asked first.
type sighting struct {
	peer  int
	reply proto.Message
	err   error
}

// scout repeats a call after each silence, until the peer answers as the active one or ctx ends.
func (c *client) scout(ctx context.Context, peer int, method string, request proto.Message, newReply func() proto.Message) (sighting, bool) {
	for {
		select {
		case <-time.After(silence):
		case <-ctx.Done():
			return sighting{}, false
		}
		reply := newReply()
		err := c.callPeer(ctx, peer, method, request, reply)
		if _, refused := errors.AsType[*yarn.Error](err); err == nil || refused && !errors.Is(err, yarn.ErrStandby) {
			return sighting{peer, reply, err}, true
		}
	}
}

func (c *client) callPeer(ctx context.Context, peer int, method string, request, reply proto.Message) error {
	err := c.peers[peer].Call(ctx, method, request, reply)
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
	ctx, cancel := context.WithTimeout(ctx, 3*silence)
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
