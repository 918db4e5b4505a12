package protocol

import (
	"context"

	"heddle/internal/protocol/wire"
	"heddle/internal/yarn"
)

// ServeAdmin offers impl on server.
func ServeAdmin(server Registry, types yarn.ResourceTypes, impl Admin) {
	t := newTable(adminService, types)
	handle(t, wire.RefreshQueues, neither(impl.RefreshQueues))
	handle(t, wire.RefreshAdminACLs, neither(impl.RefreshAdminACLs))
	handle(t, wire.RefreshGroups, neither(impl.RefreshGroups))
	handle(t, wire.RefreshProxyUsers, neither(impl.RefreshProxyUsers))
	handle(t, wire.RefreshServiceACLs, neither(impl.RefreshServiceACLs))
	handle(t, wire.RefreshMaxPriority, neither(impl.RefreshMaxPriority))
	handle(t, wire.RefreshNodeSizes, neither(impl.RefreshNodeSizes))
	handle(t, wire.Groups, impl.Groups)
	handle(t, wire.RefreshNodes, noResponse(impl.RefreshNodes))
	handle(t, wire.Decommissioning, noRequest(impl.Decommissioning))
	handle(t, wire.ResizeNodes, noResponse(impl.ResizeNodes))
	handle(t, wire.AddLabels, noResponse(impl.ChangeLabels))
	handle(t, wire.RemoveLabels, noResponse(impl.ChangeLabels))
	handle(t, wire.ReplaceLabels, noResponse(impl.ChangeLabels))
	handle(t, wire.ChangeAttributes, noResponse(impl.ChangeAttributes))
	t.register(server)
}

// AdminClient calls a ResourceManager's admin port.
type AdminClient struct{ *client }

// NewAdminClient makes a client, which must be closed. It does not connect yet.
func NewAdminClient(o Options) *AdminClient { return &AdminClient{newClient(adminService, o)} }

// RefreshQueues implements [Admin].
func (c *AdminClient) RefreshQueues(ctx context.Context) error {
	return send(ctx, c.client, wire.RefreshQueues, wire.None{})
}

// RefreshAdminACLs implements [Admin].
func (c *AdminClient) RefreshAdminACLs(ctx context.Context) error {
	return send(ctx, c.client, wire.RefreshAdminACLs, wire.None{})
}

// RefreshGroups implements [Admin].
func (c *AdminClient) RefreshGroups(ctx context.Context) error {
	return send(ctx, c.client, wire.RefreshGroups, wire.None{})
}

// RefreshProxyUsers implements [Admin].
func (c *AdminClient) RefreshProxyUsers(ctx context.Context) error {
	return send(ctx, c.client, wire.RefreshProxyUsers, wire.None{})
}

// RefreshServiceACLs implements [Admin].
func (c *AdminClient) RefreshServiceACLs(ctx context.Context) error {
	return send(ctx, c.client, wire.RefreshServiceACLs, wire.None{})
}

// RefreshMaxPriority implements [Admin].
func (c *AdminClient) RefreshMaxPriority(ctx context.Context) error {
	return send(ctx, c.client, wire.RefreshMaxPriority, wire.None{})
}

// RefreshNodeSizes implements [Admin].
func (c *AdminClient) RefreshNodeSizes(ctx context.Context) error {
	return send(ctx, c.client, wire.RefreshNodeSizes, wire.None{})
}

// Groups implements [Admin].
func (c *AdminClient) Groups(ctx context.Context, user string) ([]string, error) {
	return call(ctx, c.client, wire.Groups, user)
}

// RefreshNodes implements [Admin].
func (c *AdminClient) RefreshNodes(ctx context.Context, how yarn.NodeRefresh) error {
	return send(ctx, c.client, wire.RefreshNodes, how)
}

// Decommissioning implements [Admin].
func (c *AdminClient) Decommissioning(ctx context.Context) ([]yarn.NodeID, error) {
	return call(ctx, c.client, wire.Decommissioning, wire.None{})
}

// ResizeNodes implements [Admin].
func (c *AdminClient) ResizeNodes(ctx context.Context, sizes []yarn.NodeResize) error {
	return send(ctx, c.client, wire.ResizeNodes, sizes)
}

// ChangeLabels implements [Admin].
func (c *AdminClient) ChangeLabels(ctx context.Context, change yarn.LabelChange) error {
	switch {
	case len(change.Add) > 0:
		return send(ctx, c.client, wire.AddLabels, change)
	case len(change.Remove) > 0:
		return send(ctx, c.client, wire.RemoveLabels, change)
	}
	return send(ctx, c.client, wire.ReplaceLabels, change)
}
