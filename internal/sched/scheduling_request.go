package sched

import (
	"slices"

	"heddle/internal/yarn"
)

var errConstraintsOff = yarn.ErrRefused.Errorf("placement constraints are disabled; set %s to scheduler", constraintsKey)

// SetConstraints takes the placement constraints that an AM registers with. They hold for its later SchedulingRequests.
func (s *Scheduler) SetConstraints(app *App, constraints []yarn.TaggedConstraint) error {
	if len(constraints) > 0 && s.settings.Constraints == constraintsOff {
		return errConstraintsOff
	}
	for _, given := range constraints {
		if _, err := checkConstraints([]yarn.Constraint{given.Constraint}); err != nil {
			return err
		}
	}
	app.constraints = constraints
	return nil
}

// constraintsFor joins a request's own constraint to each that its AM registered for tags which the request all has.
func (app *App) constraintsFor(r yarn.SchedulingRequest) (constraints []yarn.Constraint) {
	if r.Constraint != nil {
		constraints = append(constraints, *r.Constraint)
	}
	missing := func(tag string) bool { return !slices.Contains(r.Tags, tag) }
	for _, registered := range app.constraints {
		if !slices.ContainsFunc(registered.Tags, missing) {
			constraints = append(constraints, registered.Constraint)
		}
	}
	return constraints
}

// checkSchedulingRequest returns the partition of a SchedulingRequest, or the reason to refuse it.
func (s *Scheduler) checkSchedulingRequest(app *App, r yarn.SchedulingRequest) (*Partition, error) {
	if s.settings.Constraints == constraintsOff {
		return nil, errConstraintsOff
	}
	label, err := checkConstraints(app.constraintsFor(r))
	if err != nil {
		return nil, err
	}
	if _, err := s.normalize(r.Size, app.Queue); err != nil {
		return nil, err
	}
	return s.partitionFor(app.Queue, s.effectiveLabel(app, label))
}

// applySchedulingRequest enters a SchedulingRequest as an ask. An AM sends each once, and never repeats it with a lower
// count, so the count is not lowered by unfetched grants. Hadoop: SingleConstraintAppPlacementAllocator.
func (s *Scheduler) applySchedulingRequest(app *App, r yarn.SchedulingRequest) {
	key := schedulerRequestKey{priority: r.Priority, id: r.RequestID}
	count := r.Count
	if k := app.asks[key]; k != nil && s.settings.Constraints == constraintsAdd {
		count = min(count+k.Count, yarn.MaxCount)
	}
	if count == 0 {
		if k := app.asks[key]; k != nil {
			s.applyAnyRequest(k, k.Size, 0, nil) // the surplus is not released, so unfetched grants are delivered
		}
		return
	}
	k := app.ensureAsk(key)
	if r.Count > 0 {
		p, _ := s.checkSchedulingRequest(app, r) // Validate has passed it
		s.moveAsk(k, p)
		k.spec = &constraintSpec{tags: slices.Compact(slices.Sorted(slices.Values(r.Tags))), constraints: app.constraintsFor(r)}
		s.setDemand(k, s.calc.roundUp(r.Size, s.MaxSize(app.Queue)), count)
	}
}
