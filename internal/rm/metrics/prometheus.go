package metrics

import (
	"context"
	"net/http"

	"heddle/internal/histogram"
	"heddle/internal/rm/core"
	"heddle/internal/sched"
	"heddle/internal/webapp"
	"heddle/internal/yarn"
)

// queueFigures are all that the metrics say of a queue. The format has each metric for all queues together, so these are kept
// until the end of a scrape.
type queueFigures struct {
	Path                   string
	Stats                  yarn.QueueStats
	Preempted              yarn.Preempted
	Guarantee, MaxCapacity yarn.Resource
	Waits                  *sched.QueueWaits
}

type queue = *queueFigures

// A snapshot is the cluster as one scrape finds it.
type snapshot struct {
	types      yarn.ResourceTypes
	counts     yarn.ClusterMetrics
	partitions []core.PartitionReport
	queues     []queue
	activity   Activity

	inPartitions []queueInPartition
}

// ServePrometheus is the route /metrics.
func (s Source) ServePrometheus(w http.ResponseWriter, r *http.Request) {
	found, err := s.read(r.Context())
	if err != nil {
		webapp.Refuse(w, r, err)
		return
	}
	webapp.Prometheus(found.collect)(w, r)
}

// bytesPerSample is the memory that one line of a scrape takes.
const bytesPerSample = 256

// scrapeBytesPerQueue is the memory that a scrape holds for each queue until it has been sent.
func (s Source) scrapeBytesPerQueue() int {
	const otherSamples = 5                        // submitted, and the four of preemption
	const waitSamples = histogram.WaitBuckets + 4 // the longest wait, and a few reasons
	samples := len(liveApps) + len(endedApps) + len(containers) + len(amounts)*s.Types.Len() + otherSamples + waitSamples
	return samples * bytesPerSample
}

func (s Source) read(ctx context.Context) (*snapshot, error) {
	partitions := s.Partitions()
	readQueue, err := s.ReadQueues(ctx, s.scrapeBytesPerQueue()+s.partitionBytesPerQueue(len(partitions)))
	if err != nil {
		return nil, err
	}
	r := &snapshot{types: s.Types, partitions: partitions, activity: s.Activity()}
	scope := sched.ViewScope{Stats: true, TotalCapacity: true, Children: true, Waits: true}
	if len(partitions) > 1 {
		scope.Labels = core.LabelsOf(partitions)
	}
	for q := range walk(readQueue, func(string) sched.ViewScope { return scope }) {
		r.queues = append(r.queues, &queueFigures{q.Path, q.Stats, q.Preempted, q.TotalGuaranteed, q.TotalMaxCapacity, q.Waits})
		r.inPartitions = appendPartitions(r.inPartitions, q)
	}
	r.counts, err = s.Metrics(ctx)
	return r, err
}

type figure[T any] struct {
	label string
	of    func(queue) T
}

var (
	liveApps = []figure[int64]{
		{"pending", func(q queue) int64 { return q.Stats.AppsPending }},
		{"running", func(q queue) int64 { return q.Stats.AppsRunning }},
	}
	endedApps = []figure[int64]{
		{"finished", func(q queue) int64 { return q.Stats.AppsCompleted }},
		{"failed", func(q queue) int64 { return q.Stats.AppsFailed }},
		{"killed", func(q queue) int64 { return q.Stats.AppsKilled }},
	}
	containers = []figure[int64]{
		{"allocated", func(q queue) int64 { return q.Stats.AllocatedContainers }},
		{"reserved", func(q queue) int64 { return q.Stats.ReservedContainers }},
		{"pending", func(q queue) int64 { return q.Stats.PendingContainers }},
	}
	amounts = []figure[yarn.Resource]{
		{"allocated", func(q queue) yarn.Resource { return q.Stats.Allocated }},
		{"reserved", func(q queue) yarn.Resource { return q.Stats.Reserved }},
		{"pending", func(q queue) yarn.Resource { return q.Stats.Pending }},
		{"available", func(q queue) yarn.Resource { return q.Stats.Available }},
		{"guaranteed", func(q queue) yarn.Resource { return q.Guarantee }},
		{"ceiling", func(q queue) yarn.Resource { return q.MaxCapacity }},
	}
)

