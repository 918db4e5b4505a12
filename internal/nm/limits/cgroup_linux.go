package limits

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/opencontainers/cgroups"
	"github.com/opencontainers/cgroups/fscommon"
)

// A cgroup has a directory for each controller. In v2 the two are the same directory. Hadoop: CGroupsHandlerImpl.
type cgroup struct {
	memory, cpu string
	v2          bool
}

const (
	unifiedMount = "/sys/fs/cgroup"
	cpuPeriod    = 100_000 // microseconds, which is the kernel's default
	leastQuota   = 1000
	mostShares   = 1 << 18
)

func (c *cgroup) String() string { return fmt.Sprint(c.dirs()) }

func (c *cgroup) dirs() []string { return slices.Compact([]string{c.memory, c.cpu}) }

func (c *cgroup) under(name string) *cgroup {
	return &cgroup{filepath.Join(c.memory, name), filepath.Join(c.cpu, name), c.v2}
}

// openCgroup makes the parent cgroup of a node's containers. It does so only where the operator has allowed it: in a
// hierarchy that exists or that the settings name, or on request in the node's own cgroup. Any other cgroup belongs to
// the system's manager, such as systemd.
func openCgroup(s Settings, name string, keep []string) (*cgroup, error) {
	parent, err := findCgroup(s)
	if err != nil {
		return nil, err
	}
	if s.wantsCgroups {
		if err := parent.create(); err != nil {
			return nil, err
		}
	}
	return parent.forNode(s, name, keep)
}

func findCgroup(s Settings) (*cgroup, error) {
	if !cgroups.IsCgroup2UnifiedMode() {
		find := func(controller string) (string, error) {
			if s.ownCgroup {
				return cgroups.GetOwnCgroupPath(controller)
			}
			mount, err := cgroups.FindCgroupMountpoint("", controller)
			return filepath.Join(mount, s.hierarchy), err
		}
		memory, memoryErr := find("memory")
		cpu, cpuErr := find("cpu")
		return &cgroup{memory: memory, cpu: cpu}, errors.Join(memoryErr, cpuErr)
	}
	root := &cgroup{unifiedMount, unifiedMount, true}
	if !s.ownCgroup {
		return root.under(s.hierarchy), nil
	}
	paths, err := cgroups.ParseCgroupFile("/proc/self/cgroup")
	if err != nil {
		return nil, err
	}
	return root.under(paths[""]).moveDaemonToLeaf()
}

// daemonLeaf is where the node's own process goes, because a v2 cgroup cannot hold both processes and limited children.
const daemonLeaf = "heddle-daemon"

// moveDaemonToLeaf moves this process from its cgroup into the child daemonLeaf, unless another node of this process
// already has. It returns the cgroup that the process has left.
func (c *cgroup) moveDaemonToLeaf() (*cgroup, error) {
	if filepath.Base(c.memory) == daemonLeaf {
		return c.under(".."), nil
	}
	leaf := c.under(daemonLeaf)
	if err := leaf.create(); err != nil {
		return nil, err
	}
	return c, cgroups.WriteCgroupProc(leaf.memory, os.Getpid())
}

// forNode makes the node's own child of this cgroup. It first clears what an earlier run left there, but for the
// containers in keep.
func (c *cgroup) forNode(s Settings, name string, keep []string) (*cgroup, error) {
	var all cgroupLimits
	if s.capped {
		all.cores = s.cores
	}
	if err := errors.Join(c.enableControllers(), c.under(name).clear(keep)); err != nil {
		return nil, err
	}
	node, err := c.child(name, all)
	if err != nil {
		return nil, err
	}
	if err := node.enableControllers(); err != nil {
		return nil, errors.Join(err, node.remove())
	}
	return node, nil
}

