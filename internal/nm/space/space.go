// Package space frees a disk that containers have filled, at the cost of whoever filled it.
//
// Counting files is slow, so it is done only when a disk's free space has changed by a quarter, to keep a baseline, and
// when the disk is full. The difference between the two says whether containers filled the disk or something else did,
// and which of them was writing; the busiest writers are paused meanwhile.
// Unused cache and files that were due for deletion go first. Then one container is
// ended, its files are deleted and its logs are cut, until the disk has room.
//
// The nodes of one process, as under `heddle local`, share their disks, and so are judged together.
package space

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"heddle/internal/nm/dirs"
	"heddle/internal/nm/health"
	"heddle/internal/nm/launch"
	"heddle/internal/nm/limits"
	"heddle/internal/yarn"
)

// A Node is what this package needs of a NodeManager.
type Node struct {
	ID          yarn.NodeID
	Local, Logs dirs.Roots
	KeepsFiles  bool // those of ended containers stay, for debugging
	Log         *slog.Logger

	Containers func() []*Container // the live ones
	IsLive     func(yarn.ContainerID) bool
	HasEnded   func(yarn.AppID) bool // and has no container left
	Reclaim    func(root string)     // deletes the cached resources that no container uses
}

// A Container is one that has not been reported as ended.
type Container struct {
	ID        yarn.ContainerID
	Started   time.Time
	Resources []string        // the directories of those that it has, or is fetching
	Process   *launch.Process // nil until it is launched
	Guard     *limits.Guard   // likewise
	Exited    bool
	Failed    bool

	// End orders the container's end, and reports whether this verdict is the one that will be reported.
	End func(limits.Verdict) bool
	// Released is closed once it has ended, and has let its resources go.
	Released <-chan struct{}
}

var shared struct {
	sync.Mutex
	nodes []*Node
	disks map[uint64]*disk // by device
}

// Join puts a node's files under watch. The node must know all of its live containers by now.
func Join(n *Node) (leave func()) {
	shared.Lock()
	defer shared.Unlock()
	shared.nodes = append(shared.nodes, n)
	return func() {
		shared.Lock()
		defer shared.Unlock()
		shared.nodes = slices.DeleteFunc(slices.Clone(shared.nodes), func(other *Node) bool { return other == n })
		if len(shared.nodes) == 0 {
			shared.disks = nil
		}
	}
}

// A disk is one file system, which may hold several directories of several nodes.
type disk struct {
	baseline  atomic.Pointer[baseline]
	interrupt atomic.Pointer[context.CancelFunc] // of the baseline that is being taken

	mu        sync.Mutex // one survey at a time
	restUntil time.Time
	blamed    map[yarn.AppID]bool // those that have filled it, while they have files on it
}

// A baseline is what the disk held when it last had room.
type baseline struct {
	space   health.Space
	items   map[string]measure // by an item's key
	apps    map[yarn.AppID]amount
	total   amount
	written map[yarn.ContainerID]int64 // by each container's processes, to anywhere
}

// Surveys that can wait are kept to about a tenth of the time. A quick one is never put off, since a stale baseline
// would make a container that has finished writing look like the writer.
const (
	restFactor  = 10
	quickSurvey = 200 * time.Millisecond
)

func find(device uint64) (*disk, []*Node) {
	shared.Lock()
	defer shared.Unlock()
	if shared.disks == nil {
		shared.disks = map[uint64]*disk{}
	}
	if shared.disks[device] == nil {
		shared.disks[device] = &disk{blamed: map[yarn.AppID]bool{}}
	}
	return shared.disks[device], shared.nodes
}

// Observe takes a new baseline if the disk has room, and its free space has moved far from the last one's.
func Observe(now health.Space, read health.Gauge) {
	d, nodes := find(now.Device)
	if len(nodes) == 0 || !d.wantsBaseline(now) {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	before, err := read()
	if err != nil || !d.wantsBaseline(before) || time.Now().Before(d.restUntil) {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	d.interrupt.Store(&cancel)
	s := d.survey(ctx, nodes, now.Device)
	after, err := read()
	if err != nil || ctx.Err() != nil || !hasRoom(after) || moved(before, after, 8) {
		return // the files and the free space would be of different moments
	}
	b := &baseline{space: after, written: s.written, items: make(map[string]measure, len(s.items)), apps: map[yarn.AppID]amount{}}
	for _, it := range s.items {
		b.items[it.key] = it.measure
		b.apps[it.app] = b.apps[it.app].plus(it.amount)
		b.total = b.total.plus(it.amount)
	}
	d.baseline.Store(b)
}

func (d *disk) wantsBaseline(now health.Space) bool {
	b := d.baseline.Load()
	return hasRoom(now) && (b == nil || moved(b.space, now, 4))
}

func hasRoom(s health.Space) bool {
	return !s.Bytes.Below(max(s.Bytes.Recovery, exhausted[inBytes])) && !s.Inodes.Below(s.Inodes.Recovery)
}

// moved reports whether the room above a floor has changed by more than one nth.
func moved(from, to health.Space, n int64) bool {
	for _, u := range units {
		room := u.of(from).Free - u.of(from).Floor
		if change := u.of(to).Free - u.of(from).Free; max(change, -change) > room/n {
			return true
		}
	}
	return false
}
