package load

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"heddle/internal/service"
	"heddle/internal/yarn"
)

const (
	demand = 4 // each AM asks for this many times its share

	// slowRound is the least that a round lasts when it finds under half of the cluster granted. A scheduler that is
	// behind then sees YARN's usual intervals, and loses no time to empty polls.
	slowRound = time.Second
	// drainTimeout is how long the last containers have to finish their cycle before they count as lost.
	drainTimeout = 2 * time.Minute
)

// Asks is where AMs accept their containers.
type Asks bool

// Plain asks take any node, and pinned ones only a hundredth of the nodes, which they name.
const (
	Plain  Asks = false
	Pinned Asks = true
)

// Tally is what some whole rounds have done.
type Tally struct {
	Elapsed time.Duration
	Cycles  int64   // containers that took the last step of their cycle
	Ran     []int64 // by queue: containers that exited, whose last steps may fall in a later round
}

// Add counts more rounds.
func (t *Tally) Add(more Tally) {
	t.Elapsed = t.Elapsed + more.Elapsed
	t.Cycles = t.Cycles + more.Cycles
	t.Ran = extend(t.Ran, len(more.Ran))
	for queue, n := range more.Ran {
		t.Ran[queue] += n
	}
}

// Rate is the containers a second.
func (t Tally) Rate() float64 { return float64(t.Cycles) / t.Elapsed.Seconds() }

// Demand makes the AMs ask, in every round from now on, for several times the cluster, so that the queues' weights
// decide who gets what. It takes rounds for d, and enough of them to see off the first containers, which went to
// whoever asked first.
func (c *Cluster) Demand(ctx context.Context, asks Asks, d time.Duration) error {
	const firstRounds = 4
	for i, m := range c.ams {
		m.asks = encodeAsks(c.shape.asks(asks, i, demand*c.shape.share(c.audit.queueOf[i])))
		m.repeat = true
	}
	_, err := c.run(ctx, firstRounds, d)
	return err
}

// Run takes rounds until d has passed, and at least one. In a round every AM calls allocate, every node reports its
// new containers running, and every node reports them complete. Each step starts when the last has been answered.
func (c *Cluster) Run(ctx context.Context, d time.Duration) (Tally, error) { return c.run(ctx, 1, d) }

func (c *Cluster) run(ctx context.Context, minRounds int, d time.Duration) (Tally, error) {
	c.audit.tally = Tally{Ran: make([]int64, c.shape.Queues)}
	start := time.Now()
	for rounds := 0; rounds < minRounds || time.Since(start) < d; rounds++ {
		began := time.Now()
		granted, err := c.round(ctx)
		if err == nil && 2*granted < c.shape.Nodes*c.shape.Slots {
			err = service.Sleep(ctx, slowRound-time.Since(began))
		}
		if err != nil {
			return Tally{}, err
		}
	}
	return Tally{time.Since(start), c.audit.tally.Cycles, slices.Clone(c.audit.tally.Ran)}, nil
}

// Drain withdraws the asks, and takes rounds until every container is accounted for on both sides.
func (c *Cluster) Drain(ctx context.Context) error {
	none := encodeAsks(c.shape.asks(Plain, 0, 0))
	for _, m := range c.ams {
		m.asks = none
		m.repeat = true
	}
	return Await(ctx, drainTimeout, func() (pending, failure error) {
		if _, err := c.round(ctx); err != nil {
			return nil, err
		}
		if c.audit.open > 0 { // spares the server a listing
			return c.audit.checkDrained(nil), nil
		}
		nodes, err := c.client.Nodes(ctx, []yarn.NodeState{yarn.NodeRunning})
		return c.audit.checkDrained(nodes), err
	})
}

func (c *Cluster) round(ctx context.Context) (granted int, err error) {
	granted, err = c.startContainers(ctx)
	if err != nil {
		return 0, err
	}
	if err := c.report(ctx, yarn.ContainerComplete); err != nil {
		return 0, err
	}
	for _, n := range c.nodes {
		for _, ct := range n.containers {
			c.audit.exited(ct.am.index, ct.id, n.index)
		}
		n.containers = n.containers[:0]
	}
	return granted, nil
}

// startContainers calls in a new order each time, so that no queue's containers live longer than another's.
func (c *Cluster) startContainers(ctx context.Context) (granted int, err error) {
	ams := asPeers(c.ams)
	rand.Shuffle(len(ams), func(i, j int) { ams[i], ams[j] = ams[j], ams[i] })
	if err := c.caller.call(ctx, ams); err != nil {
		return 0, err
	}
	for _, m := range c.ams {
		granted += len(m.granted)
		if err := c.record(m); err != nil {
			return 0, err
		}
	}
	return granted, c.report(ctx, yarn.ContainerRunning)
}

// record audits what an AM has heard, and starts its new containers.
func (c *Cluster) record(m *am) error {
	for _, end := range m.ended {
		if err := c.audit.reportedToAM(m.index, end.id, end.exit); err != nil {
			return err
		}
	}
	for _, g := range m.granted {
		if err := c.audit.granted(m.index, g.id, g.node); err != nil {
			return err
		}
		n := c.nodes[g.node]
		n.containers = append(n.containers, container{m, g.id})
	}
	m.granted = m.granted[:0]
	m.ended = m.ended[:0]
	return nil
}

// report has every node say that all of its containers are in the given state.
func (c *Cluster) report(ctx context.Context, state yarn.ContainerState) error {
	outcome := encodeOutcome(state)
	for _, n := range c.nodes {
		n.outcome = outcome
	}
	if err := c.caller.call(ctx, asPeers(c.nodes)); err != nil {
		return err
	}
	for _, n := range c.nodes {
		for _, id := range n.toRemove {
			if int(id.app) < len(c.byApp) && c.byApp[id.app] != nil {
				c.audit.removedFromNM(c.byApp[id.app].index, id.id)
			}
		}
		n.toRemove = n.toRemove[:0]
	}
	return nil
}
