package nm

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"heddle/internal/nm/health"
	"heddle/internal/nm/limits"
	"heddle/internal/nm/space"
	"heddle/internal/yarn"
)

// watchDisks runs the health checks, and lets package space free the disks that containers fill.
func (m *containerManager) watchDisks(ctx context.Context, ready func()) error {
	s := m.settings
	leave := space.Register(&space.Node{
		ID: m.id, Local: s.localDirs, Logs: s.logDirs, KeepsFiles: s.debugDelay != 0, Log: m.log,
		Containers: m.diskUsers, IsLive: m.isLive, IsAppFinished: m.isAppFinished, Reclaim: m.evictUnusedResources,
	})
	defer leave()
	m.mu.Lock()
	m.health.SetBusy(len(m.live) > 0)
	m.mu.Unlock()
	return m.health.Run(ctx, ready)
}

func (m *containerManager) evictUnusedResources(root string) {
	m.cache.Reclaim(root)
	m.cache.ReclaimFromApplications(root)
}

func (m *containerManager) isAppFinished(id yarn.AppID) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	app := m.apps[id]
	return app == nil || app.finished && app.activeContainers == 0
}

func (m *containerManager) diskUsers() (users []*space.Container) {
	m.mu.Lock()
	live := slices.Collect(maps.Values(m.live))
	m.mu.Unlock()
	for _, c := range live {
		user, wanted := c.diskUser()
		if user == nil {
			continue
		}
		if user.Resources == nil {
			user.Resources = m.cache.DirsOf(c.app.Owner, wanted) // outside the lock, since the cache may be waiting for a disk
		}
		users = append(users, user)
	}
	return users
}

// diskUser is nil if the container has ended. Wanted are its resources, until it is launched.
func (c *container) diskUser() (user *space.Container, wanted map[string]yarn.LocalResource) {
	c.m.mu.Lock()
	defer c.m.mu.Unlock()
	if c.state == stateDone {
		return nil, nil
	}
	if c.released == nil {
		c.released = make(chan struct{})
	}
	user = &space.Container{
		ID: c.ID, Started: c.launchedAt, Process: c.process, Guard: c.guard, Exited: c.exited, Failed: c.failed,
		Kill: c.killForFullDisk, Released: c.released,
	}
	if c.lease != nil {
		user.Resources = c.lease.Dirs()
	}
	return user, c.launchContext.Resources
}

func (c *container) killForFullDisk(v limits.ExitReason) (first bool) {
	c.m.mu.Lock()
	defer c.m.mu.Unlock()
	if c.state == stateDone || c.state == stateKilling || c.m.closed {
		return false
	}
	c.m.log.Warn("a container has filled a disk", "container", c.ID, "cause", v.Diagnostics)
	c.kill(v.Status, v.Diagnostics)
	return true
}

// checkDisks returns once the disks are checked and any full one is relieved, or ctx has ended. The relief may be
// waiting for the caller's container to end.
func (m *containerManager) checkDisks(ctx context.Context) {
	done := make(chan struct{})
	m.work.Go(func() {
		defer close(done)
		m.health.CheckDisks()
	})
	select {
	case <-done:
	case <-ctx.Done():
	}
}

// awaitDisks holds a container's start or end while a disk is short. A container that has filled a disk and exited is
// thus still there to be blamed, and a new one does not begin on a full disk.
func (m *containerManager) awaitDisks(ctx context.Context) {
	if ctx.Err() == nil && m.health.AnyBelowFloor() {
		m.checkDisks(ctx)
	}
}

// fullDiskTries is how often a step may meet a full disk, which another container may have filled.
const fullDiskTries = 3

// retryFullDisk repeats a step of a container's start that has met a full disk, once the disks have been relieved.
func (m *containerManager) retryFullDisk(ctx context.Context, step func() error) error {
	m.awaitDisks(ctx)
	for tries := 1; ; tries++ {
		err := step()
		if !health.IsFull(err) || tries == fullDiskTries {
			return err
		}
		m.checkDisks(ctx)
		if _, _, tooFew := m.health.Usable(); tooFew != nil {
			return err
		}
	}
}

// resourceTooLarge is for a localization that has filled a disk again and again. The fetch has deleted what it wrote.
func (m *containerManager) resourceTooLarge(err error) (status int32, diagnostics string) {
	if _, _, tooFew := m.health.Usable(); tooFew != nil {
		return m.tooFewDisks(tooFew)
	}
	var text strings.Builder
	fmt.Fprintf(&text, "Container has filled the disk with its resources on node %s: %s", m.id, truncateDiagnostics(err))
	for _, disk := range m.health.Spaces() {
		if slices.Contains(m.settings.localDirs, disk.Root) {
			fmt.Fprintf(&text, "Without them, the disk of %s has %s free, and must keep %s (%s).\n",
				disk.Root, limits.FormatBytes(disk.Bytes.Free), limits.FormatBytes(disk.Bytes.Floor), disk.Setting)
		}
	}
	return yarn.ExitExcessLogs, text.String()
}
