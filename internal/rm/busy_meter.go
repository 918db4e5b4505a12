package rm

import (
	"sync"
	"time"
)

const busyWindow = 60 // seconds

// A busyMeter measures how much of the last minute the event loop has spent at work.
type busyMeter struct {
	mu      sync.Mutex
	seconds [busyWindow]struct {
		unix int64
		busy time.Duration
	}
}

// add counts work that began at start, and has just ended, in the second of its end. It returns how long the work took.
func (m *busyMeter) add(start time.Time) time.Duration {
	busy := time.Since(start)
	unix := start.Add(busy).Unix()
	m.mu.Lock()
	defer m.mu.Unlock()
	second := &m.seconds[uint64(unix)%busyWindow]
	if second.unix != unix {
		second.unix = unix
		second.busy = 0
	}
	second.busy += busy
	return busy
}

func (m *busyMeter) percent() int {
	now := time.Now().Unix()
	m.mu.Lock()
	defer m.mu.Unlock()
	var busy time.Duration
	for _, second := range m.seconds {
		if second.unix > now-busyWindow {
			busy += second.busy
		}
	}
	return int(min(100*busy/(busyWindow*time.Second), 100))
}
