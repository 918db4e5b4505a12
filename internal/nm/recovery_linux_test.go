package nm

import (
	"testing"

	"heddle/internal/yarn"
)

func TestAnAdoptedContainerIsHeldToItsLimit(t *testing.T) {
	for name, start := range map[string]func(*testing.T) *cluster{
		"watched": func(t *testing.T) *cluster { return watchedCluster(t, recoverable(t, nil)) },
		"cgroup": func(t *testing.T) *cluster {
			return cgroupCluster(t, recoverable(t, nil))
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := tidyAtEnd(start(t))
			id, grow := c.am(1).waiter(yarn.ContainerLaunchContext{}, hog("touch", 100))
			c.respond(t, resized(id, 64, 1))
			c.restart(func() {})
			grow()
			wantEnd(t, c.awaitEnd(t, id), yarn.ExitPhysicalMemory, "64 MB physical memory used")
		})
	}
}
