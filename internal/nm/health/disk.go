package health

import (
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A Disk is one local or log directory.
type Disk struct {
	Root string
	// Prepare readies the directory for its first use. It is called at each check until it has succeeded.
	Prepare func() error
	// Verify, if set, is called at each later check.
	Verify func() error
	// Observe, if set, is called with readings of the disk's space while the directory is in use.
	Observe func(Space, SpaceReader)
	// FreeSpace, if set, tries to free a full disk before the directory goes out of use. It is called again for as long
	// as it frees something.
	FreeSpace func(read SpaceReader, inUse bool) (freed bool)
}

// A fault is why a disk cannot be used.
type fault struct {
	error
	full bool // the disk has no space, but works and may be read
}

// A disk is the checker's state for one directory.
type disk struct {
	Disk
	settings  Settings
	wake      chan struct{} // the node has got its first container
	checking  sync.Mutex    // one check at a time
	working   atomic.Bool   // runWithTimeout has work under way, which may have hung
	observing atomic.Bool   // a call of Observe is under way
	device    atomic.Uint64
	noInodes  atomic.Bool // its file system reports none free, though files can be made

	// Only the probe under way uses these.
	prepared bool // Prepare has succeeded
	worked   bool // a probe has succeeded

	fault *fault // nil if it is good; guarded by the checker's lock
	inUse bool   // the last check found it good; guarded by checking
}

const (
	// probeTimeout is how long a disk may take to answer.
	probeTimeout = time.Minute
	// freeSpaceTimeout is how long measuring and deleting files may take.
	freeSpaceTimeout = 10 * time.Minute
	// fullGrace is how long a disk stays in use when this node can free nothing on it. Another node that shares the disk
	// may be about to.
	fullGrace = 5 * time.Second
	fullRetry = 200 * time.Millisecond
)

// check probes the disk, and if it is full, tries to free it. It returns nil if the disk is good. It does not wait out
// fullGrace once stopped is closed.
func (d *disk) check(wasFull bool, stopped <-chan struct{}) *fault {
	probe := func() *fault { return d.probe(wasFull) }
	var freed bool
	inUse := d.inUse
	freeSpace := func() *fault {
		freed = d.FreeSpace(d.read, inUse)
		return nil
	}
	found := d.runWithTimeout(probeTimeout, probe)
	deadline := time.Now().Add(fullGrace)
	for found != nil && found.full && d.FreeSpace != nil {
		if hung := d.runWithTimeout(freeSpaceTimeout, freeSpace); hung != nil {
			return hung
		}
		found = d.runWithTimeout(probeTimeout, probe)
		switch {
		case freed:
			deadline = time.Now().Add(fullGrace)
		case found == nil || !inUse || time.Now().After(deadline):
			return found
		default:
			select {
			case <-time.After(fullRetry):
			case <-stopped:
				return found
			}
		}
	}
	return found
}

// runWithTimeout runs work in a goroutine, and gives up on it after a timeout. A call on a dead disk cannot be
// interrupted, so until that goroutine returns, later calls fail at once and start no other.
func (d *disk) runWithTimeout(timeout time.Duration, work func() *fault) *fault {
	hung := &fault{error: errors.New("it does not answer")}
	if !d.working.CompareAndSwap(false, true) {
		return hung
	}
	result := make(chan *fault, 1)
	go func() {
		found := work()
		d.working.Store(false)
		result <- found
	}()
	select {
	case found := <-result:
		return found
	case <-time.After(timeout):
		return hung
	}
}

// IsFull reports whether an error says that a disk has no space, no inodes or no quota left.
func IsFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }

// probe prepares or verifies the directory, writes a file in it, and reads its free space. It returns nil if all is
// well.
func (d *disk) probe(wasFull bool) *fault {
	var err error
	if !d.prepared {
		err = d.Prepare()
		d.prepared = err == nil
	} else if d.Verify != nil {
		err = d.Verify()
	}
	var root unix.Stat_t
	if unix.Stat(d.Root, &root) == nil {
		d.device.Store(uint64(root.Dev)) //nolint:unconvert // its type differs between systems
	}
	if err == nil {
		err = tryWrite(d.Root)
	}
	var space Space
	if err == nil {
		space, err = d.read()
	}
	if err != nil {
		return &fault{err, IsFull(err)}
	}
	if !d.worked && space.Inodes.Free == 0 {
		d.noInodes.Store(true)
		space.Inodes = Level{}
	}
	d.worked = true
	if err := space.checkFull(wasFull); err != nil {
		return &fault{err, true}
	}
	return nil
}

func (d *disk) read() (Space, error) {
	var stat unix.Statfs_t
	if err := d.settings.Statfs(d.Root, &stat); err != nil {
		return Space{}, err
	}
	space := d.settings.spaceOf(&stat)
	space.Root = d.Root
	space.Device = d.device.Load()
	if d.noInodes.Load() {
		space.Inodes = Level{}
	}
	return space, nil
}

func tryWrite(root string) error {
	if err := os.MkdirAll(root, 0o755); err != nil {
		return err
	}
	path := root + "/.heddle-probe"
	err := os.WriteFile(path, []byte{0}, 0o600)
	_ = os.Remove(path) // nodes may share a log directory, and so this file
	return err
}
