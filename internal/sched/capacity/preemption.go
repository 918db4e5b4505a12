package capacity

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

const (
	monitorKey  = "yarn.resourcemanager.scheduler.monitor.enable"
	policiesKey = "yarn.resourcemanager.scheduler.monitor.policies"
	preempt     = "yarn.resourcemanager.monitor.capacity.preemption."
	withinQueue = "intra-queue-preemption."
	balancing   = "preemption-to-balance-queue-after-satisfied."
	underused   = prefix + "ordering-policy.priority-utilization.underutilized-preemption."

	proportionalPolicy = "ProportionalCapacityPreemptionPolicy"
)

// preemption is the settings of Hadoop's ProportionalCapacityPreemptionPolicy.
type preemption struct {
	on, observeOnly bool
	interval, wait  time.Duration
	perRound        float64 // of a partition, that one round may newly warn
	termination     float64 // of a leaf's excess, likewise
	deadZone        float64 // of a guarantee, by which a leaf may exceed it in peace
	conservative    bool    // only one who is over in every resource pays

	balance, byPriority        bool
	balanceWait, priorityDelay time.Duration

	within struct {
		on, priorityFirst, conservative bool
		threshold, perRound             float64 // of the leaf's guarantee
	}
}

func (l *loader) readPreemption() {
	c, r := &l.preemption, l.r
	if c.on = l.readMonitors(); !c.on {
		r = l.source.Reader() // as in Hadoop, a bad value that is not in use stops nothing
	}
	var names []string
	key := func(name string) string {
		names = append(names, name)
		return preempt + name
	}
	fraction := func(name string, def float64) float64 { return r.Float(key(name), def, 0, math.MaxFloat32) }
	option := func(key string) bool {
		on := r.Bool(key, false)
		if on && !c.on {
			l.warn(key, "ignored, since preemption is off", "set "+monitorKey+" to true")
		}
		return on
	}
	c.observeOnly, c.conservative = r.Bool(key("observe_only"), false), r.Bool(key("conservative-drf"), false)
	c.interval = r.Millis(key("monitoring_interval"), 3*time.Second, time.Millisecond)
	c.wait = r.Millis(key("max_wait_before_kill"), 15*time.Second, 0)
	c.perRound, c.termination = fraction("total_preemption_per_round", 0.1), fraction("natural_termination_factor", 0.2)
	c.deadZone = fraction("max_ignored_over_capacity", 0.1)
	c.balance, c.balanceWait = option(key(balancing+"enabled")), r.Millis(key(balancing+"max-wait-before-kill"), 5*time.Minute, 0)
	c.byPriority, c.priorityDelay = option(l.own(underused+"enabled")), r.Millis(l.own(underused+"reserved-container-delay-ms"), time.Minute, 0)

	c.within.on, c.within.conservative = option(key(withinQueue+"enabled")), r.Bool(key(withinQueue+"conservative-drf"), true)
	c.within.threshold, c.within.perRound = fraction(withinQueue+"minimum-threshold", 0.5), fraction(withinQueue+"max-allowable-limit", 0.2)
	order := key(withinQueue + "preemption-order-policy")
	text := strings.ToLower(r.String(order, ""))
	if c.within.priorityFirst = text == "priority_first"; !c.within.priorityFirst && text != "userlimit_first" && text != "" {
		r.Fail(order, fmt.Sprintf("%.40q is not an order", text), "write userlimit_first or priority_first")
	}

	// Every kill is for one request that then has the room, on whichever node suits it, so these hold already.
	for _, met := range []string{key("select_based_on_reserved_containers"), l.own(prefix + "lazy-preemption-enabled"), l.own(underused + "allow-move-reservation")} {
		r.Bool(met, false)
	}
	for _, p := range l.source.Prefix(preempt) {
		if name := strings.TrimPrefix(p.Name, preempt); !slices.Contains(names, name) {
			l.unknown(p.Name, preempt, name, names)
		}
	}
}

// readMonitors reports whether preemption is among those that run.
func (l *loader) readMonitors() (preempts bool) {
	enabled := l.r.Bool(monitorKey, false)
	for _, class := range l.r.List(policiesKey, proportionalPolicy) {
		switch className(class) {
		case proportionalPolicy:
			preempts = enabled
		case "QueueManagementDynamicEditPolicy", "AutoCreatedQueueDeletionPolicy": // their work is always done
		default:
			if enabled {
				l.warn(policiesKey, fmt.Sprintf("%.80q is ignored: a Java class cannot monitor the scheduler", className(class)), "for preemption, name Hadoop's "+proportionalPolicy)
			}
		}
	}
	return preempts
}

func (c preemption) String() string {
	if !c.on {
		return "off"
	}
	text := fmt.Sprintf("every %v, from leaves more than %s over their guarantees, %v after a warning", c.interval, percentage(float32(c.deadZone)), c.wait)
	if c.balance {
		text += fmt.Sprintf("; to balance them, after %v", c.balanceWait)
	}
	if c.byPriority {
		text += "; by queue priority"
	}
	if c.within.on && c.within.priorityFirst {
		text += "; within leaves, priorities first"
	} else if c.within.on {
		text += "; within leaves, user limits first"
	}
	if c.observeOnly {
		text = "only observed: " + text
	}
	return text
}
