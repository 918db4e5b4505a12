package protocol

import (
	"context"

	"heddle/internal/protocol/wire"
	"heddle/internal/yarn"
)

// ServeTracker offers impl on server.
func ServeTracker(server Registry, types yarn.ResourceTypes, impl Tracker) {
	t := newTable(tracker, types)
	handle(t, wire.RegisterNode, impl.RegisterNode)
	handle(t, wire.Heartbeat, impl.Heartbeat)
	handle(t, wire.UnregisterNode, noResponse(impl.UnregisterNode))
	t.register(server)
}

// TrackerClient calls a ResourceManager's resource-tracker port.
type TrackerClient struct{ *client }

// NewTrackerClient makes a client, which must be closed. It does not connect yet.
func NewTrackerClient(o Options) *TrackerClient { return &TrackerClient{newClient(tracker, o)} }

// RegisterNode implements [Tracker].
func (c *TrackerClient) RegisterNode(ctx context.Context, node yarn.NodeRegistration) (yarn.NodeWelcome, error) {
	return call(ctx, c.client, wire.RegisterNode, node)
}

// Heartbeat implements [Tracker].
func (c *TrackerClient) Heartbeat(ctx context.Context, beat yarn.Heartbeat) (yarn.HeartbeatResponse, error) {
	return call(ctx, c.client, wire.Heartbeat, beat)
}

// UnregisterNode implements [Tracker].
func (c *TrackerClient) UnregisterNode(ctx context.Context, id yarn.NodeID) error {
	return send(ctx, c.client, wire.UnregisterNode, id)
}
