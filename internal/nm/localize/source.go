package localize

import (
	"context"
	"io"
	"io/fs"
	"os"

	"heddle/internal/dfs"
	"heddle/internal/dfs/storage"
	"heddle/internal/nm/executor"
	"heddle/internal/yarn"
)

// A userSource is a resource's file system. It reads the node's own disks with the rights of the user whom containers run as,
// also where a mount table leads to them. Only Stat, ReadDir, Open and Close may be called.
type userSource struct {
	storage.FS
	url      yarn.URL
	settings dfs.Settings
	user     *executor.User
}

// openSource follows u through any mount table, and opens the file system that holds the target. The source has the target's URL.
func (c *Cache) openSource(ctx context.Context, u yarn.URL, visibility yarn.Visibility, owner Owner) (userSource, error) {
	target, err := c.settings.Files.Target(u)
	if err != nil {
		return userSource{}, err
	}
	credentials, err := c.settings.credentialsFor(target, visibility, owner)
	if err != nil {
		return userSource{}, err
	}
	files, err := c.files.Open(ctx, target, credentials)
	return userSource{FS: files, url: target, settings: c.settings.Files, user: owner.RunAs}, err
}

func (s userSource) localPath(name string) (path string, isLocal bool) {
	s.url.Path = name
	target, err := s.settings.Target(s.url)
	return target.Path, err == nil && target.Scheme == "file"
}

func (s userSource) Stat(name string) (info fs.FileInfo, err error) {
	path, isLocal := s.localPath(name)
	if !isLocal {
		return s.FS.Stat(name)
	}
	err = s.user.Do(func() error {
		info, err = os.Stat(path)
		return err
	})
	return info, err
}

func (s userSource) ReadDir(name string) (entries []fs.FileInfo, err error) {
	path, isLocal := s.localPath(name)
	if !isLocal {
		return s.FS.ReadDir(name)
	}
	dir, err := s.user.Open(path)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	err = s.user.Do(func() error {
		entries, err = dir.Readdir(0)
		return err
	})
	return entries, err
}

func (s userSource) Open(name string) (io.ReadSeekCloser, error) {
	path, isLocal := s.localPath(name)
	if !isLocal {
		return s.FS.Open(name)
	}
	file, err := s.user.OpenRegular(path)
	if err != nil {
		return nil, err
	}
	return file, nil
}
