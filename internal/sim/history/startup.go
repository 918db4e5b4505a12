package history

import (
	"context"

	"heddle/internal/rm/internalapi"
	"heddle/internal/sched"
)

// The time from an AM's launch to its first task is its start-up, and then perhaps a wait for resources. The simulation
// must find that wait for itself, or no change could remove it. So time counts as start-up only if it is known not to
// have been waiting.

// sampleMillis is how often the ResourceManager samples why an application waits.
const sampleMillis = 1000

// waits is how long an application has waited since its AM's launch, in milliseconds.
type waits struct{ toRegister, forTasks int64 }

// readWaits asks what `heddle why` does, which only Heddle's ResourceManager can answer.
func (a *app) readWaits(ctx context.Context, rm *api) error {
	var why internalapi.Why
	err := rm.get(ctx, &why, nil, "../../.."+internalapi.WhyRoute, a.ID)
	if isRefusal(err) {
		return nil
	}
	a.waits = &waits{}
	for _, w := range why.Waited {
		if w.Reason == string(sched.AMLaunching) {
			a.waits.toRegister += int64(1000 * w.Seconds)
		} else {
			a.waits.forTasks += int64(1000 * w.Seconds)
		}
	}
	forAM := max(a.LaunchTime-a.StartedTime, 0)
	a.waits.forTasks = max(a.waits.forTasks-forAM, 0)
	return err
}

// notWaiting is how much of a time after the AM's launch is certain not to have been a wait for tasks.
func (a *app) notWaiting(millis int64) int64 {
	switch {
	case a.waits == nil:
		return 0
	case a.waits.forTasks == 0:
		return millis
	}
	certain := max(millis-a.waits.forTasks, a.waits.toRegister) - sampleMillis
	return min(max(certain, 0), millis)
}

// timeToFirstTask is the time from the start of the AM's container to that of the first task's, or else to its own end.
func (a *app) timeToFirstTask() int64 {
	if len(a.containers) == 1 {
		return a.containers[0].millis()
	}
	return a.containers[1].StartedTime - a.containers[0].StartedTime
}

// startups holds, for each type of application, the shortest time to a first task among those that never waited for one.
type startups map[string]int64

func shortestStartups(apps []*app) startups {
	shortest := startups{}
	for _, a := range apps {
		if len(a.containers) < 2 || a.clipped || a.waits == nil || a.waits.forTasks > 0 {
			continue
		}
		if best, seen := shortest[a.ApplicationType]; !seen || a.timeToFirstTask() < best {
			shortest[a.ApplicationType] = a.timeToFirstTask()
		}
	}
	return shortest
}

// of is the start-up of an application whose containers are known. An AM that has had no task does all its work in it.
func (s startups) of(a *app) int64 {
	if shortest, known := s[a.ApplicationType]; known && len(a.containers) > 1 {
		return min(shortest, a.timeToFirstTask())
	}
	return a.notWaiting(a.timeToFirstTask())
}
