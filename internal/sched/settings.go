package sched

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"heddle/internal/conf"
	"heddle/internal/yarn"
)

// Settings are those that hold under every policy.
type Settings struct {
	Types            yarn.ResourceTypes
	MinSize, MaxSize yarn.Resource // of a container; MinSize has at least 1 MB
	Heartbeat        time.Duration // between a node's reports
	MaxPriority      int32         // of an application
	ACLs             bool          // yarn.acl.enable

	Labels        bool   // yarn.node-labels.enabled
	MasterLabel   string // for a master that has none
	MastersBorrow bool   // in shared partitions
	Constraints   string // yarn.resourcemanager.placement-constraints.handler

	Mode      string // "global" or "heartbeat"; empty leaves it to the policy's own settings
	Proposers int    // 0 likewise
	Pack      bool   // fill the fullest node first, instead of the emptiest

	// Parallel runs work(0) to work(n-1), perhaps at once, and returns when all have. Nil runs them in turn.
	Parallel func(n int, work func(i int))
	// NewContainer gives a blank Container, so that it can lie inside the caller's own record. Nil allocates one.
	NewContainer func() *Container
	// Checked makes each grant verify its limits afresh, for Check to report.
	Checked bool
}

// Keys that refusals and explanations name.
const (
	MaxMemoryKey   = "yarn.scheduler.maximum-allocation-mb"
	MaxVCoresKey   = "yarn.scheduler.maximum-allocation-vcores"
	MinMemoryKey   = "yarn.scheduler.minimum-allocation-mb"
	minVCoresKey   = "yarn.scheduler.minimum-allocation-vcores"
	LabelsKey      = "yarn.node-labels.enabled"
	constraintsKey = "yarn.resourcemanager.placement-constraints.handler"
)

// Both of Hadoop's handlers of SchedulingRequests are served by the one engine. They differ in whether a second request
// under the same id replaces the first or adds to it.
const (
	constraintsOff     = "disabled"
	constraintsReplace = "scheduler"
	constraintsAdd     = "placement-processor"
)

// MaxProposers bounds the threads of global mode.
const MaxProposers = 64

// ParseSettings reads the Settings of a cluster that has the given custom resource types.
func ParseSettings(r *conf.Reader, types yarn.ResourceTypes) Settings {
	amount := func(key string, def, lo int64) int64 { return r.Int64(key, def, lo, yarn.MaxAmount) }
	s := Settings{
		Types:       types,
		MinSize:     yarn.Size(max(amount(MinMemoryKey, 1024, 0), 1), amount(minVCoresKey, 1, 0)),
		MaxSize:     yarn.Size(amount(MaxMemoryKey, 8192, 1), amount(MaxVCoresKey, 4, 1)),
		Heartbeat:   r.Millis("yarn.resourcemanager.nodemanagers.heartbeat-interval-ms", time.Second, time.Millisecond),
		MaxPriority: int32(r.Int("yarn.cluster.max-application-priority", 0, 0, 1<<31-1)),
		ACLs:        r.Bool("yarn.acl.enable", false),
		Mode:        oneOf(r, "heddle.scheduler.mode", "global", "heartbeat"),
		Proposers:   r.Int("heddle.scheduler.proposers", 0, 1, MaxProposers),
		Pack:        oneOf(r, "heddle.scheduler.node-policy", "spread", "pack") == "pack",

		Labels:        r.Bool(LabelsKey, false),
		MasterLabel:   r.String("yarn.resourcemanager.node-labels.am.default-node-label-expression", ""),
		MastersBorrow: r.Bool("yarn.resourcemanager.node-labels.am.allow-non-exclusive-allocation", false),
		Constraints:   oneOf(r, constraintsKey, constraintsReplace, constraintsAdd, constraintsOff),
	}
	for i, name := range types {
		s.MinSize[yarn.FirstCustom+i] = amount("yarn.resource-types."+name+".minimum-allocation", 0, 0)
		s.MaxSize[yarn.FirstCustom+i] = min(yarn.MaxAmount,
			r.Int64("yarn.resource-types."+name+".maximum-allocation", yarn.MaxAmount, 0, 1<<63-1))
	}
	for i := range types.Len() {
		if s.MinSize[i] > s.MaxSize[i] {
			r.Fail(minimumKey(types, i), fmt.Sprintf("the smallest container, %d, is above the largest, %d", s.MinSize[i], s.MaxSize[i]),
				"lower it, or raise the maximum allocation")
		}
	}
	return s
}

func minimumKey(types yarn.ResourceTypes, dimension int) string {
	switch dimension {
	case yarn.Memory:
		return MinMemoryKey
	case yarn.VCores:
		return minVCoresKey
	}
	return "yarn.resource-types." + types.Name(dimension) + ".minimum-allocation"
}

func oneOf(r *conf.Reader, key string, known ...string) string {
	value := r.String(key, "")
	if value != "" && !slices.Contains(known, value) {
		r.Fail(key, fmt.Sprintf("%q is not known", value), "use "+strings.Join(known, " or "))
	}
	return value
}

// overrule puts Heddle's own settings above those that the policy took from Hadoop's.
func (s Settings) overrule(rules Rules) Rules {
	if s.Mode != "" {
		rules.HeartbeatMode = s.Mode == "heartbeat"
	}
	if s.Proposers > 0 {
		rules.Proposers = s.Proposers
	}
	rules.Proposers = min(max(rules.Proposers, 1), MaxProposers)
	if rules.Backlog <= 0 {
		rules.Backlog = 100
	}
	return rules
}
