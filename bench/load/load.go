// Package load plays a whole cluster against one ResourceManager, Hadoop's or ours: nodes, masters and clients, each
// with its own connection, over the real protocols and with tokens.
//
// It works in rounds. Every master calls allocate; every node reports its new containers running; every node reports
// them complete. A round starts when the last has been answered, so the load is closed-loop, and the masters always
// ask for several times the cluster, so the queues' weights decide who gets what. A ledger follows each container
// from its grant until its node is told to forget it, and voids the run if the ResourceManager cheats.
//
// The generator shares the machine with the server, so the two calls of a round skip the generated protobuf code.
package load

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"heddle/internal/yarn"
)

const (
	inFlight = 64 // calls at once
	demand   = 4  // each master asks for this many times its share

	// minRounds lets even the shortest warm-up see off the first containers, which went to whoever asked first.
	minRounds = 4
	// slowRound is the least that a round lasts when it finds under half of the cluster granted. A scheduler that is
	// behind then sees YARN's usual intervals, and loses no time to empty polls.
	slowRound = time.Second
	// drainPatience is how long the last containers have to finish their cycle before they count as lost.
	drainPatience = time.Minute
)

// containerSize is that of every container.
var containerSize = yarn.Size(1024, 1)

// Addresses are a ResourceManager's ports, each as host:port.
type Addresses struct{ Client, Scheduler, Tracker string }

// Shape is the size of a cluster. Master i is in queue i mod Queues.
type Shape struct {
	Nodes   int
	Slots   int // containers that fit on a node
	Queues  int
	Masters int
}

// Cluster is a set of nodes and masters that have registered.
type Cluster struct {
	shape   Shape
	client  *Client
	nodes   []*node
	masters []*master
	byApp   map[int32]*master // by AppID.Seq
	ledger  *ledger
}

// Join registers the nodes, then submits the applications and registers their masters. The queues must be Shape's.
func Join(ctx context.Context, at Addresses, shape Shape) (*Cluster, error) {
	c := &Cluster{shape: shape, client: NewClient(at), byApp: map[int32]*master{}, ledger: newLedger(shape)}
	for i := range shape.Nodes {
		c.nodes = append(c.nodes, newNode(at, i))
	}
	if err := c.register(ctx, at); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Cluster) register(ctx context.Context, at Addresses) error {
	if err := each(ctx, c.nodes, func(ctx context.Context, n *node) error { return n.register(ctx, c.shape.Slots) }); err != nil {
		return fmt.Errorf("registering nodes: %w", err)
	}
	apps, err := c.client.Submit(ctx, c.shape.Masters, c.shape.Queues)
	if err != nil {
		return err
	}
	for i, app := range apps {
		m := newMaster(at, i, app, int32(demand*c.shape.share(i)))
		c.masters, c.byApp[app.Attempt.App.Seq] = append(c.masters, m), m
	}
	return each(ctx, c.masters, func(ctx context.Context, m *master) error { return c.client.Register(ctx, m.app) })
}

// Close drops every connection.
func (c *Cluster) Close() {
	c.client.Close()
	for _, n := range c.nodes {
		n.conn.Close()
	}
	for _, m := range c.masters {
		m.conn.Close()
	}
}

// Tally is what some whole rounds have done.
type Tally struct {
	Elapsed time.Duration
	ByQueue []int64 // containers that finished their cycle
}

// Run takes rounds until d has passed, and no fewer than minRounds.
func (c *Cluster) Run(ctx context.Context, d time.Duration) (Tally, error) {
	c.ledger.finished = make([]int64, c.shape.Queues)
	start := time.Now()
	for rounds := 0; rounds < minRounds || time.Since(start) < d; rounds++ {
		pause := time.After(slowRound)
		granted, err := c.round(ctx)
		if err != nil {
			return Tally{}, err
		}
		if 2*granted < c.shape.Nodes*c.shape.Slots {
			<-pause
		}
	}
	return Tally{time.Since(start), c.ledger.finished}, nil
}

// Drain withdraws the asks, and takes rounds until every container is accounted for on both sides.
func (c *Cluster) Drain(ctx context.Context) error {
	for _, m := range c.masters {
		m.want = 0
	}
	return Await(ctx, drainPatience, func() (pending, failure error) {
		if _, err := c.round(ctx); err != nil {
			return nil, err
		}
		nodes, err := c.client.Nodes(ctx, []yarn.NodeState{yarn.NodeRunning})
		return c.ledger.settled(nodes), err
	})
}

// round calls in a new order each time, so that no queue's containers live longer than another's.
func (c *Cluster) round(ctx context.Context) (granted int, err error) {
	shuffle(c.masters)
	if err := each(ctx, c.masters, func(ctx context.Context, m *master) error { return m.allocate(ctx) }); err != nil {
		return 0, err
	}
	for _, m := range c.masters {
		if err := c.enter(m); err != nil {
			return 0, err
		}
		granted += len(m.granted)
	}
	if err := c.report(ctx, yarn.ContainerRunning); err != nil {
		return 0, err
	}
	if err := c.report(ctx, yarn.ContainerComplete); err != nil {
		return 0, err
	}
	for _, n := range c.nodes {
		for _, ct := range n.containers {
			c.ledger.exited(ct.master.index, ct.id, n.index)
		}
		n.containers = n.containers[:0]
	}
	return granted, nil
}

// enter books what a master has just heard, and starts its new containers.
func (c *Cluster) enter(m *master) error {
	for _, end := range m.ended {
		if err := c.ledger.told(m.index, end.id, end.exit); err != nil {
			return err
		}
	}
	for _, g := range m.granted {
		if err := c.ledger.granted(m.index, g.id, g.node); err != nil {
			return err
		}
		n := c.nodes[g.node]
		n.containers = append(n.containers, container{m, g.id})
	}
	return nil
}

// report has every node say that all of its containers are in the given state.
func (c *Cluster) report(ctx context.Context, state yarn.ContainerState) error {
	if err := each(ctx, c.nodes, func(ctx context.Context, n *node) error { return n.heartbeat(ctx, state) }); err != nil {
		return err
	}
	for _, n := range c.nodes {
		for _, id := range n.forget {
			if m := c.byApp[id.app]; m != nil {
				c.ledger.forgotten(m.index, id.id)
			}
		}
	}
	return nil
}

func shuffle[T any](s []T) { rand.Shuffle(len(s), func(i, j int) { s[i], s[j] = s[j], s[i] }) }

// each calls f for all peers, inFlight at a time, until one fails.
func each[T any](ctx context.Context, peers []T, f func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	var taken atomic.Int64
	for range inFlight {
		group.Go(func() error {
			for i := taken.Add(1); i <= int64(len(peers)); i = taken.Add(1) {
				if err := f(ctx, peers[i-1]); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// Await repeats try until nothing is pending or it fails. If patience runs out, the error is what was still pending.
// The pause grows with the wait, so it adds at most 1% to a time that is being measured, or 1 ms.
func Await(ctx context.Context, patience time.Duration, try func() (pending, failure error)) error {
	for start := time.Now(); ; {
		pending, failure := try()
		if pending == nil || failure != nil {
			return failure
		}
		if time.Since(start) > patience {
			return fmt.Errorf("after %v: %w", patience, pending)
		}
		select {
		case <-time.After(max(time.Millisecond, time.Since(start)/100)):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
