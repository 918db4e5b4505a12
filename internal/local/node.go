package local

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"time"

	"heddle/internal/listen/peer"
	"heddle/internal/nm"
	"heddle/internal/nm/oci"
	"heddle/internal/service"
)

// rejoinInterval is how often a node that the ResourceManager has shut down tries to register again.
const rejoinInterval = 2 * time.Second

func nodeName(i int) string { return fmt.Sprint("node", i+1) }

// A node is a service that runs one NodeManager. If that is decommissioned, the node starts it again until it is let
// back in, as an operator would on a real cluster.
type node struct {
	cluster  *Cluster
	index    int
	refusals *refusals

	address  string // as it last listened, so that the ResourceManager knows it as the same node
	logLevel slog.LevelVar
}

// refusals counts the nodes that were refused when the cluster started. It needs no lock, since nodes start one at a time.
type refusals struct{ count, nodes int }

// Init does nothing: the configPlan has checked the settings.
func (*node) Init() error { return nil }

// Run is ready once the node has registered or been refused. It fails if all of the nodes have been refused.
func (n *node) Run(ctx context.Context, ready func()) error {
	registered, err := n.runOnce(ctx, ready)
	if !errors.Is(err, nm.ErrShutdownByRM) {
		return err
	}
	if !registered {
		n.refusals.count++
		if n.refusals.count == n.refusals.nodes {
			return err
		}
	}
	n.takeOutOfService(err)
	ready()
	for {
		if service.Sleep(ctx, rejoinInterval) != nil {
			return nil
		}
		registered, err := n.runOnce(ctx, n.putBackInService)
		switch {
		case errors.Is(err, nm.ErrShutdownByRM) && registered:
			n.takeOutOfService(err)
		case errors.Is(err, nm.ErrShutdownByRM):
		case registered:
			return err
		case ctx.Err() == nil: // its port may be taken for now
			n.cluster.log.Warn("a node that is out of service cannot start", "node", n.address, "error", err)
		}
	}
}

func (n *node) takeOutOfService(reason error) {
	n.cluster.log.Warn("a node is out of service", "node", n.address, "reason", reason)
	n.cluster.notices.Warn(fmt.Sprintf("%s is out of service until it is let back in: %v", nodeName(n.index), reason))
	n.logLevel.Set(slog.LevelError) // each try would otherwise log a start and a stop
}

func (n *node) putBackInService() {
	n.logLevel.Set(slog.LevelInfo)
	n.cluster.log.Info("a node is back in service", "node", n.address)
}

func (n *node) runOnce(ctx context.Context, onRegistered func()) (registered bool, err error) {
	c := n.cluster
	own := c.plan.nodeSettings(n.index)
	if n.address != "" {
		own[nodeAddressKey] = n.address
	}
	if !c.plan.userSets(oci.AllowedKey) {
		own[oci.AllowedKey] = "default,docker,runc" // not in the files, where `heddle check` would hold it to a real node's needs
	}
	config, err := c.plan.load(own)
	if err != nil {
		return false, err
	}
	settings, err := nm.ParseSettings(config)
	if err != nil {
		return false, err
	}
	if peer.Supported() != nil { // runResourceManager has warned the user
		settings.AdmitAnyLocalUser()
	}
	if !c.plan.admitsOtherUsers {
		settings.AllowAnyImage()
	}
	settings.MountInImages(sparkJarsIn)
	settings.Env = c.sharedEnv()
	maps.Copy(settings.Env, markEnv())
	manager := nm.New(settings, slog.New(slog.NewTextHandler(c.logFile, &slog.HandlerOptions{Level: &n.logLevel})))
	err = runThen(ctx, manager, onRegistered, func(ctx context.Context) error {
		select {
		case <-manager.Registered():
			registered = true
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	if id := manager.ID(); id.Port != 0 {
		n.address = id.String()
	}
	return registered, err
}
