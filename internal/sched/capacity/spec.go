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
	noFactor = -1           // as a user-limit-factor
	inherit  = -time.Second // as a lifetime
	wildcard = "*"          // in the path of a template
)

type origin uint8

const (
	fromFile     origin = iota
	fromManaged         // made on demand by auto-create-child-queue
	fromFlexible        // by auto-queue-creation-v2
)

// A spec is one queue's settings, with all that it inherits. It does not change once it is made.
type spec struct {
	name, path string
	origin     origin
	leaf       bool
	declared   []*spec           // its children in the file
	keyPrefix  string            // how a key for it starts
	keys       map[string]string // those that are set, by the name of the setting
	limitKeys  struct{ ceiling, userLimitFactor, minUserLimitPercent, ams, parallel string }

	configured, configuredMax capacityVector
	zeroSum                   bool
	state                     yarn.QueueState // 0 if it is not set

	access       accessibleLabels
	defaultLabel string
	byLabel      map[string][]edit
	label        string // of the partition that its capacity, maximum and masterShare are for

	preemptionDisabled, intraQueueDisabled bool // from preemption by other queues, and by its own applications

	userLimitFactor, minUserLimitPercent, maxAMPercent float32
	userWeights                                        map[string]userWeight
	ownMaxApps, maxParallel                            int
	maxSize                                            yarn.Resource

	ordering                    string // as written, which may be one for the other kind of queue
	byPriority, sizeBasedWeight bool
	priority, appPriority       int
	priorityACLs                []priorityACL

	lifetime, maxLifetime time.Duration // 0 for none
	lifetimeSet           bool          // here or above

	ownSubmit, ownAdminister acl.List
	submit, administer       acl.List // with all that is granted above

	managed, flexible, noOverflow, expires bool
	maxChildren, depth                     int
}

type userWeight struct {
	value float32
	key   string
}

// key is the one that gives a setting its value, or else the one to add.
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
	maps.Copy(weights, s.userWeights) // they are the parent's too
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

// autoCreatedSpec makes the spec of a queue that is not configured. Of a parent's templates, one for leaves or for parents
// beats the common one, and then one with fewer wildcards wins. Hadoop: AutoCreatedQueueTemplate.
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
	parts := strings.Split(parent.path, ".")
	for _, template := range []string{commonTemplate, own} {
		for wild := min(len(parts)-1, parent.depth); wild >= 0; wild-- {
			path := strings.Join(parts[:len(parts)-wild], ".") + strings.Repeat("."+wildcard, wild)
			edits = append(edits, c.edits[keyOwner{path, template}]...)
		}
	}
	s.finish(parent, slices.Concat(edits, c.edits[keyOwner{path: s.path}]))
	s.managed = false
	s.flexible = !leaf
	return s
}

// newSpec gives the defaults, and what is inherited unless it is set.
func (c *Config) newSpec(parent *spec, name string) *spec {
	s := &spec{
		name: name, path: name, keys: map[string]string{},
		configured: uniform(0, percent), configuredMax: hundredPercent, maxSize: c.settings.MaxSize,
		userLimitFactor: 1, minUserLimitPercent: 100, maxAMPercent: 0.1, ownMaxApps: -1, maxParallel: unlimited,
		lifetime: inherit, maxLifetime: inherit, expires: true, maxChildren: 1000, depth: 2,
	}
	if parent == nil {
		s.ownSubmit = acl.Everyone()
		s.ownAdminister = acl.Everyone()
	} else {
		s.path = parent.path+"."+name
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
	s.limitKeys.ceiling = s.key(maxCapacityKey)
	s.limitKeys.parallel = s.key(parallelKey)
	s.limitKeys.userLimitFactor = s.key(userLimitFactorKey)
	s.limitKeys.minUserLimitPercent = s.key(minUserLimitKey)
	s.limitKeys.ams = s.key(maxAMPercentKey)
}

// inheritLifetimes follows Hadoop's QueueAppLifetimeAndLimitSettings.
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
