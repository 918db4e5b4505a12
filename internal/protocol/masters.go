package protocol

import (
	"context"

	"heddle/internal/protocol/wire"
	"heddle/internal/yarn"
)

// ServeMasters offers impl on server.
func ServeMasters(server Registry, types yarn.ResourceTypes, impl Masters) {
	t := newTable(masters, types)
	handle(t, wire.Register, impl.Register)
	handle(t, wire.Allocate, impl.Allocate)
	handle(t, wire.Finish, impl.Finish)
	t.register(server)
}

// MastersClient calls a ResourceManager's scheduler port. It needs an AMRM token.
type MastersClient struct{ *client }

// NewMastersClient makes a client, which must be closed. It does not connect yet.
func NewMastersClient(o Options) *MastersClient { return &MastersClient{newClient(masters, o)} }

// Register implements [Masters].
func (c *MastersClient) Register(ctx context.Context, info yarn.MasterInfo) (yarn.Registration, error) {
	return call(ctx, c.client, wire.Register, info)
}

// Allocate implements [Masters].
func (c *MastersClient) Allocate(ctx context.Context, request yarn.AllocateRequest) (yarn.AllocateResponse, error) {
	return call(ctx, c.client, wire.Allocate, request)
}

// Finish implements [Masters].
func (c *MastersClient) Finish(ctx context.Context, outcome yarn.Outcome) (bool, error) {
	return call(ctx, c.client, wire.Finish, outcome)
}
