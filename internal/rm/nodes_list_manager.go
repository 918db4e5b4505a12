package rm

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"heddle/internal/protocol"
	"heddle/internal/rm/core"
	"heddle/internal/rm/hosts"
	"heddle/internal/yarn"
)

const (
	lookUpsAtOnce  = 64
	refreshTimeout = 20 * time.Second // for all the DNS look-ups of one refresh
	refreshRounds  = 5                // of look-ups, each for the nodes that registered during the one before
)

// nodesListManager holds the include and exclude lists, and applies them to nodes that register and to nodes that are in
// the cluster at a refresh. Hadoop: NodesListManager.
type nodesListManager struct {
	decommissionTimeout time.Duration // for an excluded node that registers again, and has no stored deadline

	loop   *eventLoop
	reader *clusterReader
	lookUp hosts.LookUp
	log    *slog.Logger

	// A registration holds admitting for reading, and a change of the lists holds it for writing, so that no node joins
	// under the old lists after the new ones are in force. Neither holds it while it waits for DNS.
	admitting sync.RWMutex
	lists     atomic.Pointer[hosts.Lists]
}

func newNodesListManager(
	lists *hosts.Lists, decommissionTimeout time.Duration, loop *eventLoop, reader *clusterReader, log *slog.Logger,
) *nodesListManager {
	m := &nodesListManager{
		decommissionTimeout: decommissionTimeout,
		loop:                loop,
		reader:              reader,
		lookUp:              net.DefaultResolver.LookupHost,
		log:                 log,
	}
	m.lists.Store(lists)
	return m
}

// checkRegistration returns an exclusion if the lists rule the node out, and otherwise nil. Unless it fails, the lists stay
// as they are until release is called. Hadoop: NodesListManager.isValidNode.
func (m *nodesListManager) checkRegistration(ctx context.Context, id yarn.NodeID) (excluded *core.Exclusion, release func(), err error) {
	for {
		lists := m.lists.Load()
		verdict, err := m.judgeCaller(ctx, lists, id.Host)
		if err != nil {
			return nil, nil, err
		}
		m.admitting.RLock()
		if m.lists.Load() != lists { // a refresh came during the look-up
			m.admitting.RUnlock()
			continue
		}
		if verdict.Excluded {
			excluded = new(exclusion(id, verdict, m.decommissionTimeout))
		}
		return excluded, m.admitting.RUnlock, nil
	}
}

// judgeCaller goes by the address of the connection if DNS fails. That is enough to let a node in. It is not enough to
// shut one down, since the node may have other addresses, so then the node is told to try again.
func (m *nodesListManager) judgeCaller(ctx context.Context, lists *hosts.Lists, host string) (hosts.Verdict, error) {
	verdict, err := lists.Judge(ctx, m.lookUp, host)
	if err == nil {
		return verdict, nil
	}
	verdict = lists.JudgeAt(host, remoteIP(protocol.CallerOf(ctx).Remote).String())
	if verdict.Excluded {
		m.log.Warn("a node is told to register again later", "reason", err)
		return verdict, yarn.ErrRetriable.Errorf("%v", err)
	}
	return verdict, nil
}

// apply puts new lists in force, and tells the core which nodes they exclude. It leaves alone the nodes for which DNS gives
// no answer, and returns them. It is for one caller at a time. Hadoop: NodesListManager.refreshNodes.
func (m *nodesListManager) apply(ctx context.Context, change *hostListChange) (undecided []yarn.NodeID, err error) {
	ctx = context.WithoutCancel(ctx)
	lookUps, cancel := context.WithTimeout(ctx, refreshTimeout)
	defer cancel()
	change.judged = map[string]judgement{}
	for round := 0; ; round++ {
		m.admitting.Lock()
		nodes := m.reader.nodeIDs(yarn.NodeRunning, yarn.NodeUnhealthy, yarn.NodeDecommissioning)
		unjudged := change.unjudged(nodes)
		if len(unjudged) == 0 || round == refreshRounds {
			defer m.admitting.Unlock()
			m.lists.Store(change.lists)
			exclude := change.exclusions(nodes)
			_, err := call(ctx, m.loop, exclude)
			return exclude.Undecided, err
		}
		m.admitting.Unlock()
		change.judge(lookUps, m.lookUp, unjudged)
	}
}

// A hostListChange is one refresh of the include and exclude lists.
type hostListChange struct {
	lists    *hosts.Lists
	graceful bool
	timeout  time.Duration        // of a graceful decommission, unless the host's entry has its own
	judged   map[string]judgement // by host
}

// A judgement is what the new lists say of a host, or why DNS could not tell.
type judgement struct {
	hosts.Verdict
	err error
}

// unjudged lists the hosts of these nodes that have no judgement yet, each once.
func (c *hostListChange) unjudged(nodes []yarn.NodeID) (names []string) {
	for _, id := range nodes {
		if _, done := c.judged[id.Host]; !done {
			names = append(names, id.Host)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (c *hostListChange) judge(ctx context.Context, lookUp hosts.LookUp, names []string) {
	var mu sync.Mutex
	var lookUps errgroup.Group
	lookUps.SetLimit(lookUpsAtOnce)
	for _, host := range names {
		lookUps.Go(func() error {
			verdict, err := c.lists.Judge(ctx, lookUp, host)
			mu.Lock()
			defer mu.Unlock()
			c.judged[host] = judgement{verdict, err}
			return nil
		})
	}
	_ = lookUps.Wait() // each error is kept in its judgement
}

func (c *hostListChange) exclusions(nodes []yarn.NodeID) (exclude core.Exclude) {
	for _, id := range nodes {
		j, done := c.judged[id.Host]
		switch {
		case !done || j.err != nil:
			exclude.Undecided = append(exclude.Undecided, id)
		case j.Excluded && c.graceful:
			exclude.Nodes = append(exclude.Nodes, exclusion(id, j.Verdict, c.timeout))
		case j.Excluded:
			exclude.Nodes = append(exclude.Nodes, core.Exclusion{Node: id})
		}
	}
	return exclude
}

// errPartlyDone is in the error of a refresh that was applied to some nodes only.
var errPartlyDone = errors.New("the host lists are in force, except for some nodes")

func (c *hostListChange) errUndecided(nodes []yarn.NodeID) error {
	const maxNamed = 10
	var names []string
	for _, id := range nodes {
		names = append(names, id.String())
	}
	cause := c.judged[nodes[0].Host].err
	if cause == nil {
		cause = errors.New("nodes kept registering meanwhile")
	}
	return fmt.Errorf("%w, which stay as they were: %s (%w); refresh again, or list hosts only by name",
		errPartlyDone, yarn.SomeOf(names, maxNamed), cause)
}

// exclusion is a graceful decommission, with the timeout of the host's own entry if that has one.
func exclusion(id yarn.NodeID, verdict hosts.Verdict, timeout time.Duration) core.Exclusion {
	if verdict.HasTimeout {
		timeout = verdict.Timeout
	}
	return core.Exclusion{Node: id, Timeout: timeout}
}
