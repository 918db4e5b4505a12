package capacity

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"heddle/internal/auth/acl"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// Describe implements sched.Config. The figures come from a scheduler's views of the queues. A partition whose size is
// not known, which is so of every label's, is given a nominal one.
func (c *Config) Describe(cluster yarn.Resource) (queues []sched.QueueSummary) {
	preview := sched.NewPreview(c.settings, c, cmp.Or(cluster, nominal), c.labels, nominal)
	t := preview.Policy().(*policy).tree
	proportional := map[string]bool{"": t.proportional()}
	for _, labelTree := range t.labelTrees {
		proportional[labelTree.root.label] = labelTree.proportional()
	}
	scope := sched.ViewScope{Labels: preview.PartitionLabels(), AMLimits: true}
	var view sched.QueueView
	for q := range t.root.all() {
		preview.ViewQueue(q.engine, scope, &view, sched.NoLock)
		d := description{config: c, proportional: proportional, q: q, view: &view, in: &view.Partitions[0], sized: !cluster.IsZero()}
		d.add("state", view.State.String())
		d.addCapacities()
		d.addLabels()
		if q.leaf {
			d.addUsers()
			d.addApplications()
		}
		d.addOrder()
		d.addPreemption()
		d.addAutoCreation()
		d.add("submit", d.who(q.submit))
		d.add("administer", d.who(q.administer))
		if q.isRoot() {
			d.limits = append(d.limits, c.mappings.Describe()...)
		}
		queues = append(queues, sched.QueueSummary{Path: q.path, Leaf: q.leaf, Limits: d.limits})
	}
	return queues
}

// A description puts the limits of one queue in one partition into words.
type description struct {
	config       *Config
	proportional map[string]bool // by label: whether every capacity is a fixed fraction of the partition
	q            *queue          // for its settings, as they are written
	view         *sched.QueueView
	in           *sched.PartitionView
	sized        bool // the cluster is real, and not nominal
	limits       []sched.Limit
}

func (d *description) add(name, value string) {
	d.limits = append(d.limits, sched.Limit{Name: name, Value: value})
}

func percentage(fraction float32) string {
	return strconv.FormatFloat(math.Round(float64(fraction)*1e6)/1e4, 'f', -1, 64) + "%"
}

func (s *spec) asPartOfWhole(fraction float32) string {
	if s.label != "" {
		return percentage(fraction) + " of the partition"
	}
	return percentage(fraction) + " of the cluster"
}

// size formats the memory of r, and if all is set its other resources too.
func (d *description) size(r yarn.Resource, all bool) string {
	text := fmt.Sprintf("%d MB", r[yarn.Memory])
	for i := yarn.VCores; all && i < d.config.settings.Types.Len(); i++ {
		if r[i] > 0 && r[i] < yarn.MaxAmount {
			text += fmt.Sprintf(", %d %s", r[i], d.config.settings.Types.Name(i))
		}
	}
	return text
}

// amount formats r as an amount if the size of the cluster is known, or else as a fraction of it. If even the fraction
// depends on that size, it returns the rule by which r is worked out.
func (d *description) amount(r yarn.Resource, rule string) string {
	part := d.q.asPartOfWhole(d.q.calc.divide(r, d.in.Size))
	switch {
	case d.sized:
		return d.size(r, d.q.calc.dominant) + " (" + part + ")"
	case d.proportional[d.q.label]:
		return part
	}
	return rule
}

func (d *description) written(a capacityVector) string {
	if a.all(absolute) {
		return d.size(a.resource(), d.q.calc.dominant)
	}
	return fmt.Sprintf("%v of %s", a, d.q.parent.path)
}

func (d *description) addCapacities() {
	q := d.q
	guaranteed := d.q.asPartOfWhole(1)
	maxCapacity := d.q.asPartOfWhole(1)
	if !q.isRoot() {
		guaranteed = d.written(q.configured)
		maxCapacity = "that of " + q.parent.path
	}
	if !q.isRoot() && q.maxCapacity != q.parent.maxCapacity {
		maxCapacity = d.written(q.configuredMax)
	}
	d.add("guarantee", d.amount(d.in.Guaranteed, guaranteed))
	d.add("ceiling", d.amount(d.in.MaxCapacity, maxCapacity))
}

// addLabels gives capacities as fractions of their partitions, whose sizes are not known.
func (d *description) addLabels() {
	q := d.q
	if !d.config.settings.Labels {
		return
	}
	d.add("labels", cmp.Or(strings.Join(q.access, ", "), "none"))
	if q.defaultLabel != "" {
		d.add("default label", q.defaultLabel)
	}
	for i, labelQueue := range q.labelQueues {
		if q.isRoot() || !q.access.has(labelQueue.label) {
			continue
		}
		inLabel := description{config: d.config, proportional: d.proportional, q: labelQueue, view: d.view, in: &d.view.Partitions[1+i]}
		inLabel.addCapacities()
		if q.leaf {
			inLabel.add("AM limit", percentage(inLabel.in.MaxAMPercent)+" of the guaranteed capacity")
		}
		for _, limit := range inLabel.limits {
			d.add(limit.Name+" in "+labelQueue.label, limit.Value)
		}
	}
}

