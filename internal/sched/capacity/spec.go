package capacity

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"heddle/internal/auth/acl"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

const (
	noFactor = -1           // a user-limit-factor that sets no limit
	inherit  = -time.Second // a lifetime that is not set
	wildcard = "*"          // stands for any queue name in the path of a template
)

// An origin says how a queue came to exist.
type origin uint8

const (
	fromFile     origin = iota
	fromManaged         // auto-created, by auto-create-child-queue
	fromFlexible        // auto-created, by auto-queue-creation-v2
)

// A spec is one queue's settings, with all that it inherits. It does not change once it is made.
type spec struct {
	name, path string
	origin     origin
	leaf       bool
	declared   []*spec // its children in the file

	// Errors and explanations name the key to change.
	keyPrefix string            // of the queue's own keys, or of its template's
	keys      map[string]string // the keys that are set, by the name of the setting
	limitKeys limitKeys

	configured    capacityVector  // capacity
	configuredMax capacityVector  // maximum-capacity
	zeroSum       bool            // allow-zero-capacity-sum
	state         yarn.QueueState // 0 if it is not set

	access       accessibleLabels
	defaultLabel string
	byLabel      map[string][]edit // the keys under accessible-node-labels.LABEL
	label        string            // the partition that configured, configuredMax and maxAMPercent are for

	preemptionDisabled bool // disable_preemption
	intraQueueDisabled bool // intra-queue-preemption.disable_preemption

	userLimitFactor     float32
	minUserLimitPercent float32
	userWeights         map[string]userWeight
	maxAMPercent        float32       // maximum-am-resource-percent, which despite its name is a fraction
	ownMaxApps          int           // maximum-applications, or negative if it is not set
	maxParallel         int           // max-parallel-apps
	maxSize             yarn.Resource // maximum-allocation

	ordering        string // ordering-policy as written, which may be one for the other kind of queue
	byPriority      bool   // its children are ordered by priority-utilization
	sizeBasedWeight bool
	priority        int // the queue's own, among its siblings
	appPriority     int // default-application-priority
	priorityACLs    []priorityACL

	lifetime    time.Duration // default-application-lifetime; 0 for none
	maxLifetime time.Duration // 0 for none
	lifetimeSet bool          // the default lifetime is set here or on an ancestor

	ownSubmit, ownAdminister acl.List // as set on this queue
	submit, administer       acl.List // with those of all ancestors

	managed     bool // auto-create-child-queue.enabled
	flexible    bool // auto-queue-creation-v2.enabled
	noOverflow  bool // fail-on-exceeding-parent-capacity
	expires     bool // queue-auto-removal.enable
	maxChildren int  // max-queues
	depth       int  // maximum-queue-depth
}

// limitKeys are the keys of the limits that an application can wait for. They are computed once, so that explaining a
// wait builds no strings.
type limitKeys struct {
	maxCapacity, userLimitFactor, minUserLimitPercent, maxAMPercent, parallel string
}

type userWeight struct {
	value float32
	key   string
}

// key returns the key that gives a setting its value or, if none does, the key that would.
func (s *spec) key(name string) string {
	if key := s.keys[name]; key != "" {
		return key
	}
	if _, perLabel := labelSettings[name]; perLabel && s.label != "" {
		return s.keyPrefix + labelsKey + "." + s.label + "." + name
	}
	return s.keyPrefix + name
}

func (s *spec) setWeight(user string, weight userWeight) {
	weights := map[string]userWeight{}
	maps.Copy(weights, s.userWeights) // the old map is shared with the parent
	weights[user] = weight
	s.userWeights = weights
}

func (s *spec) weightOf(user string) userWeight {
	if weight, ok := s.userWeights[user]; ok {
		return weight
	}
	return userWeight{value: 1}
}

func validName(name string) bool {
	return name != "" && name != wildcard && len(name) <= 255 && name == strings.TrimSpace(name) &&
		!strings.ContainsFunc(name, func(c rune) bool { return c == '.' || unicode.IsControl(c) })
}

// build makes the specs of a configured queue and all beneath it.
func (l *loader) build(parent *spec, name string) *spec {
	s := l.newSpec(parent, name)
	s.leaf = l.isDeclaredLeaf(s.path)
	s.finish(parent, l.edits[keyOwner{path: s.path}])
	for _, child := range l.declared[s.path] {
		s.declared = append(s.declared, l.build(s, child))
	}
	return s
}

