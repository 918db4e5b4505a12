package nm

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"heddle/internal/nm/dirs"
	"heddle/internal/nm/launch"
	"heddle/internal/yarn"
)

// claimDisks makes the node's directories its own, and deals with what an earlier run left in them. The function that
// it returns, to be called after close, empties the local directories and lets them go.
func (m *manager) claimDisks() (release func(), err error) {
	var claims []func()
	letGo := func() {
		for _, release := range claims {
			release()
		}
	}
	for _, root := range m.settings.localDirs {
		claim, err := dirs.Claim(root)
		if err != nil {
			letGo()
			return nil, fmt.Errorf("%w; set %s to directories of this node's own", err, keyLocalDirs)
		}
		claims = append(claims, claim)
	}
	if err := m.prepareDisks(); err != nil {
		m.close()
		letGo()
		return nil, err
	}
	return func() {
		defer letGo()
		if m.settings.debugDelay != 0 {
			return // someone wants to look at the files; the next start removes them
		}
		if err := m.discardLocal(); err != nil {
			m.log.Warn("cannot empty the local directories", "error", err)
		}
		m.work.Wait()
	}, nil
}

func (m *manager) prepareDisks() error {
	records := m.settings.localDirs.Records()
	if err := launch.EndLeftovers(m.settings.launch, records); err != nil {
		m.log.Warn("cannot end the containers of an earlier run", "error", err)
	}
	err := m.discardLocal()
	if err == nil {
		err = os.Mkdir(records, 0o700)
	}
	if err != nil {
		return fmt.Errorf("%w; set %s to directories that this user may write", err, keyLocalDirs)
	}
	for _, root := range m.settings.logDirs {
		if err := m.adoptLogs(root); err != nil {
			return fmt.Errorf("%w; set %s to directories that this user may write", err, keyLogDirs)
		}
	}
	return nil
}

func (m *manager) discardLocal() error {
	for _, root := range m.settings.localDirs {
		paths, err := dirs.Discard(root)
		if err != nil {
			return err
		}
		m.work.Go(func() { m.remove(paths) })
	}
	return nil
}

// adoptLogs gives the logs of an earlier run one retention period from now, unless their application comes back.
func (m *manager) adoptLogs(root string) error {
	if err := dirs.MakeWritable(root); err != nil {
		return err
	}
	entries, err := os.ReadDir(root)
	for _, entry := range entries {
		id, err := yarn.ParseAppID(entry.Name())
		if err != nil {
			continue
		}
		m.after(m.settings.logRetention, func() {
			m.mu.Lock()
			back := m.apps[id] != nil
			m.mu.Unlock()
			if !back {
				m.removeAfterDelay(filepath.Join(root, entry.Name()))
			}
		})
	}
	return err
}

// removeAfterDelay honours delete.debug-delay-sec, where a negative value means never. Call it outside the lock.
func (m *manager) removeAfterDelay(paths ...string) {
	switch delay := m.settings.debugDelay; {
	case delay == 0:
		m.remove(paths)
	case delay > 0:
		m.after(delay, func() { m.remove(paths) })
	}
}

func (m *manager) remove(paths []string) {
	for _, path := range paths {
		if err := dirs.Remove(path); err != nil {
			m.log.Warn("cannot delete", "error", err)
		}
	}
}

// after does some work later, unless the node has closed by then. Call it outside the lock.
func (m *manager) after(delay time.Duration, work func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed {
		return
	}
	var timer *time.Timer
	timer = time.AfterFunc(delay, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.timers, timer)
		if !m.closed {
			m.work.Go(work)
		}
	})
	m.timers[timer] = struct{}{}
}
