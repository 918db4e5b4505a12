package rm

import (
	"context"

	"heddle/internal/auth/acl"
	"heddle/internal/rm/core"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

func (b webBackend) LogNodes(ctx context.Context, id yarn.AppID) (yarn.LogNodes, error) {
	fromCore := func(c *core.Core, viewer acl.User, _ sched.ReadLock) (yarn.LogNodes, error) {
		return c.LogNodes(id, viewer)
	}
	fromStore := func(ended *core.EndedApp) (yarn.LogNodes, error) { return ended.Containers.LogNodes, nil }
	return readApp(ctx, b.reader, id, fromCore, fromStore)
}
