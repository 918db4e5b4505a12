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

	Containers    func() []*Container // the live ones
	IsLive        func(yarn.ContainerID) bool
	IsAppFinished func(yarn.AppID) bool // and has no container left
	Reclaim       func(root string)     // deletes the cached resources that no container uses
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

	// Kill orders the container's end, and reports whether this verdict is the one that will be reported.
	Kill func(limits.ExitReason) bool
	// Released is closed once it has ended, and has let its resources go.
	Released <-chan struct{}
}

var shared struct {
	sync.Mutex
	nodes []*Node
	disks map[uint64]*disk // by device
}

// Register puts a node's files under watch. The node must know all of its live containers by now.
func Register(n *Node) (unregister func()) {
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
	baseline       atomic.Pointer[baseline]
	cancelBaseline atomic.Pointer[context.CancelFunc] // of the baseline that is being taken

	mu         sync.Mutex // one survey at a time
	nextScanAt time.Time
	blamed     map[yarn.AppID]bool // those that have filled it, while they have files on it
}

func diskAndNodes(device uint64) (*disk, []*Node) {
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
