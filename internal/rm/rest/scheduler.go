package rest

import (
	"net/http"

	"heddle/internal/rm/core"
	"heddle/internal/sched"
	"heddle/internal/webapp"
	"heddle/internal/yarn"
)

func (a *api) scheduler(r *http.Request) (webapp.Answer, error) {
	nodes, err := a.rm.Metrics(r.Context())
	if err != nil {
		return webapp.Answer{}, err
	}
	readQueue, err := a.rm.ReadQueues(r.Context(), 0)
	if err != nil {
		return webapp.Answer{}, err
	}
	scope := sched.ViewScope{Stats: true, Children: true, Labels: core.LabelsOf(a.rm.Partitions()), SkipInaccessible: true, AMLimits: true}
	if a.Scheduler == sched.CapacityScheduler {
		scope.Users = true
		scope.ChildDetails = true
		scope.Declared = true
	}
	walk := &queueWalk{readQueue: readQueue, scope: scope}
	return a.streamed("scheduler", func(w *writer) error {
		walk.visit(sched.RootName, func(root *sched.QueueView) {
			switch a.Scheduler {
			case sched.CapacityScheduler:
				w.Open("schedulerInfo")
				w.capacityQueue(walk, root, root)
				w.Close()
			case sched.FairScheduler:
				w.fair(walk, root)
			default:
				w.Value("schedulerInfo", a.fifo(root, nodes))
			}
		})
		return nil
	}), nil
}

// fifo gives Hadoop's FifoSchedulerInfo.
func (a *api) fifo(root *sched.QueueView, nodes yarn.ClusterMetrics) webapp.Object {
	p := &root.Partitions[0]
	total := p.Size[yarn.Memory]
	used := p.Used[yarn.Memory]
	return webapp.Object{
		"type": "fifoScheduler", "capacity": p.RelativeCapacity, "usedCapacity": p.UsedCapacity, "qstate": root.State.String(),
		"minQueueMemoryCapacity": a.MinSize[yarn.Memory], "maxQueueMemoryCapacity": root.MaxSize[yarn.Memory],
		"numNodes": nodes.Active + nodes.Decommissioning, "numContainers": root.Stats.AllocatedContainers,
		"totalNodeCapacity": total, "usedNodeCapacity": used, "availNodeCapacity": total - used,
	}
}

func (w *writer) fair(walk *queueWalk, root *sched.QueueView) {
	const class = "fairScheduler"
	w.Open("schedulerInfo")
	w.Subclass(class)
	w.Open("rootQueue")
	w.fairQueue(walk, root)
	w.Close()
	w.Type(class)
	w.Close()
}

// fairQueue writes Hadoop's FairSchedulerQueueInfo, or FairSchedulerLeafQueueInfo.
func (w *writer) fairQueue(walk *queueWalk, q *sched.QueueView) {
	const leafClass = "fairSchedulerLeafQueueInfo"
	p := &q.Partitions[0]
	stats := &q.Stats
	if q.Leaf {
		w.Subclass(leafClass)
	}
	w.Int("allocatedContainers", stats.AllocatedContainers)
	w.Resource("amMaxResources", p.AMLimit)
	w.Resource("amUsedResources", p.AMCharged)
	if len(q.Children) > 0 {
		w.Open("childQueues")
		w.List("queue")
		for _, child := range q.Children {
			w.queueItem(walk, child.Path, func(child *sched.QueueView) { w.fairQueue(walk, child) })
		}
		w.EndList()
		w.Close()
	}
	w.Resource("clusterResources", p.Size)
	w.Resource("demandResources", stats.Allocated.Add(stats.Pending))
	w.Resource("fairResources", p.FairShare)
	w.Int("maxApps", int64(q.MaxParallelApps))
	w.Resource("maxContainerAllocation", q.MaxSize)
	w.Resource("maxResources", p.MaxCapacity)
	w.Resource("minResources", p.Guaranteed)
	if q.Leaf {
		w.Int("numActiveApps", stats.AppsRunning)
		w.Int("numPendingApps", stats.AppsPending)
	}
	w.Int("pendingContainers", stats.PendingContainers)
	w.Bool("preemptable", q.Preemptable)
	w.Text("queueName", q.Path)
	w.Int("reservedContainers", stats.ReservedContainers)
	w.Resource("reservedResources", stats.Reserved)
	w.Text("schedulingPolicy", q.Ordering)
	w.Resource("steadyFairResources", p.SteadyFairShare)
	if q.Leaf {
		w.Type(leafClass)
	}
	w.Resource("usedResources", stats.Allocated)
}
