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
	inspect, err := a.rm.ReadQueues(r.Context(), 0)
	if err != nil {
		return webapp.Answer{}, err
	}
	walk := &queueWalk{inspect: inspect, scope: core.QueueScope{Labels: core.LabelsOf(a.rm.Partitions()), Detailed: true}}
	return a.streamed("scheduler", func(w *writer) error {
		walk.visit(sched.RootName, func(root *core.QueueInspection) {
			switch root.Policy {
			case "CapacityScheduler":
				w.Open("schedulerInfo")
				w.capacityQueue(walk, root, root)
				w.Close()
			case "FairScheduler":
				w.fair(walk, root)
			default:
				w.Value("schedulerInfo", a.fifo(root, nodes))
			}
		})
		return nil
	}), nil
}

func (a *api) fifo(root *core.QueueInspection, nodes yarn.ClusterMetrics) webapp.Object {
	q := &root.Partitions[0]
	total, used := q.Size[yarn.Memory], q.Totals.Used[yarn.Memory]
	return webapp.Object{
		"type": "fifoScheduler", "capacity": q.Capacity, "usedCapacity": q.CurrentCapacity, "qstate": q.State.String(),
		"minQueueMemoryCapacity": a.MinSize[yarn.Memory], "maxQueueMemoryCapacity": root.MaxSize[yarn.Memory],
		"numNodes": nodes.Active + nodes.Decommissioning, "numContainers": root.Stats.AllocatedContainers,
		"totalNodeCapacity": total, "usedNodeCapacity": used, "availNodeCapacity": total - used,
	}
}

func (w *writer) fair(walk *queueWalk, root *core.QueueInspection) {
	const class = "fairScheduler"
	w.Open("schedulerInfo")
	w.Subclass(class)
	w.Open("rootQueue")
	w.fairQueue(walk, root)
	w.Close()
	w.Type(class)
	w.Close()
}

func (w *writer) fairQueue(walk *queueWalk, in *core.QueueInspection) {
	const leafClass = "fairSchedulerLeafQueueInfo"
	q, s := &in.Partitions[0], &in.Stats
	if q.Leaf {
		w.Subclass(leafClass)
	}
	w.Int("allocatedContainers", s.AllocatedContainers)
	w.Resource("amMaxResources", q.AMLimit)
	w.Resource("amUsedResources", q.AMUsed)
	if len(in.Children) > 0 {
		w.Open("childQueues")
		w.List("queue")
		for _, child := range in.Children {
			w.queueItem(walk, child.Path, func(child *core.QueueInspection) { w.fairQueue(walk, child) })
		}
		w.EndList()
		w.Close()
	}
	w.Resource("clusterResources", q.Size)
	w.Resource("demandResources", s.Allocated.Add(s.Pending))
	w.Resource("fairResources", q.Share)
	w.Int("maxApps", int64(q.MaxParallelApps))
	w.Resource("maxContainerAllocation", in.MaxSize)
	w.Resource("maxResources", q.MaxResource)
	w.Resource("minResources", q.Minimum)
	if q.Leaf {
		w.Int("numActiveApps", s.AppsRunning)
		w.Int("numPendingApps", s.AppsPending)
	}
	w.Int("pendingContainers", s.PendingContainers)
	w.Bool("preemptable", *q.PreemptionDisabled) // in Fair's reports, as in Hadoop's, it has the opposite meaning
	w.Text("queueName", in.Path)
	w.Int("reservedContainers", s.ReservedContainers)
	w.Resource("reservedResources", s.Reserved)
	w.Text("schedulingPolicy", q.Ordering)
	w.Resource("steadyFairResources", q.SteadyShare)
	if q.Leaf {
		w.Type(leafClass)
	}
	w.Resource("usedResources", s.Allocated)
}
