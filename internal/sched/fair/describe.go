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

// nominalMB stands for a cluster of unknown size, so that parts of it can be worked out as amounts.
const nominalMB = 1e9

// A describer puts limits into words, on a cluster of known or unknown size.
type describer struct {
	*Config
	cluster yarn.Resource
	sized   bool
	queues  []sched.QueueSummary
}

// inheritedLimits is what a queue's place in the tree adds to its spec.
type inheritedLimits struct {
	share        yarn.Resource // steady: as if every declared queue were active
	approximate  bool          // the cluster's size is unknown, and amounts that would change the share were left out
	maxResources resourceBound
	apps         int
}

// Describe implements sched.Config.
func (c *Config) Describe(cluster yarn.Resource) []sched.QueueSummary {
	d := &describer{Config: c, cluster: cluster, sized: !cluster.IsZero()}
	if !d.sized {
		d.cluster = yarn.Size(nominalMB, 0)
	}
	d.visit(c.root, inheritedLimits{share: d.cluster, maxResources: unbounded, apps: noAppLimit})
	return d.queues
}

func (d *describer) visit(s *spec, st inheritedLimits) {
	st.maxResources = d.tighten(st.maxResources, s)
	st.apps = min(st.apps, s.maxApps.max)
	d.queues = append(d.queues, sched.QueueSummary{Path: s.path, Leaf: s.leaf, Limits: d.limits(s, st)})

	inputs := make([]shareInput, len(s.children))
	for i, child := range s.children {
		inputs[i] = shareInput{child.weight, child.min, child.maxResources(d.cluster)}
		if d.sized {
			continue
		}
		if q := child.max.resourceBound[yarn.Memory]; !q.percent && q != infinite && !child.allowsNone(yarn.Memory) {
			inputs[i].max = sched.Unlimited
			st.approximate = true
		}
		if child.min[yarn.Memory] > 0 {
			inputs[i].min = yarn.Resource{}
			st.approximate = true
		}
	}
	for i, share := range divide(st.share, s.order, inputs) {
		st.share = share
		d.visit(s.children[i], st)
	}
}

// tighten gives a queue's ceiling under that of its ancestors. Where the two cannot be compared, its own is shown.
func (d *describer) tighten(inherited resourceBound, s *spec) resourceBound {
	own := s.max.resourceBound
	if d.sized {
		return exactly(s.maxResources(d.cluster).Min(inherited.resolve(d.cluster)).Min(d.cluster))
	}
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

func (d *describer) limits(s *spec, st inheritedLimits) (limits []sched.Limit) {
	add := func(name, value string) { limits = append(limits, sched.Limit{Name: name, Value: value}) }
	if s != d.root {
		add("weight", strconv.FormatFloat(s.weight, 'f', -1, 32))
		add("steady share", d.shareWords(st))
		add("minimum", d.amountWords(s.min))
	}
	if st.maxResources == unbounded {
		st.maxResources = uniform(quantity{100, true})
	}
	add("ceiling", st.maxResources.describe(d.types))
	if s.childMax != nil && !s.leaf {
		add("ceiling of new queues", s.childMax.describe(d.types))
	}
	if s.maxSize != sched.Unlimited {
		add("largest container", exactly(s.maxSize).describe(d.types))
	}
	if s.leaf {
		add("AM limit", d.amWords(s, st))
	}
	add("applications", countWords(st.apps))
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

// addFileWide lists, with the root, what belongs to no one queue, so that a change in it shows too.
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

func (d *describer) shareWords(st inheritedLimits) string {
	if d.sized {
		return d.amountWords(st.share)
	}
	text := percentWords(float64(st.share[yarn.Memory])/nominalMB) + " of the cluster"
	if st.approximate {
		text += ", before limits in MB"
	}
	return text
}

func (d *describer) amWords(s *spec, st inheritedLimits) string {
	if s.maxAMShare.fraction == noAMLimit {
		return "none"
	}
	text := percentWords(s.maxAMShare.fraction) + " of the current share"
	if d.sized {
		limit := s.amLimit(st.share, s.maxResources(d.cluster), d.cluster)
		text += fmt.Sprintf(", %d MB at the steady share", limit[yarn.Memory])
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
