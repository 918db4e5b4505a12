package load

import (
	"context"
	"fmt"
	"slices"
	"time"

	"heddle/internal/service"
)

const (
	// interval is YARN's usual one, for nodes and AMs alike.
	interval = time.Second
	// tick is the least that Hold sleeps, so that a large cluster's calls go out a few at a time.
	tick = time.Millisecond

	fillPause   = interval / 4
	fillTimeout = 10 * time.Minute
)

// Fill has the AMs take equal parts of more containers, until so many run in all. None may be asked for already.
func (c *Cluster) Fill(ctx context.Context, containers int) error {
	missing := containers - c.audit.open
	for i, m := range c.ams {
		m.asks = encodeAsks(c.shape.asks(Plain, i, (missing+i)/len(c.ams)))
		m.repeat = false
	}
	return Await(ctx, fillTimeout, func() (pending, failure error) {
		if _, err := c.startContainers(ctx); err != nil || c.audit.open >= containers {
			return nil, err
		}
		return fmt.Errorf("%d of %d containers are granted", c.audit.open, containers), service.Sleep(ctx, fillPause)
	})
}

// Delays are times that were waited, in order.
type Delays []time.Duration

// Percentile is the least delay that p percent of them do not exceed.
func (d Delays) Percentile(p int) time.Duration { return d[(len(d)*p+99)/100-1] }

// Reconnect has everyone call once, so that no later call has to open a connection.
func (c *Cluster) Reconnect(ctx context.Context) error {
	_, err := c.startContainers(ctx)
	return err
}

// HoldFor is Hold for the whole seconds nearest to d, and at least one.
func (c *Cluster) HoldFor(ctx context.Context, nodes int, d time.Duration) (Delays, error) {
	timer, cancel := context.WithTimeout(ctx, d-interval/2)
	defer cancel()
	return c.Hold(ctx, nodes, timer.Done())
}

// Hold has the AMs and the first so many nodes call once a second, evenly spread, until the end of the second in
// which done is closed. It returns a delay for each call, counted from when the call was due, so that a server cannot
// hide a backlog by holding up the load.
func (c *Cluster) Hold(ctx context.Context, nodes int, done <-chan struct{}) (delays Delays, err error) {
	peers := interleave(asPeers(c.nodes[:nodes]), asPeers(c.ams))
	for start, more := time.Now(), true; more; start = start.Add(interval) {
		delays, err = c.pace(ctx, peers, start, delays)
		if err != nil {
			return nil, err
		}
		select {
		case <-done:
			more = false
		default:
		}
	}
	for _, m := range c.ams {
		if err := c.record(m); err != nil {
			return nil, err
		}
	}
	slices.Sort(delays)
	return delays, nil
}

// pace spreads one call of each peer over the interval that begins at start.
func (c *Cluster) pace(ctx context.Context, peers []peer, start time.Time, delays Delays) (Delays, error) {
	gap := interval / time.Duration(len(peers))
	due := func(i int) time.Time { return start.Add(time.Duration(i) * gap) }
	for next := 0; next < len(peers); {
		if wait := time.Until(due(next)); wait > 0 {
			time.Sleep(max(wait, tick))
		}
		end := min(int(time.Since(start)/gap)+1, next+4*inFlight, len(peers))
		if err := c.caller.call(ctx, peers[next:end]); err != nil {
			return nil, err
		}
		for now := time.Now(); next < end; next++ {
			delays = append(delays, now.Sub(due(next)))
		}
	}
	return delays, nil
}

// interleave spreads b evenly among a, and keeps the order of both.
func interleave(a, b []peer) (all []peer) {
	for i, p := range a {
		all = append(append(all, p), b[i*len(b)/len(a):(i+1)*len(b)/len(a)]...)
	}
	return all
}
