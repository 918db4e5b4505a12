package wire

import (
	"slices"

	pb "heddle/internal/pb/yarnpb"
	"heddle/internal/yarn"
)

func (e *encoder) nodeReport(r *yarn.NodeReport) *pb.NodeReportProto {
	return &pb.NodeReportProto{
		NodeId:                e.nodeID(&r.ID),
		HttpAddress:           &r.HTTPAddress,
		RackName:              &r.Rack,
		NodeState:             (*pb.NodeStateProto)(&r.State),
		Capability:            e.resource(r.Size),
		Used:                  e.resource(r.Used),
		NumContainers:         &r.Containers,
		HealthReport:          &r.HealthReport,
		LastHealthReportTime:  millis(r.HealthChecked),
		NodeLabels:            r.Labels,
		NodeAttributes:        encodeAll(e, r.Attributes, (*encoder).attribute),
		NodeUtilization:       encodeUtilization(&r.NodeUse),
		ContainersUtilization: encodeUtilization(&r.ContainersUse),
		Implementation:        unlessZero(r.Software.Implementation),
		ImplementationVersion: unlessZero(r.Software.Version),
		NmVersion:             unlessZero(r.Software.HadoopVersion),
	}
}

func (d *decoder) nodeReport(p *pb.NodeReportProto) yarn.NodeReport {
	return yarn.NodeReport{
		ID:            reportedNodeID(p.GetNodeId()),
		HTTPAddress:   p.GetHttpAddress(),
		Rack:          p.GetRackName(),
		State:         yarn.NodeState(p.GetNodeState()),
		Size:          d.amount(p.GetCapability()),
		Used:          d.amount(p.GetUsed()),
		Containers:    p.GetNumContainers(),
		HealthReport:  p.GetHealthReport(),
		HealthChecked: yarn.FromEpochMillis(p.GetLastHealthReportTime()),
		Labels:        p.GetNodeLabels(),
		Attributes:    d.attributes(p.GetNodeAttributes()),
		NodeUse:       utilization(p.GetNodeUtilization()),
		ContainersUse: utilization(p.GetContainersUtilization()),
		Software: yarn.NodeSoftware{
			Implementation: p.GetImplementation(), Version: p.GetImplementationVersion(), HadoopVersion: p.GetNmVersion(),
		},
	}
}

func (*encoder) metrics(m yarn.ClusterMetrics) *pb.GetClusterMetricsResponseProto {
	return &pb.GetClusterMetricsResponseProto{ClusterMetrics: &pb.YarnClusterMetricsProto{
		NumNodeManagers: &m.Nodes, NumActiveNms: &m.Active,
		NumDecommissioningNms: &m.Decommissioning, NumDecommissionedNms: &m.Decommissioned,
		NumLostNms: &m.Lost, NumUnhealthyNms: &m.Unhealthy,
		NumRebootedNms: &m.Rebooted, NumShutdownNms: &m.Shutdown,
	}}
}

func (*decoder) metrics(response *pb.GetClusterMetricsResponseProto) yarn.ClusterMetrics {
	p := response.GetClusterMetrics()
	return yarn.ClusterMetrics{
		Nodes: p.GetNumNodeManagers(), Active: p.GetNumActiveNms(),
		Decommissioning: p.GetNumDecommissioningNms(), Decommissioned: p.GetNumDecommissionedNms(),
		Lost: p.GetNumLostNms(), Unhealthy: p.GetNumUnhealthyNms(),
		Rebooted: p.GetNumRebootedNms(), Shutdown: p.GetNumShutdownNms(),
	}
}

func (*encoder) queueQuery(q yarn.QueueQuery) *pb.GetQueueInfoRequestProto {
	return &pb.GetQueueInfoRequestProto{
		QueueName: &q.Name, IncludeApplications: &q.Apps, IncludeChildQueues: &q.Children, Recursive: &q.Recursive,
	}
}

func (d *decoder) queueQuery(p *pb.GetQueueInfoRequestProto) yarn.QueueQuery {
	return yarn.QueueQuery{
		Name: d.text("queueName", p.GetQueueName(), maxQueue),
		Apps: p.GetIncludeApplications(), Children: p.GetIncludeChildQueues(), Recursive: p.GetRecursive(),
	}
}

