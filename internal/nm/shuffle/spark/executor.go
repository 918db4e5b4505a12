package spark

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"

	"heddle/internal/nm/dirs"
	"heddle/internal/nm/shuffle/appfiles"
)

const (
	maxDirs       = 256      // of one executor, which has one on each disk
	maxRegistered = 32 << 20 // bytes of one application's executors: tens of thousands on this node alone
)

type application struct {
	dirs.Owner
	secret atomic.Pointer[string]

	mu          sync.RWMutex
	executors   map[string]*executor
	memoryBytes int
}

// register replaces an executor of the same id, which a new attempt of the application may use again.
func (a *application) register(id string, e *executor) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	total := a.memoryBytes + e.memoryBytes(id)
	if old := a.executors[id]; old != nil {
		total -= old.memoryBytes(id)
	}
	if total > maxRegistered {
		return fmt.Errorf("%s has registered %d executors on this node, which is the most that it may", a.App, len(a.executors))
	}
	a.executors[id] = e
	a.memoryBytes = total
	return nil
}

func (a *application) executor(id string) (*executor, error) {
	a.mu.RLock()
	defer a.mu.RUnlock()
	if e := a.executors[id]; e != nil {
		return e, nil
	}
	// People search for these words, which are Spark's.
	return nil, fmt.Errorf("Executor is not registered (appId=%s, execId=%.100s)", a.App, id) //nolint:staticcheck // as above
}

// An executor is the directories in which one Spark executor keeps its blocks. It does not change once it is
// registered.
type executor struct {
	owner   dirs.Owner
	dirs    []blockDir
	subDirs int64
}

type blockDir struct {
	path   string // as registered
	root   string // the node's local directory
	inside string // relative to the application's directory there
}

func newExecutor(owner dirs.Owner, roots dirs.Roots, paths []string, subDirs int32) (*executor, error) {
	if len(paths) == 0 || len(paths) > maxDirs || subDirs < 1 {
		return nil, fmt.Errorf("it has %d directories of %d subdirectories; it needs 1 to %d, of 1 or more", len(paths), subDirs, maxDirs)
	}
	e := &executor{owner: owner, subDirs: int64(subDirs)}
	for _, path := range paths {
		dir, ok := locate(owner, roots, path)
		if !ok {
			return nil, fmt.Errorf("its directory %.300q is outside the folder of %s; Spark must use LOCAL_DIRS", path, owner.App)
		}
		e.dirs = append(e.dirs, dir)
	}
	return e, nil
}

// locate finds the local root whose application directory holds a path. It also tries each root's real path, because
// Spark resolves links before it registers.
func locate(owner dirs.Owner, roots dirs.Roots, path string) (blockDir, bool) {
	for _, root := range roots {
		resolved, _ := filepath.EvalSymlinks(root) // empty if the disk has failed
		for _, name := range []string{root, resolved} {
			if inside, ok := strings.CutPrefix(filepath.Clean(path), filepath.Join(name, owner.AppDir())+"/"); ok && name != "" {
				return blockDir{path, root, inside}, true
			}
		}
	}
	return blockDir{}, false
}

func (e *executor) memoryBytes(id string) int {
	total := 128 + len(id)
	for _, dir := range e.dirs {
		total += 64 + len(dir.path)
	}
	return total
}

// blockPath returns where a block's file is. Spark's DiskBlockManager spreads files over directories by Java's hash of
// their names, which are ASCII.
func (e *executor) blockPath(name string) (root, path string) {
	var hash int32
	for i := range len(name) {
		hash = 31*hash + int32(name[i])
	}
	spread := int64(max(hash, -hash, 0)) // the least int32 has no absolute value, and counts as 0
	count := int64(len(e.dirs))
	dir := e.dirs[spread%count]
	return dir.root, fmt.Sprintf("%s/%02x/%s", dir.inside, spread/count%e.subDirs, name)
}

var blockFile = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(rdd|shuffle)_[\w.]+$`) })

// remove deletes the files of some blocks, and counts those that existed.
func (e *executor) remove(names []string) (removed int, err error) {
	for _, name := range names {
		if len(name) > 200 || !blockFile().MatchString(name) {
			return 0, fmt.Errorf("%.100q is not the name of a block's file", name)
		}
	}
	folder := appfiles.NewFolder(e.owner)
	defer folder.Close()
	for _, name := range names {
		if fault := folder.Remove(e.blockPath(name)); fault == nil {
			removed++
		} else if !errors.Is(fault, fs.ErrNotExist) {
			err = fault // go on, so that one failed disk does not keep the others from being freed
		}
	}
	return removed, err
}
