package protocol

import (
	"context"

	"heddle/internal/protocol/wire"
	"heddle/internal/rpc"
	"heddle/internal/yarn"
)

// ServeContainers offers impl on server.
func ServeContainers(server *rpc.Server, types yarn.ResourceTypes, impl Containers) {
	t := newTable(containerManagementService, types)
	handle(t, wire.Start, impl.Start)
	handle(t, wire.Stop, impl.Stop)
	handle(t, wire.Statuses, impl.Statuses)
	handle(t, wire.Update, impl.Update)
	handle(t, wire.Increase, impl.Update)
	handle(t, wire.Signal, noResponse(impl.Signal))
	handle(t, wire.ReInitialize, noResponse(impl.ReInitialize))
	handle(t, wire.Restart, noResponse(impl.Restart))
	handle(t, wire.Rollback, noResponse(impl.Rollback))
	handle(t, wire.Commit, noResponse(impl.Commit))
	handle(t, wire.Localize, noResponse(impl.Localize))
	handle(t, wire.LocalizationStatuses, impl.LocalizationStatuses)
	t.register(server)
}

// ContainersClient calls a node. It needs an NM token.
type ContainersClient struct{ *client }

// NewContainersClient makes a client, which must be closed. It does not connect yet.
func NewContainersClient(o Options) *ContainersClient {
	return &ContainersClient{newClient(containerManagementService, o)}
}

// Start implements [Containers].
func (c *ContainersClient) Start(ctx context.Context, requests []yarn.StartRequest) (yarn.StartResult, error) {
	return call(ctx, c.client, wire.Start, requests)
}

// Stop implements [Containers].
func (c *ContainersClient) Stop(ctx context.Context, ids []yarn.ContainerID) (yarn.BatchResult, error) {
	return call(ctx, c.client, wire.Stop, ids)
}

// Statuses implements [Containers].
func (c *ContainersClient) Statuses(ctx context.Context, ids []yarn.ContainerID) (yarn.StatusResult, error) {
	return call(ctx, c.client, wire.Statuses, ids)
}

// Update implements [Containers].
func (c *ContainersClient) Update(ctx context.Context, tokens []yarn.Token) (yarn.BatchResult, error) {
	return call(ctx, c.client, wire.Update, tokens)
}

// Signal implements [Containers].
func (c *ContainersClient) Signal(ctx context.Context, s yarn.ContainerSignal) error {
	return send(ctx, c.client, wire.Signal, s)
}

// ReInitialize implements [Containers].
func (c *ContainersClient) ReInitialize(ctx context.Context, request yarn.ReInitializeRequest) error {
	return send(ctx, c.client, wire.ReInitialize, request)
}

// Restart implements [Containers].
func (c *ContainersClient) Restart(ctx context.Context, id yarn.ContainerID) error {
	return send(ctx, c.client, wire.Restart, id)
}

// Rollback implements [Containers].
func (c *ContainersClient) Rollback(ctx context.Context, id yarn.ContainerID) error {
	return send(ctx, c.client, wire.Rollback, id)
}

// Commit implements [Containers].
func (c *ContainersClient) Commit(ctx context.Context, id yarn.ContainerID) error {
	return send(ctx, c.client, wire.Commit, id)
}

// Localize implements [Containers].
func (c *ContainersClient) Localize(ctx context.Context, request yarn.LocalizationRequest) error {
	return send(ctx, c.client, wire.Localize, request)
}

// LocalizationStatuses implements [Containers].
func (c *ContainersClient) LocalizationStatuses(ctx context.Context, ids []yarn.ContainerID) (yarn.LocalizationResult, error) {
	return call(ctx, c.client, wire.LocalizationStatuses, ids)
}