func (e *encoder) queueReport(r *yarn.QueueReport) *pb.QueueInfoProto {
	if r == nil {
		return nil
	}
	p := &pb.QueueInfoProto{
		QueueName:       &r.Name,
		QueuePath:       &r.Path,
		SchedulerType:   &r.Policy,
		State:           (*pb.QueueStateProto)(&r.State),
		Capacity:        &r.Capacity,
		MaximumCapacity: &r.MaxCapacity,
		CurrentCapacity: &r.CurrentCapacity,
		Weight:          &r.Weight,
		MaxParallelApps: &r.MaxParallelApps,
		QueueStatistics: encodeQueueStats(&r.Stats),
		ChildQueues:     encodeAll(e, r.Children, (*encoder).queueReport),
		Applications:    encodeAll(e, r.Apps, (*encoder).appReport),

		AccessibleNodeLabels:         r.Labels,
		DefaultNodeLabelExpression:   unlessZero(r.DefaultLabel),
		QueueConfigurationsMap:       encodeAll(e, r.Partitions, (*encoder).queuePartition),
		PreemptionDisabled:           r.PreemptionDisabled,
		IntraQueuePreemptionDisabled: r.IntraQueuePreemptionDisabled,
	}
	if s := r.Shares; s != nil {
		p.MinResourceMemory, p.MinResourceVcore = e.pair(s.Min)
		p.MaxResourceMemory, p.MaxResourceVcore = e.pair(s.Max)
		p.SteadyFairShareMemory, p.SteadyFairShareVcore = e.pair(s.Steady)
		p.ReservedResourceMemory, p.ReservedResourceVcore = e.pair(r.Stats.Reserved)
		p.MaxRunningApp = &s.MaxRunningApps
	}
	return p
}

func (e *encoder) pair(r yarn.Resource) (memory *int64, vcores *int32) {
	p := e.resource(r)
	return p.Memory, p.VirtualCores
}

func (d *decoder) queueReport(p *pb.QueueInfoProto) yarn.QueueReport {
	return yarn.QueueReport{
		Name:            p.GetQueueName(),
		Path:            p.GetQueuePath(),
		Policy:          p.GetSchedulerType(),
		State:           yarn.QueueState(p.GetState()),
		Capacity:        p.GetCapacity(),
		MaxCapacity:     p.GetMaximumCapacity(),
		CurrentCapacity: p.GetCurrentCapacity(),
		Weight:          p.GetWeight(),
		MaxParallelApps: p.GetMaxParallelApps(),
		Stats:           queueStats(p.GetQueueStatistics()),
		Children:        decodeAll(d, p.GetChildQueues(), (*decoder).queueReport),
		Apps:            decodeAll(d, p.GetApplications(), (*decoder).appReport),

		Labels:                       p.GetAccessibleNodeLabels(),
		DefaultLabel:                 p.GetDefaultNodeLabelExpression(),
		Partitions:                   decodeAll(d, p.GetQueueConfigurationsMap(), (*decoder).queuePartition),
		PreemptionDisabled:           p.PreemptionDisabled,
		IntraQueuePreemptionDisabled: p.IntraQueuePreemptionDisabled,
		Shares:                       queueShares(p),
	}
}

func queueShares(p *pb.QueueInfoProto) *yarn.QueueShares {
	if p.MaxResourceMemory == nil {
		return nil
	}
	return &yarn.QueueShares{
		Min:            yarn.Size(p.GetMinResourceMemory(), int64(p.GetMinResourceVcore())),
		Max:            yarn.Size(p.GetMaxResourceMemory(), int64(p.GetMaxResourceVcore())),
		Steady:         yarn.Size(p.GetSteadyFairShareMemory(), int64(p.GetSteadyFairShareVcore())),
		MaxRunningApps: p.GetMaxRunningApp(),
	}
}

func (e *encoder) queuePartition(q *yarn.QueuePartition) *pb.QueueConfigurationsMapProto {
	return &pb.QueueConfigurationsMapProto{PartitionName: &q.Label, QueueConfigurations: &pb.QueueConfigurationsProto{
		Capacity: &q.Capacity, AbsoluteCapacity: &q.AbsoluteCapacity,
		MaxCapacity: &q.MaxCapacity, AbsoluteMaxCapacity: &q.AbsoluteMaxCapacity, MaxAmPercentage: &q.AMShare,
		EffectiveMinCapacity: e.resource(q.EffectiveMin), EffectiveMaxCapacity: e.resource(q.EffectiveMax),
		ConfiguredMinCapacity: e.resource(q.ConfiguredMin), ConfiguredMaxCapacity: e.resource(q.ConfiguredMax),
	}}
}

