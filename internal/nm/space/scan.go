package space

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"heddle/internal/nm/dirs"
	"heddle/internal/paths"
	"heddle/internal/yarn"
)

// A kind says how an item is freed.
type kind uint8

const (
	kindFiles    kind = iota // a working directory, or a tree in an application's directory; it is deleted
	kindLogs                 // a container's log directory; its logs are cut
	kindGarbage              // the node was about to delete it
	kindResource             // a localized resource; the cache deletes it once its containers have ended
	kindDeleted              // an open file without a name, which goes with its processes
	kindOutside              // an open file outside the node's directories, which is the user's to delete
)

// An item is a file or a tree that an application has on the disk.
type item struct {
	measure
	key     string // identifies it from one scan to the next
	path    string
	kind    kind
	node    *Node
	app     yarn.AppID
	owners  []*Container // must end before it is freed
	guessed bool         // its owner is only the likeliest
}

// An openFile is a regular file that a process has open.
type openFile struct {
	path     string
	info     os.FileInfo
	writable bool
}

// A writer is a container, with the files that its processes have open and the bytes that they have written.
type writer struct {
	*Container
	files   []openFile
	written int64 // bytes, to files, pipes and sockets alike
}

// A diskScan lists all that the nodes' applications have on one disk.
type diskScan struct {
	ctx        context.Context
	device     uint64
	known      map[string]measure // the baseline's items
	items      []*item
	containers []*Container
	written    map[yarn.ContainerID]int64
	trees      map[string]bool // the paths that have been walked
	inodes     map[uint64]bool // of the open files that are counted
}

func (d *disk) scan(ctx context.Context, nodes []*Node, device uint64) *diskScan {
	began := time.Now()
	s := &diskScan{ctx: ctx, device: device, written: map[yarn.ContainerID]int64{}, trees: map[string]bool{}, inodes: map[uint64]bool{}}
	if b := d.baseline.Load(); b != nil {
		s.known = b.items
	}
	for _, n := range nodes {
		s.addNode(n)
	}
	d.nextScanAt = time.Now().Add(scanIntervalFactor * (time.Since(began) - quickScan))
	return s
}

// onDevice returns the roots that are on a device. It resolves their links, since the kernel names open files by their
// real paths.
func onDevice(roots dirs.Roots, device uint64) (resolved []string) {
	for _, root := range roots {
		if isOn(root, device) {
			if path, err := filepath.EvalSymlinks(root); err == nil {
				resolved = append(resolved, path)
			}
		}
	}
	return resolved
}

func isOn(dir string, device uint64) bool {
	var info os.FileInfo
	err := dirs.As(dir, func() (err error) {
		info, err = os.Stat(dir)
		return err
	})
	return err == nil && deviceOf(info) == device
}

func (s *diskScan) addNode(n *Node) {
	local := onDevice(n.Local, s.device)
	logs := onDevice(n.Logs, s.device)
	if len(local)+len(logs) == 0 {
		return
	}
	containers := n.Containers()
	s.containers = append(s.containers, containers...)
	writers := s.readWriters(containers)
	for _, root := range local {
		for app, dir := range dirs.AppDirs(root) {
			s.addAppDir(n, app, dir, writers)
		}
	}
	for _, root := range logs {
		for _, app := range names(root) {
			if _, err := yarn.ParseAppID(app); err == nil {
				s.addLogs(n, filepath.Join(root, app), writers)
			}
		}
	}
	for _, c := range containers {
		if slices.ContainsFunc(local, func(root string) bool { return paths.Within(c.Bundle, root) }) {
			s.addTree(n, c.ID.Attempt.App, c.Bundle, kindFiles, c)
		}
	}
	s.addResources(n, containers)
	for _, c := range containers {
		s.addOpenFiles(n, writers[c.ID])
	}
}

func (s *diskScan) readWriters(containers []*Container) map[yarn.ContainerID]*writer {
	writers := map[yarn.ContainerID]*writer{}
	pids := processesOf(containers)
	for _, c := range containers {
		w := c.inspect(pids[c], true)
		writers[c.ID] = w
		s.written[c.ID] = w.written
	}
	return writers
}

