package localize

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"heddle/internal/dfs"
	"heddle/internal/nm/dirs"
	"heddle/internal/yarn"
)

// fetch copies or unpacks a resource into a new directory, and returns the copy's path and size. Hadoop: FSDownload.
func (c *Cache) fetch(ctx context.Context, r yarn.LocalResource, user, dir string) (path string, size int64, err error) {
	from, err := c.files.Open(ctx, r.URL, user)
	if err != nil {
		return "", 0, err
	}
	defer from.Close()
	if err := checkSource(from, r, dir); err != nil {
		return "", 0, err
	}
	source, public := filepath.Clean(r.URL.Path), r.Visibility == yarn.VisibilityPublic
	name := filepath.Base(source)
	path = filepath.Join(dir, name)
	unpack, err := unpacker(r, name)
	if err != nil {
		return "", 0, err
	}
	copySource := func(out *tree) error { return out.copy(from, source, name) }
	if unpack == nil {
		size, err = fillTree(ctx, dir, public, copySource)
		return path, size, err
	}
	if !isLocal(from) { // a zip is read out of order, which HDFS does slowly
		download := filepath.Join(dir, "download") // no archive has that name, for want of a suffix
		defer func() { err = errors.Join(err, dirs.Remove(download)) }()
		if _, err := fillTree(ctx, download, public, copySource); err != nil {
			return "", 0, err
		}
		source = filepath.Join(download, name)
	}
	// An archive becomes a directory of its own name, which no entry may leave.
	size, err = fillTree(ctx, path, public, func(out *tree) error { return unpack(out, source) })
	return path, size, err
}

func isLocal(files dfs.FS) bool { return files == dfs.Local{} }

// unpacker chooses by the source's suffix, never the link's. It returns nil for a resource that is simply copied.
func unpacker(r yarn.LocalResource, name string) (func(out *tree, source string) error, error) {
	lower := strings.ToLower(name)
	switch suffix := filepath.Ext(lower); {
	case r.Type != yarn.ResourceArchive && r.Type != yarn.ResourcePattern:
		return nil, nil
	case suffix == ".jar" && r.Type == yarn.ResourcePattern:
		return jarUnpacker(r.Pattern, name)
	case suffix == ".jar" || suffix == ".zip":
		return func(out *tree, source string) error { return out.unzip(source, nil) }, nil
	case suffix == ".tar" || suffix == ".tgz" || strings.HasSuffix(lower, ".tar.gz"):
		return func(out *tree, source string) error { return out.untar(source, suffix != ".tar") }, nil
	}
	return nil, nil
}

// jarUnpacker gives the entries that match a pattern, and the jar itself beside them.
func jarUnpacker(pattern, name string) (func(out *tree, source string) error, error) {
	var only *regexp.Regexp
	if pattern != "" {
		var err error
		if only, err = regexp.Compile("^(?:" + pattern + ")$"); err != nil {
			return nil, fmt.Errorf("its pattern %q is not usable: %w", pattern, err)
		}
	}
	return func(out *tree, source string) error {
		if err := out.unzip(source, only); err != nil {
			return err
		}
		return out.copyFile(dfs.Local{}, source, name, time.Time{})
	}, nil
}

func checkSource(from dfs.FS, r yarn.LocalResource, dir string) error {
	if !filepath.IsAbs(r.URL.Path) {
		return errors.New("the path is not absolute")
	}
	source := filepath.Clean(r.URL.Path)
	info, err := from.Stat(source)
	switch {
	case errors.Is(err, fs.ErrNotExist) && isLocal(from):
		return errors.New("the file does not exist on this node")
	case errors.Is(err, fs.ErrNotExist):
		return errors.New("the file does not exist")
	case err != nil:
		return err
	case !info.IsDir() && !info.Mode().IsRegular():
		return errors.New("it is neither a file nor a directory")
	case isLocal(from) && strings.HasPrefix(dir, strings.TrimSuffix(source, "/")+"/"):
		return errors.New("it contains the node's own cache")
	case info.ModTime().UnixMilli() != r.TimestampMS:
		return fmt.Errorf("it changed on the source file system after the application named it: "+
			"its modification time is %d, not %d", info.ModTime().UnixMilli(), r.TimestampMS)
	case r.Visibility == yarn.VisibilityPublic:
		return checkPublic(from, source, info)
	}
	return nil
}

var errNotPublic = errors.New("it is PUBLIC, but not everyone may read it; open up it and its parents, or make it PRIVATE")

const worldRead, worldSearch = 0o004, 0o001

func worldReadable(info fs.FileInfo) bool {
	return info.Mode()&worldRead != 0 && (!info.IsDir() || info.Mode()&worldSearch != 0)
}

func checkPublic(from dfs.FS, path string, info fs.FileInfo) error {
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
