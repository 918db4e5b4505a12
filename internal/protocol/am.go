package protocol

import (
	"context"

	"heddle/internal/protocol/wire"
	"heddle/internal/yarn"
)

// ServeAMProtocol offers impl on server.
func ServeAMProtocol(server Registry, types yarn.ResourceTypes, impl AMProtocol) {
	t := newTable(applicationMasterService, types)
	handle(t, wire.Register, impl.Register)
	handle(t, wire.Allocate, impl.Allocate)
	handle(t, wire.Finish, impl.Finish)
	t.register(server)
}

// AMClient calls a ResourceManager's scheduler port. It needs an AMRM token.
type AMClient struct{ *client }

// NewAMClient makes a client, which must be closed. It does not connect yet.
func NewAMClient(o Options) *AMClient { return &AMClient{newClient(applicationMasterService, o)} }

// Register implements [AMProtocol].
func (c *AMClient) Register(ctx context.Context, request yarn.RegisterAMRequest) (yarn.RegisterAMResponse, error) {
	return call(ctx, c.client, wire.Register, request)
}

// Allocate implements [AMProtocol].
func (c *AMClient) Allocate(ctx context.Context, request yarn.AllocateRequest) (yarn.AllocateResponse, error) {
	return call(ctx, c.client, wire.Allocate, request)
}

// Finish implements [AMProtocol].
func (c *AMClient) Finish(ctx context.Context, request yarn.FinishAMRequest) (bool, error) {
	return call(ctx, c.client, wire.Finish, request)
}
