package metrics

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"heddle/internal/rm/core"
	"heddle/internal/sched"
	"heddle/internal/webapp"
	"heddle/internal/yarn"
)

// Service is the daemon's name in those of its beans.
const Service = "ResourceManager"

// Beans gives ClusterMetrics, RMNMInfo, and QueueMetrics for each queue.
func (s Source) Beans(ctx context.Context, to *webapp.Beans) error {
	readQueue, err := s.ReadQueues(ctx, 0)
	if err != nil {
		return err
	}
	if err := s.clusterBean(ctx, to); err != nil {
		return err
	}
	if err := s.nodesBean(ctx, to); err != nil {
		return err
	}
	return s.queueBeans(readQueue, to)
}

func (s Source) clusterBean(ctx context.Context, to *webapp.Beans) error {
	c, err := s.Metrics(ctx)
	if err != nil {
		return err
	}
	size, _ := s.Totals()
	return to.Add(webapp.Bean(Service, "ClusterMetrics", webapp.Object{
		"tag.ClusterMetrics": Service, "tag.Context": "yarn",
		"NumActiveNMs": c.Active, "NumDecommissioningNMs": c.Decommissioning, "NumDecommissionedNMs": c.Decommissioned,
		"NumLostNMs": c.Lost, "NumUnhealthyNMs": c.Unhealthy, "NumRebootedNMs": c.Rebooted, "NumShutdownNMs": c.Shutdown,
		"CapabilityMB": size[yarn.Memory], "CapabilityVirtualCores": size[yarn.VCores],
	}))
}

// nodesBean has JSON in a string, as in Hadoop.
func (s Source) nodesBean(ctx context.Context, to *webapp.Beans) error {
	const short = "RMNMInfo"
	name := webapp.BeanName(Service, short)
	return to.Write(name, func(e *webapp.Encoder) error {
		err := e.QuotedList("LiveNodeManagers", func(list *webapp.Encoder) error { return s.liveNodes(ctx, list) })
		e.Text("modelerType", short)
		e.Text("name", name)
		return err
	})
}

func (s Source) liveNodes(ctx context.Context, e *webapp.Encoder) error {
	for page, err := range s.NodePages(ctx, []yarn.NodeState{yarn.NodeRunning, yarn.NodeUnhealthy, yarn.NodeDecommissioning}) {
		if err != nil {
			return err
		}
		for i := range page {
			n := &page[i]
			e.Item()
			e.Int("AvailableMemoryMB", n.Size[yarn.Memory]-n.Used[yarn.Memory])
			e.Text("HealthReport", n.HealthReport)
			e.Text("HostName", n.ID.Host)
			e.Int("LastHealthUpdate", yarn.EpochMillis(n.HealthChecked))
			e.Text("NodeHTTPAddress", n.HTTPAddress)
			e.Text("NodeId", n.ID.String())
			e.Text("NodeManagerVersion", n.Software.HadoopVersion)
			e.Int("NumContainers", int64(n.Containers))
			e.Text("Rack", n.Rack)
			e.Text("State", n.State.String())
			e.Int("UsedMemoryMB", n.Used[yarn.Memory])
			e.Close()
		}
	}
	return nil
}

// A queueBean is what the attributes of QueueMetrics are taken from. The fractions, fair shares and AM limits are those
// of the default partition.
type queueBean struct {
	name, short, path      string
	stats                  yarn.QueueStats
	preempted              yarn.Preempted
	guarantee, maxCapacity yarn.Resource
	in                     sched.PartitionView
}

func queueBeanName(path string) string {
	name := []byte("QueueMetrics")
	level := 0
	for part := range strings.SplitSeq(path, ".") {
		name = strconv.AppendInt(append(name, ",q"...), int64(level), 10)
		name = append(append(name, '='), part...)
		level++
	}
	return string(name)
}

