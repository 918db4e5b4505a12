package sim

import (
	"slices"
	"time"

	"heddle/internal/sched"
	"heddle/internal/sim/workload"
	"heddle/internal/yarn"
)

// wishes are the rows for hosts and racks, kept as MapReduce's AM keeps them: each counts the pending tasks that
// would be glad of that place.
type wishes struct {
	rows    map[string]*row
	shared  []*row // those of every task, unless each has its own
	own     [][]*row
	changed []*row
}

type row struct {
	place   string
	strict  bool // it is a rack that is named only for the sake of its hosts
	count   int32
	tasks   taskList
	changed bool
}

func newWishes(m *machines, spec *workload.Stage, dice workload.Rand) (w wishes) {
	wish := spec.Locality
	if !wish.Requested() {
		return w
	}
	w.rows = map[string]*row{}
	for _, rack := range wish.Racks {
		w.shared = w.add(w.shared, rack, false)
	}
	for _, host := range wish.Hosts {
		w.shared = w.add(w.add(w.shared, host, false), m.byHost[host].Rack, wish.Strict)
	}
	if wish.Replicas == 0 {
		return w
	}
	hosts := m.byLabel[spec.Label]
	if len(hosts) == 0 {
		hosts = m.nodes
	}
	w.own = make([][]*row, spec.Tasks)
	for task := range w.own {
		rows := make([]*row, 0, 2*wish.Replicas)
		for draw, found := 0, 0; found < min(wish.Replicas, len(hosts)); draw++ {
			n, before := hosts[dice.Sub(task).Sub(draw).Below(len(hosts))], len(rows)
			if rows = w.add(rows, n.Host, false); len(rows) > before {
				rows = w.add(rows, n.Rack, wish.Strict)
				found++
			}
		}
		w.own[task] = rows
	}
	return w
}

func (w *wishes) add(rows []*row, place string, strict bool) []*row {
	r := w.rows[place]
	if r == nil {
		r = &row{place: place, strict: strict}
		w.rows[place] = r
	} else if slices.Contains(rows, r) {
		return rows
	}
	return append(rows, r)
}

// count adds a task to its rows, or takes it off them.
func (w *wishes) count(task int, by int32) {
	rows := w.shared
	if w.own != nil {
		rows = w.own[task]
	}
	for _, r := range rows {
		if r.count += by; by > 0 {
			r.tasks = append(r.tasks, int32(task))
		}
		w.touch(r)
	}
}

func (w *wishes) touch(r *row) {
	if !r.changed {
		r.changed, w.changed = true, append(w.changed, r)
	}
}

// match finds a pending task that wishes for the node, or else for its rack.
func (w *wishes) match(n *node, askedAt []time.Duration) (task int, level sched.Locality, found bool) {
	level = sched.OffSwitch
	for i, place := range [...]string{sched.NodeLocal: n.Host, sched.RackLocal: n.Rack} {
		if r := w.rows[place]; r != nil {
			if w.touch(r); !found && !r.strict { // the core has lowered the row, whichever task this is to be
				if task, found = r.tasks.next(askedAt); found {
					level = sched.Locality(i)
				}
			}
		}
	}
	return task, level, found
}

func (w *wishes) changes(asks []yarn.ResourceRequest, ask yarn.ResourceRequest) []yarn.ResourceRequest {
	for _, r := range w.changed {
		ask.ResourceName, ask.Count, ask.NoRelaxLocality, r.changed = r.place, r.count, r.strict, false
		asks = append(asks, ask)
	}
	w.changed = w.changed[:0]
	return asks
}
