package protocol

import (
	"context"
	"maps"
	"slices"
	"strings"

	"heddle/internal/protocol/wire"
	"heddle/internal/yarn"
)

func handleResourceProfiles(t *table, impl UnpagedCalls) {
	handle(t, wire.ResourceProfiles, noRequest(impl.ResourceProfiles))
	handle(t, wire.ResourceProfile, func(ctx context.Context, name string) (yarn.Resource, error) {
		profiles, err := impl.ResourceProfiles(ctx)
		size, found := profiles[name]
		if err == nil && !found {
			names := strings.Join(slices.Sorted(maps.Keys(profiles)), ", ")
			err = yarn.ErrRefused.Errorf("Resource profile '%.200s' not found; name one of %s", name, names)
		}
		return size, err
	})
}

// ResourceProfiles implements [Applications].
func (c *ApplicationsClient) ResourceProfiles(ctx context.Context) (yarn.ResourceProfiles, error) {
	return call(ctx, c.client, wire.ResourceProfiles, wire.None{})
}
