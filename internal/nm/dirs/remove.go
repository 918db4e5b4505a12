package dirs

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"heddle/internal/nm/threads"
)

// removals bounds the threads that deletions can block.
var removals = threads.NewSemaphore()

// Remove deletes a tree, even one in which a container has left read-only directories. It follows no link.
func Remove(path string) error {
	defer removals.Acquire()()
	if err := os.RemoveAll(path); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	parent, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer parent.Close()
	makeTreeWritable(parent, filepath.Base(path))
	return os.RemoveAll(path)
}

// makeTreeWritable gives the owner full access to every directory of a tree. It ignores errors, since the removal that
// follows reports them.
func makeTreeWritable(parent *os.Root, name string) {
	if info, err := parent.Lstat(name); err != nil || !info.IsDir() {
		return
	}
	_ = parent.Chmod(name, 0o700)
	dir, err := parent.OpenRoot(name)
	if err != nil {
		return
	}
	defer dir.Close()
	entries, _ := fs.ReadDir(dir.FS(), ".")
	for _, entry := range entries {
		if entry.IsDir() {
			makeTreeWritable(dir, entry.Name())
		}
	}
}
