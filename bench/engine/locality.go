package engine

import (
	"fmt"
	"math"
	"slices"

	"heddle/bench/load"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

const (
	localityNodes = 200
	replicas      = 3
	sampledTasks  = 2000
)

// ExpectedLocality is 1-(1-p)^D from Zaharia et al., EuroSys 2010, averaged over a job's life: p is the share of the nodes
// that hold data for a task that is still to be launched.
func ExpectedLocality(tasks, delay int) (mean float64) {
	for left := 1; left <= tasks; left++ {
		p := 1 - math.Pow(1-float64(replicas)/localityNodes, float64(left))
		mean += (1 - math.Pow(1-p, float64(delay))) / float64(tasks)
	}
	return mean
}

// Locality is the share of tasks that Capacity launches beside their data. The jobs come one after the other, and are
// always first in line; another application takes whatever they turn down.
func Locality(mode string, tasks, delay int) (float64, error) {
	const prefix = "yarn.scheduler.capacity."
	queues := load.CapacityQueues(1)
	queues[prefix+load.QueuePath(0)+".ordering-policy"] = "fifo"
	queues[prefix+"node-locality-delay"] = fmt.Sprint(delay)
	queues[prefix+"rack-locality-additional-delay"] = "0"
	r, err := newRig(map[string]string{"heddle.scheduler.mode": mode}, queues, load.Shape{Nodes: localityNodes, Slots: 4, Queues: 1})
	if err != nil {
		return 0, err
	}
	app, err := r.addApp(0, 0)
	if err == nil {
		_, err = r.addApp(0, endless)
	}
	if err != nil {
		return 0, err
	}
	r.fill()
	jobs := sampledTasks / tasks
	local := 0
	for id := range jobs {
		local += r.runJob(app, int64(id+1), tasks)
	}
	return float64(local) / float64(jobs*tasks), nil
}

// runJob gives each container to a task whose data is there, or else to any, as MapReduce does.
func (r *Rig) runJob(app *sched.App, id int64, tasks int) (local int) {
	var waiting [][]*sched.Node
	for range tasks {
		var data []*sched.Node
		for _, i := range r.random.Perm(len(r.nodes))[:replicas] {
			data = append(data, r.nodes[i])
		}
		waiting = append(waiting, data)
	}
	r.ask(app, id, waiting, slices.Concat(waiting...))
	for len(waiting) > 0 {
		for _, c := range r.step() {
			if c.App != app {
				continue
			}
			i := slices.IndexFunc(waiting, func(data []*sched.Node) bool { return slices.Contains(data, c.Node) })
			if i >= 0 {
				local++
			}
			i = max(i, 0)
			launched := waiting[i]
			waiting = slices.Delete(waiting, i, i+1)
			r.ask(app, id, waiting, launched)
		}
	}
	return local
}

// ask sends the totals of the waiting tasks, and the rows of the hosts whose counts have changed.
func (r *Rig) ask(app *sched.App, id int64, waiting [][]*sched.Node, changed []*sched.Node) {
	row := func(place string, count int) yarn.ResourceRequest {
		return yarn.ResourceRequest{Priority: 1, RequestID: id, ResourceName: place, Size: containerSize, Count: int32(count)}
	}
	wanted := map[*sched.Node]int{}
	for _, n := range slices.Concat(waiting...) {
		wanted[n]++
	}
	var rows []yarn.ResourceRequest
	for _, n := range changed {
		rows = append(rows, row(n.ID.Host, wanted[n]))
	}
	r.s.Apply(app, sched.Update{Asks: append(rows, row(rack, len(waiting)), row(yarn.Anywhere, len(waiting)))})
}
