package load

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"heddle/internal/service"
)

const (
	inFlight = 64 // calls at once
	batch    = inFlight / 2
)

// A peer is a node or an AM, about to make its one kind of call.
type peer interface {
	connection() *connection
	request(b []byte) []byte // appends
	read(reply []byte) error // which it must not keep
}

// A caller makes all the calls of a load, on one thread. Peers may share a connection if they are inFlight apart.
type caller struct {
	out, in []byte
}

// call has every peer call once. It sends a batch, and reads the answers to the one before while the server works.
func (c *caller) call(ctx context.Context, peers []peer) error {
	peers, err := dial(ctx, peers)
	if err != nil {
		return err
	}
	var waiting []peer
	for next := range slices.Chunk(peers, batch) {
		if err := c.send(next); err != nil {
			return err
		}
		if err := c.receive(ctx, waiting); err != nil {
			return err
		}
		waiting = next
	}
	return c.receive(ctx, waiting)
}

func (c *caller) send(peers []peer) (err error) {
	for _, p := range peers {
		c.out, err = p.connection().send(c.out, p)
		if err != nil {
			return err
		}
	}
	return nil
}

// receive starts with the last, so that one sleep covers them all: to be woken costs more than to read.
func (c *caller) receive(ctx context.Context, peers []peer) (err error) {
	for _, p := range slices.Backward(peers) {
		c.in, err = p.connection().receive(ctx, c.in, p)
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// dial opens each closed connection with the call of its first peer, and returns the peers that have yet to call.
func dial(ctx context.Context, peers []peer) (rest []peer, err error) {
	if !slices.ContainsFunc(peers, func(p peer) bool { return !p.connection().open }) {
		return peers, nil
	}
	var first []peer
	taken := map[*connection]bool{}
	for _, p := range peers {
		if l := p.connection(); l.open || taken[l] {
			rest = append(rest, p)
		} else {
			first = append(first, p)
			taken[l] = true
		}
	}
	return rest, each(ctx, first, func(ctx context.Context, p peer) error { return p.connection().dial(ctx, p) })
}

// each calls f for all items, inFlight at a time, until one fails.
func each[T any](ctx context.Context, items []T, f func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	var taken atomic.Int64
	for range inFlight {
		group.Go(func() error {
			for i := taken.Add(1); i <= int64(len(items)); i = taken.Add(1) {
				if err := f(ctx, items[i-1]); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// Await repeats try until nothing is pending or it fails. At the timeout, the error is what was still pending.
// The pause grows with the wait, so it adds at most 1% to a time that is being measured, or 1 ms.
func Await(ctx context.Context, timeout time.Duration, try func() (pending, failure error)) error {
	for start := time.Now(); ; {
		pending, failure := try()
		if pending == nil || failure != nil {
			return failure
		}
		if time.Since(start) > timeout {
			return fmt.Errorf("after %v: %w", timeout, pending)
		}
		if err := service.Sleep(ctx, max(time.Millisecond, time.Since(start)/100)); err != nil {
			return err
		}
	}
}
