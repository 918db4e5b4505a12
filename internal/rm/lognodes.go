package rm

import (
	"context"
	"errors"

	"heddle/internal/rm/core"
	"heddle/internal/yarn"
)

func (b webBackend) LogNodes(ctx context.Context, id yarn.AppID) (where yarn.LogNodes, err error) {
	viewer, err := callerUser(ctx, b.users)
	if err != nil {
		return where, err
	}
	b.loop.read(func(c *core.Core) { where, err = c.LogNodes(id, viewer) })
	if !errors.Is(err, yarn.ErrAppNotFound) {
		return where, err
	}
	ended, err := b.reader.viewableEnded(id, viewer)
	if err != nil {
		return where, err
	}
	return ended.Containers.LogNodes, nil
}
