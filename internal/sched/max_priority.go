package sched

// SetMaxPriority changes the cap on the priorities that are asked for from here on. Applications keep those that they have.
// Hadoop: AbstractYarnScheduler.setClusterMaxPriority.
func (s *Scheduler) SetMaxPriority(priority int32) { s.settings.MaxPriority = priority }
