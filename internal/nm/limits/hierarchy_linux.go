package limits

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencontainers/cgroups"
	"golang.org/x/sys/unix"

	"heddle/internal/paths"
)

// This file finds the cgroup that the operator has given to the node, and makes the node's own beneath it. Any other cgroup
// belongs to the system's manager, such as systemd.

const unifiedMount = "/sys/fs/cgroup"

// daemonLeaf is where the processes of a v2 parent go, because a cgroup cannot hold both processes and limited children.
const daemonLeaf = "heddle-daemon"

// A parent is a cgroup beneath which the node may make its own.
type parent struct {
	*cgroup
	create    bool   // the settings ask for it, so it is made if it is missing
	delegated bool   // the processes in it only keep it in being
	daemonDir string // in v2, the cgroup that this process is in
}

// openCgroup makes the cgroup of a node's containers, under the first parent that has any controller for it. It clears what an
// earlier run left there, but for the containers in keep. lacking says why each other controller cannot be used.
func openCgroup(s Settings, name string, keep []string) (node *cgroup, lacking map[controller]error, err error) {
	for _, p := range findParents(s) {
		if !p.create && p.existing(".") == nil {
			continue
		}
		node, lacking = p.open(s, name, keep)
		if len(node.dir) > 0 {
			return node, lacking, nil
		}
		err = errors.Join(err, lacking[memoryController])
	}
	if err == nil {
		err = errNoHierarchy
	}
	return nil, nil, err
}

// findParents lists the cgroup that systemd has delegated, if any, and then the hierarchy.
func findParents(s Settings) (parents []parent) {
	hierarchy := parent{create: s.namesHierarchy}
	mount, v2 := findUnifiedMount(s)
	if !v2 {
		if s.ownCgroup {
			parents = append(parents, parent{cgroup: findV1(s, cgroups.GetOwnCgroupPath), create: true})
		}
		hierarchy.cgroup = findV1(s, func(name string) (string, error) {
			mount, err := findV1Mount(s.mountPath, name)
			return filepath.Join(mount, s.hierarchy), err
		})
		return append(parents, hierarchy)
	}
	root := mount
	if paths.Within(filepath.Clean(mount), unifiedMount) { // the setting may name a cgroup, and not a mount
		root = unifiedMount
	}
	paths, _ := cgroups.ParseCgroupFile("/proc/self/cgroup") // without it, the node counts as in the root
	own := filepath.Join(root, paths[""])
	switch {
	case s.delegated != "":
		parents = append(parents, parent{cgroup: v2Cgroup(s, filepath.Join(root, s.delegated)), create: true, delegated: true, daemonDir: own})
	case s.ownCgroup: // another node of this process may have moved it to the leaf already
		parents = append(parents, parent{cgroup: v2Cgroup(s, strings.TrimSuffix(own, "/"+daemonLeaf)), create: true, daemonDir: own})
	}
	hierarchy.cgroup = v2Cgroup(s, filepath.Join(mount, s.hierarchy))
	hierarchy.daemonDir = own
	return append(parents, hierarchy)
}

// findUnifiedMount says where cgroup v2 is, unless the controllers belong to v1.
func findUnifiedMount(s Settings) (mount string, found bool) {
	if available, _ := cgroups.ReadFile(s.v2MountPath, "cgroup.controllers"); strings.Contains(available, string(memoryController)) {
		return filepath.Clean(s.v2MountPath), true
	}
	return unifiedMount, cgroups.IsCgroup2UnifiedMode()
}

// findV1Mount looks for a controller in mountPath, where one name can list several, and then among the system's mounts.
func findV1Mount(mountPath, name string) (string, error) {
	entries, _ := os.ReadDir(mountPath)
	for _, entry := range entries {
		if dir := filepath.Join(mountPath, entry.Name()); slices.Contains(strings.Split(entry.Name(), ","), name) && isCgroup(dir) {
			return filepath.EvalSymlinks(dir)
		}
	}
	return cgroups.FindCgroupMountpoint("", name)
}

// findV1 leaves out the controllers that are not mounted.
func findV1(s Settings, find func(name string) (string, error)) *cgroup {
	c := &cgroup{dir: map[controller]string{}}
	for _, k := range s.controllers() {
		if dir, err := find(string(k)); err == nil {
			c.dir[k] = dir
		}
	}
	return c
}

func v2Cgroup(s Settings, dir string) *cgroup {
	c := &cgroup{dir: map[controller]string{}, v2: true}
	for _, k := range s.controllers() {
		c.dir[k] = dir
	}
	return c
}

func isCgroup(dir string) bool {
	var disk unix.Statfs_t
	return unix.Statfs(dir, &disk) == nil && (disk.Type == unix.CGROUP_SUPER_MAGIC || disk.Type == unix.CGROUP2_SUPER_MAGIC)
}

