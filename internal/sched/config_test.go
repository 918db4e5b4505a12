package sched_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"heddle/internal/conf"
	"heddle/internal/sched"
	"heddle/internal/sched/capacity"
	"heddle/internal/sched/fair"
	"heddle/internal/yarn"
)

var (
	minSize = yarn.Size(1024, 1)
	maxSize = yarn.Size(8192, 4)
)

// A testConfig is a queue tree and its settings, in a form that both a policy's files and the reference can be made from.
type testConfig struct {
	fair     bool
	dominant bool // Capacity's calculator
	root     *queue
	leaves   []*queue

	nodeDelay, rackDelay int // Capacity's, in offers
	offSwitch            int
	nodeShare, rackShare float64 // Fair's thresholds
	assignMultiple       bool
}

type queue struct {
	name, path string
	parent     *queue
	children   []*queue
	order      string // fifo, fair or drf
	halfLife   time.Duration

	percent, maxPercent float32 // Capacity
	userPercent, factor float32
	bobWeight           float32

	weight   float32 // Fair
	min, max yarn.Resource

	queueState // the reference's
}

func (w *testConfig) addQueue(parent *queue, name string) *queue {
	q := &queue{name: name, path: parent.path + "." + name, parent: parent}
	parent.children = append(parent.children, q)
	return q
}

func newRoot() *queue {
	return &queue{name: "root", path: "root", percent: 100, maxPercent: 100, weight: 1}
}

func (q *queue) walk(visit func(*queue)) {
	visit(q)
	for _, child := range q.children {
		child.walk(visit)
	}
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func randomConfig(r *rand.Rand) *testConfig {
	w := &testConfig{
		fair: r.IntN(5) < 2, dominant: r.IntN(2) == 0, root: newRoot(),
		nodeDelay: pick(r, 0, 2, 40), rackDelay: pick(r, -1, 0, 2), offSwitch: pick(r, 1, 3),
		nodeShare: pick(r, -1, 0.25, 1), rackShare: pick(r, 0, 0.5), assignMultiple: r.IntN(2) == 0,
	}
	w.grow(r, w.root, 3)
	w.root.walk(func(q *queue) { q.order = w.randomOrder(r, q) })
	w.shuffleLimits(r)
	return w
}

func (w *testConfig) grow(r *rand.Rand, q *queue, depth int) {
	if q != w.root && (depth == 0 || r.IntN(3) > 0) {
		w.leaves = append(w.leaves, q)
		return
	}
	for i := range 1 + r.IntN(3) {
		w.grow(r, w.addQueue(q, fmt.Sprintf("q%d", i)), depth-1)
	}
}

func (w *testConfig) randomOrder(r *rand.Rand, q *queue) string {
	orders := []string{"fair"}
	if len(q.children) == 0 {
		orders = append(orders, "fifo")
	}
	if w.fair && (q.parent == nil || q.parent.order == "drf") {
		orders = append(orders, "drf", "drf")
	}
	return pick(r, orders...)
}

// shuffleLimits changes all that a refresh may change without touching the tree.
func (w *testConfig) shuffleLimits(r *rand.Rand) {
	w.root.walk(func(q *queue) {
		left := 20
		for i, child := range q.children {
			part := left
			if later := len(q.children) - 1 - i; later > 0 {
				part = 1 + r.IntN(left-later)
			}
			left -= part
			child.percent = float32(5 * part)
			child.maxPercent = max(child.percent, pick[float32](r, 100, 100, 75, 50, 25))
			child.userPercent = pick[float32](r, 100, 50, 25, 10)
			child.factor = pick[float32](r, -1, 0.5, 1, 2, 10)
			child.bobWeight = min(pick[float32](r, 1, 1, 0.5, 2), 100/child.userPercent)
			child.weight = pick[float32](r, 1, 1, 2, 0.5, 0)
			child.min = pick(r, yarn.Resource{}, yarn.Resource{}, yarn.Size(4096, 2), yarn.Size(8192, 12))
			child.max = pick(r, yarn.Resource{}, yarn.Resource{}, yarn.Size(10240, 99), yarn.Size(30720, 12))
		}
	})
}

// settings are those of yarn-site.xml.
func (w *testConfig) settings() map[string]string {
	all := map[string]string{"yarn.cluster.max-application-priority": "3"}
	set := func(key string, value any) { all["yarn.scheduler."+key] = fmt.Sprint(value) }
	if w.fair {
		set("fair.locality.threshold.node", w.nodeShare)
		set("fair.locality.threshold.rack", w.rackShare)
		set("fair.assignmultiple", w.assignMultiple)
		return all
	}
	if w.dominant {
		set("capacity.resource-calculator", "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator")
	}
	set("capacity.node-locality-delay", w.nodeDelay)
	set("capacity.rack-locality-additional-delay", w.rackDelay)
	set("capacity.per-node-heartbeat.maximum-offswitch-assignments", w.offSwitch)
	set("capacity.maximum-am-resource-percent", 1)
	set("capacity.maximum-applications", 10_000_000)
	w.root.walk(func(q *queue) {
		key := "capacity." + q.path + "."
		if q.parent != nil {
			set(key+"capacity", q.percent)
			set(key+"maximum-capacity", q.maxPercent)
		}
		var names []string
		for _, child := range q.children {
			names = append(names, child.name)
		}
		if len(names) > 0 {
			set(key+"queues", strings.Join(names, ","))
			return
		}
		set(key+"ordering-policy", q.order)
		set(key+"minimum-user-limit-percent", q.userPercent)
		set(key+"user-limit-factor", q.factor)
		set(key+"user-settings.bob.weight", q.bobWeight)
	})
	return all
}

// allocations is Fair's file.
func (w *testConfig) allocations() string {
	var b strings.Builder
	var write func(*queue)
	write = func(q *queue) {
		fmt.Fprintf(&b, "<queue name=%q><weight>%v</weight><schedulingPolicy>%s</schedulingPolicy>", q.name, q.weight, q.order)
		if !q.min.IsZero() {
			fmt.Fprintf(&b, "<minResources>%d mb,%d vcores</minResources>", q.min[yarn.Memory], q.min[yarn.VCores])
		}
		if !q.max.IsZero() {
			fmt.Fprintf(&b, "<maxResources>%d mb,%d vcores</maxResources>", q.max[yarn.Memory], q.max[yarn.VCores])
		}
		b.WriteString("\n")
		for _, child := range q.children {
			write(child)
		}
		b.WriteString("</queue>\n")
	}
	write(w.root)
	return "<allocations>\n" + b.String() + "</allocations>"
}

// steps sets the configuration up in a story.
func (w *testConfig) steps() string {
	var b strings.Builder
	settings := w.settings()
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		fmt.Fprintf(&b, "set %s=%s\n", key, settings[key])
	}
	if w.fair {
		fmt.Fprintf(&b, "file fair-scheduler.xml\n%s\nend\n", w.allocations())
	}
	return b.String()
}

func (w *testConfig) load(c *conf.Config, settings sched.Settings) (sched.Config, []*conf.Error, error) {
	if w.fair {
		return fair.Load(c, settings)
	}
	return capacity.Load(c, settings)
}
