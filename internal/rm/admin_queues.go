package rm

import (
	"context"

	"heddle/internal/conf"
	"heddle/internal/sched"
)

// RefreshQueues applies the queue file whole, or not at all. Hadoop: AdminService.refreshQueues.
func (a *adminService) RefreshQueues(ctx context.Context) error {
	if a.mutable != nil {
		return a.asAdmin(ctx, "refreshQueues", func() error { return a.mutable.refreshFromFile(ctx) })
	}
	return a.refresh(ctx, "refreshQueues", func(c *conf.Config) error { return a.applyQueues(ctx, c) })
}

// applyQueues needs a.mu.
func (a *adminService) applyQueues(ctx context.Context, c *conf.Config) error {
	queues, warnings, err := a.loadNextQueues(c)
	if err != nil {
		return err
	}
	_, err = callFirst(ctx, a.loop, a.reconfiguration(ctx, queues))
	if err != nil {
		return err
	}
	a.queues = queues
	for _, warning := range warnings {
		a.log.Warn(warning.Error())
	}
	return nil
}

// loadNextQueues is loadQueues for a running scheduler. It refuses another scheduler, and warns of other changes that
// take a restart.
func (a *adminService) loadNextQueues(c *conf.Config) (sched.Config, []*conf.Error, error) {
	queues, warnings, err := loadQueues(c, CapacityFile, a.sched)
	if err != nil {
		return nil, warnings, err
	}
	rules := queues.Rules()
	if rules.Name != a.startRules.Name {
		at, _ := c.Lookup(ClassKey)
		return nil, warnings, &conf.Error{
			At:      at,
			Problem: "the running scheduler is " + a.startRules.Name,
			Fix:     "restart the ResourceManager to change it",
		}
	}
	if rules != a.startRules {
		warnings = append(warnings, &conf.Error{
			Problem: "the resource calculator, the rounding of sizes or the mode of scheduling has changed, and is read only at start-up",
			Fix:     "restart the ResourceManager for that",
		})
	}
	return queues, warnings, nil
}