// names lists a directory's entries. It lists nothing for a link, so that nothing is deleted through one.
func names(dir string) (names []string) {
	if info, err := dirs.Lstat(dir); err != nil || !info.IsDir() {
		return nil
	}
	entries, _ := dirs.ReadDir(dir) // it may have just been deleted
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func (s *diskScan) addTree(n *Node, app yarn.AppID, path string, k kind, owners ...*Container) *item {
	it := &item{key: path, path: path, kind: k, node: n, app: app, owners: owners}
	it.measure = measureTree(s.ctx, path, s.device)
	s.items = append(s.items, it)
	s.trees[path] = true
	return it
}

func (s *diskScan) walked(path string) bool {
	for len(path) > len("/") && !s.trees[path] {
		path = filepath.Dir(path)
	}
	return s.trees[path]
}

func (s *diskScan) addLogs(n *Node, appDir string, writers map[yarn.ContainerID]*writer) {
	for _, name := range names(appDir) {
		id, err := yarn.ParseContainerID(name)
		path := filepath.Join(appDir, name)
		switch known := s.known[path]; {
		case err != nil:
		case writers[id] != nil:
			s.addTree(n, id.Attempt.App, path, kindLogs, writers[id].Container)
		case known.final:
			s.items = append(s.items, &item{measure: known, key: path, path: path, kind: kindLogs, node: n, app: id.Attempt.App})
		case !n.IsLive(id): // one that is live has started since the scan began
			s.addTree(n, id.Attempt.App, path, kindLogs).final = true
		}
	}
}

// tasksOutput is where MapReduce and Tez keep a directory for each task.
const tasksOutput = "output"

func (s *diskScan) addAppDir(n *Node, app yarn.AppID, dir string, writers map[yarn.ContainerID]*writer) {
	leftover := kindGarbage
	if n.KeepsFiles {
		leftover = kindFiles
	}
	if n.IsAppFinished(app) {
		s.addTree(n, app, dir, leftover)
		return
	}
	var shared []*item
	for _, name := range names(dir) {
		id, err := yarn.ParseContainerID(name)
		path := filepath.Join(dir, name)
		switch {
		case dirs.IsCache(name):
		case name == tasksOutput && len(names(path)) > 0:
			for _, task := range names(path) {
				shared = append(shared, s.addTree(n, app, filepath.Join(path, task), kindFiles))
			}
		case err != nil:
			shared = append(shared, s.addTree(n, app, path, kindFiles))
		case writers[id] != nil:
			s.addTree(n, app, path, kindFiles, writers[id].Container)
		case !n.IsLive(id):
			s.addTree(n, app, path, leftover)
		}
	}
	var launched []*writer
	for id, w := range writers {
		if id.Attempt.App == app && w.Process != nil {
			launched = append(launched, w)
		}
	}
	assignOwners(shared, launched)
}

// addResources adds the containers' localized resources. It leaves out one that containers of several applications
// share while any of them runs, since no single application is to blame for it.
func (s *diskScan) addResources(n *Node, containers []*Container) {
	holders := map[string][]*Container{}
	for _, c := range containers {
		for _, dir := range c.Resources {
			if !slices.Contains(holders[dir], c) {
				holders[dir] = append(holders[dir], c)
			}
		}
	}
	for dir, owners := range holders {
		app := owners[0].ID.Attempt.App
		common := slices.ContainsFunc(owners, func(c *Container) bool { return c.ID.Attempt.App != app })
		inUse := slices.ContainsFunc(owners, func(c *Container) bool { return c.Process != nil })
		if (!common || !inUse) && isOn(dir, s.device) {
			s.addTree(n, app, dir, kindResource, owners...)
		}
	}
}

// addOpenFiles adds a container's open files that no walk of the node's directories finds: deleted ones, and those
// elsewhere.
func (s *diskScan) addOpenFiles(n *Node, w *writer) {
	for _, file := range w.files {
		stat := statOf(file.info)
		if deviceOf(file.info) != s.device || s.inodes[stat.Ino] {
			continue
		}
		it := &item{key: fmt.Sprint("inode ", stat.Ino), path: file.path, node: n, app: w.ID.Attempt.App, owners: []*Container{w.Container}}
		it.amount = amount{inBytes: allocated(file.info), inInodes: 1}
		it.changed = file.info.ModTime()
		switch {
		case stat.Nlink == 0:
			it.kind = kindDeleted
		case file.writable && !s.walked(file.path):
			it.kind = kindOutside
			it.amount[inBytes] = min(it.amount[inBytes], w.written) // it may be adding to another's file
		default:
			continue
		}
		s.inodes[stat.Ino] = true
		s.items = append(s.items, it)
	}
}
