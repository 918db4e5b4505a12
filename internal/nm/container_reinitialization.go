package nm

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"heddle/internal/nm/launch"
	"heddle/internal/yarn"
)

// This file has what an AM may do to the launch context of a running container: restart it, replace it, and roll that back or
// commit it. The caller of each method holds the lock, and has called checkChangeable. Hadoop: ContainerImpl.ReInitializationContext.

var errNothingToRollBack = errors.New("it has no reinitialization that is not committed")

func (c *container) checkChangeable() error {
	switch {
	case c.state != stateRunning && c.state != stateRelaunching:
		return fmt.Errorf("it is %v; this needs a container that is running", c.state)
	case !c.relaunch.hasStarted:
		return errors.New("it has no process yet; try again once it runs")
	case c.late.reinitialization != nil:
		return errors.New("the resources of its reinitialization are still being fetched")
	case c.relaunch.lostContext:
		return errors.New("it was launched by an earlier version of Heddle, which kept no launch context; ask for another container")
	}
	return nil
}

// restart launches the container again as it is. A rollback stays possible.
func (c *container) restart() error {
	c.note("Container is restarted by the ApplicationMaster.")
	c.relaunch.relaunchNow()
	c.fire(eventReinitialize)
	return nil
}

// relaunchNow makes the next launch due, with all of its retries.
func (r *relaunchState) relaunchNow() {
	r.at = time.Now()
	r.retries = 0
	r.retryTimes = nil
}

// reinitialize begins to fetch the resources of a new launch context. The container's processes go on until all have come, and
// for good if one cannot be fetched.
func (c *container) reinitialize(request yarn.ReInitializeRequest) error {
	_, refusal := c.m.imageRequest(request.Launch)
	if err := errors.Join(launch.Check(request.Launch), refusal, c.checkResourceLimits(request.Launch.Resources)); err != nil {
		return err
	}
	if len(request.Launch.Credentials) == 0 {
		request.Launch.Credentials = c.launchContext.Credentials
	}
	c.m.warnOfSharedCache(c.app, request.Launch.Resources)
	c.app.addTokens(c.m.storageTokens(request.Launch.Credentials))
	c.m.store.saveApp(c.app)
	c.late.reinitialization = &request
	c.m.store.saveContainer(c)
	c.fetchReinitialization()
	return nil
}

func (c *container) fetchReinitialization() {
	m := c.m
	request := c.late.reinitialization
	c.runLate(func(ctx context.Context) {
		fetched, err := c.fetchAll(ctx, request.Launch)
		m.mu.Lock()
		defer m.mu.Unlock()
		if ctx.Err() != nil || !c.isLaunched() {
			c.releaseLater(fetched.lease)
			return
		}
		c.late.reinitialization = nil
		for link := range request.Launch.Resources {
			c.late.setOutcome(link, err)
		}
		if err != nil {
			c.note("Container is not reinitialized, and goes on as it was: %.1000s", err)
			m.store.saveContainer(c)
			return
		}
		c.note("Container is reinitialized by the ApplicationMaster.")
		fetched.launchContext = forRelaunch(fetched.launchContext)
		fetched.lease.KeepLinksOf(c.lease)
		c.dropRollback()
		previous := c.replaceContext(fetched)
		if request.AutoCommit {
			c.relaunch.retired = append(c.relaunch.retired, previous.lease)
		} else {
			c.relaunch.rollback = &previous
		}
		m.store.saveContainer(c)
		c.fire(eventReinitialize)
	})
}

// fetchAll localizes a whole launch context. It runs without the lock, and its result is empty after an error.
func (c *container) fetchAll(ctx context.Context, launchContext yarn.ContainerLaunchContext) (localizedContext, error) {
	request, err := c.m.imageRequest(launchContext)
	if err != nil {
		return localizedContext{}, err
	}
	owner, err := c.owner(ctx, launchContext.Credentials)
	if err != nil {
		return localizedContext{}, err
	}
	return c.fetch(ctx, owner, launchContext, request)
}

// replaceContext gives the container another launch context, whose launch is due at once, and returns the one that it had.
func (c *container) replaceContext(next localizedContext) (previous localizedContext) {
	previous = c.localizedContext
	c.localizedContext = next
	stale := map[string]string{} // a new one, since a launch may be reading the old
	maps.Copy(stale, c.relaunch.staleLinks)
	maps.Copy(stale, previous.lease.Paths)
	c.relaunch.staleLinks = stale
	c.relaunch.relaunchNow()
	return previous
}

// rollBack launches the container again with the launch context that it had before its last reinitialization.
func (c *container) rollBack() error {
	if c.relaunch.rollback == nil {
		return errNothingToRollBack
	}
	c.note("Container's reinitialization is rolled back by the ApplicationMaster.")
	c.restoreRollback()
	c.fire(eventReinitialize)
	return nil
}

func (c *container) restoreRollback() {
	abandoned := c.replaceContext(*c.relaunch.rollback)
	c.relaunch.rollback = nil
	c.relaunch.retired = append(c.relaunch.retired, abandoned.lease)
}

// commit gives up the launch context before the last reinitialization.
func (c *container) commit() error {
	if c.relaunch.rollback == nil {
		return errNothingToRollBack
	}
	c.dropRollback()
	c.m.store.saveContainer(c)
	return nil
}

func (c *container) dropRollback() {
	if previous := c.relaunch.rollback; previous != nil {
		c.relaunch.rollback = nil
		c.releaseLater(previous.lease)
	}
}
