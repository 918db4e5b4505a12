package space

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"syscall"
	"time"

	"heddle/internal/nm/dirs"
	"heddle/internal/nm/health"
	"heddle/internal/nm/limits"
)

// A unit is one of the two things that a disk runs out of.
type unit int

const (
	inBytes unit = iota
	inInodes
)

var units = []unit{inBytes, inInodes}

func (u unit) of(s health.Space) health.Level {
	if u == inInodes {
		return s.Inodes
	}
	return s.Bytes
}

func (u unit) format(n int64) string {
	if u == inInodes {
		return fmt.Sprint(n, " inodes")
	}
	return limits.FormatBytes(n)
}

// An amount is a number of bytes and a number of inodes, indexed by unit.
type amount [2]int64

// exhausted is so little free space that writes may have failed.
var exhausted = amount{inBytes: 1 << 20, inInodes: 16}

func (a amount) plus(b amount) amount {
	return amount{a[inBytes] + b[inBytes], a[inInodes] + b[inInodes]}
}

// A measure is what a file or a tree takes of its disk.
type measure struct {
	amount
	changed time.Time // the latest modification time in it
	final   bool      // nothing writes there any more, so later scans reuse this measure
}

func statOf(info fs.FileInfo) *syscall.Stat_t { return info.Sys().(*syscall.Stat_t) }

func deviceOf(info fs.FileInfo) uint64 {
	return uint64(statOf(info).Dev) //nolint:unconvert // its type differs between systems
}

// allocated is the bytes of the blocks that a file takes, which for a sparse file is less than its size. Each hard link
// to a file gets an equal part.
func allocated(info fs.FileInfo) int64 {
	stat := statOf(info)
	if info.IsDir() || stat.Nlink == 0 {
		return stat.Blocks * 512
	}
	return stat.Blocks * 512 / int64(stat.Nlink)
}

// measureTree measures a file or a directory tree. It follows no link, stays on one device, and leaves out what it
// cannot read.
func measureTree(ctx context.Context, path string, device uint64) (m measure) {
	linked := map[uint64]bool{} // the inodes with several names that have been counted
	visit := func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return ctx.Err()
		}
		info, err := entry.Info()
		switch {
		case err != nil:
		case info.IsDir() && deviceOf(info) != device:
			return fs.SkipDir
		case linked[statOf(info).Ino]:
		default:
			if !info.IsDir() && statOf(info).Nlink > 1 {
				linked[statOf(info).Ino] = true
			}
			m.amount = m.plus(amount{inBytes: allocated(info), inInodes: 1})
			if info.ModTime().After(m.changed) {
				m.changed = info.ModTime()
			}
		}
		return ctx.Err()
	}
	_ = dirs.As(path, func() error { return filepath.WalkDir(path, visit) })
	return m
}