// open makes the node's cgroup, with each controller that can be used.
func (p parent) open(s Settings, name string, keep []string) (node *cgroup, lacking map[controller]error) {
	node = p.under(name)
	lacking = map[controller]error{}
	for _, dir := range p.dirs() {
		err := p.prepare(dir, name, keep)
		for k := range p.dir {
			if p.dir[k] == dir && err != nil {
				lacking[k] = err
			}
		}
	}
	for _, k := range s.controllers() {
		if lacking[k] == nil {
			lacking[k] = p.checkController(k)
		}
	}
	if s.gpus.isolates() && lacking[devicesController] == nil {
		lacking[devicesController] = s.gpus.probe(node.dir[devicesController], p.v2)
	}
	if s.capped && lacking[cpuController] == nil {
		lacking[cpuController] = node.setLimits(cgroupLimits{cores: s.cores})
	}
	maps.DeleteFunc(lacking, func(_ controller, err error) bool { return err == nil })
	made := node.dirs()
	maps.DeleteFunc(node.dir, func(k controller, _ string) bool { return lacking[k] != nil })
	for _, dir := range made {
		if !slices.Contains(node.dirs(), dir) {
			_ = unix.Rmdir(dir) // it may never have been made
		}
	}
	return node, lacking
}

// prepare makes the node's cgroup in one of the parent's directories.
func (p parent) prepare(dir, name string, keep []string) error {
	if err := p.checkMoves(dir); err != nil {
		return err
	}
	if err := makeCgroupDir(dir); err != nil {
		return err
	}
	node := filepath.Join(dir, name)
	clearCgroupDir(node, keep)
	_ = unix.Rmdir(node) // with its limits, unless it still has containers
	if err := makeCgroupDir(node); err != nil {
		return err
	}
	if err := unix.Access(node, unix.W_OK); err != nil {
		return fmt.Errorf("cannot write in %s: %w", node, err)
	}
	if !p.v2 {
		return nil
	}
	if err := p.moveProcessesToLeaf(dir); err != nil {
		return err
	}
	return enableControllers(dir, node)
}

// checkMoves says why containers, which start in the node's cgroup, could not move to one beneath dir. In v2 that takes the
// right to write cgroup.procs in the nearest cgroup that holds both.
func (p parent) checkMoves(dir string) error {
	if !p.v2 {
		return nil
	}
	ancestor := dir
	for ancestor != "/" && !paths.Within(p.daemonDir, ancestor) {
		ancestor = filepath.Dir(ancestor)
	}
	procs := filepath.Join(ancestor, "cgroup.procs")
	if err := unix.Access(procs, unix.W_OK); err != nil {
		return fmt.Errorf("to move containers from %s into %s, the node's user must be able to write %s: %w", p.daemonDir, dir, procs, err)
	}
	return nil
}

// moveProcessesToLeaf takes this process out of dir, and out of a delegated cgroup all others too.
func (p parent) moveProcessesToLeaf(dir string) (err error) {
	var pids []int
	if p.delegated {
		pids, _ = cgroups.GetPids(dir) // enabling the controllers fails if one is left
	} else if p.daemonDir == dir {
		pids = []int{os.Getpid()}
	}
	leaf := filepath.Join(dir, daemonLeaf)
	for _, pid := range pids {
		err = errors.Join(err, makeCgroupDir(leaf), cgroups.WriteCgroupProc(leaf, pid))
	}
	return err
}

// handedDown lists the controllers that a v2 cgroup has been given, of those that the node uses.
func handedDown(dir string) []controller {
	text, _ := cgroups.ReadFile(dir, "cgroup.controllers")
	return slices.DeleteFunc(slices.Clone(controllers), func(k controller) bool { return !slices.Contains(strings.Fields(text), string(k)) })
}

// enableControllers passes on to containers the controllers that the v2 parent has. It names them all in one write, which the
// kernel refuses if the parent holds a process. On their own, cpu and pids would turn it into a cgroup for threads.
func enableControllers(parentDir, nodeDir string) error {
	var changes []string
	for _, k := range handedDown(parentDir) {
		changes = append(changes, "+"+string(k))
	}
	for _, dir := range []string{parentDir, nodeDir} {
		if err := cgroups.WriteFile(dir, "cgroup.subtree_control", strings.Join(changes, " ")); err != nil {
			return err
		}
	}
	return nil
}

// checkController says why the parent, which must exist, does not have a controller. For devices, v2 needs none.
func (p parent) checkController(k controller) error {
	switch dir := p.dir[k]; {
	case dir == "":
		return fmt.Errorf("the %s controller is not mounted", k)
	case p.v2 && k != devicesController && !slices.Contains(handedDown(dir), k):
		return fmt.Errorf("%s lacks %s; write +%[2]s to it", filepath.Join(filepath.Dir(dir), "cgroup.subtree_control"), k)
	}
	return nil
}
