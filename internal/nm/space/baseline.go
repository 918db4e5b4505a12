package space

import (
	"context"
	"slices"
	"time"

	"heddle/internal/nm/health"
	"heddle/internal/yarn"
)

// A baseline is the result of a scan from when the disk last had enough free space.
type baseline struct {
	space   health.Space
	taken   time.Time
	items   map[string]measure         // by an item's key
	apps    map[yarn.AppID]amount      // without the items that outlive their containers
	total   amount                     // likewise
	written map[yarn.ContainerID]int64 // by each container's processes, to anywhere
}

// Scans that can wait are kept to about a tenth of the time. A quick one is never put off, since a stale baseline
// would make a container that has finished writing look like the writer.
const (
	scanIntervalFactor = 10
	quickScan          = 200 * time.Millisecond
)

// Observe takes a new baseline if the disk has enough free space, and that has changed by a quarter since the last one.
func Observe(now health.Space, read health.SpaceReader) {
	d, nodes := diskAndNodes(now.Device)
	if len(nodes) == 0 || !d.wantsBaseline(now, nodes) {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	before, err := read()
	if err != nil || !d.wantsBaseline(before, nodes) || time.Now().Before(d.nextScanAt) {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	d.cancelBaseline.Store(&cancel)
	b := &baseline{taken: time.Now(), items: map[string]measure{}, apps: map[yarn.AppID]amount{}}
	s := d.scan(ctx, nodes, now.Device)
	b.space, err = read()
	if err != nil || ctx.Err() != nil || !mayBeBaseline(b.space, nodes) || moved(before, b.space, 8) {
		return // the files and the free space would be of different moments
	}
	b.written = s.written
	for _, it := range s.items {
		b.items[it.key] = it.measure
		if !it.outlivesContainer() {
			b.apps[it.app] = b.apps[it.app].plus(it.amount)
			b.total = b.total.plus(it.amount)
		}
	}
	d.baseline.Store(b)
}

func (d *disk) wantsBaseline(now health.Space, nodes []*Node) bool {
	b := d.baseline.Load()
	return (b == nil || moved(b.space, now, 4)) && mayBeBaseline(now, nodes)
}

// mayBeBaseline reports whether the disk's state is fit for a baseline. Near its floor, it is so only while no
// container runs. Otherwise the baselines would follow a writer down to the floor, and the last few bytes would decide
// who is blamed.
func mayBeBaseline(s health.Space, nodes []*Node) bool {
	if hasEnoughFree(s) {
		return true
	}
	if s.BelowFloor() || s.Bytes.Below(exhausted[inBytes]) {
		return false
	}
	return !slices.ContainsFunc(nodes, func(n *Node) bool {
		return slices.ContainsFunc(n.Containers(), func(c *Container) bool { return c.Process != nil })
	})
}

// hasEnoughFree reports whether a disk is at or above the level at which a full one is used again.
func hasEnoughFree(s health.Space) bool {
	return !s.Bytes.Below(max(s.Bytes.Recovery, exhausted[inBytes])) && !s.Inodes.Below(s.Inodes.Recovery)
}

// moved reports whether the free bytes or inodes above the floor have changed by more than 1/n.
func moved(from, to health.Space, n int64) bool {
	for _, u := range units {
		aboveFloor := u.of(from).Free - u.of(from).Floor
		if change := u.of(to).Free - u.of(from).Free; max(change, -change) > aboveFloor/n {
			return true
		}
	}
	return false
}

// outlivesContainer reports whether the item may be on the disk before and after the time in which a container uses it.
// A scan lists it only during that time, so its coming or going between scans says nothing about the disk's free space.
func (it *item) outlivesContainer() bool { return it.kind == kindResource || it.kind == kindOutside }

// growth is what an item has added to the disk since the baseline.
func (b *baseline) growth(it *item, u unit) int64 {
	before, known := b.items[it.key]
	if !known && it.outlivesContainer() && it.changed.Add(clockSlack).Before(b.taken) {
		return 0
	}
	return it.amount[u] - before.amount[u]
}

// netGrowth is how much some items have grown in all since the baseline, at which their total was from. Deleted files
// count against it.
func (b *baseline) netGrowth(items []*item, from amount, u unit) int64 {
	grown := -from[u]
	for _, it := range items {
		if it.outlivesContainer() {
			grown += b.growth(it, u)
		} else {
			grown += it.amount[u]
		}
	}
	return grown
}
