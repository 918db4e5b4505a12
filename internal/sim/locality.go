package sim

import (
	"slices"
	"time"

	"heddle/internal/sched"
	"heddle/internal/sim/workload"
	"heddle/internal/yarn"
)

// localityRequests are the rows for hosts and racks, kept as MapReduce's AM keeps them: each counts the pending tasks that
// would be glad of that place.
type localityRequests struct {
	byLocation map[string]*locationRequest
	shared     []*locationRequest // those of every task, unless each has its own
	perTask    [][]*locationRequest
	changed    []*locationRequest
}

type locationRequest struct {
	location        string
	noRelaxLocality bool // it is a rack that is named only for the sake of its hosts
	count           int32
	tasks           taskList
	changed         bool
}

func newLocalityRequests(m *cluster, spec *workload.Stage, random workload.Rand) (w localityRequests) {
	locality := spec.Locality
	if !locality.Requested() {
		return w
	}
	w.byLocation = map[string]*locationRequest{}
	for _, rack := range locality.Racks {
		w.shared = w.add(w.shared, rack, false)
	}
	for _, host := range locality.Hosts {
		w.shared = w.add(w.add(w.shared, host, false), m.byHost[host].Rack, locality.Strict)
	}
	if locality.Replicas == 0 {
		return w
	}
	hosts := m.byLabel[spec.Label]
	if len(hosts) == 0 {
		hosts = m.nodes
	}
	w.perTask = make([][]*locationRequest, spec.Tasks)
	for task := range w.perTask {
		requests := make([]*locationRequest, 0, 2*locality.Replicas)
		for draw, found := 0, 0; found < min(locality.Replicas, len(hosts)); draw++ {
			n, before := hosts[random.Sub(task).Sub(draw).Below(len(hosts))], len(requests)
			if requests = w.add(requests, n.Host, false); len(requests) > before {
				requests = w.add(requests, n.Rack, locality.Strict)
				found++
			}
		}
		w.perTask[task] = requests
	}
	return w
}

func (w *localityRequests) add(requests []*locationRequest, location string, strict bool) []*locationRequest {
	r := w.byLocation[location]
	if r == nil {
		r = &locationRequest{location: location, noRelaxLocality: strict}
		w.byLocation[location] = r
	} else if slices.Contains(requests, r) {
		return requests
	}
	return append(requests, r)
}

// count adds a task to its rows, or takes it off them.
func (w *localityRequests) count(task int, by int32) {
	requests := w.shared
	if w.perTask != nil {
		requests = w.perTask[task]
	}
	for _, r := range requests {
		if r.count += by; by > 0 {
			r.tasks = append(r.tasks, int32(task))
		}
		w.touch(r)
	}
}

func (w *localityRequests) touch(r *locationRequest) {
	if !r.changed {
		r.changed, w.changed = true, append(w.changed, r)
	}
}

// match finds a pending task that wishes for the node, or else for its rack.
func (w *localityRequests) match(n *node, askedAt []time.Duration) (task int, level sched.Locality, found bool) {
	level = sched.OffSwitch
	for i, location := range [...]string{sched.NodeLocal: n.Host, sched.RackLocal: n.Rack} {
		if r := w.byLocation[location]; r != nil {
			if w.touch(r); !found && !r.noRelaxLocality { // the core has lowered the row, whichever task this is to be
				if task, found = r.tasks.next(askedAt); found {
					level = sched.Locality(i)
				}
			}
		}
	}
	return task, level, found
}

func (w *localityRequests) changes(asks []yarn.ResourceRequest, ask yarn.ResourceRequest) []yarn.ResourceRequest {
	for _, r := range w.changed {
		ask.ResourceName, ask.Count, ask.NoRelaxLocality, r.changed = r.location, r.count, r.noRelaxLocality, false
		asks = append(asks, ask)
	}
	w.changed = w.changed[:0]
	return asks
}
