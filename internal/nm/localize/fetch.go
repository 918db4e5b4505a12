package localize

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"heddle/internal/dfs/storage"
	"heddle/internal/yarn"
)

// fetch copies or unpacks a resource into an entry's directory, and returns the copy's path and size. Hadoop: FSDownload.
func (c *Cache) fetch(ctx context.Context, r yarn.LocalResource, owner Owner, e *localizedResource) (path string, size int64, err error) {
	to := destination{dir: e.dir, name: filepath.Base(filepath.Clean(r.URL.Path)), public: r.Visibility == yarn.VisibilityPublic}
	if !to.public {
		to.writer = owner.RunAs
	}
	from, err := c.openSource(ctx, r.URL, r.Visibility, owner)
	if err != nil {
		return "", 0, err
	}
	defer from.Close()
	r.URL = from.url // so that the checks see the real parents and the real scheme behind any mount table
	info, err := checkSource(from, r, to.dir)
	if err != nil {
		return "", 0, err
	}
	source := filepath.Clean(r.URL.Path)
	format, err := formatOf(r, to.name)
	switch {
	case err != nil:
		return "", 0, err
	case format == nil:
		size, err = fillTree(ctx, to.dir, to.public, to.writer, func(out *tree) error { return out.copy(from, source, to.name) })
		return to.path(), size, err
	case info.IsDir():
		return "", 0, errors.New("it is a directory with the name of an archive; make it a FILE, or rename it")
	}
	file, err := from.Open(source)
	if err != nil {
		return "", 0, err
	}
	defer file.Close()
	archive, err := newArchiveSource(format, file)
	switch {
	case err != nil:
	case e.shared && info.Size() >= minReusedBytes:
		size, err = c.localizeArchive(ctx, e, archive, archive.key(owner, to.public, info.Size()), to)
	default:
		size, _, err = archive.unpack(ctx, to)
	}
	return filepath.Join(e.dir, to.name), size, err // e.dir differs from to.dir after a take-over
}

// checkSource checks that a resource's source exists, has the timestamp that the application gave, and may be copied
// into dir. Hadoop: FSDownload.verifyAndCopy.
func checkSource(from storage.FS, r yarn.LocalResource, dir string) (fs.FileInfo, error) {
	if !filepath.IsAbs(r.URL.Path) {
		return nil, errors.New("the path is not absolute")
	}
	source := filepath.Clean(r.URL.Path)
	isLocal := r.URL.Scheme == "file"
	info, err := from.Stat(source)
	switch {
	case errors.Is(err, fs.ErrNotExist) && isLocal:
		return nil, errors.New("the file does not exist on this node")
	case errors.Is(err, fs.ErrNotExist):
		return nil, errors.New("the file does not exist")
	case err != nil:
		return nil, err
	case !info.IsDir() && !info.Mode().IsRegular():
		return nil, errors.New("it is neither a file nor a directory")
	case isLocal && strings.HasPrefix(dir, strings.TrimSuffix(source, "/")+"/"):
		return nil, errors.New("it contains the node's own cache")
	case info.ModTime().UnixMilli() != r.TimestampMS && storage.IsTimelessDir(r.URL.Scheme, info):
		return nil, errors.New("it is a directory on an object store, which has no modification time to check; pack it as an archive")
	case info.ModTime().UnixMilli() != r.TimestampMS:
		return nil, changedError(r, info)
	case r.Visibility == yarn.VisibilityPublic:
		return info, checkPublic(from, source, info)
	}
	return info, nil
}

func changedError(r yarn.LocalResource, now fs.FileInfo) error {
	return fmt.Errorf("it changed on the source file system after the application named it: it was %s, and is now %s; "+
		"submit the application again, and leave the file as it is until the application ends",
		describeVersion(r.Size, r.TimestampMS), describeVersion(now.Size(), now.ModTime().UnixMilli()))
}

// describeVersion shows milliseconds, since the two times may differ by no more.
func describeVersion(size, timestampMS int64) string {
	modified := time.UnixMilli(timestampMS).UTC().Format("2006-01-02 15:04:05.000 MST")
	if size < 0 { // a client need not give one
		return "of unknown size, modified " + modified
	}
	return fmt.Sprintf("%d bytes, modified %s", size, modified)
}

var errNotPublic = errors.New("it is PUBLIC, but not everyone may read it; open up it and its parents, or make it PRIVATE")

const worldRead, worldSearch = 0o004, 0o001

func worldReadable(info fs.FileInfo) bool {
	return info.Mode()&worldRead != 0 && (!info.IsDir() || info.Mode()&worldSearch != 0)
}

// checkPublic checks that everyone may read a PUBLIC resource's source, and search all of its parents. Hadoop:
// FSDownload.isPublic.
func checkPublic(from storage.FS, path string, info fs.FileInfo) error {
	if !worldReadable(info) {
		return errNotPublic
	}
	for path != "/" {
		path = filepath.Dir(path)
		parent, err := from.Stat(path)
		if err != nil {
			return err
		}
		if parent.Mode()&worldSearch == 0 {
			return errNotPublic
		}
	}
	return nil
}
