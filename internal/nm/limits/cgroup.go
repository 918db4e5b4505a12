package limits

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"heddle/internal/nm/dirs"
	"heddle/internal/yarn"
)

// A controller is one kind of limit in cgroups. The node uses each that it can, whether or not it has the others.
type controller string

const (
	memoryController  controller = "memory"
	cpuController     controller = "cpu"
	pidsController    controller = "pids"
	devicesController controller = "devices"
)

var controllers = []controller{memoryController, cpuController, pidsController, devicesController}

// controllers lists those that the settings have a use for.
func (s Settings) controllers() []controller {
	if s.gpus.isolates() {
		return controllers
	}
	return controllers[:len(controllers)-1]
}

// consequence says what the node does without the controller.
func (k controller) consequence() string {
	switch k {
	case memoryController:
		return "memory is watched, and not limited by cgroups"
	case cpuController:
		return "CPU is not limited"
	case pidsController:
		return "a container has no limit of its own on processes"
	default:
		return "containers can open each other's GPUs"
	}
}

const (
	noCgroups    = "cannot use cgroups, so memory is watched and CPU is not limited"
	cgroupAdvice = "let the node's user write the cgroup in " + keyHierarchy + ", or delegate the node's own and set " + keyOwnCgroup
)

// errNoHierarchy says that nobody has given the node a cgroup.
var errNoHierarchy = errors.New("the hierarchy does not exist")

// cgroupLimits are what a cgroup may use. A zero field sets no limit.
type cgroupLimits struct {
	memory     int64
	softMemory int64 // what it keeps when the machine is short
	swappiness int64 // with a limit on memory, 0 allows no swap
	weight     int64 // in vcores
	cores      float64
	processes  int64
}

func (s Settings) cgroupLimitsFor(size yarn.Resource) cgroupLimits {
	limits := cgroupLimits{weight: max(size[yarn.VCores], 1), processes: s.maxProcesses}
	limits.cores = min(float64(limits.weight)*s.coresPerVCore, s.cores)
	if s.kernelLimitsMemory {
		limits.memory = size[yarn.Memory] * mb
		limits.softMemory = int64(float64(limits.memory) * s.softLimitPercent / 100)
		limits.swappiness = s.swappiness
	}
	return limits
}

// A deviceRule keeps a container from every GPU but its own. The zero value keeps it from none.
// Hadoop: GpuResourceHandlerImpl.
type deviceRule struct {
	major uint32   // of the GPUs' device files
	own   []uint32 // minor numbers
}

func (r deviceRule) isolates() bool { return r.major != 0 }

const (
	nodeCgroupPrefix = "heddle-"
	// cgroupRecord, among the records in the node's first local directory, lists the directories of its cgroup.
	cgroupRecord = "cgroups"
)

// UseCgroups makes a parent cgroup for the node's containers, if the node is allowed to. The cgroup is named after localDir,
// because that is this node's alone, and the same in its next run. What an earlier run left in it is removed, except for the
// containers in keep. Call release once all containers have ended. It fails only if GPUs must be isolated and cannot be.
func (m *Monitor) UseCgroups(localDir string, keep []string) (release func(), err error) {
	s := m.settings
	group, lacking, err := openCgroup(s, fmt.Sprintf("%s%.8x", nodeCgroupPrefix, sha256.Sum256([]byte(localDir))), keep)
	release = func() {}
	switch {
	case err == nil:
		m.cgroup = group
		release = func() { m.removeCgroup(group) }
		m.log.Info("containers are limited by cgroups", "cgroup", group)
		// Only RemoveCgroups needs the record, and a full disk must not cost the node its cgroups.
		_ = os.WriteFile(filepath.Join(dirs.Records(localDir), cgroupRecord), []byte(strings.Join(group.dirs(), "\n")), 0o600)
	case errors.Is(err, errNoHierarchy) && s.delegated == "":
		m.log.Debug("no cgroups, so memory is watched and CPU is not limited", "reason", err)
	default:
		m.log.Warn(noCgroups+"; "+cgroupAdvice, "error", err)
	}
	if err != nil && s.gpus.isolates() {
		lacking = map[controller]error{devicesController: fmt.Errorf("the node has no cgroup: %w", err)}
	}
	if reason := lacking[devicesController]; reason != nil && s.mustIsolateGPUs {
		if len(keep) == 0 {
			release()
		}
		return nil, fmt.Errorf("%s: %w", isolationRequired, reason)
	}
	for _, k := range controllers {
		if lacking[k] != nil {
			m.log.Warn(k.consequence(), "error", lacking[k])
		}
	}
	return release, nil
}

// IsolatesGPUs reports whether a container that starts now can open only its own GPUs.
func (m *Monitor) IsolatesGPUs() bool { return m.cgroup != nil && m.cgroup.has(devicesController) }

func (m *Monitor) removeCgroup(group *cgroup) {
	if err := group.remove(); err != nil {
		m.log.Warn("cannot remove a cgroup", "error", err)
	}
}

// RemoveCgroups removes the empty cgroups of a node that was killed, and whose first local directory was localDir. The node's
// next run would do the same, so this is for one that has none.
func RemoveCgroups(localDir string) (err error) {
	record, _ := os.ReadFile(filepath.Join(dirs.Records(localDir), cgroupRecord)) // a node without cgroups leaves none
	for dir := range strings.SplitSeq(string(record), "\n") {
		if strings.HasPrefix(filepath.Base(dir), nodeCgroupPrefix) {
			err = cmp.Or(err, removeEmptyCgroup(dir))
		}
	}
	return err
}
