package capacity

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

const (
	monitorKey          = "yarn.resourcemanager.scheduler.monitor.enable"
	policiesKey         = "yarn.resourcemanager.scheduler.monitor.policies"
	preemptionPrefix    = "yarn.resourcemanager.monitor.capacity.preemption."
	intraQueuePrefix    = "intra-queue-preemption."
	balancePrefix       = "preemption-to-balance-queue-after-satisfied."
	underutilizedPrefix = prefix + "ordering-policy.priority-utilization.underutilized-preemption."

	proportionalPolicy      = "ProportionalCapacityPreemptionPolicy"
	proportionalPolicyClass = "org.apache.hadoop.yarn.server.resourcemanager.monitor.capacity." + proportionalPolicy
)

// preemptionConfig is the settings of Hadoop's ProportionalCapacityPreemptionPolicy.
type preemptionConfig struct {
	enabled            bool          // both of the next two
	monitors           bool          // scheduler.monitor.enable
	listed             bool          // it is among scheduler.monitor.policies
	observeOnly        bool          // observe_only
	interval           time.Duration // monitoring_interval
	waitBeforeKill     time.Duration // max_wait_before_kill
	perRound           float64       // total_preemption_per_round: the fraction of a partition that a round may newly mark
	naturalTermination float64       // natural_termination_factor: the fraction of a leaf's excess that a round may newly mark
	deadZone           float64       // max_ignored_over_capacity: the fraction by which a leaf may exceed its guaranteed capacity
	conservative       bool          // conservative-drf: a leaf is a victim only if it is over in every resource

	balance       bool          // preemption-to-balance-queue-after-satisfied
	balanceWait   time.Duration // its max-wait-before-kill
	byPriority    bool          // underutilized-preemption, by queue priority
	priorityDelay time.Duration // its reserved-container-delay-ms

	intraQueue struct {
		enabled       bool
		priorityFirst bool    // preemption-order-policy is priority_first, not userlimit_first
		conservative  bool    // conservative-drf, for users
		threshold     float64 // minimum-threshold: the fraction of its guaranteed capacity that the leaf must hold
		perRound      float64 // max-allowable-limit: the fraction of it that a round may newly mark
	}
}

func (l *loader) readPreemption() {
	c := &l.preemption
	r := l.r
	c.monitors, c.listed = l.readMonitors()
	c.enabled = c.monitors && c.listed
	if !c.enabled {
		r = l.source.Reader() // as in Hadoop, a bad value that is not in use stops nothing
	}
	var names []string
	key := func(name string) string {
		names = append(names, name)
		return preemptionPrefix + name
	}
	fraction := func(name string, def float64) float64 { return r.Float(key(name), def, 0, math.MaxFloat32) }
	option := func(key string) bool {
		on := r.Bool(key, false)
		if on && !c.enabled {
			l.warn(key, "ignored, since preemption is off", "set "+monitorKey+" to true")
		}
		return on
	}
	c.observeOnly = r.Bool(key("observe_only"), false)
	c.conservative = r.Bool(key("conservative-drf"), false)
	c.interval = r.Millis(key("monitoring_interval"), 3*time.Second, time.Millisecond)
	c.waitBeforeKill = r.Millis(key("max_wait_before_kill"), 15*time.Second, 0)
	c.perRound = fraction("total_preemption_per_round", 0.1)
	c.naturalTermination = fraction("natural_termination_factor", 0.2)
	c.deadZone = fraction("max_ignored_over_capacity", 0.1)
	c.balance = option(key(balancePrefix + "enabled"))
	c.balanceWait = r.Millis(key(balancePrefix+"max-wait-before-kill"), 5*time.Minute, 0)
	c.byPriority = option(l.markKnown(underutilizedPrefix + "enabled"))
	c.priorityDelay = r.Millis(l.markKnown(underutilizedPrefix+"reserved-container-delay-ms"), time.Minute, 0)

	c.intraQueue.enabled = option(key(intraQueuePrefix + "enabled"))
	c.intraQueue.conservative = r.Bool(key(intraQueuePrefix+"conservative-drf"), true)
	c.intraQueue.threshold = fraction(intraQueuePrefix+"minimum-threshold", 0.5)
	c.intraQueue.perRound = fraction(intraQueuePrefix+"max-allowable-limit", 0.2)
	order := key(intraQueuePrefix + "preemption-order-policy")
	text := strings.ToLower(r.String(order, ""))
	c.intraQueue.priorityFirst = text == "priority_first"
	if !c.intraQueue.priorityFirst && text != "userlimit_first" && text != "" {
		r.Fail(order, fmt.Sprintf("%.40q is not an order", text), "write userlimit_first or priority_first")
	}

	// These change nothing: a container is killed only for an ask that is then granted, on whichever node suits it.
	r.Bool(key("select_based_on_reserved_containers"), false)
	r.Bool(l.markKnown(prefix+"lazy-preemption-enabled"), false)
	r.Bool(l.markKnown(underutilizedPrefix+"allow-move-reservation"), false)
	for _, p := range l.source.Prefix(preemptionPrefix) {
		if name := strings.TrimPrefix(p.Name, preemptionPrefix); !slices.Contains(names, name) {
			l.unknown(p.Name, preemptionPrefix, name, names)
		}
	}
}

// readMonitors reports whether scheduler monitors are enabled, and whether preemption is one of them.
func (l *loader) readMonitors() (enabled, preempts bool) {
	enabled = l.r.Bool(monitorKey, false)
	for _, class := range l.r.List(policiesKey, proportionalPolicy) {
		switch className(class) {
		case proportionalPolicy:
			preempts = true
		case "QueueManagementDynamicEditPolicy", "AutoCreatedQueueDeletionPolicy": // auto_creation.go always does their work
		default:
			if enabled {
				l.warn(policiesKey, fmt.Sprintf("%.80q is ignored: a Java class cannot monitor the scheduler", className(class)),
					"for preemption, name Hadoop's "+proportionalPolicy)
			}
		}
	}
	return enabled, preempts
}

func (c preemptionConfig) String() string {
	if !c.enabled {
		return "off"
	}
	text := fmt.Sprintf("every %v, from leaves more than %s over their guaranteed capacity, %v after marking",
		c.interval, percentage(float32(c.deadZone)), c.waitBeforeKill)
	if c.balance {
		text += fmt.Sprintf("; to balance them, after %v", c.balanceWait)
	}
	if c.byPriority {
		text += "; by queue priority"
	}
	if c.intraQueue.enabled && c.intraQueue.priorityFirst {
		text += "; intra-queue, priorities first"
	} else if c.intraQueue.enabled {
		text += "; intra-queue, user limits first"
	}
	if c.observeOnly {
		text = "only observed: " + text
	}
	return text
}