func (s Source) queueBeans(readQueue core.QueueReader, to *webapp.Beans) error {
	var bean queueBean
	var attributes []attribute
	wholeBean := sched.ViewScope{Stats: true, TotalCapacity: true, Children: true, Labels: []string{""}, AMLimits: true}
	scopeFor := func(path string) sched.ViewScope {
		bean.short = queueBeanName(path)
		bean.name = webapp.BeanName(Service, bean.short)
		if to.Selects(bean.name) {
			return wholeBean
		}
		return sched.ViewScope{Children: true}
	}
	for q := range walk(readQueue, scopeFor) {
		if len(q.Partitions) == 0 { // its bean is not selected
			continue
		}
		if attributes == nil {
			attributes = bean.attributes(q.Policy, s.Types)
		}
		bean.path = q.Path
		bean.stats = q.Stats
		bean.preempted = q.Preempted
		bean.in = q.Partitions[0]
		bean.guarantee = q.TotalGuaranteed
		bean.maxCapacity = q.TotalMaxCapacity
		err := to.Write(bean.name, func(e *webapp.Encoder) error {
			for _, a := range attributes {
				a.write(e, a.name)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

type attribute struct {
	name  string
	write func(e *webapp.Encoder, name string)
}

// attributes are in order of name. They write what b holds when they are called, so one list serves for all queues.
func (b *queueBean) attributes(policy string, types yarn.ResourceTypes) (list []attribute) {
	add := func(name string, write func(*webapp.Encoder, string)) { list = append(list, attribute{name, write}) }
	s := &b.stats
	preempted := &b.preempted
	texts := map[string]*string{"name": &b.name, "modelerType": &b.short, "tag.Queue": &b.path, "tag.Context": new("yarn")}
	counts := map[string]*int64{
		"AppsSubmitted": &s.AppsSubmitted, "AppsRunning": &s.AppsRunning, "AppsPending": &s.AppsPending, "AppsCompleted": &s.AppsCompleted,
		"AppsKilled": &s.AppsKilled, "AppsFailed": &s.AppsFailed, "ActiveUsers": &s.ActiveUsers,
		"AllocatedContainers": &s.AllocatedContainers, "PendingContainers": &s.PendingContainers,
		"ReservedContainers":         &s.ReservedContainers,
		"AggregateMemoryMBPreempted": &preempted.Size[yarn.Memory], "AggregateVcoresPreempted": &preempted.Size[yarn.VCores],
		"AggregateMemoryMBSecondsPreempted": &preempted.MemorySeconds, "AggregateVcoreSecondsPreempted": &preempted.VCoreSeconds,
	}
	add("AggregateContainersPreempted", func(e *webapp.Encoder, name string) { e.Int(name, int64(preempted.Containers+preempted.AMs)) })
	amounts := map[string]*yarn.Resource{
		"Allocated": &s.Allocated, "Available": &s.Available, "Pending": &s.Pending, "Reserved": &s.Reserved,
	}
	for i, custom := range types {
		for state, amount := range amounts {
			counts[state+"Resource."+custom] = &amount[yarn.FirstCustom+i]
		}
	}
	var fractions map[string]*float32
	switch policy {
	case sched.CapacityScheduler:
		maps.Copy(amounts, map[string]*yarn.Resource{
			"Guaranteed": &b.guarantee, "MaxCapacity": &b.maxCapacity, "AMResourceLimit": &b.in.AMLimit, "UsedAMResource": &b.in.AMCharged,
		})
		fractions = map[string]*float32{
			"GuaranteedCapacity": &b.in.RelativeCapacity, "GuaranteedAbsoluteCapacity": &b.in.AbsoluteCapacity,
			"MaxCapacity": &b.in.RelativeMax, "MaxAbsoluteCapacity": &b.in.AbsoluteMax,
		}
		add("UsedCapacity", func(e *webapp.Encoder, name string) { e.Float(name, webapp.Percent(b.in.UsedCapacity)/100) })
	case sched.FairScheduler:
		maps.Copy(amounts, map[string]*yarn.Resource{
			"FairShare": &b.in.FairShare, "SteadyFairShare": &b.in.SteadyFairShare, "MinShare": &b.guarantee, "MaxShare": &b.maxCapacity,
			"MaxAMShare": &b.in.AMLimit, "AmResourceUsage": &b.in.AMCharged,
		})
	}
	for name, amount := range amounts {
		counts[name+"MB"] = &amount[yarn.Memory]
		counts[name+"VCores"] = &amount[yarn.VCores]
	}
	for name, text := range texts {
		add(name, func(e *webapp.Encoder, name string) { e.Text(name, *text) })
	}
	for name, count := range counts {
		add(name, func(e *webapp.Encoder, name string) { e.Int(name, *count) })
	}
	for name, fraction := range fractions {
		add(name, func(e *webapp.Encoder, name string) { e.Float(name, *fraction) })
	}
	slices.SortFunc(list, func(a, b attribute) int { return strings.Compare(a.name, b.name) })
	for i := range list { // the name of a custom type may need escaping
		quoted, _ := json.Marshal(list[i].name) // a string always encodes
		list[i].name = string(quoted[1 : len(quoted)-1])
	}
	return list
}
