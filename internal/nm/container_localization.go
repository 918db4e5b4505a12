package nm

import (
	"context"
	"errors"
	"fmt"
	"time"

	"heddle/internal/nm/health"
	"heddle/internal/nm/localize"
	"heddle/internal/nm/oci"
	"heddle/internal/yarn"
)

// localize is the action on entering LOCALIZING. It starts a goroutine that calls Cache.Localize for the LocalResources of
// the launch context, and fires eventLocalized once all are on the local disks, with its image. A container that this node could
// never run fails here, before anything is fetched. Hadoop: ResourceLocalizationService.
func (c *container) localize() {
	m := c.m
	launchContext := c.launchContext
	request, refusal := m.imageRequest(launchContext)
	cannotRun := errors.Join(refusal, c.checkGPUs())
	c.runStep(func(ctx context.Context) {
		if cannotRun != nil {
			c.endStep(exitNotLaunched, truncateDiagnostics(cannotRun))
			return
		}
		if _, _, err := m.disks.health.Usable(); err != nil {
			c.endStep(m.disks.tooFewDisks(err))
			return
		}
		owner, err := c.owner(ctx, launchContext.Credentials)
		if err != nil {
			c.endStep(exitNotLaunched, truncateDiagnostics(err))
			return
		}
		fetched, err := c.fetch(ctx, owner, launchContext, request)
		switch {
		case isShortage(err):
			c.endStep(shortageTimedOut(m.id, err))
		case health.IsFull(err):
			c.endStep(m.disks.resourceTooLarge(err))
		case err != nil:
			// Hadoop has no exit status of its own for a failed localization either: ExitNone is its INVALID, -1000.
			c.endStep(m.disks.startFailure(ctx, yarn.ExitNone, truncateDiagnostics(err)))
		default:
			m.mu.Lock()
			defer m.mu.Unlock()
			c.runAs = owner.RunAs
			c.localizedContext = fetched
			c.fire(eventLocalized)
		}
	})
}

// A localizedContext is a launch context with its resources and its image on disk.
type localizedContext struct {
	launchContext yarn.ContainerLaunchContext // from the launch on, only what forRelaunch keeps
	lease         *localize.Lease             // keeps them there
	image         *oci.Container              // nil on the host, and for a recovered container until it is launched again
}

// owner is the one for whom a container's resources are fetched, with the tokens in its credentials. It may wait for a
// directory server, and takes the lock.
func (c *container) owner(ctx context.Context, credentials []byte) (localize.Owner, error) {
	owner := localize.Owner{Owner: c.app.Owner, Tokens: c.localizationTokens(credentials)}
	err := c.retryShortage(ctx, func() (err error) {
		owner.RunAs, err = c.m.executor.UserFor(owner.User)
		return err
	})
	return owner, err
}

// fetch localizes the resources of a launch context, and its image if there is a request for one. The result also has the
// resources that the container has already, unless one of the new ones takes its name. It is empty after an error.
// It takes the lock.
func (c *container) fetch(
	ctx context.Context, owner localize.Owner, launchContext yarn.ContainerLaunchContext, request *oci.Request,
) (localizedContext, error) {
	fetched := localizedContext{launchContext: launchContext}
	began := time.Now()
	err := c.retryTransient(ctx, func() (err error) {
		fetched.lease, err = c.m.cache.Localize(ctx, owner, launchContext.Resources)
		if err != nil {
			return err
		}
		c.m.mu.Lock()
		if c.lease != nil {
			fetched.lease.KeepLinksOf(c.lease)
		}
		c.m.mu.Unlock()
		if request == nil {
			return nil
		}
		fetched.image, err = c.prepareImage(ctx, fetched.lease, request, owner, launchContext.Credentials)
		if err != nil {
			fetched.lease.Release()
		}
		return err
	})
	observe(ctx, &c.m.stats.localizations, began, err)
	if err != nil {
		return localizedContext{}, err
	}
	return fetched, nil
}

// warnOfSharedCache says once for each application that a resource is not uploaded. The caller holds mu.
func (m *containerManager) warnOfSharedCache(app *application, resources map[string]yarn.LocalResource) {
	for link, resource := range resources {
		if resource.UploadToSharedCache && !app.warnedOfSharedCache {
			app.warnedOfSharedCache = true
			m.log.Warn("this node uploads nothing to the shared cache, so later applications will ship their own copies",
				"application", app.App, "resource", fmt.Sprintf("%.200s", link))
		}
	}
}
