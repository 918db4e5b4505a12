// Package load plays a whole cluster against one ResourceManager, Hadoop's or ours: nodes, AMs and clients, over
// the real protocols and with tokens. An audit follows each container from its grant until its node is told to forget
// it, and voids the run if the ResourceManager cheats.
//
// There are two loads. Run churns containers as fast as the server allows; Hold keeps them running, with every peer
// calling once a second, and Probe times asks beside it.
//
// The generator shares the machine with the server, so its frequent calls skip the generated protobuf code, and one
// thread makes them all over bare sockets.
package load

import (
	"context"
	"fmt"
	"syscall"

	"heddle/internal/protocol"
	"heddle/internal/protocol/wire"
	"heddle/internal/rpc"
	"heddle/internal/yarn"
)

const (
	// spareFiles are left to all else that the server or the generator opens, such as Hadoop's jars.
	spareFiles = 1500
	// maxNodeConnections is half of Linux's ports for outgoing connections. Beyond that, it searches long for a free one.
	maxNodeConnections = 14_000
)

// containerSize is that of every container.
var containerSize = yarn.Size(1024, 1)

// Addresses are a ResourceManager's ports, each as host:port.
type Addresses struct {
	Client, Scheduler, Tracker string
	Logins                     Logins
}

// Logins say how to authenticate to a cluster with Kerberos. The zero value is for one without.
type Logins struct{ Users, Nodes rpc.Security }

// Shape is the size of a cluster.
type Shape struct {
	Nodes  int
	Slots  int // containers that fit on a node
	Queues int
	AMs    int
}

// Cluster is a set of nodes and AMs that have registered. It is for one goroutine.
type Cluster struct {
	addresses Addresses
	shape     Shape
	client    *Client
	caller    caller
	nodes     []*node
	nodeConns []*connection
	ams       []*am
	byApp     []*am // by AppID.Seq
	audit     *audit
}

// Join registers the nodes, then submits the applications and registers their AMs. The queues must be Shape's by
// then. If addQueues is not nil, the first queue will do until it is called, once the scheduler has every node.
func Join(ctx context.Context, at Addresses, shape Shape, addQueues func() error) (*Cluster, error) {
	audit := &audit{slots: shape.Slots, tally: Tally{Ran: make([]int64, shape.Queues)}}
	c := &Cluster{addresses: at, shape: shape, client: NewClient(at), audit: audit}
	c.caller.in = make([]byte, 64<<10)
	err := c.addNodes(ctx, shape.Nodes)
	if err == nil && addQueues != nil {
		if err = c.client.awaitScheduler(ctx); err == nil {
			err = addQueues()
		}
	}
	if err == nil {
		err = c.addAMs(ctx)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Shape is the present one.
func (c *Cluster) Shape() Shape { return c.shape }

// NodeIDs lists the nodes.
func (c *Cluster) NodeIDs() (ids []yarn.NodeID) {
	for _, n := range c.nodes {
		ids = append(ids, n.id)
	}
	return ids
}

// Grow adds nodes until there are so many. Hadoop tells every AM of each, and would run out of heap if they did
// not call in between.
func (c *Cluster) Grow(ctx context.Context, nodes int) error {
	const step = 250
	for len(c.nodes) < nodes {
		if err := c.addNodes(ctx, min(len(c.nodes)+step, nodes)); err != nil {
			return err
		}
		if err := c.caller.call(ctx, asPeers(c.ams)); err != nil {
			return err
		}
	}
	return c.shareConnections()
}

func (c *Cluster) addAMs(ctx context.Context) error {
	queues := assignQueues(c.shape.AMs, c.shape.Queues)
	apps, err := c.client.submit(ctx, queues)
	if err != nil {
		return err
	}
	for i, app := range apps {
		m := newAM(c.addresses, i, app)
		c.byApp = extend(c.byApp, int(app.Attempt.App.Seq)+1)
		c.ams = append(c.ams, m)
		c.byApp[app.Attempt.App.Seq] = m
		c.audit.addAM(queues[i])
	}
	if err := each(ctx, apps, c.client.Register); err != nil {
		return err
	}
	return c.shareConnections()
}

// extend pads s with zeros to at least the given length.
func extend[T any](s []T, length int) []T { return append(s, make([]T, max(length-len(s), 0))...) }

func (c *Cluster) addNodes(ctx context.Context, total int) error {
	options := protocol.Options{Addresses: []string{c.addresses.Tracker}, User: User, Security: c.addresses.Logins.Nodes}
	tracker := protocol.NewResourceTrackerClient(options)
	defer tracker.Close()
	known := len(c.nodes)
	for i := known; i < total; i++ {
		c.nodes = append(c.nodes, newNode(i))
	}
	c.shape.Nodes = total
	c.audit.held = extend(c.audit.held, total)
	register := func(ctx context.Context, n *node) error { return n.register(ctx, tracker, c.shape.Slots) }
	if err := each(ctx, c.nodes[known:], register); err != nil {
		return fmt.Errorf("registering nodes: %w", err)
	}
	return nil
}

// shareConnections gives each node a connection of its own, as far as the limit on open files and the ports allow. An AM
// cannot share, since a connection has one token.
func (c *Cluster) shareConnections() error {
	var files syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files); err != nil {
		return err
	}
	count := min(len(c.nodes), maxNodeConnections, int(min(files.Cur, 1<<30))-spareFiles-len(c.ams))
	if count < min(len(c.nodes), 2*inFlight) {
		return fmt.Errorf("a limit of %d open files is too low for %d ApplicationMasters; raise it with ulimit -n", files.Cur, len(c.ams))
	}
	for len(c.nodeConns) < count {
		config := rpc.ClientConfig{
			Address: c.addresses.Tracker, Protocol: "org.apache.hadoop.yarn.server.api.ResourceTrackerPB",
			User: User, Security: c.addresses.Logins.Nodes,
		}
		c.nodeConns = append(c.nodeConns, newConnection(config, wire.Heartbeat.Name))
	}
	for _, l := range c.nodeConns[count:] {
		l.close()
	}
	c.nodeConns = c.nodeConns[:count]
	for i, n := range c.nodes {
		n.conn = c.nodeConns[i%count]
	}
	return nil
}

// NodeConnections is fewer than the nodes if they have to share.
func (c *Cluster) NodeConnections() int { return len(c.nodeConns) }

// Disconnect drops the nodes' and AMs' connections, which frees their files for another load. The next round makes new ones.
func (c *Cluster) Disconnect() {
	for _, l := range c.nodeConns {
		l.close()
	}
	for _, m := range c.ams {
		m.conn.close()
	}
}

// Close drops every connection.
func (c *Cluster) Close() {
	c.client.Close()
	c.Disconnect()
}

func asPeers[T peer](all []T) []peer {
	peers := make([]peer, len(all))
	for i, p := range all {
		peers[i] = p
	}
	return peers
}
