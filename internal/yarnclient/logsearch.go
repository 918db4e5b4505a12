package yarnclient

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"heddle/internal/protocol"
	"heddle/internal/yarn"
)

const (
	// searchConcurrency is how many nodes are queried at once. If the first so many are all Hadoop's, which cannot list
	// containers, the rest are taken to be Hadoop's too, and are not queried.
	searchConcurrency = 100
	// maxProbes bounds the requests that ask Hadoop's nodes for containers which they may not have.
	maxProbes = 10_000
)

var errCannotList = errors.New("it cannot list them, like all of Hadoop's nodes; -containerId finds one there")

// A logSearch asks nodes for the containers that the ResourceManager does not list.
type logSearch struct {
	*logPass
	wanted     []yarn.ContainerID // nil for all of the application's
	queried    map[string]bool    // by web address
	anyLists   bool               // some node has listed its containers
	hadoop     []yarn.LogNode     // the nodes that cannot
	failed     []error            // one for each node
	notQueried int
}

// search adds containers that it finds on nodes to p.containers: the expected ones, or all of the application's if the query
// names none. It queries every node only if the ResourceManager cannot say which nodes have the application's logs.
func (p *logPass) search(ctx context.Context, expected []yarn.ContainerID) {
	s := &logSearch{logPass: p, queried: map[string]bool{}}
	if p.query.namesContainers() {
		s.wanted = expected
	}
	anyNode := p.query.Node == yarn.NodeID{}
	var where yarn.LogNodes
	if anyNode {
		where = p.client.logNodes(ctx, p.query.App)
	}
	s.queryNodes(ctx, where.Nodes)
	if !where.Complete {
		s.queryAllNodes(ctx)
		p.checkIDGaps = anyNode && s.wanted == nil
	}
	if s.wanted == nil {
		s.probeHadoopNodes(ctx, expected)
	} else if s.hasWanted() {
		return
	}
	const lead, mostNamed = "may be missing: containers that the ResourceManager does not list, on", 3
	named := s.failed[:min(len(s.failed), mostNamed)]
	for _, err := range named {
		p.unsearched = append(p.unsearched, fmt.Errorf("%s %w", lead, err))
	}
	if more := len(s.failed) - len(named) + s.notQueried; more > 0 {
		p.unsearched = append(p.unsearched, fmt.Errorf("%s %d more of the nodes", lead, more))
	}
}

func (s *logSearch) hasWanted() bool {
	notFound := func(id yarn.ContainerID) bool { return s.containers[id].NodeHTTP == "" }
	return s.wanted != nil && !slices.ContainsFunc(s.wanted, notFound)
}

// probeHadoopNodes asks the nodes that cannot list containers for each container that is known to be missing. Those nodes
// are reported as not searched all the same, since they may have containers that we do not know of.
func (s *logSearch) probeHadoopNodes(ctx context.Context, expected []yarn.ContainerID) {
	nodes := s.hadoop
	for _, node := range nodes {
		s.failed = append(s.failed, fmt.Errorf("node %v: %w", node.ID, errCannotList))
	}
	if len(nodes) == 0 || s.notQueried > 0 {
		return
	}
	for _, id := range expected {
		if _, found := s.containers[id]; !found {
			s.wanted = append(s.wanted, id)
		}
	}
	for id := range s.idGaps {
		if len(s.wanted)*len(nodes) >= maxProbes {
			break
		}
		s.wanted = append(s.wanted, id)
	}
	if s.wanted != nil {
		s.queryNodes(ctx, nodes)
	}
}

func (s *logSearch) queryAllNodes(ctx context.Context) {
	if s.hasWanted() {
		return
	}
	reports, err := s.client.retrying.Nodes(ctx, nil)
	if err != nil {
		s.failed = append(s.failed, fmt.Errorf("any node: %w", err))
	}
	var nodes []yarn.LogNode
	var gone []yarn.NodeReport
	for _, n := range reports {
		switch {
		case s.queried[n.HTTPAddress], s.query.Node != yarn.NodeID{} && n.ID != s.query.Node:
		case n.ID == s.query.Node, n.State == yarn.NodeRunning, n.State == yarn.NodeUnhealthy, n.State == yarn.NodeDecommissioning:
			nodes = append(nodes, yarn.LogNode{ID: n.ID, HTTP: n.HTTPAddress})
		default:
			gone = append(gone, n)
		}
	}
	sample := min(len(nodes), searchConcurrency)
	s.queryNodes(ctx, nodes[:sample])
	if s.anyLists || len(s.hadoop) == 0 {
		s.queryNodes(ctx, nodes[sample:])
	} else {
		s.notQueried = len(nodes) - sample
	}
	for _, n := range gone {
		if !s.queried[n.HTTPAddress] { // else it is back under another id
			s.failed = append(s.failed, fmt.Errorf("node %v: it is %v", n.ID, n.State))
		}
	}
}