// autoCreatedSpec makes the spec of an auto-created queue. A flexible parent's templates apply in rising precedence:
// the common template before the one for leaves or for parents, and more wildcards before fewer. The queue's own keys
// apply last.
// Hadoop: AutoCreatedQueueTemplate.
func (c *Config) autoCreatedSpec(parent *spec, name string, leaf bool) *spec {
	s := c.newSpec(parent, name)
	s.leaf = leaf
	if parent.managed {
		s.origin = fromManaged
		s.keyPrefix = queueKey(parent.path, managedTemplate)
		s.finish(parent, c.edits[keyOwner{parent.path, managedTemplate}])
		return s
	}
	own := parentTemplate
	if leaf {
		own = leafTemplate
	}
	s.origin = fromFlexible
	s.keyPrefix = queueKey(parent.path, own)
	s.configured = uniform(1, weight)
	s.userLimitFactor = noFactor
	s.maxAMPercent = 1
	delete(s.keys, userLimitFactorKey)
	delete(s.keys, maxAMPercentKey)
	var edits []edit
	for _, template := range []string{commonTemplate, own} {
		for _, path := range parent.templatePaths() {
			edits = append(edits, c.edits[keyOwner{path, template}]...)
		}
	}
	s.finish(parent, slices.Concat(edits, c.edits[keyOwner{path: s.path}]))
	s.managed = false
	s.flexible = !leaf
	return s
}

// newSpec returns a spec with the defaults, and with the parent's values of the settings that are inherited.
func (c *Config) newSpec(parent *spec, name string) *spec {
	s := &spec{
		name: name, path: name, keys: map[string]string{},
		configured: uniform(0, percent), configuredMax: hundredPercent, maxSize: c.settings.MaxSize,
		userLimitFactor: 1, minUserLimitPercent: 100, maxAMPercent: 0.1, ownMaxApps: -1, maxParallel: unlimited,
		lifetime: inherit, maxLifetime: inherit, expires: true, maxChildren: 1000, depth: 2,
	}
	if parent == nil {
		s.ownSubmit = acl.Everyone()
		if !c.settings.Kerberos {
			s.ownAdminister = acl.Everyone()
		}
	} else {
		s.path = parent.path + "." + name
		s.maxSize = parent.maxSize
		s.userWeights = parent.userWeights
		s.byPriority = parent.byPriority
		s.access = parent.access
		s.preemptionDisabled = parent.preemptionDisabled
		s.intraQueueDisabled = parent.intraQueueDisabled
	}
	s.keyPrefix = queueKey(s.path, "")
	s.apply(c.defaults)
	return s
}

func (s *spec) apply(edits []edit) {
	for _, e := range edits {
		e.apply(s)
		s.keys[e.name] = e.key
	}
}

// finish applies a queue's edits, and then derives the values that depend both on them and on the parent.
func (s *spec) finish(parent *spec, edits []edit) {
	s.apply(edits)
	parent = cmp.Or(parent, &spec{})
	s.administer = parent.administer.Union(s.ownAdminister)
	s.submit = parent.submit.Union(s.ownSubmit).Union(s.ownAdminister)
	if s.ordering == byPriority || s.ordering == utilization {
		s.byPriority = s.ordering == byPriority
	}
	s.inheritLifetimes(parent)
	s.inheritLabels(parent)
	s.recordLimitKeys()
}

func (s *spec) recordLimitKeys() {
	s.limitKeys.maxCapacity = s.key(maxCapacityKey)
	s.limitKeys.parallel = s.key(parallelKey)
	s.limitKeys.userLimitFactor = s.key(userLimitFactorKey)
	s.limitKeys.minUserLimitPercent = s.key(minUserLimitKey)
	s.limitKeys.maxAMPercent = s.key(maxAMPercentKey)
}

// inheritLifetimes fills in the lifetimes that are not set. The default lifetime falls back to the maximum.
// Hadoop: QueueAppLifetimeAndLimitSettings.
func (s *spec) inheritLifetimes(parent *spec) {
	if s.maxLifetime == inherit {
		s.maxLifetime = parent.maxLifetime
	}
	s.lifetimeSet = parent.lifetimeSet || s.lifetime != inherit
	if s.lifetime == inherit && parent.lifetimeSet {
		s.lifetime = s.capLifetime(parent.lifetime)
	}
	if s.lifetime <= 0 {
		s.lifetime = s.maxLifetime
	}
}

func (s *spec) capLifetime(wanted time.Duration) time.Duration {
	if s.maxLifetime > 0 {
		return min(wanted, s.maxLifetime)
	}
	return wanted
}

func (s *spec) isRoot() bool { return s.path == sched.RootName }
func (s *spec) stops() bool  { return s.state == yarn.QueueStopped }
