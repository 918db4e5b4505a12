package s3

import (
	"io/fs"
	"strings"
	"syscall"

	"github.com/minio/minio-go/v7"

	"heddle/internal/dfs/storage"
)

// list calls visit for each key that a listing finds, until visit returns false. A key that ends with a slash is a marker,
// or stands for all the keys in a subdirectory.
func (f *fileSystem) list(query minio.ListObjectsOptions, visit func(minio.ObjectInfo) bool) error {
	b := f.bucket
	query.UseV1 = b.listV1
	query.FetchOwner = new(false)
	// A listing fails only between pages, so all keys up to the greatest have been seen. It resumes there, with new retries.
	greatest := ""
	for done := false; !done; {
		query.StartAfter = greatest
		err := b.do(f.ctx, func(c *minio.Core) error {
			for object := range c.ListObjectsIter(f.ctx, b.name, query) {
				switch {
				case object.Err != nil && greatest != query.StartAfter && isTransient(object.Err):
					return nil
				case object.Err != nil:
					return object.Err
				case object.Key <= query.StartAfter: // a subdirectory comes again for the keys in it
					continue
				}
				greatest = max(greatest, object.Key)
				if !visit(object) {
					break
				}
			}
			done = true
			return f.ctx.Err() // minio-go ends a cancelled listing as if it were complete
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// probeDir reports whether key is a directory, and whether it holds anything but its marker.
func (f *fileSystem) probeDir(key string) (exists, hasEntries bool, err error) {
	exists = key == ""
	err = f.list(minio.ListObjectsOptions{Prefix: dirPrefix(key), MaxKeys: 2}, func(object minio.ObjectInfo) bool {
		exists = true
		hasEntries = object.Key != dirPrefix(key)
		return !hasEntries
	})
	return exists && err == nil, hasEntries, err
}

func (f *fileSystem) ReadDir(name string) (entries []fs.FileInfo, err error) {
	err = f.onKey("readdir", name, func(key string) error {
		exists := key == ""
		err := f.list(minio.ListObjectsOptions{Prefix: dirPrefix(key), MaxKeys: f.bucket.pageSize}, func(object minio.ObjectInfo) bool {
			exists = true
			base, isDir := strings.CutSuffix(strings.TrimPrefix(object.Key, dirPrefix(key)), "/")
			switch {
			case !isEntryName(base):
			case isDir:
				entries = append(entries, dirInfo(object.Key))
			default:
				entries = append(entries, objectInfo(object))
			}
			return true
		})
		if exists || err != nil {
			return err
		}
		if _, err := f.head(key); err != nil {
			return err
		}
		return syscall.ENOTDIR
	})
	if err != nil {
		return nil, err
	}
	return entries, nil
}

// isEntryName rules out the directory's own marker, the markers of the s3n:// client, and the keys that no path leads to.
func isEntryName(base string) bool {
	return storage.IsEntryName(base) && !strings.HasSuffix(base, "_$folder$")
}
