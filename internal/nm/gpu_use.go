package nm

import (
	"context"
	"time"

	"heddle/internal/service"
	"heddle/internal/yarn"
)

// measureGPUs adds to each container's use how busy its GPUs are, until ctx ends. A container has its devices to itself.
func (m *containerManager) measureGPUs(ctx context.Context) error {
	settings := m.settings.gpus
	failing := false
	for last := time.Now(); service.Sleep(ctx, settings.MonitorInterval) == nil; last = time.Now() {
		if !m.hasGPUContainers() {
			continue
		}
		busy, err := settings.Utilization(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			m.log.Warn("cannot measure the GPUs, so their use is unknown", "error", err)
		}
		failing = err != nil
		m.addGPUUse(busy, last)
	}
	return nil
}

func (m *containerManager) hasGPUContainers() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, c := range m.live {
		if len(c.gpus) > 0 {
			return true
		}
	}
	return false
}

// addGPUUse takes a reading to hold for all the time since the last one, or since the launch.
func (m *containerManager) addGPUUse(busy map[int32]float64, last time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, c := range m.live {
		millis := min(time.Since(last), time.Since(c.launchedAt)).Milliseconds()
		for _, index := range c.gpus {
			if share, known := busy[index]; known && c.guard != nil {
				c.addUse(yarn.ContainerUse{GPUMillis: millis, GPUBusyMillis: int64(share * float64(millis))})
			}
		}
	}
}
