package dirs

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// Kept is what a restarted node still needs of its local directories, by absolute path.
type Kept map[string]keeping

type keeping uint8

const (
	unwanted keeping = iota
	onTheWay         // to something that is kept
	ofAnApp          // what its tasks wrote is kept, but not what the node made
	whole
)

// Add keeps files or trees.
func (k Kept) Add(paths ...string) { k.add(whole, paths) }

// AddApp keeps what an application has written in its directories, without its working directories and resources.
func (k Kept) AddApp(paths ...string) { k.add(ofAnApp, paths) }

// Has reports whether a path was added.
func (k Kept) Has(path string) bool { return k[path] == whole }

func (k Kept) add(how keeping, paths []string) {
	for _, path := range paths {
		k[path] = how
		for path = filepath.Dir(path); k[path] == unwanted; path = filepath.Dir(path) {
			k[path] = onTheWay
		}
	}
}

// Sweep moves aside what nodes have left under a local root, but for what is kept, and returns the paths to Remove at leisure.
func (k Kept) Sweep(root string) (paths []string, err error) {
	if k[root] == unwanted {
		return discard(root)
	}
	for _, name := range ours {
		for i, path := range k.unwantedIn(filepath.Join(root, name)) {
			aside := fmt.Sprint(filepath.Join(root, name), discarded, time.Now().UnixNano(), "-", i)
			if os.Rename(path, aside) != nil { // moving a directory needs the right to write in it
				err = errors.Join(err, Remove(path))
			}
		}
	}
	paths, listErr := discardedIn(root)
	return paths, errors.Join(err, listErr)
}

func (k Kept) unwantedIn(dir string) (paths []string) {
	entries, _ := os.ReadDir(dir) // what cannot be listed stays
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		switch how := k[path]; {
		case how == whole:
		case how != unwanted:
			if entry.IsDir() { // and so not a link
				paths = append(paths, k.unwantedIn(path)...)
			}
		case k[dir] != ofAnApp || entry.Name() == fileCache || strings.HasPrefix(entry.Name(), "container_"):
			paths = append(paths, path)
		}
	}
	return paths
}
