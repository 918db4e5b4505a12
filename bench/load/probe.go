package load

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"heddle/internal/protocol"
	"heddle/internal/yarn"
)

const (
	pollInterval = 5 * time.Millisecond
	grantTimeout = time.Minute
)

// A Probe is one more AM, which asks for a container at a time and gives each back unused. It may work beside Hold.
type Probe struct {
	shape      Shape
	app        App
	addresses  Addresses
	responseID int32
	asked      int
}

// NewProbe submits its application and registers it.
func (c *Cluster) NewProbe(ctx context.Context) (*Probe, error) {
	apps, err := c.client.Submit(ctx, 1, 1)
	if err != nil {
		return nil, err
	}
	return &Probe{shape: c.shape, app: apps[0], addresses: c.addresses}, c.client.Register(ctx, apps[0])
}

// Time asks again and again for d, and returns how long each grant took to arrive.
func (p *Probe) Time(ctx context.Context, asks Asks, d time.Duration) (delays Delays, err error) {
	ams := p.app.dial(p.addresses)
	defer ams.Close()
	var held []yarn.ContainerID
	for start := time.Now(); ; {
		if _, err := p.allocate(ctx, ams, yarn.AllocateRequest{Releases: held}); err != nil {
			return nil, err
		}
		if len(delays) > 0 && time.Since(start) > d {
			slices.Sort(delays)
			return delays, nil
		}
		time.Sleep(rand.N(2 * pollInterval)) // so that asks keep no step with heartbeats
		asked := time.Now()
		held, err = p.obtain(ctx, ams, asks)
		if err != nil {
			return nil, err
		}
		delays = append(delays, time.Since(asked))
	}
}

// obtain asks under a new request id, so that no row of an earlier ask plays a part, and polls.
func (p *Probe) obtain(ctx context.Context, ams *protocol.AMClient, asks Asks) ([]yarn.ContainerID, error) {
	p.asked++
	request := yarn.AllocateRequest{Asks: p.shape.asks(asks, p.asked, 1)}
	for i := range request.Asks {
		request.Asks[i].RequestID = int64(p.asked)
	}
	for start, polls := time.Now(), time.Duration(1); time.Since(start) < grantTimeout; polls++ {
		if granted, err := p.allocate(ctx, ams, request); err != nil || len(granted) > 0 {
			return granted, err
		}
		request.Asks = nil
		time.Sleep(time.Until(start.Add(polls * pollInterval)))
	}
	return nil, fmt.Errorf("an ask got no container within %v", grantTimeout)
}

func (p *Probe) allocate(
	ctx context.Context, ams *protocol.AMClient, request yarn.AllocateRequest,
) (granted []yarn.ContainerID, err error) {
	request.ResponseID = p.responseID
	reply, err := ams.Allocate(ctx, request)
	p.responseID = reply.ResponseID
	for _, c := range reply.Allocated {
		granted = append(granted, c.ID)
	}
	return granted, err
}