func (d *description) addPreemption() {
	q := d.q
	c := d.config.preemption
	switch {
	case q.isRoot():
		d.add("preemption", c.String())
	case !c.enabled || !q.leaf && !q.managed && !q.flexible:
	case !d.view.Preemptable:
		d.add("can be preempted", "no")
	case d.view.IntraQueuePreemptable:
		d.add("can be preempted", "by other queues, and by its own applications")
	default:
		d.add("can be preempted", "by other queues")
	}
}

func (d *description) addUsers() {
	q := d.q
	rule := "the maximum capacity"
	if q.factorApplies() {
		rule = fmt.Sprintf("%g times the guaranteed capacity", q.userLimitFactor)
	}
	d.add("one user", d.amount(q.calc.byResource(q.calc.roundUp(q.maxUserLimit)).Min(d.in.MaxCapacity), rule))
	if q.minUserLimitPercent < 100 {
		d.add("several users", fmt.Sprintf("an even split, but no less than %g%% of the queue each", q.minUserLimitPercent))
	}
	var weights []string
	for _, user := range slices.Sorted(maps.Keys(q.userWeights)) {
		weights = append(weights, fmt.Sprintf("%s %g", user, q.userWeights[user].value))
	}
	if weights != nil {
		d.add("user weights", strings.Join(weights, ", "))
	}
	d.add("AM limit", d.amount(d.in.AMLimit, percentage(q.maxAMPercent)+" of the maximum capacity"))
	if q.userLimitFactor != noFactor {
		rule = percentage(q.maxAMPercent * q.userLimitFactor)
	} else {
		rule = percentage(q.maxAMPercent)
	}
	d.add("one user's AM limit", d.amount(d.in.UserAMLimit, rule+" of the guaranteed capacity"))
}

func (d *description) addApplications() {
	q := d.q
	c := d.config
	if d.sized || d.proportional[""] || q.ownMaxApps >= 0 {
		d.add("applications", fmt.Sprintf("%d, and %d for each user", d.view.MaxApps, d.view.MaxAppsPerUser))
	} else {
		d.add("applications", "in proportion to the guaranteed capacity")
	}
	d.add("largest container", d.size(q.maxSize, true))
	if q.lifetime > 0 {
		d.add("lifetime", seconds(q.lifetime)+" by default")
	}
	if q.maxLifetime > 0 {
		d.add("longest lifetime", seconds(q.maxLifetime))
	}
	if priority := min(q.appPriority, int(c.settings.MaxPriority)); priority != 0 {
		d.add("default priority", strconv.Itoa(priority))
	}
	var acls []string
	for _, entry := range q.priorityACLs {
		acls = append(acls, fmt.Sprintf("up to %d for %v", entry.maxPriority, entry.who))
	}
	if acls != nil && c.settings.ACLs {
		d.add("priorities", strings.Join(acls, "; "))
	}
}

func seconds(d time.Duration) string { return fmt.Sprintf("%d s", d/time.Second) }

func (d *description) addOrder() {
	q := d.q
	c := d.config
	if q.isRoot() {
		d.add("applications", strconv.Itoa(c.maxApps))
		if c.userParallel.limit != unlimited {
			d.add("running at once for each user", strconv.Itoa(c.userParallel.limit))
		}
		for _, user := range slices.Sorted(maps.Keys(c.parallelByUser)) {
			d.add("running at once for user "+user, strconv.Itoa(c.parallelByUser[user].limit))
		}
	} else if q.parent.byPriority {
		d.add("queue priority", strconv.Itoa(q.priority))
	}
	if q.maxParallel != unlimited {
		d.add("running at once", strconv.Itoa(q.maxParallel))
	}
	switch {
	case !q.leaf && q.byPriority:
		d.add("ordering", byPriority)
	case !q.leaf:
		d.add("ordering", utilization)
	case q.ordering != fair:
		d.add("ordering", fifo)
	case q.sizeBasedWeight:
		d.add("ordering", fair+", weighted by size")
	default:
		d.add("ordering", fair)
	}
}

func (d *description) addAutoCreation() {
	if q := d.q; q.managed || q.flexible {
		leaf := d.config.autoCreatedSpec(q.spec, wildcard, true)
		d.add("queues on demand", fmt.Sprintf("up to %d, each with capacity %v, maximum-capacity %v and user-limit-factor %g",
			q.maxChildren, leaf.configured, leaf.configuredMax, leaf.userLimitFactor))
	}
}

func (d *description) who(list acl.List) string {
	if !d.config.settings.ACLs {
		return acl.Everyone().String()
	}
	return list.String()
}
