package s3

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"syscall"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"heddle/internal/dfs/storage"
)

// A fileSystem is one use of a bucket. It implements storage.FS.
type fileSystem struct {
	ctx    context.Context
	cancel context.CancelFunc
	bucket *bucket
	root   string // the URL of the bucket, for errors
}

func (f *fileSystem) Close() { f.cancel() }

// onKey runs an operation on the key of name, and puts the URL in its error. The root's key is empty.
func (f *fileSystem) onKey(op, name string, run func(key string) error) error {
	key := path.Clean("/" + name)[1:]
	err := s3utils.CheckValidObjectNamePrefix(dirPrefix(key))
	if err == nil && key != "" {
		err = s3utils.CheckValidObjectName(key)
	}
	if err == nil {
		err = run(key)
	}
	return f.pathError(op, key, err)
}

func (f *fileSystem) pathError(op, key string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: f.root + "/" + key, Err: err}
}

// dirPrefix is how the keys in a directory start. It is also the key of the directory's marker.
func dirPrefix(key string) string {
	if key == "" {
		return ""
	}
	return key + "/"
}

func parentKey(key string) string { return path.Dir("/" + key)[1:] }

func (f *fileSystem) Stat(name string) (info fs.FileInfo, err error) {
	err = f.onKey("stat", name, func(key string) error {
		found, err := f.stat(key)
		if err == nil {
			info = found
		}
		return err
	})
	return info, err
}

// stat looks for a file first, and then for a directory. Hadoop: S3AFileSystem.s3GetFileStatus.
func (f *fileSystem) stat(key string) (fileInfo, error) {
	if key != "" {
		object, err := f.head(key)
		if !errors.Is(err, fs.ErrNotExist) {
			return objectInfo(object), err
		}
	}
	// The listing also tells a missing bucket from a missing key, which the answer to HEAD does not.
	exists, _, err := f.probeDir(key)
	if err == nil && !exists {
		err = fs.ErrNotExist
	}
	return dirInfo(key), err
}

func (f *fileSystem) head(key string) (object minio.ObjectInfo, err error) {
	b := f.bucket
	request := func(c *minio.Core) (err error) {
		object, err = c.StatObject(f.ctx, b.name, key, minio.StatObjectOptions{ServerSideEncryption: b.objects.customerKey})
		return err
	}
	err = b.do(f.ctx, request)
	if status := statusOf(err); status != http.StatusBadRequest && status != http.StatusForbidden {
		return object, err
	}
	// The answer to HEAD has no body. That to GET tells wrong keys from a denied path, or names the bucket's region.
	err = b.do(f.ctx, func(c *minio.Core) error {
		body, _, _, err := c.GetObject(f.ctx, b.name, key, minio.GetObjectOptions{ServerSideEncryption: b.objects.customerKey})
		if err == nil {
			_ = body.Close()
		}
		return err
	})
	if err == nil {
		err = b.do(f.ctx, request)
	}
	return object, err
}

// MkdirAll writes one marker, since it makes all the ancestors exist too. Hadoop: MkdirOperation.
func (f *fileSystem) MkdirAll(name string, _ fs.FileMode) error {
	return f.onKey("mkdir", name, func(key string) error {
		if exists, err := f.checkDir(key); exists || err != nil {
			return err
		}
		for ancestor := parentKey(key); ancestor != ""; ancestor = parentKey(ancestor) {
			exists, err := f.checkDir(ancestor)
			if exists || errors.Is(err, fs.ErrPermission) { // a policy often admits only to one prefix
				break
			}
			if err != nil {
				return err
			}
		}
		return f.putMarker(key)
	})
}

// checkDir reports whether key is a directory, and fails if it is a file.
func (f *fileSystem) checkDir(key string) (exists bool, err error) {
	if exists, _, err := f.probeDir(key); exists || err != nil {
		return exists, err
	}
	switch _, err := f.head(key); {
	case err == nil:
		return false, syscall.ENOTDIR
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	default:
		return false, err
	}
}

func (f *fileSystem) putMarker(key string) error {
	return f.put(dirPrefix(key), &partBuffer{}, f.bucket.objects.markerOptions())
}

// A fileInfo has the modes that S3A reports.
type fileInfo struct {
	fs.FileInfo
	etag string
}

// objectInfo keeps the time as the server gave it, as S3A does. HEAD gives whole seconds, and a listing, on some stores,
// milliseconds. Localization compares a resource's timestamp with that of HEAD.
func objectInfo(object minio.ObjectInfo) fileInfo {
	return fileInfo{FileInfo: storage.NewFileInfo(path.Base(object.Key), object.Size, 0o666, object.LastModified), etag: object.ETag}
}

// dirInfo gives a directory the present time. Hadoop: S3AFileStatus.getModificationTime.
func dirInfo(key string) fileInfo {
	return fileInfo{FileInfo: storage.NewFileInfo(path.Base("/"+strings.TrimSuffix(key, "/")), 0, fs.ModeDir|0o777, time.Now())}
}
