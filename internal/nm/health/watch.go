package health

import (
	"context"
	"slices"
	"time"
)

// While containers run, a disk's space is read again before the fastest writer could have brought it down to its floor.
const (
	fastestBytes  = 4 << 30 // per second, as is the next
	fastestInodes = 400_000

	longestWait = time.Second
	// A disk near its floor is read at the shorter of these waits only while it is filling.
	shortestWait        = 25 * time.Millisecond
	shortestFillingWait = time.Millisecond

	// readTimeout bounds the delay that a disk which has just hung adds to a container's start or end.
	readTimeout = time.Second
)

// SetBusy says whether the node has containers. Without any, only the checks at intervals run.
func (c *Checker) SetBusy(busy bool) {
	if wasBusy := c.busy.Swap(busy); wasBusy || !busy {
		return
	}
	for _, d := range c.disks() {
		select {
		case d.wake <- struct{}{}:
		default:
		}
	}
}

// watch reads a disk's space while the node has containers, and checks the disk as soon as it is below its floor.
func (c *Checker) watch(ctx context.Context, d *disk) {
	var last Space
	for ctx.Err() == nil {
		var tick <-chan time.Time
		if c.busy.Load() {
			wait := longestWait
			if space, err := c.readIfGood(d); err == nil {
				c.handleReading(d, space)
				wait = nextReading(last, space)
				last = space
			}
			tick = time.After(wait)
		}
		select {
		case <-tick:
		case <-d.wake:
		case <-ctx.Done():
		}
	}
}

func (c *Checker) handleReading(d *disk, space Space) {
	switch {
	case space.BelowFloor():
		c.checkDisk(d)
	case d.Observe != nil && d.observing.CompareAndSwap(false, true):
		go func() {
			defer d.observing.Store(false)
			d.Observe(space, d.read)
		}()
	}
}

// nextReading is how long to wait before a disk's space is read again.
func nextReading(last, now Space) time.Duration {
	seconds := longestWait.Seconds()
	if now.Bytes.Size > 0 {
		seconds = min(seconds, float64(now.Bytes.Free-now.Bytes.Floor)/fastestBytes)
	}
	if now.Inodes.Size > 0 {
		seconds = min(seconds, float64(now.Inodes.Free-now.Inodes.Floor)/fastestInodes)
	}
	wait := time.Duration(max(seconds, 0) * float64(time.Second))
	if now.Bytes.Free < last.Bytes.Free || now.Inodes.Free < last.Inodes.Free {
		return max(wait, shortestFillingWait)
	}
	return max(wait, shortestWait)
}

// readIfGood reads a disk's space, unless the disk is out of use: reading that one might hang.
func (c *Checker) readIfGood(d *disk) (Space, error) {
	c.mu.Lock()
	fault := d.fault
	c.mu.Unlock()
	if fault != nil {
		return Space{}, fault
	}
	return d.read()
}

// Spaces reads the disks that are in use. It returns nothing if that takes too long.
func (c *Checker) Spaces() []Space {
	result := make(chan []Space, 1)
	go func() { result <- c.readAndObserve() }()
	select {
	case spaces := <-result:
		return spaces
	case <-time.After(readTimeout):
		return nil
	}
}

// readAndObserve reads the disks that are in use. Unless one is below its floor, it also calls Observe for each, so
// that there is a baseline from before a new container writes to them.
func (c *Checker) readAndObserve() (spaces []Space) {
	var read []*disk
	for _, d := range c.disks() {
		if space, err := c.readIfGood(d); err == nil {
			spaces = append(spaces, space)
			read = append(read, d)
		}
	}
	if slices.ContainsFunc(spaces, Space.BelowFloor) {
		return spaces
	}
	for i, d := range read {
		if d.Observe != nil {
			d.Observe(spaces[i], d.read)
		}
	}
	return spaces
}

// AnyBelowFloor reports whether a disk that is in use is below its floor, so that a check is due or under way.
func (c *Checker) AnyBelowFloor() bool {
	return c.settings.diskInterval > 0 && slices.ContainsFunc(c.Spaces(), Space.BelowFloor)
}
