package fair

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// nominalMB stands for a cluster of unknown size, so that fractions of it can be worked out as amounts.
const nominalMB = 1e9

// A describer puts limits into words, on a cluster of known or unknown size.
type describer struct {
	*Config
	preview *sched.Scheduler // the figures come from its views of the queues
	sized   bool
	queues  []sched.QueueSummary
}

// effectiveLimits are those of a queue's limits that depend on other queues.
type effectiveLimits struct {
	steadyShare  yarn.Resource
	approximate  bool // the cluster's size is unknown, and limits in MB that would change the share were left out
	maxResources resourceBound
	apps         int
}

// Describe implements sched.Config.
func (c *Config) Describe(cluster yarn.Resource) []sched.QueueSummary {
	d := &describer{Config: c, sized: !cluster.IsZero()}
	previewed := *c
	if !d.sized {
		cluster = yarn.Size(nominalMB, 0)
		previewed.root = c.root.withoutLimitsInMB()
	}
	d.preview = sched.NewPreview(sched.Settings{Types: c.types}, &previewed, cluster, nil, yarn.Resource{})
	d.visit(c.root, effectiveLimits{maxResources: unbounded, apps: noAppLimit})
	return d.queues
}

func (s *spec) hasMaxInMB() bool {
	most := s.max.resourceBound[yarn.Memory]
	return !most.percent && most != infinite && !s.allowsNone(yarn.Memory)
}

func (s *spec) hasLimitInMB() bool { return s.hasMaxInMB() || s.min[yarn.Memory] > 0 }

// withoutLimitsInMB copies a tree without the limits that mean nothing on a cluster of unknown size.
func (s *spec) withoutLimitsInMB() *spec {
	copied := *s
	if s.hasMaxInMB() {
		copied.max.resourceBound = unbounded
	}
	copied.min = yarn.Resource{}
	copied.children = nil
	for _, child := range s.children {
		copied.children = append(copied.children, child.withoutLimitsInMB())
	}
	return &copied
}

// visit describes a queue and those beneath it. It is given the limits of the queue's parent.
func (d *describer) visit(s *spec, effective effectiveLimits) {
	var view sched.QueueView
	d.preview.ViewQueue(d.preview.QueueAt(s.path), sched.ViewScope{Labels: []string{""}}, &view, sched.NoLock)
	effective.steadyShare = view.Partitions[0].SteadyFairShare
	if d.sized {
		effective.maxResources = exactly(view.Partitions[0].MaxCapacity)
	} else {
		effective.maxResources = s.maxAsWritten(effective.maxResources)
	}
	effective.apps = min(effective.apps, s.maxApps.max)
	d.queues = append(d.queues, sched.QueueSummary{Path: s.path, Leaf: s.leaf, Limits: d.limits(s, effective)})

	if !d.sized && slices.ContainsFunc(s.children, (*spec).hasLimitInMB) {
		effective.approximate = true
	}
	for _, child := range s.children {
		d.visit(child, effective)
	}
}

// maxAsWritten is the lower of a queue's maxResources and the one that it inherits, on a cluster of unknown size. An
// amount cannot be compared with a percentage there, so in that case it is the queue's own.
func (s *spec) maxAsWritten(inherited resourceBound) resourceBound {
	own := s.max.resourceBound
	for i, q := range own {
		if !q.percent {
			own[i].value = max(q.value, float64(s.min[i]))
		}
		if q == infinite || own[i].exceeds(inherited[i]) {
			own[i] = inherited[i]
		}
	}
	return own
}

func (d *describer) limits(s *spec, effective effectiveLimits) (limits []sched.Limit) {
	add := func(name, value string) { limits = append(limits, sched.Limit{Name: name, Value: value}) }
	if s != d.root {
		add("weight", strconv.FormatFloat(s.weight, 'f', -1, 32))
		add("steady share", d.shareWords(effective))
		add("minimum", d.amountWords(s.min))
	}
	if effective.maxResources == unbounded {
		effective.maxResources = uniform(quantity{100, true})
	}
	add("ceiling", effective.maxResources.describe(d.types))
	if s.childMax != nil && !s.leaf {
		add("ceiling of new queues", s.childMax.describe(d.types))
	}
	if s.maxSize != sched.Unlimited {
		add("largest container", exactly(s.maxSize).describe(d.types))
	}
	if s.leaf {
		add("AM limit", d.amWords(s, effective))
	}
	add("applications", countWords(effective.apps))
	if d.preemption.enabled && s.leaf {
		add("preemption", s.preemption.describe())
	}
	add("policy", s.order.String())
	add("submit", s.submit.Union(s.administer).String())
	add("administer", s.administer.String())
	if s == d.root {
		d.addFileWide(add)
	}
	return limits
}

// addFileWide lists, with the root, the settings that belong to no queue, so that a dry run shows a change in them too.
func (d *describer) addFileWide(add func(name, value string)) {
	var rules []string
	for _, r := range d.rules {
		rules = append(rules, r.String())
	}
	add("placement", strings.Join(rules, ", then "))
	if d.userDefault.max != noAppLimit {
		add("applications of each user", countWords(d.userDefault.max))
	}
	for _, name := range slices.Sorted(maps.Keys(d.users)) {
		add("applications of user "+name, countWords(d.users[name].max))
	}
}

func (d *describer) shareWords(effective effectiveLimits) string {
	if d.sized {
		return d.amountWords(effective.steadyShare)
	}
	text := percentWords(float64(effective.steadyShare[yarn.Memory])/nominalMB) + " of the cluster"
	if effective.approximate {
		text += ", before limits in MB"
	}
	return text
}

func (d *describer) amWords(s *spec, effective effectiveLimits) string {
	if s.maxAMShare.fraction == noAMLimit {
		return "none"
	}
	text := percentWords(s.maxAMShare.fraction) + " of the instantaneous fair share"
	if d.sized {
		cluster := d.preview.Cluster()
		limit := s.amLimit(effective.steadyShare, s.maxResources(cluster), cluster)
		text += fmt.Sprintf(", %d MB at the steady fair share", limit[yarn.Memory])
	}
	return text
}

// amountWords leaves out the resources of which there is none.
func (d *describer) amountWords(r yarn.Resource) string {
	b := exactly(r)
	for i, amount := range r {
		if amount == 0 {
			b[i] = infinite
		}
	}
	return b.describe(d.types)
}

func percentWords(part float64) string { return fmt.Sprintf("%g%%", math.Round(part*1e4)/100) }

func countWords(count int) string {
	if count == noAppLimit {
		return "no limit"
	}
	return fmt.Sprintf("%d at once", count)
}
