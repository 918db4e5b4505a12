// Package appfiles reads an application's files on its behalf, and sends pieces of them to the network.
//
// The application decides what is in its folder, and the node can read far more than that. So every file is opened
// beneath that folder, as os.Root does it, and with the rights of the folder's user. Nothing but a regular file is read.
package appfiles

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"heddle/internal/nm/dirs"
	"heddle/internal/nm/executor"
)

// A Folder is one application's directories, one under each local root. It is for one goroutine and one request.
type Folder struct {
	owner dirs.Owner
	open  map[string]*directory // by local root
}

type directory struct {
	*os.Root
	handle *os.File // of the same directory
	user   *executor.User
}

const readFlags = syscall.O_RDONLY | syscall.O_NONBLOCK // or opening a named pipe would block for ever

// NewFolder touches no disk: each directory is opened when it is first needed.
func NewFolder(owner dirs.Owner) *Folder { return &Folder{owner: owner, open: map[string]*directory{}} }

// Close closes the directories. Files that were opened through them stay open.
func (f *Folder) Close() {
	for _, dir := range f.open {
		_ = dir.Close()
		_ = dir.handle.Close()
	}
}

// A File is an open regular file.
type File struct {
	*os.File
	Size int64
	Root string // the local root that it is under
}

// Open opens name, which is relative to the application's directory under one local root.
func (f *Folder) Open(root, name string) (File, error) {
	dir, err := f.under(root)
	if err != nil {
		return File{}, err
	}
	var file *os.File
	err = dir.user.Do(func() (err error) {
		file = openBeneath(dir.handle, name)
		if file == nil {
			file, err = dir.OpenFile(name, readFlags, 0)
		}
		return err
	})
	if err != nil {
		return File{}, fmt.Errorf("in the folder of %s: %w", f.owner.App, err)
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("in the folder of %s: %s is not a regular file", f.owner.App, name)
	}
	if err != nil {
		_ = file.Close()
		return File{}, err
	}
	return File{file, info.Size(), root}, nil
}

// Find opens name under the first root that has it. A failed disk does not hide the others.
func (f *Folder) Find(roots dirs.Roots, name string) (File, error) {
	cause := fmt.Errorf("no local directory has %s of %s", name, f.owner.App)
	for _, root := range roots {
		file, err := f.Open(root, name)
		if err == nil {
			return file, nil
		}
		if !errors.Is(err, fs.ErrNotExist) {
			cause = err
		}
	}
	return File{}, cause
}

// Remove deletes a file, named as for Open. Of a link, it deletes the link.
func (f *Folder) Remove(root, name string) error {
	dir, err := f.under(root)
	if err != nil {
		return err
	}
	return dir.user.Do(func() error { return dir.Remove(name) })
}

// RemoveIn deletes, with all that they hold, the entries of a directory that selects chooses by name. The directory is named as for
// Open, and need not exist.
func (f *Folder) RemoveIn(root, name string, selects func(entry string) bool) error {
	dir, err := f.under(root)
	if err == nil {
		err = dir.user.Do(func() error { return dir.removeIn(name, selects) })
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (dir *directory) removeIn(name string, selects func(string) bool) (err error) {
	listing, err := dir.OpenFile(name, readFlags|syscall.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	defer listing.Close()
	for {
		entries, err := listing.Readdirnames(1024)
		if errors.Is(err, io.EOF) {
			return nil
		}
		for _, entry := range entries {
			if selects(entry) && err == nil {
				err = dir.RemoveAll(filepath.Join(name, entry))
			}
		}
		if err != nil {
			return err
		}
	}
}

// under opens the application's directory under one local root.
func (f *Folder) under(root string) (*directory, error) {
	if dir := f.open[root]; dir != nil {
		return dir, nil
	}
	path := filepath.Join(root, f.owner.AppDir())
	user, err := dirs.UserOf(path)
	if err != nil {
		return nil, err
	}
	var dir *directory
	err = user.Do(func() (err error) {
		dir, err = f.openDirectory(path)
		return err
	})
	if err != nil {
		return nil, err
	}
	dir.user = user
	f.open[root] = dir
	return dir, nil
}

// openDirectory refuses a directory that has itself been replaced by a link, which os.OpenRoot would follow.
func (f *Folder) openDirectory(path string) (*directory, error) {
	named, err := os.Lstat(path)
	if err != nil {
		return nil, err
	}
	if !named.IsDir() {
		return nil, fmt.Errorf("the folder of %s has been replaced by a link or a file", f.owner.App)
	}
	dir, err := dirs.OpenRoot(path)
	if err != nil {
		return nil, err
	}
	handle, err := dir.OpenFile(".", readFlags, 0)
	if err != nil {
		_ = dir.Close()
		return nil, err
	}
	if opened, err := handle.Stat(); err != nil || !os.SameFile(named, opened) {
		_ = dir.Close()
		_ = handle.Close()
		return nil, fmt.Errorf("the folder of %s was replaced while it was being opened", f.owner.App)
	}
	return &directory{Root: dir, handle: handle}, nil
}
