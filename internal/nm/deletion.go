package nm

import (
	"os"
	"path/filepath"
	"time"

	"heddle/internal/nm/dirs"
	"heddle/internal/yarn"
)

// adoptLogs gives the logs of an earlier run one retention period from now, unless their application comes back.
func (m *containerManager) adoptLogs(root string) error {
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
func (m *containerManager) removeAfterDelay(paths ...string) {
	switch delay := m.settings.debugDelay; {
	case delay == 0:
		m.remove(paths)
	case delay > 0:
		m.after(delay, func() { m.remove(paths) })
	}
}

func (m *containerManager) remove(paths []string) {
	for _, path := range paths {
		if err := dirs.Remove(path); err != nil {
			m.log.Warn("cannot delete", "error", err)
		}
	}
}

// after does some work later, unless the node has closed by then. Call it outside the lock.
func (m *containerManager) after(delay time.Duration, work func()) {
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
