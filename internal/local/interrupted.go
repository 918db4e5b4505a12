package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"

	"heddle/internal/protocol"
	"heddle/internal/yarn"
)

const (
	diagnosticsInterrupted = "heddle local was killed or crashed before this application ended, and its containers ended with it."
	diagnosticsLost        = "heddle local was killed or crashed, so this container's size, end and exit status are not known."
)

// killInterrupted kills the applications that the previous run left unfinished, before there is a node to run them again,
// unless the user has asked for recovery.
//
// The ResourceManager does not store the containers of a running application: after a restart it expects the nodes to
// report them. Without that list nobody could find the logs. So before the kill, this registers in the name of each node
// of the previous run, and reports the containers that have logs on that node.
func (c *Cluster) killInterrupted(ctx context.Context) error {
	if c.dir.temporary {
		return nil
	}
	nodes := c.plan.previousNodes()
	user := c.Config.Reader().String("user.name", "${user.name}")
	tracker := protocol.NewResourceTrackerClient(protocol.Options{Addresses: []string{c.Addresses.Tracker}, User: user})
	defer tracker.Close()
	if !c.killsApplications() {
		c.reportAbsent(ctx, tracker, nodes[len(c.plan.hosts):])
		return nil
	}
	hasNoLogs := func(app yarn.AppID) bool {
		return !slices.ContainsFunc(nodes, func(n previousNode) bool { return len(n.containers(app)) > 0 })
	}
	// Applications that never started are killed first, or they would be granted containers on the nodes registered below.
	started, err := c.killUnfinished(ctx, diagnosticsInterrupted, hasNoLogs)
	if err != nil || len(started) == 0 {
		return err
	}
	ams, err := c.amContainers(ctx, started)
	if err != nil {
		return err
	}
	var listErr error
	for _, n := range nodes {
		listErr = errors.Join(listErr, register(ctx, tracker, n.registerRequest(c.plan.nodeSize(), started, ams)))
	}
	if _, err := c.killUnfinished(ctx, diagnosticsInterrupted, everyApp); err != nil {
		return err
	}
	for _, n := range nodes {
		listErr = errors.Join(listErr, tracker.UnregisterNode(ctx, n.id))
	}
	if listErr != nil {
		c.log.Warn("the history may lack containers of the applications that were interrupted", "error", listErr)
	}
	return nil
}

// reportAbsent tells a recovering ResourceManager that the nodes which this run does not have hold no containers, so that
// the AMs which ran there restart at once. The nodes register as unhealthy, so nothing is scheduled on them.
func (c *Cluster) reportAbsent(ctx context.Context, tracker protocol.ResourceTracker, nodes []previousNode) {
	for _, n := range nodes {
		err := register(ctx, tracker, yarn.RegisterNodeManagerRequest{
			ID: n.id, HTTPPort: n.httpPort, Size: c.plan.nodeSize(), Health: yarn.Health{Report: "heddle local now has fewer nodes"},
		})
		if err := cmp.Or(err, tracker.UnregisterNode(ctx, n.id)); err != nil {
			c.log.Warn("ApplicationMasters of a node that is gone will be found lost only when they expire", "node", n.id, "error", err)
		}
	}
}

// registerRequest describes the node with its containers. AMs are reported as running, since the end of one would make
// the ResourceManager start another attempt.
func (n previousNode) registerRequest(
	size yarn.Resource, apps []yarn.AppID, ams map[yarn.ContainerID]bool,
) yarn.RegisterNodeManagerRequest {
	request := yarn.RegisterNodeManagerRequest{ID: n.id, HTTPPort: n.httpPort, Size: size, Health: yarn.Health{Healthy: true}}
	for _, app := range apps {
		for _, container := range n.containers(app) {
			if ams[container.ID] {
				container.State = yarn.ContainerRunning
			}
			request.Containers = append(request.Containers, container)
		}
	}
	return request
}

func register(ctx context.Context, tracker protocol.ResourceTracker, node yarn.RegisterNodeManagerRequest) error {
	response, err := tracker.RegisterNode(ctx, node)
	if err == nil && response.Action == yarn.NodeActionShutdown {
		return errors.New(response.Diagnostics)
	}
	return err
}

func (c *Cluster) amContainers(ctx context.Context, apps []yarn.AppID) (map[yarn.ContainerID]bool, error) {
	cluster, err := c.connect()
	if err != nil {
		return nil, err
	}
	defer cluster.Close()
	ams := map[yarn.ContainerID]bool{}
	for _, app := range apps {
		attempts, err := cluster.RM.Attempts(ctx, app)
		if err != nil {
			return nil, fmt.Errorf("cannot list the attempts of %v: %w", app, err)
		}
		for _, attempt := range attempts {
			ams[attempt.AM] = true
		}
	}
	return ams, nil
}

// A previousNode is a node whose ports are recorded in portsFile.
type previousNode struct {
	id       yarn.NodeID
	httpPort int32
	logs     string
}

// previousNodes lists every node that has run in this directory, by number. So the nodes of this run come first.
func (p *configPlan) previousNodes() (nodes []previousNode) {
	count := 0
	for count < MaxNodes && p.ports[nodePort(count, nodeAddressKey)] != "" && p.ports[nodePort(count, nodeWebKey)] != "" {
		count++
	}
	for i, host := range nodeHosts(count) {
		port, _ := strconv.Atoi(p.ports[nodePort(i, nodeAddressKey)]) // choosePorts has checked both
		httpPort, _ := strconv.Atoi(p.ports[nodePort(i, nodeWebKey)])
		nodes = append(nodes, previousNode{yarn.NodeID{Host: host, Port: int32(port)}, int32(httpPort), p.dir.join(logsDir, nodeName(i))})
	}
	return nodes
}

// containers lists an application's containers that have logs on the node, each as aborted.
func (n previousNode) containers(app yarn.AppID) (containers []yarn.NodeContainer) {
	entries, _ := os.ReadDir(n.logs + "/" + app.String()) // it may have had none here
	for _, entry := range entries {
		id, err := yarn.ParseContainerID(entry.Name())
		if err != nil {
			continue
		}
		created := time.Now()
		if info, err := entry.Info(); err == nil {
			created = info.ModTime()
		}
		status := yarn.ContainerStatus{
			ID: id, State: yarn.ContainerComplete, ExitStatus: yarn.ExitAborted, Diagnostics: diagnosticsLost,
			Size: yarn.Size(1, 0), // the least that the ResourceManager takes
		}
		containers = append(containers, yarn.NodeContainer{ContainerStatus: status, Created: created})
	}
	return containers
}
