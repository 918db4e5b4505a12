package capacity

import (
	"fmt"
	"math"
	"strings"
	"time"

	"heddle/internal/auth/acl"
	"heddle/internal/yarn"
)

// The names of a queue's settings, which follow its path in a key.
const (
	childrenKey          = "queues"
	capacityKey          = "capacity"
	maxCapacityKey       = "maximum-capacity"
	zeroSumKey           = "allow-zero-capacity-sum"
	stateKey             = "state"
	userLimitFactorKey   = "user-limit-factor"
	minUserLimitKey      = "minimum-user-limit-percent"
	maxAMPercentKey      = "maximum-am-resource-percent"
	maxAppsKey           = "maximum-applications"
	parallelKey          = "max-parallel-apps"
	orderingKey          = "ordering-policy"
	submitKey            = "acl_submit_applications"
	administerKey        = "acl_administer_queue"
	priorityACLKey       = "acl_application_max_priority"
	maxLifetimeKey       = "maximum-application-lifetime"
	defaultLifetimeKey   = "default-application-lifetime"
	labelsKey            = "accessible-node-labels"
	defaultLabelKey      = "default-node-label-expression"
	disablePreemptionKey = "disable_preemption"

	managedPrefix  = "auto-create-child-queue."
	flexiblePrefix = "auto-queue-creation-v2."
	managedKey     = managedPrefix + "enabled"
	flexibleKey    = flexiblePrefix + "enabled"
	overflowKey    = managedPrefix + "fail-on-exceeding-parent-capacity"
	depthKey       = flexiblePrefix + "maximum-queue-depth"
)

// An edit is one parsed key, ready to be applied to any queue that it is for.
type edit struct {
	name, key string
	apply     func(*spec)
}

// A scope is the kind of queue on which a setting has an effect.
type scope uint8

const (
	everywhere scope = iota
	leaves
	parents
)

// A parser reads a key, and returns what it does to a spec, or nil if it does nothing.
type parser func(l *loader, key string) func(*spec)

type setting struct {
	scope scope
	parse parser
}

// queueSettings has every setting of a queue, by name.
var queueSettings = map[string]setting{
	childrenKey:    {everywhere, noteOnly(func(*loader, string) {})}, // readTree has read it
	capacityKey:    labelSettings[capacityKey],
	maxCapacityKey: labelSettings[maxCapacityKey],
	zeroSumKey:     {parents, field(flag(false), func(s *spec) *bool { return &s.zeroSum })},
	stateKey:       {everywhere, field((*loader).state, func(s *spec) *yarn.QueueState { return &s.state })},

	userLimitFactorKey: {leaves, field((*loader).userLimitFactor, func(s *spec) *float32 { return &s.userLimitFactor })},
	minUserLimitKey:    {leaves, field((*loader).minUserLimitPercent, func(s *spec) *float32 { return &s.minUserLimitPercent })},
	maxAMPercentKey:    labelSettings[maxAMPercentKey],
	maxAppsKey:         {leaves, field(signed, func(s *spec) *int { return &s.ownMaxApps })},
	parallelKey:        {everywhere, field(natural, func(s *spec) *int { return &s.maxParallel })},

	orderingKey: {everywhere, field((*loader).ordering, func(s *spec) *string { return &s.ordering })},
	orderingKey + ".fair.enable-size-based-weight": {leaves, field(flag(false), func(s *spec) *bool { return &s.sizeBasedWeight })},
	"priority":                     {everywhere, field(signed, func(s *spec) *int { return &s.priority })},
	"default-application-priority": {leaves, field(signed, func(s *spec) *int { return &s.appPriority })},

	submitKey:      {everywhere, field(accessList, func(s *spec) *acl.List { return &s.ownSubmit })},
	administerKey:  {everywhere, field(accessList, func(s *spec) *acl.List { return &s.ownAdminister })},
	priorityACLKey: {leaves, field((*loader).priorityACLs, func(s *spec) *[]priorityACL { return &s.priorityACLs })},

	maxLifetimeKey:     {everywhere, field(lifetime, func(s *spec) *time.Duration { return &s.maxLifetime })},
	defaultLifetimeKey: {everywhere, field(lifetime, func(s *spec) *time.Duration { return &s.lifetime })},

	"maximum-allocation":        {everywhere, (*loader).maxAllocation},
	"maximum-allocation-mb":     {everywhere, maxAllocationIn(yarn.Memory)},
	"maximum-allocation-vcores": {everywhere, maxAllocationIn(yarn.VCores)},

	managedKey:                    {everywhere, field(flag(false), func(s *spec) *bool { return &s.managed })},
	managedPrefix + "max-queues":  {parents, field(natural, func(s *spec) *int { return &s.maxChildren })},
	overflowKey:                   {parents, field(flag(false), func(s *spec) *bool { return &s.noOverflow })},
	flexibleKey:                   {everywhere, field(flag(false), func(s *spec) *bool { return &s.flexible })},
	flexiblePrefix + "max-queues": {parents, field(natural, func(s *spec) *int { return &s.maxChildren })},
	depthKey:                      {parents, field(natural, func(s *spec) *int { return &s.depth })},
	flexiblePrefix + "queue-auto-removal.enable": {everywhere, field(flag(true), func(s *spec) *bool { return &s.expires })},

	managedPrefix + "management-policy": {
		parents, noteOnly(missingUnless(guaranteedOrZero, "any other way to share out a template's capacity")),
	},
	"multi-node-sorting.policy": {everywhere, noteOnly((*loader).noteSorting)},

	labelsKey:       {everywhere, field((*loader).access, func(s *spec) *accessibleLabels { return &s.access })},
	defaultLabelKey: {everywhere, field((*loader).defaultLabel, func(s *spec) *string { return &s.defaultLabel })},

	disablePreemptionKey:                    {everywhere, field(flag(false), func(s *spec) *bool { return &s.preemptionDisabled })},
	intraQueuePrefix + disablePreemptionKey: {everywhere, field(flag(false), func(s *spec) *bool { return &s.intraQueueDisabled })},

	"reservable": {everywhere, noteOnly(missingUnless("false", "the reservation system"))},
}

