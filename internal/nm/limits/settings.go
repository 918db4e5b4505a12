package limits

import (
	"cmp"
	"fmt"
	"math"
	"runtime"
	"strings"
	"time"

	"heddle/internal/conf"
)

const (
	prefix          = "yarn.nodemanager."
	cgroupsPrefix   = prefix + "linux-container-executor.cgroups."
	memoryPrefix    = prefix + "resource.memory."
	logPrefix       = prefix + "container-log-monitor."
	keyHierarchy    = cgroupsPrefix + "hierarchy"
	keyStrict       = cgroupsPrefix + "strict-resource-usage"
	keyHandler      = prefix + "linux-container-executor.resources-handler.class"
	keyOwnCgroup    = "heddle.nodemanager.own-cgroup"
	keyDelegated    = "heddle.nodemanager.delegated-cgroup"
	keyMaxProcesses = "heddle.nodemanager.container-max-processes"

	// defaultMaxProcesses is many times the threads of a large JVM, and under a third of the smallest usual kernel.pid_max.
	defaultMaxProcesses = 10_000
	mostProcesses       = 1 << 22 // that Linux allows
)

// Settings say which limits hold, and how.
type Settings struct {
	interval     time.Duration // between measurements of the containers; 0 for none
	nodeInterval time.Duration // likewise of the machine
	physical     bool          // pmem-check-enabled
	virtual      bool          // vmem-check-enabled
	virtualRatio float64

	hierarchy      string // the cgroup that operators give to containers
	namesHierarchy bool   // some setting asks for it, so the node makes it if need be
	mountPath      string // where v1's controllers are looked for first
	v2MountPath    string
	ownCgroup      bool   // the node's own cgroup is tried before hierarchy
	delegated      string // in v2, a cgroup that is tried in place of the node's own

	cores         float64 // the processors for all containers together
	capped        bool    // cores is less than the machine has
	coresPerVCore float64 // 0 lets a container use idle processors

	kernelLimitsMemory bool
	softLimitPercent   float64
	swappiness         int64
	maxProcesses       int64 // in each container; 0 for no limit

	gpus            deviceRule // for a container that has none
	mustIsolateGPUs bool

	logInterval           time.Duration // 0 for no limit on logs
	logDirBytes, logBytes int64
}

// ReadSettings reads the limits of a node that offers so many vcores. cfg is the [cgroups] section of container-executor.cfg.
func ReadSettings(r *conf.Reader, vcores int64, cfg map[string]string) Settings {
	s := Settings{
		nodeInterval: r.Millis(prefix+"resource-monitor.interval-ms", 3*time.Second, -time.Millisecond),
		interval:     r.Millis(prefix+"container-monitor.interval-ms", time.Second, -time.Millisecond),
		physical:     r.Bool(prefix+"pmem-check-enabled", true),
		virtual:      r.Bool(prefix+"vmem-check-enabled", false), // runtimes reserve far more than they touch
		virtualRatio: r.Float(prefix+"vmem-pmem-ratio", 2.1, 1, 1<<16),

		logInterval: r.Millis(logPrefix+"interval-ms", time.Minute, time.Millisecond),
		logDirBytes: r.Int64(logPrefix+"dir-size-limit-bytes", 1e9, 1, math.MaxInt64),
		logBytes:    r.Int64(logPrefix+"total-size-limit-bytes", 1e10, 1, math.MaxInt64),
	}
	enabled := r.Bool(prefix+"container-monitor.enabled", true)
	if !enabled || s.interval <= 0 {
		s.interval = 0
		s.physical = false
		s.virtual = false
	}
	if !r.Bool(logPrefix+"enable", false) {
		s.logInterval = 0
	}
	if ratio := prefix + "vmem-pmem-ratio"; r.Has(ratio) && !r.Has(prefix+"vmem-check-enabled") {
		r.WarnOfLoss(ratio, "operators who count on the limit of virtual memory",
			"has no effect, because virtual memory is checked only on request, whereas Hadoop checks it by default",
			"set "+prefix+"vmem-check-enabled to true or false")
	}
	percent := ReadCPUPercent(r)
	s.cores = float64(runtime.NumCPU()*percent) / 100
	s.capped = percent < 100
	if r.Bool(keyStrict, false) {
		s.coresPerVCore = s.cores / float64(max(vcores, 1))
	}
	s.readCgroups(r, cfg)
	return s
}

// readCgroups reads where the cgroups are, and what they limit. Hadoop's switches for CPU and memory ask for cgroups when
// true. They turn nothing off, since false is only their default. Hadoop: ResourceHandlerModule and CGroupsMountConfig.
func (s *Settings) readCgroups(r *conf.Reader, cfg map[string]string) {
	s.hierarchy = r.String(keyHierarchy, cmp.Or(cfg["yarn-hierarchy"], "/hadoop-yarn"))
	s.mountPath = r.String(cgroupsPrefix+"mount-path", cfg["root"])
	s.v2MountPath = r.String(cgroupsPrefix+"v2.mount-path", s.mountPath)
	s.ownCgroup = r.Bool(keyOwnCgroup, false)
	s.delegated = r.String(keyDelegated, "")

	handler := r.String(keyHandler, "DefaultLCEResourcesHandler")
	handlerUsesCgroups := strings.HasSuffix(handler, "CgroupsLCEResourcesHandler")
	if !handlerUsesCgroups && !strings.HasSuffix(handler, "DefaultLCEResourcesHandler") {
		r.WarnOfLoss(keyHandler, "operators who count on the limits of a resources handler", fmt.Sprintf("%.100q is not run", handler),
			"for limits by cgroups, name CgroupsLCEResourcesHandler")
	}
	cpuEnabled := r.Bool(prefix+"resource.cpu.enabled", false)
	memoryEnabled := r.Bool(memoryPrefix+"enabled", false)
	s.namesHierarchy = r.Has(keyHierarchy) || s.coresPerVCore > 0 || handlerUsesCgroups || cpuEnabled || memoryEnabled

	s.kernelLimitsMemory = r.Bool(memoryPrefix+"enforced", true) && (s.physical || memoryEnabled)
	s.softLimitPercent = r.Float(memoryPrefix+"cgroups.soft-limit-percentage", 0, 0, 100)
	s.swappiness = r.Int64(memoryPrefix+"cgroups.swappiness", 0, 0, 100)
	s.maxProcesses = r.Int64(keyMaxProcesses, defaultMaxProcesses, 0, mostProcesses)
}

// IsolateGPUs keeps containers from the GPUs that are not theirs, where cgroups allow it. major is the number of the GPUs'
// device files. If that is required, the node makes the hierarchy, and does not start without the right.
func (s *Settings) IsolateGPUs(major uint32, required bool) {
	s.gpus = deviceRule{major: major}
	s.mustIsolateGPUs = required
	s.namesHierarchy = s.namesHierarchy || required
}

// ReadCPUPercent reads the share of the machine's processors that is for containers.
func ReadCPUPercent(r *conf.Reader) int {
	return min(100, r.Int(prefix+"resource.percentage-physical-cpu-limit", 100, 1, math.MaxInt32))
}
