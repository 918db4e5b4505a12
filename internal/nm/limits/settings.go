package limits

import (
	"math"
	"runtime"
	"time"

	"heddle/internal/conf"
)

const (
	prefix       = "yarn.nodemanager."
	keyHierarchy = prefix + "linux-container-executor.cgroups.hierarchy"
	keyStrict    = prefix + "linux-container-executor.cgroups.strict-resource-usage"
	keyOwnCgroup = "heddle.nodemanager.own-cgroup"
	logPrefix    = prefix + "container-log-monitor."
)

// Settings say which limits hold, and how.
type Settings struct {
	interval     time.Duration // between measurements of the containers; 0 for none
	nodeInterval time.Duration // likewise of the machine
	physical     bool          // pmem-check-enabled
	virtual      bool          // vmem-check-enabled
	virtualRatio float64

	hierarchy     string  // the cgroup that operators give to containers
	ownCgroup     bool    // the node's own cgroup is used in place of hierarchy
	wantsCgroups  bool    // some setting needs cgroups, so the node warns if it has none
	cores         float64 // the processors for all containers together
	capped        bool    // cores is less than the machine has
	coresPerVCore float64 // 0 lets a container use idle processors

	logInterval           time.Duration // 0 for no limit on logs
	logDirBytes, logBytes int64
}

// ReadSettings reads the limits of a node that offers so many vcores.
func ReadSettings(r *conf.Reader, vcores int64) Settings {
	s := Settings{
		nodeInterval: r.Millis(prefix+"resource-monitor.interval-ms", 3*time.Second, -time.Millisecond),
		interval:     r.Millis(prefix+"container-monitor.interval-ms", time.Second, -time.Millisecond),
		physical:     r.Bool(prefix+"pmem-check-enabled", true),
		virtual:      r.Bool(prefix+"vmem-check-enabled", false), // runtimes reserve far more than they touch
		virtualRatio: r.Float(prefix+"vmem-pmem-ratio", 2.1, 1, 1<<16),

		hierarchy: r.String(keyHierarchy, "/hadoop-yarn"),
		ownCgroup: r.Bool(keyOwnCgroup, false),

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
		r.Warn(ratio, "has no effect, because virtual memory is checked only on request", "set "+prefix+"vmem-check-enabled")
	}
	percent := ReadCPUPercent(r)
	s.cores = float64(runtime.NumCPU()*percent) / 100
	s.capped = percent < 100
	if r.Bool(keyStrict, false) {
		s.coresPerVCore = s.cores / float64(max(vcores, 1))
	}
	s.wantsCgroups = s.ownCgroup || r.Has(keyHierarchy) || s.coresPerVCore > 0
	return s
}

// ReadCPUPercent reads the share of the machine's processors that is for containers.
func ReadCPUPercent(r *conf.Reader) int {
	return min(100, r.Int(prefix+"resource.percentage-physical-cpu-limit", 100, 1, math.MaxInt32))
}
