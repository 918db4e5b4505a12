package logs

import (
	"fmt"
	"math"
	"time"

	"heddle/internal/conf"
	"heddle/internal/logagg"
)

const (
	prefix         = "yarn.nodemanager.log-aggregation."
	keyCodec       = prefix + "compression-type"
	keyInterval    = prefix + "roll-monitoring-interval-seconds"
	keyMinInterval = keyInterval + ".min"
	keyMaxFiles    = prefix + "num-log-files-per-app"
	keyPolicy      = prefix + "policy.class"
	keyGroup       = "yarn.nodemanager.remote-app-log-dir.groupname"
	keyRetention   = "yarn.log-aggregation.retain-seconds"

	defaultMaxFiles = 30
)

// Settings say whether, where and how a node aggregates.
type Settings struct {
	logagg.Settings
	user     string // the node's, who makes the root
	group    string // of that root; if empty, the node's primary one under Kerberos
	compress bool
	parallel int64

	interval  time.Duration // between the cycles of an application whose logs roll; zero if none do
	maxFiles  int           // that one node keeps in the store for such an application
	retention time.Duration // of logs in the store; negative for ever

	policyClass, policyParams string // for an application that names none
}

// ReadSettings needs hdfs-site.xml among r's files.
func ReadSettings(r *conf.Reader) Settings {
	codec := r.String(keyCodec, "none")
	if codec != "none" && codec != "gz" {
		r.Warn(keyCodec, "logs are compressed with gz, not "+codec, "use gz or none")
	}
	s := Settings{
		Settings:     logagg.ReadSettings(r),
		user:         r.String("user.name", "${user.name}"),
		group:        r.String(keyGroup, ""),
		compress:     codec != "none",
		parallel:     r.Int64("yarn.nodemanager.logaggregation.threadpool-size-max", 100, 1, math.MaxInt32),
		interval:     readInterval(r),
		maxFiles:     r.Int(keyMaxFiles, defaultMaxFiles, math.MinInt32, math.MaxInt32),
		retention:    r.Seconds(keyRetention, -time.Second, -time.Second),
		policyClass:  r.String(keyPolicy, allContainers),
		policyParams: r.String(prefix+"policy.parameters", ""),
	}
	if s.maxFiles <= 0 { // Hadoop: LogAggregationFileController.initialize.
		s.maxFiles = defaultMaxFiles
	}
	if _, err := parsePolicy(s.policyClass, s.policyParams); err != nil {
		r.WarnOfLoss(keyPolicy, "operators who count on a policy of their own for logs", err.Error(), "")
	}
	return s
}

// readInterval follows Hadoop's LogAggregationService.calculateRollingMonitorInterval.
func readInterval(r *conf.Reader) time.Duration {
	interval := r.Int64(keyInterval, -1, math.MinInt64, math.MaxInt32)
	least := r.Int64(keyMinInterval, 3600, math.MinInt64, math.MaxInt32)
	debug := r.Bool(prefix+"debug-enabled", false)
	if interval > 0 && interval < least && !debug {
		r.Warn(keyInterval, fmt.Sprintf("logs roll every %d seconds, which is the minimum", least), "lower "+keyMinInterval)
		interval = least
	}
	return time.Duration(max(interval, 0)) * time.Second
}
