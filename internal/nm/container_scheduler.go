package nm

import (
	"slices"

	"heddle/internal/yarn"
)

// A containerScheduler holds localized containers in state SCHEDULED until the node has memory and GPUs for them. It
// is needed because the ResourceManager grants a released container's resources again before its processes have died.
//
// It has no lock of its own: it calls the containers' state machine, so the containerManager's lock guards it.
// Hadoop: ContainerScheduler.
type containerScheduler struct {
	capacity yarn.Resource // the node's, which an operator may change through the ResourceManager
	usedMB   int64         // the memory of the containers that have been launched and are not DONE
	waiting  []*container  // in order of arrival
	stopped  bool
}

// enqueue adds a container that has been localized, and launches it at once if it fits.
func (s *containerScheduler) enqueue(c *container) {
	s.waiting = append(s.waiting, c)
	s.launchWaiting()
}

// reserve counts the memory of a container that is being launched, or has been recovered.
func (s *containerScheduler) reserve(c *container) {
	c.holdsMemory = true
	s.usedMB += c.Size[yarn.Memory]
}

// release drops a container that is DONE, whether it was waiting or running, and launches those that now fit.
func (s *containerScheduler) release(c *container) {
	s.waiting = slices.DeleteFunc(s.waiting, func(other *container) bool { return other == c })
	if c.holdsMemory {
		c.holdsMemory = false
		s.usedMB -= c.Size[yarn.Memory]
	}
	s.launchWaiting()
}

// resized counts the change in a container's memory, and launches those that now fit.
func (s *containerScheduler) resized(c *container, oldSize yarn.Resource) {
	if c.holdsMemory {
		s.usedMB += c.Size[yarn.Memory] - oldSize[yarn.Memory]
	}
	s.launchWaiting()
}

// setCapacity changes the node's size. It kills no container, even if they no longer all fit.
func (s *containerScheduler) setCapacity(capacity yarn.Resource) {
	s.capacity = capacity
	s.launchWaiting()
}

// stop makes the scheduler launch nothing more.
func (s *containerScheduler) stop() { s.stopped = true }

// launchWaiting launches containers in order of arrival, until one does not fit in memory. One that waits for GPUs
// holds up only the later ones that need GPUs too. Hadoop: ContainerScheduler.startPendingContainers.
func (s *containerScheduler) launchWaiting() {
	outOfGPUs := false
	for i := 0; i < len(s.waiting) && !s.stopped; {
		c := s.waiting[i]
		if outOfGPUs && c.grantedGPUs() > 0 {
			i++
			continue
		}
		if !s.fits(c) {
			return
		}
		assigned := c.assignGPUs()
		if !assigned {
			outOfGPUs = true
			continue
		}
		s.waiting = slices.Delete(s.waiting, i, i+1)
		c.fire(eventAdmitted)
	}
}

// fits looks only at memory, because most clusters hand out vcores without regard to the node's. Anything fits on an
// empty node, so that a node that has been shrunk does not hold a container for ever.
func (s *containerScheduler) fits(c *container) bool {
	return s.usedMB <= 0 || s.usedMB+c.Size[yarn.Memory] <= s.capacity[yarn.Memory]
}

// enqueue is the action on entering SCHEDULED. If the container must wait, the ResourceManager has probably released
// another that still runs here. A heartbeat is sent at once, since its response lists that one in containersToCleanup.
func (c *container) enqueue() {
	c.m.scheduler.enqueue(c)
	if c.state == stateScheduled {
		c.m.outOfBand.trigger()
	}
}
