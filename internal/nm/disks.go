package nm

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"

	"heddle/internal/nm/dirs"
	"heddle/internal/nm/health"
	"heddle/internal/nm/launch"
	"heddle/internal/nm/space"
)

func (m *containerManager) newChecker() *health.Checker {
	var local, logs []health.Disk
	for _, root := range m.settings.localDirs {
		local = append(local, health.Disk{
			Root: root, Prepare: func() error { return m.adoptLocal(root) }, Verify: func() error { return m.relock(root) },
			Observe: space.Observe, FreeSpace: space.Free,
		})
	}
	for _, root := range m.settings.logDirs {
		logs = append(logs, health.Disk{
			Root: root, Prepare: func() error { return m.adoptLogs(root) }, Observe: space.Observe, FreeSpace: space.Free,
		})
	}
	return health.New(m.settings.health, local, logs, m.report, m.log)
}

// claimDisks makes the node's directories its own. One that is full or has failed is left for later, but a mistake in
// the settings stops the node. Whatever it returns, call releaseDisks after close.
func (m *containerManager) claimDisks() error {
	m.health.CheckDisks()
	for _, root := range m.settings.localDirs {
		if err := m.health.Fault(root); errors.Is(err, dirs.ErrLocked) {
			return fmt.Errorf("%w; set %s to directories of this node's own", err, keyLocalDirs)
		}
	}
	return errors.Join(m.checkChoice(keyLocalDirs, m.settings.localDirs), m.checkChoice(keyLogDirs, m.settings.logDirs))
}

// checkChoice refuses a list in which every directory is a file or is forbidden to this user.
func (m *containerManager) checkChoice(key string, roots dirs.Roots) (err error) {
	for _, root := range roots {
		if err = m.health.Fault(root); !errors.Is(err, fs.ErrPermission) && !errors.Is(err, syscall.ENOTDIR) {
			return nil
		}
	}
	return fmt.Errorf("%w; set %s to directories that this user may write", err, key)
}

// A claim is the lock on a local root.
type claim struct {
	release func()
	locked  fs.FileInfo
}

func (m *containerManager) lock(root string) error {
	release, err := dirs.Lock(root)
	if err != nil {
		return err
	}
	locked, _ := os.Stat(root) // if it has gone already, the next check locks it again
	m.mu.Lock()
	defer m.mu.Unlock()
	m.claims[root] = claim{release, locked}
	return nil
}

func (m *containerManager) unlock(root string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if claim, held := m.claims[root]; held {
		claim.release()
		delete(m.claims, root)
	}
}

// relock notices a root that was deleted or replaced, since a lock stays with the old directory.
func (m *containerManager) relock(root string) error {
	now, err := os.Stat(root)
	m.mu.Lock()
	locked := m.claims[root].locked
	m.mu.Unlock()
	switch {
	case err == nil && os.SameFile(now, locked):
		return nil
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return err
	}
	m.unlock(root)
	return m.lock(root)
}

// adoptLocal locks a local root, and deals with what an earlier run left in it.
func (m *containerManager) adoptLocal(root string) error {
	err := m.lock(root)
	if err != nil {
		return err
	}
	if err := launch.KillLeftovers(m.settings.launch, dirs.Records(root), m.inherited.files); err != nil {
		m.log.Warn("cannot end the containers of an earlier run", "error", err)
	}
	if err = m.discard(root, m.inherited.files); err == nil {
		err = os.MkdirAll(dirs.Records(root), 0o700)
	}
	if err != nil {
		m.unlock(root)
	}
	return err
}

// releaseDisks lets the local directories go, and empties them unless the next run needs their files.
func (m *containerManager) releaseDisks(keep bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for root, claim := range m.claims {
		defer claim.release()
		if keep || m.settings.debugDelay != 0 {
			continue // someone wants to look at the files; the next start removes them
		}
		if err := m.discard(root, nil); err != nil {
			m.log.Warn("cannot empty a local directory", "error", err)
		}
	}
	m.work.Wait()
}

func (m *containerManager) discard(root string, kept dirs.Kept) error {
	paths, err := kept.Sweep(root)
	m.work.Go(func() { m.remove(paths) })
	return err
}

// blameDisks checks the disks after something has failed, and names the bad ones among those that a text mentions.
// Call it outside the lock.
func (m *containerManager) blameDisks(ctx context.Context, text string) (diagnostics string) {
	m.checkDisks(ctx)
	for _, root := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(m.settings.localDirs, m.settings.logDirs)))) {
		if err := m.health.Fault(root); err != nil && (strings.Contains(text, root+"/") || strings.Contains(text, root+":")) {
			diagnostics += fmt.Sprintf("The directory %s on node %s is out of use: %v\n", root, m.id, err)
		}
	}
	return diagnostics
}

// cacheRoots are where resources may be fetched to. If the last disk has just failed, the fetch says how.
func (m *containerManager) cacheRoots() dirs.Roots {
	if local, _, _ := m.health.Usable(); len(local) > 0 {
		return local
	}
	return m.settings.localDirs
}
