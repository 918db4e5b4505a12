package rm

import (
	"context"
	"errors"

	"heddle/internal/rm/core"
	"heddle/internal/yarn"
)

func (b webBackend) LogNodes(ctx context.Context, id yarn.AppID) (where yarn.LogNodes, err error) {
	viewer, err := b.caller(ctx)
	if err != nil {
		return where, err
	}
	b.loop.read(func(c *core.Core) { where, err = c.LogNodes(id, viewer) })
	if !errors.Is(err, yarn.ErrAppNotFound) {
		return where, err
	}
	ended, err := b.viewableEnded(id, viewer)
	if err != nil {
		return where, err
	}
	return ended.Containers.LogNodes, nil
}
