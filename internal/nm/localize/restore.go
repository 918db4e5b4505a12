package localize

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"heddle/internal/nm/dirs"
)

// This file has the two ways to get a tree as it was unpacked from one that containers have used.

func errModified(path string) error { return fmt.Errorf("a container has modified %.300q", path) }

// restore undoes what containers have done to a tree that none uses any more, and renews the stamps. It fails if a file has been
// modified in place, or one without a spare has gone.
func (m *manifest) restore(ctx context.Context, tree destination) error {
	return tree.writer.Do(func() error {
		beside, err := listDir(tree.dir)
		for _, info := range beside {
			if !info.IsDir() || info.Name() != tree.name && info.Name() != sparesDir {
				err = cmp.Or(err, dirs.Remove(filepath.Join(tree.dir, info.Name())))
			}
		}
		for _, dir := range m.Dirs {
			if err == nil {
				err = cmp.Or(ctx.Err(), m.restoreDir(ctx, tree, dir))
			}
		}
		if err != nil {
			return err
		}
		return m.awaitNextTick(tree)
	})
}

// restoreDir is called after the directory's parent has been restored, so no part of its path is a link.
func (m *manifest) restoreDir(ctx context.Context, tree destination, dir manifestDir) error {
	dirPath := filepath.Join(tree.path(), dir.Path)
	if err := os.Chmod(dirPath, dir.Mode); err != nil {
		return err
	}
	infos, err := listDir(dirPath)
	if err != nil {
		return err
	}
	unwanted := make(map[string]fs.FileInfo, len(infos))
	for _, info := range infos {
		unwanted[info.Name()] = info
	}
	var missing []manifestEntry
	for _, entry := range dir.Entries {
		if info := unwanted[entry.Name]; info != nil && m.isIntact(dirPath, entry, info) {
			delete(unwanted, entry.Name)
		} else {
			missing = append(missing, entry)
		}
	}
	for name := range unwanted {
		if err := dirs.Remove(filepath.Join(dirPath, name)); err != nil {
			return err
		}
	}
	for _, entry := range missing {
		if err := m.putBack(ctx, tree, filepath.Join(dirPath, entry.Name), entry); err != nil {
			return err
		}
	}
	return nil
}

func (m *manifest) isIntact(dirPath string, entry manifestEntry, info fs.FileInfo) bool {
	switch {
	case info.Mode().Type() != entry.Type:
		return false
	case entry.Type == fs.ModeSymlink:
		target, err := os.Readlink(filepath.Join(dirPath, entry.Name))
		return err == nil && target == entry.Target
	}
	return info.IsDir() || stampOf(info) == m.Files[entry.File].Stamp
}

func (m *manifest) putBack(ctx context.Context, tree destination, path string, entry manifestEntry) error {
	switch entry.Type {
	case fs.ModeDir:
		return os.Mkdir(path, 0o700)
	case fs.ModeSymlink:
		return os.Symlink(entry.Target, path)
	default:
	}
	file := &m.Files[entry.File]
	if file.Sum == nil {
		return errModified(file.Path)
	}
	if err := os.Link(tree.spare(entry.File), path); err != nil {
		return err
	}
	info, sum, err := hashSpare(ctx, path)
	if err != nil {
		return err
	}
	if !bytes.Equal(sum[:], file.Sum) || info.Mode() != file.Mode || info.ModTime().UnixNano() != file.Modified {
		return errModified(file.Path)
	}
	file.Stamp = stampOf(info)
	return nil
}

// duplicate fills out with the tree as it was unpacked, while containers may be using it. The two share no file. It fails where
// restore would.
func (m *manifest) duplicate(from destination, out *tree) error {
	for _, dir := range m.Dirs {
		if _, err := out.resolve(dir.Path, new(int)); err != nil {
			return err
		}
	}
	// With all directories made and all paths distinct, several threads may write in the tree.
	if err := inParallel(out.ctx, out.writer, len(m.Files), func(i int) error { return m.duplicateFile(from, out, i) }); err != nil {
		return err
	}
	for _, dir := range m.Dirs {
		for _, entry := range dir.Entries {
			var err error
			switch path := filepath.Join(dir.Path, entry.Name); {
			case entry.Type == fs.ModeSymlink:
				err = out.symlink(path, entry.Target)
			case entry.Type.IsRegular() && path != m.Files[entry.File].Path:
				err = out.hardLink(path, m.Files[entry.File].Path)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// duplicateFile checks the original after it has been read, so that a change during the copy shows too.
func (m *manifest) duplicateFile(from destination, out *tree, index int) error {
	file := m.Files[index]
	path := filepath.Join(from.path(), file.Path)
	if file.Sum != nil {
		path = from.spare(index)
	}
	original, err := openNoFollow(path)
	if err != nil {
		return err
	}
	defer original.Close()
	info, err := original.Stat()
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() || stampOf(info).Inode != file.Stamp.Inode { // the reading of anything else might never end
		return errModified(file.Path)
	}
	hasStamp := func() bool {
		info, err := original.Stat()
		return err == nil && stampOf(info) == file.Stamp
	}
	var content io.Reader = original
	isIntact := hasStamp
	if !hasStamp() {
		if file.Sum == nil {
			return errModified(file.Path)
		}
		hashed := newHashingReader(out.ctx, io.LimitReader(original, file.Size))
		content = hashed
		isIntact = func() bool { return bytes.Equal(hashed.hash.Sum(nil), file.Sum) }
	}
	if err := out.file(file.Path, content, time.Unix(0, file.Modified), hasHoles(info)); err != nil {
		return err
	}
	if !isIntact() {
		return errModified(file.Path)
	}
	return nil
}

func hasHoles(info fs.FileInfo) bool {
	const blockBytes = 512 // the unit of st_blocks
	return info.Sys().(*syscall.Stat_t).Blocks*blockBytes < info.Size()
}
