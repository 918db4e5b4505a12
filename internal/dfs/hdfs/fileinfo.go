package hdfs

import (
	"io/fs"
	"time"

	"heddle/internal/dfs/storage"
	"heddle/internal/pb/hdfspb"
)

func newFileInfo(name string, status *hdfspb.HdfsFileStatusProto) fs.FileInfo {
	mode := storage.ModeOf(uint16(status.GetPermission().GetPerm()))
	switch status.GetFileType() {
	case hdfspb.HdfsFileStatusProto_IS_DIR:
		mode |= fs.ModeDir
	case hdfspb.HdfsFileStatusProto_IS_SYMLINK:
		mode |= fs.ModeSymlink
	case hdfspb.HdfsFileStatusProto_IS_FILE:
	}
	return storage.NewFileInfo(name, int64(status.GetLength()), mode, time.UnixMilli(int64(status.GetModificationTime())))
}

func permissionOf(mode fs.FileMode) *hdfspb.FsPermissionProto {
	return &hdfspb.FsPermissionProto{Perm: new(uint32(storage.PermissionOf(mode)))}
}
