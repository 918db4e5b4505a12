package am

import (
	"context"
	"errors"
	"testing"
	"time"

	"heddle/internal/yarn"
)

func TestAGangComesWholeOrIsGivenBack(t *testing.T) {
	m, _, heartbeat := register(t)
	// acquire starts a call for a gang of two, and returns its request.
	acquire := func(ctx context.Context) (yarn.ResourceRequest, chan error) {
		done := make(chan error, 1)
		go func() {
			_, err := m.AcquireGang(ctx, 2, Request{})
			done <- err
		}()
		for ; ; time.Sleep(time.Millisecond) {
			for _, ask := range heartbeat(&yarn.AllocateResponse{}).Asks {
				if ask.Count > 0 {
					return ask, done
				}
			}
		}
	}
	grant := func(ask yarn.ResourceRequest, sequences ...int64) {
		reply := &yarn.AllocateResponse{}
		for _, seq := range sequences {
			reply.Allocated = append(reply.Allocated, yarn.Container{ID: containerID(seq), Size: ask.Size, RequestID: ask.RequestID})
		}
		heartbeat(reply)
	}

	first, done := acquire(t.Context())
	grant(first, 2, 3)
	if err := <-done; err != nil || first.Count != 2 || !yarn.IsGangRequest(first.RequestID) {
		t.Fatalf("the request %+v ended with %v", first, err)
	}

	ctx, cancel := context.WithCancel(t.Context())
	second, done := acquire(ctx)
	grant(second, 4)
	cancel()
	if err := <-done; !errors.Is(err, context.Canceled) || second.RequestID == first.RequestID {
		t.Fatalf("the request %+v ended with %v", second, err)
	}
	last := heartbeat(&yarn.AllocateResponse{})
	if len(last.Asks) != 1 || last.Asks[0].Count != 0 || len(last.Releases) != 1 || last.Releases[0] != containerID(4) {
		t.Errorf("after giving up, the AM sent %+v", last)
	}
	if len(m.asks.groups) != 0 {
		t.Errorf("%d finished gangs are still in the table", len(m.asks.groups))
	}
}
