package sched

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"heddle/internal/auth/acl"
	"heddle/internal/conf"
	"heddle/internal/yarn"
)

// Settings are those that hold under every policy.
type Settings struct {
	Types            yarn.ResourceTypes
	MinSize, MaxSize yarn.Resource // the minimum and maximum allocation; MinSize has at least 1 MB
	SizeKeys         conf.AllocationKeys
	Heartbeat        time.Duration // the interval between a node's heartbeats
	MaxPriority      int32         // of an application
	ACLs             bool          // yarn.acl.enable
	Kerberos         bool          // a queue then has no administrators but those that are named

	MutableQueues bool // the queues are changed by `schedulerconf`, and not in their file

	Labels            bool   // yarn.node-labels.enabled
	AMLabel           string // for an AM that has none
	AMsOnNonExclusive bool   // an AM without a label may run in a non-exclusive partition
	Constraints       string // yarn.resourcemanager.placement-constraints.handler

	Mode      string // "global" or "heartbeat"; empty leaves it to the policy's own settings
	Proposers int    // 0 likewise
	Pack      bool   // fill the fullest node first, instead of the emptiest

	// FirstMatch is parallel.Searcher.First, for the proposers. With nil, one thread searches.
	FirstMatch func(threads int, next func() *Node, matches func(*Node) bool) *Node
	// NewContainer gives a blank Container, so that it can lie inside the caller's own record. Nil allocates one.
	NewContainer func() *Container
	// Checked makes each grant verify its limits afresh, for Check to report.
	Checked bool
}

// Keys that refusals and explanations name.
const (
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
	s := Settings{
		Types:       types,
		SizeKeys:    conf.ReadAllocationKeys(r),
		Heartbeat:   r.Millis("yarn.resourcemanager.nodemanagers.heartbeat-interval-ms", time.Second, time.Millisecond),
		MaxPriority: int32(r.Int("yarn.cluster.max-application-priority", 0, 0, 1<<31-1)),
		ACLs:        acl.Enabled(r),
		Kerberos:    r.UsesKerberos(),
		Mode:        oneOf(r, "heddle.scheduler.mode", "global", "heartbeat"),
		Proposers:   r.Int("heddle.scheduler.proposers", 0, 1, MaxProposers),
		Pack:        oneOf(r, "heddle.scheduler.node-policy", "spread", "pack") == "pack",

		Labels:            r.Bool(LabelsKey, false),
		AMLabel:           r.String("yarn.resourcemanager.node-labels.am.default-node-label-expression", ""),
		AMsOnNonExclusive: r.Bool("yarn.resourcemanager.node-labels.am.allow-non-exclusive-allocation", false),
		Constraints:       oneOf(r, constraintsKey, constraintsReplace, constraintsAdd, constraintsOff),
	}
	s.readSizes(r)
	return s
}

func (s *Settings) readSizes(r *conf.Reader) {
	s.MinSize = yarn.Size(1024, 1)
	s.MaxSize = yarn.Size(8192, 4)
	for i := range s.Types.Len() {
		minKey := s.SizeKeys.Minimum(s.Types.Name(i))
		maxKey := s.SizeKeys.Maximum(s.Types.Name(i))
		lowestMax := int64(1)
		if i >= yarn.FirstCustom {
			lowestMax = 0
			s.MaxSize[i] = yarn.MaxAmount
		}
		s.MinSize[i] = r.Int64(minKey, s.MinSize[i], 0, yarn.MaxAmount)
		s.MaxSize[i] = min(r.Int64(maxKey, s.MaxSize[i], lowestMax, math.MaxInt64), yarn.MaxAmount)
		if s.MinSize[i] > s.MaxSize[i] {
			r.Fail(minKey, fmt.Sprintf("the smallest container, %d, is above the largest, %d", s.MinSize[i], s.MaxSize[i]),
				"lower it, or raise "+maxKey)
		}
	}
	s.MinSize[yarn.Memory] = max(s.MinSize[yarn.Memory], 1)
}

func oneOf(r *conf.Reader, key string, known ...string) string {
	value := r.String(key, "")
	if value != "" && !slices.Contains(known, value) {
		r.Fail(key, fmt.Sprintf("%q is not known", value), "use "+strings.Join(known, " or "))
	}
	return value
}

// override puts Heddle's own settings above those that the policy took from Hadoop's.
func (s Settings) override(rules Rules) Rules {
	if s.Mode != "" {
		rules.HeartbeatMode = s.Mode == "heartbeat"
	}
	if s.Proposers > 0 {
		rules.Proposers = s.Proposers
	}
	rules.Proposers = min(max(rules.Proposers, 1), MaxProposers)
	return rules
}
