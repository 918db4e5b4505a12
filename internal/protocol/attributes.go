package protocol

import (
	"context"

	"heddle/internal/protocol/wire"
	"heddle/internal/yarn"
)

// handleAttributes serves the three calls that list node attributes. Two of them are other arrangements of the third.
func handleAttributes(t *table, impl UnpagedCalls) {
	handle(t, wire.HostAttributes, impl.HostAttributes)
	handle(t, wire.AttributeKeys, func(ctx context.Context, _ wire.None) ([]yarn.AttributeKey, error) {
		hosts, err := impl.HostAttributes(ctx, nil)
		return yarn.AttributeKeys(hosts), err
	})
	handle(t, wire.AttributeHosts, func(ctx context.Context, keys []yarn.AttributeKey) ([]yarn.AttributeHosts, error) {
		hosts, err := impl.HostAttributes(ctx, nil)
		return yarn.ByAttribute(hosts, keys), err
	})
}

// HostAttributes implements [Applications].
func (c *ApplicationsClient) HostAttributes(ctx context.Context, hosts []string) ([]yarn.HostAttributes, error) {
	return call(ctx, c.client, wire.HostAttributes, hosts)
}

// ChangeAttributes implements [Admin].
func (c *AdminClient) ChangeAttributes(ctx context.Context, change yarn.AttributeChange) error {
	return send(ctx, c.client, wire.ChangeAttributes, change)
}
