package space

import (
	"context"
	"slices"
	"time"

	"heddle/internal/nm/health"
	"heddle/internal/yarn"
)

// A baseline is what the disk held when it last had room.
type baseline struct {
	space   health.Space
	taken   time.Time
	items   map[string]measure         // by an item's key
	apps    map[yarn.AppID]amount      // without borrowed items
	total   amount                     // likewise
	written map[yarn.ContainerID]int64 // by each container's processes, to anywhere
}

// Surveys that can wait are kept to about a tenth of the time. A quick one is never put off, since a stale baseline
// would make a container that has finished writing look like the writer.
const (
	scanIntervalFactor = 10
	quickScan          = 200 * time.Millisecond
)

// Observe takes a new baseline if the disk has room, and its free space has moved far from the last one's.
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

// mayBeBaseline accepts a disk that is near its floor only while no container runs. Otherwise the baselines would follow
// a writer down to the floor, and the last few bytes would decide who is blamed.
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

func hasEnoughFree(s health.Space) bool {
	return !s.Bytes.Below(max(s.Bytes.Recovery, exhausted[inBytes])) && !s.Inodes.Below(s.Inodes.Recovery)
}

// moved reports whether the room above a floor has changed by more than one nth.
func moved(from, to health.Space, n int64) bool {
	for _, u := range units {
		aboveFloor := u.of(from).Free - u.of(from).Floor
		if change := u.of(to).Free - u.of(from).Free; max(change, -change) > aboveFloor/n {
			return true
		}
	}
	return false
}

// outlivesContainer reports whether the item is on the disk before and after the time in which a container has it. That it
// appears in a survey, or is missing from one, says nothing about the disk's free space.
func (it *item) outlivesContainer() bool { return it.kind == kindResource || it.kind == kindOutside }

// growth is what an item has added to the disk since the baseline.
func (b *baseline) growth(it *item, u unit) int64 {
	before, known := b.items[it.key]
	if !known && it.outlivesContainer() && it.changed.Add(clockSlack).Before(b.taken) {
		return 0
	}
	return it.amount[u] - before.amount[u]
}

// netGrowth is what some items have added to the disk, less what has been deleted of the amount that they started from.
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
