package localize

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"
)

// A manifest describes a tree as it was unpacked, so that the node can tell what containers have changed in it.
//
// Python replaces compiled files in any environment that it runs from. So each small file has a spare: a hard link outside the
// tree, from which it can be put back. Replacing a file changes its stamp, so a spare is checked by its digest.
type manifest struct {
	Dirs  []manifestDir // parents first
	Files []manifestFile
}

type manifestDir struct {
	Path    string
	Mode    fs.FileMode
	Entries []manifestEntry
}

type manifestEntry struct {
	Name   string
	Type   fs.FileMode
	Target string // of a symbolic link
	File   int    // of a regular file, its index in Files, which its hard links share
}

type manifestFile struct {
	Path     string // the first, if it has several
	Stamp    stamp
	Mode     fs.FileMode
	Size     int64
	Modified int64  // in nanoseconds
	Sum      []byte // nil if it has no spare
}

// A stamp differs once a file has been replaced, or changed in any way.
type stamp struct {
	Inode   uint64
	Changed int64
}

func stampOf(info fs.FileInfo) stamp {
	return stamp{Inode: info.Sys().(*syscall.Stat_t).Ino, Changed: changeTime(info)}
}

const (
	sparesDir     = "spares" // beside the tree, whose name has a suffix
	maxSpareBytes = 1 << 20
)

func (d destination) spare(file int) string {
	return filepath.Join(d.dir, sparesDir, strconv.Itoa(file))
}

// describe makes the manifest and the spares of a tree that no container has seen yet.
func describe(ctx context.Context, tree destination) (*manifest, error) {
	m := &manifest{}
	err := tree.writer.Do(func() error {
		if err := os.Mkdir(filepath.Join(tree.dir, sparesDir), 0o700); err != nil {
			return err
		}
		top, err := os.Lstat(tree.path())
		if err != nil {
			return err
		}
		return m.addDir(tree, manifestDir{Path: ".", Mode: top.Mode()}, map[uint64]int{})
	})
	if err != nil {
		return nil, err
	}
	if err := inParallel(ctx, tree.writer, len(m.Files), func(i int) error { return m.makeSpare(ctx, tree, i) }); err != nil {
		return nil, err
	}
	return m, tree.writer.Do(func() error { return m.awaitNextTick(tree) })
}

// addDir adds a directory and all beneath it. indexes has those of the files so far, by inode.
func (m *manifest) addDir(tree destination, dir manifestDir, indexes map[uint64]int) error {
	infos, err := listDir(filepath.Join(tree.path(), dir.Path))
	if err != nil {
		return err
	}
	var subdirs []manifestDir
	for _, info := range infos {
		path := filepath.Join(dir.Path, info.Name())
		entry := manifestEntry{Name: info.Name(), Type: info.Mode().Type()}
		switch entry.Type {
		case fs.ModeDir:
			subdirs = append(subdirs, manifestDir{Path: path, Mode: info.Mode()})
		case fs.ModeSymlink:
			entry.Target, err = os.Readlink(filepath.Join(tree.path(), path))
		case 0:
			entry.File = m.addFile(path, info, indexes)
		default:
			err = fmt.Errorf("%.300q is a named pipe", path)
		}
		if err != nil {
			return err
		}
		dir.Entries = append(dir.Entries, entry)
	}
	m.Dirs = append(m.Dirs, dir)
	for _, subdir := range subdirs {
		if err := m.addDir(tree, subdir, indexes); err != nil {
			return err
		}
	}
	return nil
}

func (m *manifest) addFile(path string, info fs.FileInfo, indexes map[uint64]int) (index int) {
	stamp := stampOf(info)
	index, known := indexes[stamp.Inode]
	if !known {
		index = len(m.Files)
		indexes[stamp.Inode] = index
		file := manifestFile{Path: path, Stamp: stamp, Mode: info.Mode(), Size: info.Size(), Modified: info.ModTime().UnixNano()}
		m.Files = append(m.Files, file)
	}
	return index
}

// listDir follows no link in the last part of the path, and waits for no named pipe.
func listDir(path string) ([]fs.FileInfo, error) {
	dir, err := os.OpenFile(path, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.Readdir(0)
}

func (m *manifest) makeSpare(ctx context.Context, tree destination, index int) error {
	file := &m.Files[index]
	if file.Size > maxSpareBytes {
		return nil
	}
	if err := os.Link(filepath.Join(tree.path(), file.Path), tree.spare(index)); err != nil {
		return err
	}
	info, sum, err := hashSpare(ctx, tree.spare(index))
	if err != nil {
		return err
	}
	file.Stamp = stampOf(info)
	file.Sum = sum[:]
	return nil
}

func hashSpare(ctx context.Context, path string) (info fs.FileInfo, sum digest, err error) {
	file, err := openNoFollow(path)
	if err != nil {
		return nil, sum, err
	}
	defer file.Close()
	info, err = file.Stat()
	if err != nil {
		return nil, sum, err
	}
	if !info.Mode().IsRegular() || info.Size() > maxSpareBytes {
		return info, sum, nil
	}
	sum, err = newHashingReader(ctx, file).finish()
	return info, sum, err
}

func openNoFollow(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
}

// awaitNextTick returns once the file system's clock, which may be coarse, has passed every stamp. Until then, a change to a file
// could leave its stamp as it is.
func (m *manifest) awaitNextTick(tree destination) error {
	const coarsestTick = 2 * time.Second
	var newest int64
	for _, file := range m.Files {
		newest = max(newest, file.Stamp.Changed)
	}
	spares := filepath.Join(tree.dir, sparesDir)
	for began := time.Now(); time.Since(began) <= coarsestTick; time.Sleep(time.Millisecond) {
		if err := os.Chmod(spares, 0o700); err != nil {
			return err
		}
		if info, err := os.Lstat(spares); err != nil || changeTime(info) > newest {
			return err
		}
	}
	return errors.New("the file system does not keep the time of a file's last change")
}
