package sim

import (
	"slices"
	"time"

	"heddle/internal/sched"
	"heddle/internal/sim/workload"
	"heddle/internal/yarn"
)

// localityRequests are a stage's ResourceRequests for hosts and racks. As in MapReduce's AM, each counts the pending
// tasks that prefer its location.
type localityRequests struct {
	byLocation map[string]*locationRequest
	shared     []*locationRequest // those of every task, unless perTask is set
	perTask    [][]*locationRequest
	changed    []*locationRequest // to send in the next call
}

type locationRequest struct {
	location        string
	noRelaxLocality bool // a rack that is named only because the task is pinned to a host in it
	count           int32
	tasks           taskList
	changed         bool
}

func newLocalityRequests(cl *cluster, spec *workload.Stage, random workload.Rand) (l localityRequests) {
	locality := spec.Locality
	if !locality.Requested() {
		return l
	}
	l.byLocation = map[string]*locationRequest{}
	for _, rack := range locality.Racks {
		l.shared = l.add(l.shared, rack, false)
	}
	for _, host := range locality.Hosts {
		l.shared = l.add(l.add(l.shared, host, false), cl.byHost[host].Rack, locality.Strict)
	}
	if locality.Replicas == 0 {
		return l
	}
	hosts := cl.byLabel[spec.Label]
	if len(hosts) == 0 {
		hosts = cl.nodes
	}
	l.perTask = make([][]*locationRequest, spec.Tasks)
	for task := range l.perTask {
		requests := make([]*locationRequest, 0, 2*locality.Replicas)
		for draw, found := 0, 0; found < min(locality.Replicas, len(hosts)); draw++ {
			n := hosts[random.Sub(task).Sub(draw).Below(len(hosts))]
			before := len(requests)
			requests = l.add(requests, n.Host, false)
			if len(requests) > before {
				requests = l.add(requests, n.Rack, locality.Strict)
				found++
			}
		}
		l.perTask[task] = requests
	}
	return l
}

func (l *localityRequests) add(requests []*locationRequest, location string, strict bool) []*locationRequest {
	r := l.byLocation[location]
	if r == nil {
		r = &locationRequest{location: location, noRelaxLocality: strict}
		l.byLocation[location] = r
	} else if slices.Contains(requests, r) {
		return requests
	}
	return append(requests, r)
}

// count adds a task to the counts of its locations, or with -1 takes it out.
func (l *localityRequests) count(task int, by int32) {
	requests := l.shared
	if l.perTask != nil {
		requests = l.perTask[task]
	}
	for _, r := range requests {
		r.count += by
		if by > 0 {
			r.tasks = append(r.tasks, int32(task))
		}
		l.touch(r)
	}
}

// touch has a request sent again in the next call.
func (l *localityRequests) touch(r *locationRequest) {
	if !r.changed {
		r.changed = true
		l.changed = append(l.changed, r)
	}
}

// match finds a pending task that prefers the node, or else its rack.
func (l *localityRequests) match(n *node, askedAt []time.Duration) (task int, level sched.Locality, found bool) {
	level = sched.OffSwitch
	for i, location := range [...]string{sched.NodeLocal: n.Host, sched.RackLocal: n.Rack} {
		if r := l.byLocation[location]; r != nil {
			l.touch(r) // the core has decremented its count, whichever task gets the container
			if !found && !r.noRelaxLocality {
				task, found = r.tasks.next(askedAt)
				if found {
					level = sched.Locality(i)
				}
			}
		}
	}
	return task, level, found
}

// changes appends the requests that have changed to asks. ask gives their other fields.
func (l *localityRequests) changes(asks []yarn.ResourceRequest, ask yarn.ResourceRequest) []yarn.ResourceRequest {
	for _, r := range l.changed {
		ask.ResourceName = r.location
		ask.Count = r.count
		ask.NoRelaxLocality = r.noRelaxLocality
		r.changed = false
		asks = append(asks, ask)
	}
	l.changed = l.changed[:0]
	return asks
}
