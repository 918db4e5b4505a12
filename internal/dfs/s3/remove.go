package s3

import (
	"errors"
	"io/fs"
	"slices"
	"syscall"

	"github.com/minio/minio-go/v7"
)

// deleteBatchSize is the default of S3A's fs.s3a.bulk.delete.page.size. S3 takes 1,000, but throttles sooner.
const deleteBatchSize = 250

var errRemoveRoot = errors.New("the root of a bucket cannot be removed")

func (f *fileSystem) Remove(name string) error {
	return f.remove(name, func(key string) error {
		_, hasEntries, err := f.probeDir(key)
		switch {
		case err != nil:
			return err
		case hasEntries:
			return syscall.ENOTEMPTY
		}
		return f.deleteKey(dirPrefix(key))
	})
}

func (f *fileSystem) RemoveAll(name string) error {
	err := f.remove(name, f.deleteTree)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// remove deletes a file, or calls removeDir for a directory. Hadoop: S3AFileSystem.deleteWithoutCloseCheck.
func (f *fileSystem) remove(name string, removeDir func(key string) error) error {
	return f.onKey("remove", name, func(key string) error {
		if key == "" {
			return errRemoveRoot
		}
		info, err := f.stat(key)
		switch {
		case err != nil:
		case info.IsDir():
			err = removeDir(key)
		default:
			err = f.deleteKey(key)
		}
		if err != nil {
			return err
		}
		return f.keepDir(parentKey(key))
	})
}

// keepDir writes a marker for a directory that has vanished with its last key, unless that is not permitted.
func (f *fileSystem) keepDir(key string) error {
	exists, _, err := f.probeDir(key)
	if err == nil && !exists {
		err = f.putMarker(key)
	}
	if errors.Is(err, fs.ErrPermission) {
		return nil
	}
	return err
}

func (f *fileSystem) deleteTree(key string) error {
	var batch []minio.ObjectInfo
	var deleteErr error
	query := minio.ListObjectsOptions{Prefix: dirPrefix(key), Recursive: true, MaxKeys: f.bucket.pageSize}
	err := f.list(query, func(object minio.ObjectInfo) bool {
		batch = append(batch, minio.ObjectInfo{Key: object.Key})
		if len(batch) == deleteBatchSize {
			deleteErr = f.deleteBatch(batch)
			batch = batch[:0]
		}
		return deleteErr == nil
	})
	if err := errors.Join(err, deleteErr); err != nil {
		return err
	}
	return f.deleteBatch(batch)
}

func (f *fileSystem) deleteBatch(batch []minio.ObjectInfo) error {
	b := f.bucket
	if !b.batchDelete || len(batch) < 2 {
		for _, object := range batch {
			if err := f.deleteKey(object.Key); err != nil {
				return err
			}
		}
		return nil
	}
	return b.do(f.ctx, func(c *minio.Core) error {
		results, err := c.RemoveObjectsWithIter(f.ctx, b.name, slices.Values(batch), minio.RemoveObjectsOptions{})
		if err != nil {
			return err
		}
		for result := range results {
			if err := unlessMissing(result.Err); err != nil {
				return err
			}
		}
		return f.ctx.Err()
	})
}

func (f *fileSystem) deleteKey(key string) error {
	return f.bucket.do(f.ctx, func(c *minio.Core) error {
		return unlessMissing(c.RemoveObject(f.ctx, f.bucket.name, key, minio.RemoveObjectOptions{}))
	})
}

// unlessMissing drops the error that some stores give for deleting a key that is already gone.
func unlessMissing(err error) error {
	if minio.ToErrorResponse(err).Code == "NoSuchKey" {
		return nil
	}
	return err
}
