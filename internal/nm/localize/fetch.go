package localize

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"heddle/internal/yarn"
)

// describe names a resource in a message. It leaves out the user information, which may hold a password.
func describe(u yarn.URL) string { return u.Scheme + "://" + u.Host + u.Path }

// fetch copies or unpacks a resource into a new directory, and returns the copy's path and size. Hadoop: FSDownload.
func fetch(ctx context.Context, r yarn.LocalResource, dir string) (path string, size int64, err error) {
	if err := checkSource(r, dir); err != nil {
		return "", 0, err
	}
	source := filepath.Clean(r.URL.Path)
	name := filepath.Base(source)
	path = filepath.Join(dir, name)
	unpack, err := unpacker(r, name)
	if err != nil {
		return "", 0, err
	}
	if unpack != nil {
		dir = path // an archive becomes a directory of its own name, which no entry may leave
	}
	out, err := newTree(ctx, dir, r.Visibility == yarn.VisibilityPublic)
	if err != nil {
		return "", 0, err
	}
	defer out.root.Close()
	if unpack != nil {
		err = unpack(out, source)
	} else {
		err = out.copy(source, name)
	}
	return path, out.bytes, err
}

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
		return out.copy(source, name)
	}, nil
}

func checkSource(r yarn.LocalResource, dir string) error {
	if !strings.EqualFold(r.URL.Scheme, "file") {
		return fmt.Errorf("this node does not read the scheme %q; use a file:// path that every node can reach", r.URL.Scheme)
	}
	if !filepath.IsAbs(r.URL.Path) {
		return errors.New("the path is not absolute")
	}
	source := filepath.Clean(r.URL.Path)
	info, err := os.Stat(source)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return errors.New("the file does not exist on this node")
	case err != nil:
		return err
	case !info.IsDir() && !info.Mode().IsRegular():
		return errors.New("it is neither a file nor a directory")
	case strings.HasPrefix(dir, strings.TrimSuffix(source, "/")+"/"):
		return errors.New("it contains the node's own cache")
	case info.ModTime().UnixMilli() != r.TimestampMS:
		return fmt.Errorf("it changed on the source file system after the application named it: "+
			"its modification time is %d, not %d", info.ModTime().UnixMilli(), r.TimestampMS)
	case r.Visibility == yarn.VisibilityPublic && !worldReadable(source, info):
		return errors.New("it is PUBLIC, but not everyone may read it; open up it and its parents, or make it PRIVATE")
	}
	return nil
}

func worldReadable(path string, info fs.FileInfo) bool {
	const read, search = 0o004, 0o001
	if info.Mode()&read == 0 || info.IsDir() && info.Mode()&search == 0 {
		return false
	}
	for path != "/" {
		path = filepath.Dir(path)
		if parent, err := os.Stat(path); err != nil || parent.Mode()&search == 0 {
			return false
		}
	}
	return true
}
