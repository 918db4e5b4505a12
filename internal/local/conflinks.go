package local

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"heddle/internal/dfs"
)

// linkConf makes the user's files part of the cluster's configuration, except for the three site files that the cluster
// writes. They are symbolic links, so that a refresh sees the user's edits.
func (d *directory) linkConf(from string) error {
	if err := errors.Join(d.unlinkConf(), d.removeLog4j()); err != nil || from == "" {
		return err
	}
	from, err := filepath.Abs(from)
	if err != nil {
		return err
	}
	if dfs.SameLocalFile(from, d.join(confDir)) {
		return fmt.Errorf("--conf %s is where this cluster writes its own configuration; keep your files in another directory", from)
	}
	entries, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	if err := os.WriteFile(d.join(lockFile), []byte(from), 0o644); err != nil {
		return err
	}
	for _, entry := range entries {
		name := entry.Name()
		if name == coreSite || name == yarnSite || name == mapredSite || dfs.SameLocalFile(from, d.path) && name == confDir {
			continue
		}
		if err := os.Symlink(filepath.Join(from, name), d.join(confDir, name)); err != nil {
			return fmt.Errorf("%w; remove one of the two", err)
		}
	}
	return nil
}

// unlinkConf removes the links that the last cluster here made, and nothing else.
func (d *directory) unlinkConf() error {
	from, err := io.ReadAll(d.lockHandle)
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(d.join(confDir))
	for _, entry := range entries {
		link := d.join(confDir, entry.Name())
		if target, _ := os.Readlink(link); len(from) > 0 && target == filepath.Join(string(from), entry.Name()) {
			err = errors.Join(err, os.Remove(link))
		}
	}
	return err
}
