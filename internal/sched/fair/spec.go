package fair

import (
	"fmt"
	"math"
	"strings"

	"heddle/internal/auth/acl"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// A spec is one queue's effective settings: its own, then the file's defaults and what it inherits.
type spec struct {
	name, path string
	leaf       bool
	children   []*spec // those in the allocation file

	weight     float64
	order      schedulingPolicy
	min        yarn.Resource // minResources
	max        maximum       // maxResources
	childMax   *maximum      // maxChildResources, for its dynamic children
	maxSize    yarn.Resource // maxContainerAllocation
	maxApps    maxRunningApps
	maxAMShare maxAMShare

	preemption queuePreemption

	submit, administer acl.List // with those of all ancestors
}

// Each limit carries the name of its element, so that explaining a wait builds no strings.
type (
	maximum struct {
		resourceBound
		setting string
	}
	maxRunningApps struct {
		max     int
		setting string
	}
	maxAMShare struct {
		fraction float64 // of the queue's fair share, or noAMLimit
		setting  string
	}
)

const (
	noAppLimit = math.MaxInt32
	noAMLimit  = -1
)

// A schedulingPolicy orders a queue's children, or a leaf's applications: fair, drf or fifo.
type schedulingPolicy uint8

const (
	fairPolicy schedulingPolicy = iota
	drfPolicy
	fifoPolicy
)

func (o schedulingPolicy) String() string { return [...]string{"fair", "drf", "fifo"}[o] }

var schedulingPolicies = map[string]schedulingPolicy{
	"fair": fairPolicy, "fairsharepolicy": fairPolicy,
	"drf": drfPolicy, "dominantresourcefairnesspolicy": drfPolicy,
	"fifo": fifoPolicy, "fifopolicy": fifoPolicy,
}

// maxResources is the most that the queue may hold. A maximum below the minimum is raised to it.
func (s *spec) maxResources(cluster yarn.Resource) yarn.Resource {
	return s.max.resolve(cluster).Max(s.min)
}

// allowsNone reports whether the queue may hold none of a resource, however large the cluster.
func (s *spec) allowsNone(dimension int) bool {
	return s.max.resourceBound[dimension].value == 0 && s.min[dimension] == 0
}

// maySubmit includes administrators, as Hadoop does.
func (s *spec) maySubmit(user acl.User) bool {
	return s.submit.Allows(user) || s.administer.Allows(user)
}

// defaultSpec is the spec of a queue that sets nothing itself. parent is nil for root.
func (c *Config) defaultSpec(parent *spec, name string, leaf bool) *spec {
	s := c.defaults
	s.name = name
	s.path = name
	s.leaf = leaf
	if parent != nil {
		s.path = parent.path + "." + name
		s.maxSize = parent.maxSize
		s.submit = parent.submit
		s.administer = parent.administer
		s.preemption = parent.preemption
		s.preemption.refusesHere = false
	}
	if !leaf && s.order == fifoPolicy {
		s.order = fairPolicy
	}
	return &s
}

// dynamicSpec is the spec of a dynamic queue: one that the file does not declare.
func (c *Config) dynamicSpec(parent *spec, name string, leaf bool) *spec {
	s := c.defaultSpec(parent, name, leaf)
	if parent.childMax != nil {
		s.max = *parent.childMax
	}
	return s
}

func (l *loader) readDefaults(f fields) {
	c := l.config
	c.defaults = spec{
		weight: 1, max: maximum{resourceBound: unbounded}, maxSize: sched.Unlimited, maxApps: maxRunningApps{max: noAppLimit},
		maxAMShare: maxAMShare{fraction: 0.5, setting: c.setting("queueMaxAMShareDefault", "")},
		preemption: queuePreemption{minShareTimeout: never, fairShareTimeout: never, fairShareThreshold: 0.5},
	}
	for _, name := range fileFields {
		if e, ok := f[name]; ok {
			l.applyPreemption(&c.defaults.preemption, name, e)
		}
	}
	c.userDefault = maxRunningApps{max: noAppLimit}
	if e, ok := f["queueMaxResourcesDefault"]; ok {
		c.defaults.max = l.maximum(e)
	}
	if e, ok := f["queueMaxAppsDefault"]; ok {
		c.defaults.maxApps = l.appLimit(e)
	}
	if e, ok := f["queueMaxAMShareDefault"]; ok {
		c.defaults.maxAMShare = l.amShare(e)
	}
	if e, ok := f["userMaxAppsDefault"]; ok {
		c.userDefault = l.appLimit(e)
	}
	if e, ok := f["defaultQueueSchedulingPolicy"]; ok {
		c.defaults.order = l.ordering(e)
		if c.defaults.order == fifoPolicy {
			l.warn(e, "Hadoop refuses fifo here; it is applied to leaves, and parents use fair", "set fifo on each leaf instead")
		}
	}
}

// resolve reads the values of a queue and of all beneath it.
func (l *loader) resolve(d *declaration, parent *spec) *spec {
	s := l.config.defaultSpec(parent, d.name, !d.isParent)
	s.maxAMShare.setting = l.config.setting("maxAMShare", "queue "+s.path) // explanations name the queue's own element, even for a default
	if parent == nil {
		if _, ok := d.fields["aclSubmitApps"]; !ok {
			s.submit = acl.Everyone()
		}
		if _, ok := d.fields["aclAdministerApps"]; !ok && !l.settings.Kerberos {
			s.administer = acl.Everyone()
		}
	}
	for _, name := range queueFields {
		if e, ok := d.fields[name]; ok {
			l.apply(s, name, e)
		}
	}
	l.config.declared[s.path] = s
	for _, child := range d.children {
		s.children = append(s.children, l.resolve(child, s))
	}
	return s
}

func (l *loader) apply(s *spec, name string, e element) {
	switch name {
	case "weight":
		s.weight, _ = l.number(e)
		if s.weight < 0 {
			l.warn(e, "a negative weight counts as 0", "write 0 or more")
			s.weight = 0
		}
	case "minResources":
		s.min, _ = l.amount(e, quantity{})
	case "maxResources":
		s.max = l.maximum(e)
	case "maxChildResources":
		s.childMax = new(l.maximum(e))
		if s.leaf {
			l.warnOnce(e, "has no effect on a leaf", `use maxResources, or give the queue type="parent"`)
		}
	case "maxContainerAllocation":
		l.applyMaxSize(s, e)
	case "maxRunningApps":
		s.maxApps = l.appLimit(e)
	case "maxAMShare":
		if share := l.amShare(e); s.leaf {
			s.maxAMShare = share
		} else {
			l.warnOnce(e, "has no effect on a parent, and Hadoop refuses it", "set it on each leaf, or use queueMaxAMShareDefault")
		}
	case "schedulingPolicy":
		if order := l.ordering(e); s.leaf || order != fifoPolicy {
			s.order = order
		} else {
			l.warn(e, "fifo is only for leaves, so "+s.order.String()+" is used; Hadoop would drop the queue", "write fair or drf")
		}
	case "aclSubmitApps":
		s.submit = s.submit.Union(l.accessList(e))
	case "aclAdministerApps":
		s.administer = s.administer.Union(l.accessList(e))
	default:
		l.applyPreemption(&s.preemption, name, e)
	}
}

func (l *loader) maximum(e element) maximum {
	return maximum{l.bound(e, infinite), l.config.setting(e.Name, e.owner)}
}

func (l *loader) applyMaxSize(s *spec, e element) {
	size, ok := l.amount(e, infinite)
	if !ok {
		return
	}
	s.maxSize = size.Max(l.settings.MinSize)
	if s.maxSize != size {
		l.warn(e, "is below the smallest container, "+l.describe(l.settings.MinSize)+", and is raised to it",
			"raise it, or lower "+l.settings.MinSizeKey(size))
	}
	for i, amount := range size {
		if amount > l.settings.MaxSize[i] && amount < sched.Unlimited[i] {
			l.warnOnce(e, "is above the cluster's largest container, which holds instead",
				"lower it, or raise "+l.settings.SizeKeys.Maximum(l.settings.Types.Name(i)))
			return
		}
	}
}

func (l *loader) amShare(e element) maxAMShare {
	part, ok := l.number(e)
	switch {
	case !ok, part == noAMLimit:
	case part > 1:
		l.warnOnce(e, "is a fraction, so any value above 1 counts as 1", "for 50%, write 0.5")
		part = 1
	case part <= 0:
		l.warnOnce(e, "lets no ApplicationMaster start", "for no limit, write -1")
		part = 0
	}
	return maxAMShare{part, l.config.setting(e.Name, e.owner)}
}

// ordering reads a schedulingPolicy, by its name or by that of Hadoop's class.
func (l *loader) ordering(e element) schedulingPolicy {
	order, ok := schedulingPolicies[strings.ToLower(e.text()[strings.LastIndex(e.text(), ".")+1:])]
	if !ok {
		l.fail(e, fmt.Sprintf("%.80q is not a policy that Heddle has", e.text()), "write fair, drf or fifo")
	}
	return order
}

// accessList reads an ACL. It does not trim the text, since the first space separates users from groups, and it warns
// of a space that looks accidental.
func (l *loader) accessList(e element) acl.List {
	list := acl.Parse(e.Text)
	users, _, divided := strings.Cut(e.Text, " ")
	switch {
	case e.Text == "":
		l.warnOnce(e, "Hadoop refuses an empty list; it is taken to mean nobody", "write one space")
	case list.IsEveryone(), list.IsNobody(), !divided:
	case strings.HasSuffix(users, ","), users != "" && strings.TrimSpace(users) == "":
		l.warn(e, "the first space ends the users, so this means "+list.String(), `write "user1,user2 group1,group2" on one line`)
	}
	return list
}

func (l *loader) describe(r yarn.Resource) string { return exactly(r).describe(l.settings.Types) }
