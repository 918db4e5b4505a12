package hdfs

import (
	"io/fs"
	"time"

	"heddle/internal/pb/hdfspb"
)

const stickyBit = 0o1000

// A fileInfo implements fs.FileInfo.
type fileInfo struct {
	name     string
	size     int64
	mode     fs.FileMode
	modified int64 // in milliseconds since the epoch
}

func newFileInfo(name string, status *hdfspb.HdfsFileStatusProto) fileInfo {
	perm := status.GetPermission().GetPerm()
	mode := fs.FileMode(perm).Perm()
	if perm&stickyBit != 0 {
		mode |= fs.ModeSticky
	}
	switch status.GetFileType() {
	case hdfspb.HdfsFileStatusProto_IS_DIR:
		mode |= fs.ModeDir
	case hdfspb.HdfsFileStatusProto_IS_SYMLINK:
		mode |= fs.ModeSymlink
	case hdfspb.HdfsFileStatusProto_IS_FILE:
	}
	return fileInfo{name: name, size: int64(status.GetLength()), mode: mode, modified: int64(status.GetModificationTime())}
}

func (i fileInfo) Name() string       { return i.name }
func (i fileInfo) Size() int64        { return i.size }
func (i fileInfo) Mode() fs.FileMode  { return i.mode }
func (i fileInfo) ModTime() time.Time { return time.UnixMilli(i.modified) }
func (i fileInfo) IsDir() bool        { return i.mode.IsDir() }
func (i fileInfo) Sys() any           { return nil }

func permissionOf(mode fs.FileMode) *hdfspb.FsPermissionProto {
	perm := uint32(mode.Perm())
	if mode&fs.ModeSticky != 0 {
		perm |= stickyBit
	}
	return &hdfspb.FsPermissionProto{Perm: &perm}
}
