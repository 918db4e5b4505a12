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
func (m *manager) watchDisks(ctx context.Context, ready func()) error {
	s := m.settings
	leave := space.Join(&space.Node{
		ID: m.id, Local: s.localDirs, Logs: s.logDirs, KeepsFiles: s.debugDelay != 0, Log: m.log,
		Containers: m.diskUsers, IsLive: m.isLive, HasEnded: m.hasEnded, Reclaim: m.reclaim,
	})
	defer leave()
	m.mu.Lock()
	m.health.SetBusy(len(m.live) > 0)
	m.mu.Unlock()
	return m.health.Run(ctx, ready)
}

func (m *manager) reclaim(root string) {
	m.cache.Reclaim(root)
	m.cache.ReclaimFromApplications(root)
}

func (m *manager) hasEnded(id yarn.AppID) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	app := m.apps[id]
	return app == nil || app.over && app.containers == 0
}

func (m *manager) diskUsers() (users []*space.Container) {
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
		ID: c.ID, Started: c.began, Process: c.process, Guard: c.guard, Exited: c.exited, Failed: c.failed,
		End: c.endForDisk, Released: c.released,
	}
	if c.lease != nil {
		user.Resources = c.lease.Dirs()
	}
	return user, c.context.Resources
}

func (c *container) endForDisk(v limits.Verdict) (first bool) {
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
func (m *manager) checkDisks(ctx context.Context) {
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
func (m *manager) awaitDisks(ctx context.Context) {
	if ctx.Err() == nil && m.health.Short() {
		m.checkDisks(ctx)
	}
}

// fullDiskTries is how often a step may meet a full disk, which another container may have filled.
const fullDiskTries = 3

// retryFullDisk repeats a step of a container's start that has met a full disk, once the disks have been relieved.
func (m *manager) retryFullDisk(ctx context.Context, step func() error) error {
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
func (m *manager) resourceTooLarge(err error) (status int32, diagnostics string) {
	if _, _, tooFew := m.health.Usable(); tooFew != nil {
		return m.tooFewDisks(tooFew)
	}
	var text strings.Builder
	fmt.Fprintf(&text, "Container has filled the disk with its resources on node %s: %s", m.id, clip(err))
	for _, disk := range m.health.Spaces() {
		if slices.Contains(m.settings.localDirs, disk.Root) {
			fmt.Fprintf(&text, "Without them, the disk of %s has %s free, and must keep %s (%s).\n",
				disk.Root, limits.FormatBytes(disk.Bytes.Free), limits.FormatBytes(disk.Bytes.Floor), disk.Setting)
		}
	}
	return yarn.ExitExcessLogs, text.String()
}
