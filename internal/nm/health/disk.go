package health

import (
	"errors"
	"fmt"
	"os"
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
	// Reclaim, if set, frees what it can before the disk is called full.
	Reclaim func()
}

// A fault is why a disk cannot be used.
type fault struct {
	error
	full bool // it works, and may be read
}

type disk struct {
	Disk
	probing  atomic.Bool
	prepared bool   // belongs to the probe under way
	fault    *fault // nil if it is good; belongs to the checker's lock
}

// probePatience is how long a disk may take to answer.
const probePatience = time.Minute

// check leaves a probe that hangs behind, and starts no other until that one has returned.
func (d *disk) check(s Settings, wasFull bool) *fault {
	hung := &fault{error: errors.New("it does not answer")}
	if !d.probing.CompareAndSwap(false, true) {
		return hung
	}
	result := make(chan *fault, 1)
	go func() {
		found := d.probe(s, wasFull)
		if found != nil && found.full && d.Reclaim != nil {
			d.Reclaim()
			found = d.probe(s, wasFull)
		}
		d.probing.Store(false)
		result <- found
	}()
	select {
	case found := <-result:
		return found
	case <-time.After(probePatience):
		return hung
	}
}

func (d *disk) probe(s Settings, wasFull bool) *fault {
	var err error
	if !d.prepared {
		err = d.Prepare()
		d.prepared = err == nil
	} else if d.Verify != nil {
		err = d.Verify()
	}
	if err == nil {
		err = tryWrite(d.Root)
	}
	var space unix.Statfs_t
	if err == nil {
		err = unix.Statfs(d.Root, &space)
	}
	if err != nil {
		return &fault{err, errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)}
	}
	block := int64(space.Bsize) //nolint:unconvert // its type differs between systems
	if err := s.judgeSpace(int64(space.Bavail)*block, int64(space.Blocks)*block, wasFull); err != nil {
		return &fault{err, true}
	}
	return nil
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

// judgeSpace asks more of a disk that was full, so that one near the line does not come and go.
func (s Settings) judgeSpace(free, size int64, wasFull bool) error {
	if size <= 0 {
		return nil // this file system does not say
	}
	floor, percent, verb := s.floor, s.percent, "needs"
	if wasFull {
		floor, percent, verb = s.recoveryFloor, s.recoveryPercent, "to be used again needs"
	}
	if small := size / 20; !s.floorGiven && small < s.floor {
		floor = int64(float64(floor) * float64(small) / float64(s.floor))
	}
	if free < floor {
		return fmt.Errorf("it has %d MB free, and %s %d MB (%s)", free/mb, verb, (floor+mb-1)/mb, keyFloor)
	}
	if used := 100 - 100*float64(free)/float64(size); used > percent {
		return fmt.Errorf("it is %.1f%% full, and %s to be at most %g%% (%s)", used, verb, percent, keyPercent)
	}
	return nil
}
