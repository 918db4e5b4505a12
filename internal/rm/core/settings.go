package core

import (
	"math"
	"strings"
	"time"

	"heddle/internal/conf"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// Settings are the core's own.
type Settings struct {
	Sched sched.Settings

	DefaultAttempts   int32         // for a submission that names no maximum
	MaxAttempts       int32         // the cap on the maximum that a submission names
	AMExpiry          time.Duration // how long an AM may go without a call, and may run on after it has unregistered
	ContainerExpiry   time.Duration // how long an AM has to launch a container that it has acquired
	SchedulingWait    time.Duration // how long grants wait after a restart for the known nodes to register
	RejoinExpiry      time.Duration // ContainerExpiry on a node that registers again; see node.watchUnconfirmed
	GangReplacement   time.Duration // how long a gang keeps its members while it waits for those that it has lost
	UsageInterval     time.Duration // between the writes of an application's usage; zero for none
	RemoveFromNMDelay time.Duration // how long ContainersToBeRemovedFromNM are gathered into one response

	DistributedLabels bool      // each NodeManager says which label it has, instead of an operator
	NodeSizes         NodeSizes // as at start-up

	AggregateLogs         bool
	LogAggregationTimeout time.Duration // how long the nodes have to report on an ended application's logs

	WebAddress string      // host:port, for tracking URLs
	Scheme     yarn.Scheme // of every daemon's web port

	NewClientToAMKey func() []byte // makes a random key; nil without Kerberos
}

// ParseSettings reads all Settings but NodeSizes, WebAddress, Scheme and NewClientToAMKey.
func ParseSettings(r *conf.Reader, types yarn.ResourceTypes) Settings {
	const rm = "yarn.resourcemanager."
	attempts := r.Int(rm+"am.max-attempts", 2, 1, math.MaxInt32)
	return Settings{
		Sched:                 sched.ParseSettings(r, types),
		DefaultAttempts:       int32(attempts),
		MaxAttempts:           int32(r.Int(rm+"am.global.max-attempts", attempts, 1, math.MaxInt32)),
		AMExpiry:              r.Millis("yarn.am.liveness-monitor.expiry-interval-ms", 15*time.Minute, time.Millisecond),
		ContainerExpiry:       r.Millis(rm+"rm.container-allocation.expiry-interval-ms", 10*time.Minute, time.Millisecond),
		SchedulingWait:        r.Millis(rm+"work-preserving-recovery.scheduling-wait-ms", 10*time.Second, 0),
		RejoinExpiry:          15 * time.Second, // Java's AMs try a node that was down again every 10 s
		GangReplacement:       r.Millis(gangReplacementKey, time.Minute, time.Millisecond),
		UsageInterval:         10 * time.Second,
		RemoveFromNMDelay:     100 * time.Millisecond,
		DistributedLabels:     readLabelSource(r),
		AggregateLogs:         r.Bool("yarn.log-aggregation-enable", false),
		LogAggregationTimeout: r.Millis("yarn.log-aggregation-status.time-out.ms", 10*time.Minute, time.Millisecond),
	}
}

const labelSourceKey = "yarn.node-labels.configuration-type"

func readLabelSource(r *conf.Reader) (distributed bool) {
	source := strings.ToLower(r.String(labelSourceKey, "centralized"))
	if source != "centralized" && source != "distributed" {
		r.WarnOfLoss(labelSourceKey, "applications that ask for a label",
			"only centralized and distributed are implemented, so nodes have the labels that `yarn rmadmin` gives them", "")
	}
	return source == "distributed"
}