const guaranteedOrZero = "org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity." +
	"queuemanagement.GuaranteedOrZeroCapacityOverTimePolicy"

// settingNamed looks a name up in queueSettings. It also knows the settings whose names contain a user or a label.
func settingNamed(name string) (setting, bool) {
	if user, ok := cutAround(name, "user-settings.", ".weight"); ok {
		return setting{everywhere, weightOf(user)}, true
	}
	if rest, ok := strings.CutPrefix(name, labelsKey+"."); ok {
		return labelSetting(rest), true
	}
	s, ok := queueSettings[name]
	return s, ok
}

// field makes the parser of a setting that is one field of a spec: read parses the value, and at points to the field.
func field[T any](read func(l *loader, key string) T, at func(*spec) *T) parser {
	return func(l *loader, key string) func(*spec) {
		value := read(l, key)
		return func(s *spec) { *at(s) = value }
	}
}

// noteOnly makes the parser of a setting that changes nothing, and at most earns a warning.
func noteOnly(note func(l *loader, key string)) parser {
	return func(l *loader, key string) func(*spec) {
		note(l, key)
		return nil
	}
}

func flag(def bool) func(*loader, string) bool {
	return func(l *loader, key string) bool { return l.r.Bool(key, def) }
}

func signed(l *loader, key string) int          { return l.integer(key, -1) }
func natural(l *loader, key string) int         { return l.count(key, unlimited) }
func accessList(l *loader, key string) acl.List { return acl.Parse(l.r.Raw(key, "")) }

func lifetime(l *loader, key string) time.Duration { return l.r.Seconds(key, inherit, inherit) }

func (l *loader) state(key string) yarn.QueueState {
	text := l.r.String(key, "")
	for _, state := range []yarn.QueueState{yarn.QueueRunning, yarn.QueueStopped} {
		if strings.EqualFold(text, state.String()) {
			return state
		}
	}
	l.fail(key, fmt.Sprintf("%.40q is not a state that can be set", text), "write RUNNING or STOPPED")
	return 0
}

func (l *loader) userLimitFactor(key string) float32 {
	factor := l.r.Float(key, 1, noFactor, math.MaxFloat32)
	if factor < 0 && factor != noFactor {
		l.fail(key, fmt.Sprintf("%g is negative", factor), "write a multiple of the queue's capacity, or -1 for no limit")
	}
	return float32(factor)
}

func (l *loader) minUserLimitPercent(key string) float32 { return float32(l.r.Float(key, 100, 0, 100)) }

func (l *loader) maxAMPercent(key string) float32 {
	share := l.r.Float(key, 0.1, 0, math.MaxFloat32)
	if share > 1 {
		l.warn(key, fmt.Sprintf("this is a fraction, so %g means %g%% and limits nothing", share, share*100),
			fmt.Sprintf("write %g for %g%%", share/100, share))
	}
	return float32(share)
}

// The orderings: two of applications in a leaf, and two of queues under a parent.
const (
	fifo        = "fifo"
	fair        = "fair"
	utilization = "utilization"
	byPriority  = "priority-utilization"
)

func (l *loader) ordering(key string) string {
	text := l.r.String(key, "")
	switch name := strings.ToLower(className(text)); name {
	case fifo, fair, utilization, byPriority:
		return name
	case "fifo-with-partitions", "fifo-for-pending-apps", "fifoorderingpolicy":
		return fifo
	case "fairorderingpolicy":
		return fair
	}
	l.fail(key, fmt.Sprintf("%.80q is not an ordering", text),
		"write fifo or fair for a leaf, and utilization or priority-utilization for a parent")
	return ""
}

func weightOf(user string) parser {
	return func(l *loader, key string) func(*spec) {
		weight := userWeight{float32(l.r.Float(key, 1, 0, 1e6)), key}
		return func(s *spec) { s.setWeight(user, weight) }
	}
}

func (l *loader) maxAllocation(key string) func(*spec) {
	a, err := l.vector(key)
	if err != nil || !a.all(absolute) {
		l.fail(key, "this is not a size", "write it as memory-mb=4096,vcores=2")
		return nil
	}
	return l.capSize(key, a.resource())
}

func maxAllocationIn(dimension int) parser {
	return func(l *loader, key string) func(*spec) {
		var size yarn.Resource
		size[dimension] = l.r.Int64(key, -1, -1, yarn.MaxAmount)
		if whole := key[:strings.LastIndex(key, "-")]; l.r.String(whole, "") != "" {
			l.warn(key, "ignored, since "+whole+" is set", "remove one of them")
			return nil
		}
		return l.capSize(key, size)
	}
}

// capSize sets the maximum allocation in those dimensions of size that are positive.
func (l *loader) capSize(key string, size yarn.Resource) func(*spec) {
	if !size.FitsIn(l.settings.MaxSize) {
		l.fail(key, "this is above the cluster's largest container, "+l.settings.Types.Format(l.settings.MaxSize),
			"lower it, or raise "+l.settings.MaxSizeKey(size))
	}
	return func(s *spec) { s.maxSize = orElse(size, s.maxSize) }
}
