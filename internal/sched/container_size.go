package sched

import "heddle/internal/yarn"

// CapToNodes makes the largest node limit the size of an ask from now on. Until then, larger nodes may still join.
func (s *Scheduler) CapToNodes() { s.nodes.capToLargest = true }

// MaxSize is the maximum allocation: the largest container that may be asked for in q, or anywhere if q is nil.
// Hadoop: AbstractYarnScheduler.getMaximumResourceCapability.
func (s *Scheduler) MaxSize(q *Queue) yarn.Resource {
	limit := s.settings.MaxSize
	if q != nil {
		limit = limit.Min(s.policy.MaxSize(q))
	}
	if s.nodes.capToLargest && s.Nodes() > 0 {
		limit = limit.Min(s.nodes.largest)
	}
	return limit
}

// normalize refuses a size above the maximum allocation in any dimension, counted or not, and rounds any other.
func (s *Scheduler) normalize(size yarn.Resource, q *Queue) (yarn.Resource, error) {
	limit := s.MaxSize(q)
	for i := range size {
		if size[i] > limit[i] {
			return size, yarn.ErrInvalidResourceRequest.Errorf(
				"Invalid resource request: %s is %d, and the largest container allowed is %s; %s",
				s.settings.Types.Name(i), size[i], s.settings.Types.Format(limit), s.sizeFix(i, size[i], q))
		}
	}
	return s.calc.roundUp(size, limit), nil
}

// sizeFix says what to do about an amount that is above the maximum allocation.
func (s *Scheduler) sizeFix(dimension int, amount int64, q *Queue) string {
	switch {
	case amount <= s.settings.MaxSize[dimension] && amount > s.policy.MaxSize(q)[dimension]:
		return "ask for less, or raise the maximum allocation of queue " + q.Path
	case amount <= s.settings.MaxSize[dimension]:
		return "no node is that large, so ask for less"
	}
	return "ask for less, or raise " + s.settings.SizeKeys.Maximum(s.settings.Types.Name(dimension))
}

// MinSizeKey names the setting of the first minimum allocation that size is below.
func (s Settings) MinSizeKey(size yarn.Resource) string {
	return s.SizeKeys.Minimum(s.Types.Name(firstAbove(s.MinSize, size)))
}

// MaxSizeKey names the setting of the first maximum allocation that size is above.
func (s Settings) MaxSizeKey(size yarn.Resource) string {
	return s.SizeKeys.Maximum(s.Types.Name(firstAbove(size, s.MaxSize)))
}

func firstAbove(size, limit yarn.Resource) (dimension int) {
	for i := range size {
		if size[i] > limit[i] {
			return i
		}
	}
	return yarn.Memory
}
