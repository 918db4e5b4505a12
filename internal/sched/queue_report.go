package sched

import "heddle/internal/yarn"

// Report renders the view as Hadoop's QueueInfo, for RPC, without children or applications. The view must have Stats and
// at least one partition. The plain capacities are those of the first.
func (v *QueueView) Report() yarn.QueueReport {
	first := &v.Partitions[0]
	report := yarn.QueueReport{
		Name:            v.Name,
		Path:            v.Path,
		Policy:          v.Policy,
		State:           v.State,
		Capacity:        first.RelativeCapacity,
		MaxCapacity:     first.RelativeMax,
		CurrentCapacity: first.UsedCapacity,
		Weight:          first.Weight,
		MaxParallelApps: v.MaxParallelApps,
		Stats:           v.Stats,
	}
	switch v.Policy {
	case CapacityScheduler:
		v.completeCapacityReport(&report)
	case FairScheduler:
		v.completeFairReport(&report)
	}
	return report
}

// Hadoop: CSQueueInfoProvider.
func (v *QueueView) completeCapacityReport(report *yarn.QueueReport) {
	report.Labels = v.AccessibleLabels
	report.DefaultLabel = v.DefaultLabel
	report.PreemptionDisabled = new(!v.Preemptable)
	report.IntraQueuePreemptionDisabled = new(!v.IntraQueuePreemptable)
	report.Partitions = make([]yarn.QueuePartition, 0, len(v.Partitions))
	for i := range v.Partitions {
		p := &v.Partitions[i]
		if !v.MayUse(p.Label) {
			continue
		}
		report.Partitions = append(report.Partitions, yarn.QueuePartition{
			Label:               p.Label,
			Capacity:            p.RelativeCapacity,
			AbsoluteCapacity:    p.AbsoluteCapacity,
			MaxCapacity:         p.RelativeMax,
			AbsoluteMaxCapacity: p.AbsoluteMax,
			AMShare:             p.MaxAMPercent,
			EffectiveMin:        p.Guaranteed,
			EffectiveMax:        p.MaxCapacity,
			ConfiguredMin:       p.ConfiguredMin,
			ConfiguredMax:       p.ConfiguredMax,
		})
	}
}

// Hadoop: FSQueue.getQueueInfo.
func (v *QueueView) completeFairReport(report *yarn.QueueReport) {
	p := &v.Partitions[0]
	report.Name = v.Path
	report.Capacity = p.AbsoluteCapacity
	report.MaxCapacity = p.AbsoluteMax
	report.PreemptionDisabled = new(v.Preemptable) // Hadoop's Fair has this the wrong way round, and clients expect that
	report.Shares = &yarn.QueueShares{
		Min:            p.Guaranteed,
		Max:            p.ConfiguredMax, // as in Hadoop, this ignores a lower maximum of an ancestor
		Steady:         p.SteadyFairShare,
		MaxRunningApps: v.MaxParallelApps,
	}
}
