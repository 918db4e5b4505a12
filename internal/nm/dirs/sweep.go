package dirs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// deletionMarker is in the name of a directory that only waits to be deleted. Hadoop's nodes use the same marker, so
// each kind of node clears what the other has left.
const deletionMarker = "_DEL_"

// nodeDirs are the folders that NodeManagers make in a local root. Nothing else in a root is ever deleted.
var nodeDirs = []string{fileCache, userCache, imageCache, private}

// Kept is the set of paths in the local directories that a restarted node still needs. They are absolute.
type Kept map[string]keepMode

type keepMode uint8

const (
	keepNothing   keepMode = iota
	keepAncestor           // a directory above something that is kept; its other entries go
	keepAppOutput          // an application's directory: what its tasks wrote stays, and what the node made goes
	keepWhole
)

// Add keeps files or trees.
func (k Kept) Add(paths ...string) { k.add(keepWhole, paths) }

// AddApp keeps what an application has written in its directories, without its working directories and resources.
func (k Kept) AddApp(paths ...string) { k.add(keepAppOutput, paths) }

// Has reports whether a path was added.
func (k Kept) Has(path string) bool { return k[path] == keepWhole }

func (k Kept) add(how keepMode, paths []string) {
	for _, path := range paths {
		k[path] = how
		for path = filepath.Dir(path); k[path] == keepNothing; path = filepath.Dir(path) {
			k[path] = keepAncestor
		}
	}
}

// Sweep moves aside what nodes have left under a local root, except for what is kept. It returns the new paths, for the
// caller to Remove in the background.
func (k Kept) Sweep(root string) (paths []string, err error) {
	if k[root] == keepNothing {
		return discardAll(root)
	}
	for _, name := range nodeDirs {
		for i, path := range k.unwantedIn(filepath.Join(root, name)) {
			aside := fmt.Sprint(filepath.Join(root, name), deletionMarker, time.Now().UnixNano(), "-", i)
			userDir, user, _ := userDirOf(path)
			if user != nil { // it stays where its user's rights apply
				aside = fmt.Sprint(userDir, "/", deletionMarker, time.Now().UnixNano(), "-", i)
			}
			if user != nil && userDir == path {
				aside = asideName(path)
				user = nil
			}
			if user.Do(func() error { return os.Rename(path, aside) }) != nil { // moving a directory needs the right to write in it
				// What another executor's containers have left must not put the disk out of use.
				if removeErr := Remove(path); !errors.Is(removeErr, fs.ErrPermission) {
					err = errors.Join(err, removeErr)
				}
			} else if userDir != "" {
				paths = append(paths, aside)
			}
		}
	}
	discarded, listErr := discardedIn(root)
	return append(paths, discarded...), errors.Join(err, listErr)
}

func (k Kept) unwantedIn(dir string) (paths []string) {
	entries, _ := ReadDir(dir) // what cannot be listed stays
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		switch how := k[path]; {
		case how == keepWhole:
		case how != keepNothing:
			if entry.IsDir() { // and so not a link
				paths = append(paths, k.unwantedIn(path)...)
			}
		case k[dir] != keepAppOutput || entry.Name() == fileCache || strings.HasPrefix(entry.Name(), "container_"):
			paths = append(paths, path)
		}
	}
	return paths
}

// discardAll is Sweep for a root in which nothing is kept.
func discardAll(root string) (paths []string, err error) {
	for _, name := range nodeDirs {
		path := filepath.Join(root, name)
		err := os.Rename(path, asideName(path))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return discardedIn(root)
}

func discardedIn(root string) (paths []string, err error) {
	entries, err := os.ReadDir(root)
	for _, entry := range entries {
		for _, name := range nodeDirs {
			if strings.HasPrefix(entry.Name(), name+deletionMarker) {
				paths = append(paths, filepath.Join(root, entry.Name()))
			}
		}
	}
	return paths, err
}

// asideName is a new name, in the same directory, for something that only waits to be deleted.
func asideName(path string) string { return fmt.Sprint(path, deletionMarker, time.Now().UnixNano()) }