func (s *logSearch) queryNodes(ctx context.Context, nodes []yarn.LogNode) {
	if s.hasWanted() {
		return
	}
	type answer struct {
		containers []yarn.LoggedContainer
		err        error
	}
	answers := make([]answer, len(nodes))
	var group errgroup.Group
	group.SetLimit(searchConcurrency)
	for i, node := range nodes {
		group.Go(func() error {
			answers[i].containers, answers[i].err = s.queryNode(ctx, node.HTTP)
			return nil
		})
	}
	_ = group.Wait() // each answer has its own error
	for i, node := range nodes {
		s.queried[node.HTTP] = true
		err := s.noteUnreachable(node.HTTP, answers[i].err)
		switch {
		case err == nil:
			s.anyLists = true
		case errors.Is(err, errCannotList):
			s.hadoop = append(s.hadoop, node)
		default:
			s.failed = append(s.failed, fmt.Errorf("node %v: %w", node.ID, err))
		}
		for _, found := range answers[i].containers {
			if s.containers[found.ID].NodeHTTP == "" {
				report := yarn.ContainerReport{ID: found.ID, Node: node.ID, NodeHTTP: node.HTTP, State: yarn.ContainerComplete}
				if found.Running {
					report.State = yarn.ContainerRunning
				}
				s.containers[found.ID] = report
			}
		}
	}
}

// queryNode returns the application's containers on one node. If the node cannot list them, it asks for each wanted
// container by its id, and returns those that it finds together with errCannotList.
func (s *logSearch) queryNode(ctx context.Context, address string) (found []yarn.LoggedContainer, err error) {
	err = s.client.getJSON(ctx, address, protocol.LogContainersRoute+s.query.App.String(), &found)
	if !errors.Is(err, errNotFound) {
		return found, err
	}
	for _, id := range s.wanted {
		if _, err := s.client.listLogs(ctx, address, id); err == nil {
			found = append(found, yarn.LoggedContainer{ID: id})
		} else if !errors.Is(err, errNoLogs) {
			return found, err
		}
	}
	return found, errCannotList
}

// idGaps yields the ids that are missing below those of the known containers. An attempt numbers its containers from 1
// under each start of the ResourceManager.
func (p *logPass) idGaps(yield func(yarn.ContainerID) bool) {
	var next yarn.ContainerID
	for _, id := range slices.SortedFunc(maps.Keys(p.containers), yarn.ContainerID.Compare) {
		if id.Attempt != next.Attempt || id.Epoch() != next.Epoch() {
			next = yarn.NewContainerID(id.Attempt, id.Epoch(), 1)
		}
		for ; next.ID < id.ID && p.selects(id); next.ID++ {
			if !yield(next) {
				return
			}
		}
		next.ID = id.ID + 1
	}
}

// describeIDGaps reports the first gap in the containers' ids. A gap is the only sign of logs on a node that is gone, and
// that the ResourceManager has forgotten too.
func (p *logPass) describeIDGaps() error {
	for id := range p.idGaps {
		return fmt.Errorf("may be missing: %v, the first gap in the numbers: it never started, or its logs are gone", id)
	}
	return nil
}

// logNodes asks the ResourceManager which nodes have an application's logs. If it does not say, as Hadoop's does not, the
// result is zero, which means any node.
func (c *Client) logNodes(ctx context.Context, app yarn.AppID) (where yarn.LogNodes) {
	address, err := c.settings.ActiveWeb(ctx)
	if err != nil || c.getJSON(ctx, address, protocol.LogNodesRoute+app.String(), &where) != nil {
		return yarn.LogNodes{}
	}
	return where
}
