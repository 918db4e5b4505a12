package am

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"heddle/client"
	"heddle/internal/yarn"
	"heddle/internal/yarnclient"
)

// A Node is a NodeManager that takes containers.
type Node struct {
	// Host and Rack are its location, as a [Request] names them.
	Host, Rack string
	// Resources is its whole size.
	Resources client.Resources
}

// topology caches the ResourceManager's list of nodes, from which the AM learns the rack of each host. Those racks are the
// ones that the scheduler uses, and the AM's own node need not have the topology script. The list is fetched only once a
// request names a host or rack, or Nodes is called.
type topology struct {
	fetching sync.Mutex
	latest   atomic.Pointer[nodeList]
	stale    atomic.Bool
	count    int32 // of nodes, in the last heartbeat
}

type nodeList struct {
	reports []yarn.NodeReport
	racks   map[string]string // by host
}

// observe marks the list as stale if an allocate response shows that the nodes have changed.
func (t *topology) observe(reply yarn.AllocateResponse) {
	if len(reply.UpdatedNodes) > 0 || reply.ClusterNodes != t.count {
		t.stale.Store(true)
	}
	t.count = reply.ClusterNodes
}

// Nodes lists the running nodes, as of the last heartbeat or so.
func (m *Master) Nodes(ctx context.Context) ([]Node, error) {
	list, err := m.currentNodes(ctx, nil)
	if err != nil {
		return nil, err
	}
	nodes := make([]Node, len(list.reports))
	for i, r := range list.reports {
		nodes[i] = Node{Host: r.ID.Host, Rack: r.Rack, Resources: client.Resources(m.site.Resources(r.Size))}
	}
	return nodes, nil
}

// currentNodes returns the list of nodes, fetched anew if they have changed or it lacks the host of a grant. While the
// ResourceManager is away, an old list will do.
func (m *Master) currentNodes(ctx context.Context, grants []yarn.Container) (*nodeList, error) {
	t := &m.topology
	t.fetching.Lock()
	defer t.fetching.Unlock()
	old := t.latest.Load()
	fetch := m.cluster.RM.Nodes
	stale := t.stale.Swap(false)
	switch {
	case old == nil:
		fetch = m.cluster.Nodes
	case !stale && !slices.ContainsFunc(grants, func(c yarn.Container) bool { return old.racks[c.Node.Host] == "" }):
		return old, nil
	}
	reports, err := fetch(ctx, []yarn.NodeState{yarn.NodeRunning})
	if err != nil && old != nil {
		t.stale.Store(true)
		return old, nil
	} else if err != nil {
		return nil, fmt.Errorf("cannot list the nodes: %w", yarnclient.Classify(err))
	}
	list := &nodeList{reports: reports, racks: map[string]string{}}
	for _, r := range reports {
		list.racks[r.ID.Host] = r.Rack
	}
	t.latest.Store(list)
	return list, nil
}

// racksOf returns the rack of each host, for matching grants. It is nil as long as no list of nodes has been fetched.
func (m *Master) racksOf(ctx context.Context, grants []yarn.Container) map[string]string {
	if len(grants) == 0 || m.topology.latest.Load() == nil {
		return nil
	}
	list, _ := m.currentNodes(ctx, grants) // it cannot fail once there is a list
	return list.racks
}