func (d *decoder) queuePartition(entry *pb.QueueConfigurationsMapProto) yarn.QueuePartition {
	p := entry.GetQueueConfigurations()
	return yarn.QueuePartition{
		Label:    entry.GetPartitionName(),
		Capacity: p.GetCapacity(), AbsoluteCapacity: p.GetAbsoluteCapacity(),
		MaxCapacity: p.GetMaxCapacity(), AbsoluteMaxCapacity: p.GetAbsoluteMaxCapacity(), AMShare: p.GetMaxAmPercentage(),
		EffectiveMin: d.amount(p.GetEffectiveMinCapacity()), EffectiveMax: d.amount(p.GetEffectiveMaxCapacity()),
		ConfiguredMin: d.amount(p.GetConfiguredMinCapacity()), ConfiguredMax: d.amount(p.GetConfiguredMaxCapacity()),
	}
}

func encodeQueueStats(s *yarn.QueueStats) *pb.QueueStatisticsProto {
	return &pb.QueueStatisticsProto{
		NumAppsSubmitted: &s.AppsSubmitted, NumAppsRunning: &s.AppsRunning, NumAppsPending: &s.AppsPending,
		NumAppsCompleted: &s.AppsCompleted, NumAppsKilled: &s.AppsKilled, NumAppsFailed: &s.AppsFailed,
		NumActiveUsers:      &s.ActiveUsers,
		AllocatedContainers: &s.AllocatedContainers,
		PendingContainers:   &s.PendingContainers,
		ReservedContainers:  &s.ReservedContainers,

		AvailableMemoryMb: &s.Available[yarn.Memory], AvailableVcores: &s.Available[yarn.VCores],
		AllocatedMemoryMb: &s.Allocated[yarn.Memory], AllocatedVcores: &s.Allocated[yarn.VCores],
		PendingMemoryMb: &s.Pending[yarn.Memory], PendingVcores: &s.Pending[yarn.VCores],
		ReservedMemoryMb: &s.Reserved[yarn.Memory], ReservedVcores: &s.Reserved[yarn.VCores],
	}
}

func queueStats(p *pb.QueueStatisticsProto) yarn.QueueStats {
	return yarn.QueueStats{
		AppsSubmitted: p.GetNumAppsSubmitted(), AppsRunning: p.GetNumAppsRunning(), AppsPending: p.GetNumAppsPending(),
		AppsCompleted: p.GetNumAppsCompleted(), AppsKilled: p.GetNumAppsKilled(), AppsFailed: p.GetNumAppsFailed(),
		ActiveUsers:         p.GetNumActiveUsers(),
		AllocatedContainers: p.GetAllocatedContainers(),
		PendingContainers:   p.GetPendingContainers(),
		ReservedContainers:  p.GetReservedContainers(),

		Available: yarn.Size(p.GetAvailableMemoryMb(), p.GetAvailableVcores()),
		Allocated: yarn.Size(p.GetAllocatedMemoryMb(), p.GetAllocatedVcores()),
		Pending:   yarn.Size(p.GetPendingMemoryMb(), p.GetPendingVcores()),
		Reserved:  yarn.Size(p.GetReservedMemoryMb(), p.GetReservedVcores()),
	}
}

func (*encoder) queueRights(r *yarn.QueueUserACLInfo) *pb.QueueUserACLInfoProto {
	p := &pb.QueueUserACLInfoProto{QueueName: &r.Queue}
	if r.Submit {
		p.UserAcls = append(p.UserAcls, pb.QueueACLProto_QACL_SUBMIT_APPLICATIONS)
	}
	if r.Administer {
		p.UserAcls = append(p.UserAcls, pb.QueueACLProto_QACL_ADMINISTER_QUEUE)
	}
	return p
}

func (*decoder) queueRights(p *pb.QueueUserACLInfoProto) yarn.QueueUserACLInfo {
	return yarn.QueueUserACLInfo{
		Queue:      p.GetQueueName(),
		Submit:     slices.Contains(p.GetUserAcls(), pb.QueueACLProto_QACL_SUBMIT_APPLICATIONS),
		Administer: slices.Contains(p.GetUserAcls(), pb.QueueACLProto_QACL_ADMINISTER_QUEUE),
	}
}
