package storage

import (
	"io/fs"
	"strings"
	"time"
)

type fileInfo struct {
	name     string
	size     int64
	mode     fs.FileMode
	modified time.Time
}

// NewFileInfo describes a file of a remote store. Hadoop: FileStatus.
func NewFileInfo(name string, size int64, mode fs.FileMode, modified time.Time) fs.FileInfo {
	return fileInfo{name: name, size: size, mode: mode, modified: modified}
}

func (i fileInfo) Name() string       { return i.name }
func (i fileInfo) Size() int64        { return i.size }
func (i fileInfo) Mode() fs.FileMode  { return i.mode }
func (i fileInfo) ModTime() time.Time { return i.modified }
func (i fileInfo) IsDir() bool        { return i.mode.IsDir() }
func (i fileInfo) Sys() any           { return nil }

const stickyBit = 0o1000

// ModeOf converts Hadoop's FsPermission, which has the sticky bit where Unix has it.
func ModeOf(permission uint16) fs.FileMode {
	mode := fs.FileMode(permission).Perm()
	if permission&stickyBit != 0 {
		mode |= fs.ModeSticky
	}
	return mode
}

// PermissionOf is the inverse of ModeOf.
func PermissionOf(mode fs.FileMode) uint16 {
	permission := uint16(mode.Perm())
	if mode&fs.ModeSticky != 0 {
		permission |= stickyBit
	}
	return permission
}

// IsEntryName reports whether ReadDir may return a name. A user can choose the server that lists it, and callers join it to
// paths: a copy of a directory would follow ".." out of it, and "." for ever.
func IsEntryName(name string) bool {
	return name != "" && name != "." && name != ".." && !strings.Contains(name, "/")
}
