package localize

import (
	"io"
	"io/fs"
	"os"

	"heddle/internal/dfs"
	"heddle/internal/dfs/storage"
	"heddle/internal/nm/executor"
	"heddle/internal/yarn"
)

// A userSource is a resource's file system. It reads the node's own disks with the rights of the user whom containers run as,
// also where a mount table leads to them. Only Stat, ReadDir and Open may be called.
type userSource struct {
	storage.FS
	url      yarn.URL
	settings dfs.Settings
	user     *executor.User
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
