package nm

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"heddle/internal/nm/launch"
	"heddle/internal/nm/localize"
	"heddle/internal/yarn"
)

// This file fetches resources for a container that is running already, and says how far all of its resources have come.
// Hadoop: ContainerManagerImpl.localize and ResourceSet.

const (
	maxPendingResources = 1000
	// maxResources bounds those that a container may gather after its launch, with the ones that it has or has failed to get.
	maxResources = 10_000
	// maxNameBytes bounds the names of their links, and the paths of those that are still to come. All are in one record of the journal.
	maxNameBytes        = 4 << 20
	parallelLateFetches = 4
)

// A lateLocalization is the fetching that goes on beside a container's step, for localize and reInitializeContainer.
type lateLocalization struct {
	ctx    context.Context // made on demand; ends with the container
	cancel context.CancelFunc

	fetches          int // under way, with those of a link that a later call has given to another resource
	reinitialization *yarn.ReInitializeRequest
	pending          map[string]yarn.LocalResource // by the name of the link
	failed           map[string]string             // the diagnostics, likewise
}

func (l *lateLocalization) setOutcome(link string, err error) {
	if err == nil {
		delete(l.failed, link)
		return
	}
	if l.failed == nil {
		l.failed = map[string]string{}
	}
	l.failed[link] = fmt.Sprintf("%.1000s", err)
}

// runLate runs work in a goroutine, and keeps the application's directories until it is done. The caller holds the lock.
func (c *container) runLate(work func(ctx context.Context)) {
	m := c.m
	if c.late.ctx == nil {
		c.late.ctx, c.late.cancel = context.WithCancel(context.Background())
	}
	ctx := c.late.ctx
	c.app.activeContainers++
	m.work.Go(func() {
		work(ctx)
		m.mu.Lock()
		defer m.mu.Unlock()
		c.app.activeContainers--
		m.cleanUpIfFinished(c.app)
	})
}

// stopLateLocalization leaves what is pending in the journal, for the node's next run. The caller holds the lock.
func (c *container) stopLateLocalization() {
	if c.late.cancel != nil {
		c.late.cancel()
	}
}

// resumeLateLocalization goes on with what the node's last run had accepted. The caller holds the lock.
func (c *container) resumeLateLocalization() {
	if c.late.reinitialization != nil {
		c.fetchReinitialization()
	}
	if len(c.late.pending) > 0 {
		c.fetchLate(maps.Clone(c.late.pending))
	}
}

// checkResourceLimits refuses more resources than a container may gather. The caller holds the lock.
func (c *container) checkResourceLimits(more map[string]yarn.LocalResource) error {
	if len(more) == 0 {
		return nil
	}
	held := max(len(c.lease.Dirs()), len(c.lease.Paths)) // links may share a copy, and a replaced copy has none
	if total := held + len(c.late.pending) + len(c.late.failed) + len(more); total > maxResources {
		return fmt.Errorf("it would have %d resources, and the limit is %d; put some in an archive", total, maxResources)
	}
	size := 0
	for _, links := range []map[string]string{c.lease.Paths, c.late.failed} {
		for link := range links {
			size += len(link)
		}
	}
	for _, resources := range []map[string]yarn.LocalResource{c.late.pending, more} {
		for link, r := range resources {
			size += len(link) + len(r.URL.Path) + len(r.Pattern)
		}
	}
	if size > maxNameBytes {
		return fmt.Errorf("the names of its resources would take %d bytes, and the limit is %d; put some in an archive", size, maxNameBytes)
	}
	return nil
}

// localizeLate begins to fetch resources, each of which is linked into the working directory when it has come. One that fails
// ends neither the others nor the container. The caller holds the lock, and has called checkChangeable.
func (c *container) localizeLate(resources map[string]yarn.LocalResource) error {
	if err := launch.Check(yarn.ContainerLaunchContext{Resources: resources}); err != nil {
		return err
	}
	maps.DeleteFunc(resources, func(link string, r yarn.LocalResource) bool { return c.late.pending[link] == r }) // a repeated call
	if total := c.late.fetches + len(resources); total > maxPendingResources {
		return fmt.Errorf("it would wait for %d resources, and the limit is %d; ask for fewer at a time", total, maxPendingResources)
	}
	if err := c.checkResourceLimits(resources); err != nil {
		return err
	}
	if c.late.pending == nil {
		c.late.pending = map[string]yarn.LocalResource{}
	}
	maps.Copy(c.late.pending, resources)
	c.m.warnOfSharedCache(c.app, resources)
	c.m.store.saveContainer(c)
	c.fetchLate(resources)
	return nil
}