// clear removes a cgroup, or if some of its children are to be kept, the others.
func (c *cgroup) clear(keep []string) error {
	if len(keep) == 0 {
		return c.remove()
	}
	entries, _ := os.ReadDir(c.memory) // a reboot leaves none
	for _, entry := range entries {
		if entry.IsDir() && !slices.Contains(keep, entry.Name()) {
			_ = c.under(entry.Name()).remove() // if one cannot be removed, the node must still use cgroups
		}
	}
	return nil
}

// existing returns a child cgroup, or nil if there is no such child.
func (c *cgroup) existing(name string) *cgroup {
	if _, err := os.Stat(c.under(name).memory); err != nil {
		return nil
	}
	return c.under(name)
}

// enableControllers lets the children of a v2 cgroup have memory and CPU limits. In v1 they always can.
func (c *cgroup) enableControllers() error {
	if !c.v2 {
		return nil
	}
	return cgroups.WriteFile(c.memory, "cgroup.subtree_control", "+memory +cpu")
}

func (c *cgroup) create() error {
	for _, dir := range c.dirs() {
		if err := os.Mkdir(dir, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

func (c *cgroup) child(name string, limits cgroupLimits) (*cgroup, error) {
	child := c.under(name)
	err := child.create()
	if err == nil {
		err = child.setLimits(limits)
	}
	if err != nil {
		return nil, errors.Join(err, child.remove())
	}
	return child, nil
}

// setLimits writes the limits. It forbids swap, where the kernel can, since a container could otherwise grow there.
func (c *cgroup) setLimits(limits cgroupLimits) (err error) {
	write := func(dir, v1, v2 string, value uint64) error {
		file := v1
		if c.v2 {
			file = v2
		}
		return cgroups.WriteFile(dir, file, strconv.FormatUint(value, 10))
	}
	if limits.memory > 0 {
		_ = write(c.memory, "memory.swappiness", "memory.swap.max", 0)
		err = write(c.memory, "memory.limit_in_bytes", "memory.max", uint64(limits.memory))
	}
	if limits.weight > 0 {
		weight := min(uint64(limits.weight)*1024, mostShares)
		if c.v2 {
			weight = min(uint64(limits.weight)*100, 10_000) // the library's conversion of shares is not proportional
		}
		err = errors.Join(err, write(c.cpu, "cpu.shares", "cpu.weight", weight))
	}
	if limits.cores > 0 {
		err = errors.Join(err, write(c.cpu, "cpu.cfs_quota_us", "cpu.max", max(uint64(limits.cores*cpuPeriod), leastQuota)))
	}
	return err
}

// procsFiles are the files to which a single-threaded process writes 0 to enter the cgroup. In v1 it uses "tasks",
// because moving one thread is much cheaper than moving a process.
func (c *cgroup) procsFiles() (files []string) {
	name := "tasks"
	if c.v2 {
		name = "cgroup.procs"
	}
	for _, dir := range c.dirs() {
		files = append(files, filepath.Join(dir, name))
	}
	return files
}

func (c *cgroup) members() []int {
	pids, _ := cgroups.GetPids(c.memory) // without it, package launch still finds processes by session and mark
	return pids
}

// outOfMemory reports whether the kernel has killed here for this cgroup's limit, rather than for the machine's.
func (c *cgroup) outOfMemory() bool {
	count := func(file, key string) uint64 {
		n, _ := fscommon.GetValueByKey(c.memory, file, key)
		return n
	}
	if c.v2 {
		return count("memory.events", "oom_kill") > 0 && count("memory.events", "oom") > 0
	}
	if count("memory.oom_control", "oom_kill") == 0 {
		return false
	}
	most, _ := fscommon.GetCgroupParamUint(c.memory, "memory.max_usage_in_bytes")
	limit, _ := fscommon.GetCgroupParamUint(c.memory, "memory.limit_in_bytes")
	return most >= limit/10*9
}

func (c *cgroup) remove() (err error) {
	for _, dir := range c.dirs() {
		err = errors.Join(err, cgroups.RemovePath(dir))
	}
	return err
}
