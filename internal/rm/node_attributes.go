package rm

import (
	"context"

	"heddle/internal/rm/core"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// ChangeAttributes is mapAttributesToNodes.
func (a *adminService) ChangeAttributes(ctx context.Context, change yarn.AttributeChange) error {
	return a.asAdmin(ctx, "mapAttributesToNodes", func() error {
		_, err := callDurably(ctx, a.loop, core.ChangeAttributes{AttributeChange: change})
		return err
	})
}

// HostAttributes is getNodesToAttributes. Its cost in the read budget includes the response.
func (c *clientRMService) HostAttributes(ctx context.Context, hosts []string) (listed []yarn.HostAttributes, err error) {
	_, release, err := c.reader.admit(ctx, readCost{perNode: 4 << 10})
	if err != nil {
		return nil, err
	}
	defer release()
	c.loop.scan(func(core *core.Core, lock sched.ReadLock) { listed = core.HostAttributes(hosts, lock) })
	return listed, nil
}