// collect gives the Prometheus metrics. No label names a node, user or application, so their number stays small.
func (r *snapshot) collect(m *webapp.Metrics) {
	m.Family("heddle_nodes", "Nodes, by state.")
	m.Add(float64(r.counts.Active), "state", "running")
	m.Add(float64(r.counts.Unhealthy), "state", "unhealthy")
	m.Add(float64(r.counts.Decommissioning), "state", "decommissioning")
	m.Add(float64(r.counts.Decommissioned), "state", "decommissioned")
	m.Add(float64(r.counts.Lost), "state", "lost")
	m.Add(float64(r.counts.Shutdown), "state", "shutdown")

	queues := r.queues
	count := func(n int64) int64 { return n }
	m.Family("heddle_queue_applications_submitted_total", "Applications submitted to a queue and beneath it.")
	for _, q := range queues {
		m.Add(float64(q.Stats.AppsSubmitted), "queue", q.Path)
	}
	addAll(m.Family("heddle_queue_applications_ended_total", "Applications that have ended, by how."), queues, endedApps, count)
	addAll(m.Family("heddle_queue_applications", "Live applications."), queues, liveApps, count)
	addAll(m.Family("heddle_queue_containers", "Containers."), queues, containers, count)
	addAll(m.Family("heddle_queue_memory_bytes", "Memory. The state ceiling is the maximum capacity."), queues, amounts,
		func(r yarn.Resource) int64 { return r[yarn.Memory] << 20 })
	addAll(m.Family("heddle_queue_vcores", "Virtual cores."), queues, amounts, func(r yarn.Resource) int64 { return r[yarn.VCores] })
	if len(r.types) > 0 {
		m.Family("heddle_queue_resource", "Custom resource types.")
	}
	for i, name := range r.types {
		addAll(m, queues, amounts, func(r yarn.Resource) int64 { return r[yarn.FirstCustom+i] }, "resource", name)
	}
	r.collectPartitions(m)
	collectQueuesByPartition(m, r.inPartitions, r.types)
	collectPreempted(m, queues)
	r.collectWaits(m)
	r.activity.collect(m)
}

func (r *snapshot) collectPartitions(m *webapp.Metrics) {
	m.Family("heddle_partition_nodes", "Nodes that can be given containers, by label.")
	for _, p := range r.partitions {
		m.Add(float64(p.Nodes), "label", p.Name)
	}
	m.Family("heddle_partition_resource", "Each resource type, by label. Memory is in MiB.")
	for _, p := range r.partitions {
		for i := range r.types.Len() {
			m.Add(float64(p.Size[i]), "label", p.Name, "resource", r.types.Name(i), "state", "total")
			m.Add(float64(p.Used[i]), "label", p.Name, "resource", r.types.Name(i), "state", "allocated")
			m.Add(float64(p.Pending[i]), "label", p.Name, "resource", r.types.Name(i), "state", "pending")
			m.Add(float64(p.Reserved[i]), "label", p.Name, "resource", r.types.Name(i), "state", "reserved")
		}
	}
}

func collectPreempted(m *webapp.Metrics, queues []queue) {
	m.Family("heddle_queue_preempted_containers_total", "Containers that were preempted from a queue.")
	for _, q := range queues {
		m.Add(float64(q.Preempted.Containers), "queue", q.Path, "role", "task")
		m.Add(float64(q.Preempted.AMs), "queue", q.Path, "role", "master")
	}
	m.Family("heddle_queue_preempted_memory_byte_seconds_total", "Memory that preempted containers had held, times how long.")
	for _, q := range queues {
		m.Add(float64(q.Preempted.MemorySeconds)*(1<<20), "queue", q.Path)
	}
	m.Family("heddle_queue_preempted_vcore_seconds_total", "Virtual cores that preempted containers had held, times how long.")
	for _, q := range queues {
		m.Add(float64(q.Preempted.VCoreSeconds), "queue", q.Path)
	}
}

func addAll[T any](m *webapp.Metrics, queues []queue, figures []figure[T], number func(T) int64, labels ...string) {
	pairs := append([]string{"queue", "", "state", ""}, labels...)
	for _, q := range queues {
		for _, f := range figures {
			pairs[1] = q.Path
			pairs[3] = f.label
			m.Add(float64(number(f.of(q))), pairs...)
		}
	}
}
