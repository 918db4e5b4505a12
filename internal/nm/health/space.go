package health

import (
	"fmt"
	"math"

	"golang.org/x/sys/unix"
)

// inodeFloor is how many inodes a disk keeps free, unless that is more than a twentieth of them.
const inodeFloor = 10_000

// A Level is a disk's size, free amount and thresholds, in bytes or in inodes. It is zero if the file system does not
// report them.
type Level struct {
	Size, Free int64
	Floor      int64 // with less free, the disk is full
	Recovery   int64 // with this much free, a full disk is used again
}

// Below reports whether less than an amount is free, or nothing at all.
func (l Level) Below(amount int64) bool { return l.Size > 0 && l.Free < max(amount, 1) }

// Space is one reading of the disk that holds a directory.
type Space struct {
	Root          string
	Device        uint64
	Bytes, Inodes Level
	Setting       string // the one that gives Bytes its floor
}

// BelowFloor reports whether the disk is below a floor.
func (s Space) BelowFloor() bool {
	return s.Bytes.Below(s.Bytes.Floor) || s.Inodes.Below(s.Inodes.Floor)
}

// A SpaceReader reads one disk's current space.
type SpaceReader func() (Space, error)

func (s Settings) spaceOf(stat *unix.Statfs_t) (space Space) {
	block := int64(stat.Bsize) //nolint:unconvert // its type differs between systems
	space.Bytes, space.Setting = s.byteLevel(int64(stat.Bavail)*block, int64(stat.Blocks)*block)
	if stat.Ffree <= stat.Files && stat.Files <= math.MaxInt64 {
		space.Inodes = Level{Size: int64(stat.Files), Free: int64(stat.Ffree)}
		if s.floor > 0 {
			space.Inodes.Floor = min(inodeFloor, space.Inodes.Size/20)
			space.Inodes.Recovery = 2 * space.Inodes.Floor
		}
	}
	return space
}

// byteLevel applies the stricter of the minimum of free space and the maximum utilization, and names its setting.
func (s Settings) byteLevel(free, size int64) (level Level, setting string) {
	if size <= 0 {
		return Level{}, keyFloor
	}
	level = Level{Size: size, Free: free, Floor: s.floor, Recovery: s.recoveryFloor}
	if small := size / 20; !s.floorGiven && small < s.floor {
		level.Floor = small
		level.Recovery = int64(float64(s.recoveryFloor) * float64(small) / float64(s.floor))
	}
	freeAt := func(percent float64) int64 { return int64(float64(size) * (100 - percent) / 100) }
	level.Recovery = max(level.Recovery, freeAt(s.recoveryPercent))
	if freeAt(s.percent) > level.Floor {
		level.Floor = freeAt(s.percent)
		return level, keyPercent
	}
	return level, keyFloor
}

// checkFull returns an error if the disk is full. One that was full must reach the recovery level, so that a disk near
// its floor does not keep going in and out of use.
func (s Space) checkFull(wasFull bool) error {
	bytes := s.Bytes.Floor
	inodes := s.Inodes.Floor
	verb := "needs"
	if wasFull {
		bytes = s.Bytes.Recovery
		inodes = s.Inodes.Recovery
		verb = "to be used again needs"
	}
	switch {
	case s.Bytes.Free < bytes:
		return fmt.Errorf("it is %.1f%% full with %d MB free, and %s %d MB (%s)",
			100-100*float64(s.Bytes.Free)/float64(s.Bytes.Size), s.Bytes.Free/mb, verb, (bytes+mb-1)/mb, s.Setting)
	case s.Inodes.Free < inodes:
		return fmt.Errorf("it has %d inodes free, and %s %d", s.Inodes.Free, verb, inodes)
	}
	return nil
}
