package nm

import (
	"context"
	"fmt"
	"log/slog"

	"heddle/internal/nm/gpu"
)

// findGPUs completes the node's size, which may depend on the machine.
func (s *Settings) findGPUs(ctx context.Context, log *slog.Logger) (err error) {
	if dimension, declared := s.types.Index(gpu.Resource); declared {
		s.devices, err = gpu.Find(ctx, s.gpus, log)
		s.size[dimension] = s.devices.Count
	}
	return err
}

func (c *container) grantedGPUs() int64 {
	if dimension, declared := c.m.settings.types.Index(gpu.Resource); declared {
		return c.Size[dimension]
	}
	return 0
}

// checkGPUs refuses a container that would wait for ever. An operator can make a node seem larger than it is.
func (c *container) checkGPUs() error {
	if wanted, have := c.grantedGPUs(), c.m.settings.devices.Count; wanted > have {
		return fmt.Errorf("%s was granted %d of %s, and node %s has %d", c.ID, wanted, gpu.Resource, c.m.id, have)
	}
	return nil
}

// assignGPUs gives a container devices that no live one has, if there are enough. They are free again when it is done.
func (c *container) assignGPUs() bool {
	wanted := c.grantedGPUs()
	if wanted == 0 {
		return true
	}
	taken := map[int32]bool{}
	for _, other := range c.m.live {
		for _, index := range other.gpus {
			taken[index] = true
		}
	}
	chosen, enough := c.m.settings.devices.Choose(wanted, taken)
	if enough {
		c.gpus = chosen
	}
	return enough
}
