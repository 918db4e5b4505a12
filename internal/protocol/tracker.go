package protocol

import (
	"context"

	"heddle/internal/protocol/wire"
	"heddle/internal/yarn"
)

// ServeResourceTracker offers impl on server.
func ServeResourceTracker(server Registry, types yarn.ResourceTypes, impl ResourceTracker) {
	t := newTable(resourceTrackerService, types)
	handle(t, wire.RegisterNode, impl.RegisterNode)
	handle(t, wire.Heartbeat, impl.Heartbeat)
	handle(t, wire.UnregisterNode, noResponse(impl.UnregisterNode))
	t.register(server)
}

// ResourceTrackerClient calls a ResourceManager's resource-tracker port.
type ResourceTrackerClient struct{ *client }

// NewResourceTrackerClient makes a client, which must be closed. It does not connect yet.
func NewResourceTrackerClient(o Options) *ResourceTrackerClient {
	return &ResourceTrackerClient{newClient(resourceTrackerService, o)}
}

// RegisterNode implements [ResourceTracker].
func (c *ResourceTrackerClient) RegisterNode(
	ctx context.Context, node yarn.RegisterNodeManagerRequest,
) (yarn.RegisterNodeManagerResponse, error) {
	return call(ctx, c.client, wire.RegisterNode, node)
}

// Heartbeat implements [ResourceTracker].
func (c *ResourceTrackerClient) Heartbeat(ctx context.Context, request yarn.NodeHeartbeatRequest) (yarn.NodeHeartbeatResponse, error) {
	return call(ctx, c.client, wire.Heartbeat, request)
}

// UnregisterNode implements [ResourceTracker].
func (c *ResourceTrackerClient) UnregisterNode(ctx context.Context, id yarn.NodeID) error {
	return send(ctx, c.client, wire.UnregisterNode, id)
}
