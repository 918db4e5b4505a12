package dfs

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"syscall"

	"heddle/internal/dfs/storage"
)

// Glob returns, sorted, the names that match a pattern, which starts at the directory base. As in a shell, a name that
// begins with a dot must be matched by a dot. Unlike a shell, it fails on a directory that it cannot read.
func Glob(files storage.FS, base, pattern string) ([]string, error) {
	found := []string{base}
	for part := range strings.SplitSeq(pattern, "/") {
		if part == "" {
			continue
		}
		var next []string
		for _, dir := range found {
			names, err := matchIn(files, dir, part)
			if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
				return nil, err
			}
			next = append(next, names...)
		}
		found = next
	}
	slices.Sort(found)
	return found, nil
}

func matchIn(files storage.FS, dir, part string) (names []string, err error) {
	if !strings.ContainsAny(part, `*?[\`) {
		name := path.Join(dir, part)
		if _, err := files.Stat(name); err != nil {
			return nil, err
		}
		return []string{name}, nil
	}
	part = strings.ReplaceAll(part, "[!", "[^")
	if _, err := path.Match(part, ""); err != nil {
		return nil, err
	}
	if info, err := files.Stat(dir); err != nil || !info.IsDir() {
		return nil, err
	}
	entries, err := files.ReadDir(dir)
	for _, entry := range entries {
		name := entry.Name()
		if matches, _ := path.Match(part, name); matches && (name[0] != '.' || part[0] == '.') {
			names = append(names, path.Join(dir, name))
		}
	}
	return names, err
}
