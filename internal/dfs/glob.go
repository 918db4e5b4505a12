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
	parts := strings.FieldsFunc(pattern, func(c rune) bool { return c == '/' })
	for i, part := range parts {
		var next []string
		for _, dir := range found {
			// The next part shows whether this one exists. A bucket's policy may forbid a look at the directories above a prefix.
			if isLiteral(part) && i+1 < len(parts) && parts[i+1] != ".." {
				next = append(next, path.Join(dir, part))
				continue
			}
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

const globSpecial = `*?[\`

func isLiteral(part string) bool { return !strings.ContainsAny(part, globSpecial) }

// GlobBase returns the longest path that holds all the matches of an absolute pattern.
func GlobBase(pattern string) string {
	if i := strings.IndexAny(pattern, globSpecial); i >= 0 {
		return path.Dir(pattern[:i])
	}
	return pattern
}

func matchIn(files storage.FS, dir, part string) (names []string, err error) {
	if isLiteral(part) {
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
