package nm

import (
	"context"
	"fmt"
	"log/slog"

	"heddle/internal/nm/gpu"
	"heddle/internal/nm/rest"
	"heddle/internal/yarn"
)

// findGPUs discovers the node's GPUs, puts their number into its size, and asks for them to be isolated.
func (s *Settings) findGPUs(ctx context.Context, log *slog.Logger) (err error) {
	dimension, declared := s.types.Index(gpu.Resource)
	if !declared {
		return nil
	}
	s.devices, err = gpu.Find(ctx, s.gpus, log)
	if err != nil {
		return err
	}
	s.size[dimension] = s.devices.Count
	isolation, err := s.gpus.Isolation(s.devices, log)
	s.limits.IsolateGPUs(isolation.Major, isolation.Required)
	return err
}

func (c *container) grantedGPUs() int64 {
	if dimension, declared := c.m.settings.types.Index(gpu.Resource); declared {
		return c.Size[dimension]
	}
	return 0
}

// checkGPUs refuses a container that was granted more GPUs than the node has, since it would wait for ever. That can
// happen after an operator has changed the node's size at the ResourceManager.
func (c *container) checkGPUs() error {
	granted := c.grantedGPUs()
	if have := c.m.settings.devices.Count; granted > have {
		return fmt.Errorf("%s was granted %d of %s, and node %s has %d", c.ID, granted, gpu.Resource, c.m.id, have)
	}
	return nil
}

// assignGPUs gives a container devices that no live container has, and reports whether there were enough. They are free
// again when it is DONE. The caller holds the lock. Hadoop: GpuResourceAllocator.assignGpus.
func (c *container) assignGPUs() bool {
	granted := c.grantedGPUs()
	if granted == 0 {
		return true
	}
	taken := map[int32]bool{}
	for _, other := range c.m.live {
		for _, index := range other.gpus {
			taken[index] = true
		}
	}
	chosen, enough := c.m.settings.devices.Choose(granted, taken)
	if enough {
		c.gpus = chosen
	}
	return enough
}

// gpuStatus lists the node's GPUs, each with its container. The caller holds mu.
func (m *containerManager) gpuStatus() (all []rest.GPU) {
	devices := m.settings.devices
	holders := map[int32]*yarn.ContainerID{}
	for id, c := range m.live {
		for _, index := range c.gpus {
			holders[index] = &id
		}
	}
	indexes, _ := devices.Choose(devices.Count, nil)
	for i, minor := range devices.Minors(indexes) {
		all = append(all, rest.GPU{Index: indexes[i], Minor: minor, Container: holders[indexes[i]]})
	}
	return all
}