func (c *container) fetchLate(resources map[string]yarn.LocalResource) {
	credentials := c.launchContext.Credentials
	inImage := c.bundle != ""
	c.late.fetches += len(resources)
	c.runLate(func(ctx context.Context) {
		owner, ownerErr := c.owner(ctx, credentials)
		var group errgroup.Group
		group.SetLimit(parallelLateFetches)
		for link, resource := range resources {
			group.Go(func() error {
				err := ownerErr
				if err == nil {
					err = c.addResource(ctx, owner, link, resource, inImage)
				}
				c.m.mu.Lock()
				defer c.m.mu.Unlock()
				c.late.fetches--
				if c.awaits(ctx, link, resource) {
					delete(c.late.pending, link)
					c.late.setOutcome(link, err)
					c.m.store.saveContainer(c)
				}
				return nil
			})
		}
		_ = group.Wait() // each has recorded its own error
		c.m.store.flush()
	})
}

// awaits reports whether a container still wants a resource: a later call may have given its name to another. The caller holds the lock.
func (c *container) awaits(ctx context.Context, link string, resource yarn.LocalResource) bool {
	return ctx.Err() == nil && c.late.pending[link] == resource
}

// addResource fetches one resource and links it. The journal comes before the link, so that a restarted node keeps what the link
// leads to. It takes the lock.
func (c *container) addResource(ctx context.Context, owner localize.Owner, link string, resource yarn.LocalResource, inImage bool) error {
	m := c.m
	wanted := resource
	if inImage { // of the caches, only the application's is mounted whole
		wanted.Visibility = yarn.VisibilityApplication
	}
	var lease *localize.Lease
	err := c.retryTransient(ctx, func() (err error) {
		lease, err = m.cache.Localize(ctx, owner, map[string]yarn.LocalResource{link: wanted})
		return err
	})
	if err != nil {
		return err
	}
	defer lease.Release()
	c.workDirMu.Lock()
	defer c.workDirMu.Unlock()
	m.mu.Lock()
	isWanted := c.awaits(ctx, link, resource)
	workDir := c.workDir
	if isWanted {
		c.lease.Add(lease)
		m.store.saveContainer(c)
	}
	m.mu.Unlock()
	if !isWanted {
		return nil
	}
	m.store.flush()
	err = launch.AddLink(owner.RunAs, workDir, link, lease.Paths[link])
	if err != nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		if c.lease != nil {
			c.lease.Unlink(link) // or it would fail the next launch too
		}
	}
	return err
}

// localizationStatuses describes a container's resources. One that has ended has none.
func (m *containerManager) localizationStatuses(id yarn.ContainerID) (statuses []yarn.LocalizationStatus, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	c := m.find(id)
	if c == nil {
		return nil, m.notRunningError(id)
	}
	if c.state == stateDone {
		return nil, nil
	}
	byLink := map[string]yarn.LocalizationStatus{}
	pending := []map[string]yarn.LocalResource{c.late.pending}
	if c.lease == nil {
		pending = append(pending, c.launchContext.Resources)
	} else {
		for link := range c.lease.Paths {
			byLink[link] = yarn.LocalizationStatus{Link: link, State: yarn.LocalizationCompleted}
		}
	}
	for link, diagnostics := range c.late.failed {
		byLink[link] = yarn.LocalizationStatus{Link: link, State: yarn.LocalizationFailed, Diagnostics: diagnostics}
	}
	if c.late.reinitialization != nil {
		pending = append(pending, c.late.reinitialization.Launch.Resources)
	}
	for _, resources := range pending {
		for link := range resources {
			byLink[link] = yarn.LocalizationStatus{Link: link, State: yarn.LocalizationPending}
		}
	}
	for _, link := range slices.Sorted(maps.Keys(byLink)) {
		statuses = append(statuses, byLink[link])
	}
	return statuses, nil
}
