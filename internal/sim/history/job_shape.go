package history

import (
	"math"

	"heddle/internal/yarn"
)

// A jobShape is a guess at what an application asked for. Times are in milliseconds.
type jobShape struct {
	am      yarn.Resource
	startup int64
	stages  []stage
}

type stage struct {
	tasks     int
	size      yarn.Resource
	priority  int32
	durations []int64 // of each task, or one for all
	end       int64
}

func (c container) size() yarn.Resource { return yarn.Size(c.AllocatedMB, max(c.AllocatedVCores, 1)) }

// shape guesses what the application asked for, from its containers if it can.
func (a *app) shape(known startups, largestMB int64) (s jobShape, rebuilt bool) {
	pending := a.pending()
	if a.LaunchTime <= 0 { // it waits for its AM
		return jobShape{am: pending[0].size}, true
	}
	s, rebuilt = a.rebuild(known)
	if !rebuilt {
		s = a.estimate(largestMB)
	}
	if len(s.stages) == 0 && len(pending) > 0 && a.waits == nil {
		s.startup = 0
	}
	for _, st := range pending {
		if last := len(s.stages) - 1; rebuilt && last >= 0 && s.stages[last].size == st.size {
			s.stages[last].tasks += st.tasks
			s.stages[last].durations = append(s.stages[last].durations, make([]int64, st.tasks)...)
		} else {
			st.durations = make([]int64, st.tasks)
			s.stages = append(s.stages, st)
		}
	}
	return s, rebuilt
}

// pending is the containers that a running application still asks for. They are played as taking no time, so that it
// waits for them in the simulation too.
func (a *app) pending() (stages []stage) {
	const mostTasks = 10_000 // more would only lengthen the file
	for _, r := range a.ResourceRequests {
		if a.running && r.ResourceName == yarn.Anywhere && r.NumContainers > 0 {
			size := yarn.Size(max(r.Capability.Memory, 1), max(r.Capability.VCores, 1))
			stages = append(stages, stage{tasks: min(r.NumContainers, mostTasks), size: size})
		}
	}
	return stages
}

// rebuild makes a stage of each series of consecutive containers that have one size and priority. It fails if two such
// series overlap in time, since stages never do.
func (a *app) rebuild(known startups) (s jobShape, ok bool) {
	if len(a.containers) == 0 {
		return s, false
	}
	s = jobShape{am: a.containers[0].size(), startup: known.of(a)}
	for _, c := range a.containers[1:] {
		last := len(s.stages) - 1
		if last < 0 || s.stages[last].size != c.size() || s.stages[last].priority != c.Priority {
			if last >= 0 && c.StartedTime < s.stages[last].end {
				return s, false
			}
			s.stages = append(s.stages, stage{size: c.size(), priority: c.Priority})
			last++
		}
		st := &s.stages[last]
		st.tasks++
		st.durations = append(st.durations, c.millis())
		st.end = max(st.end, c.FinishedTime)
	}
	return s, true
}

// estimate makes a job with the application's memory-seconds, from an AM of 1 GB and one stage of equal tasks. The
// tasks have one vcore each, and whole gigabytes up to largestMB. It has the application's duration too, less what may
// have been waiting.
func (a *app) estimate(largestMB int64) jobShape {
	const gb = 1024
	length := max(a.FinishedTime-a.LaunchTime, 1)
	memory := 1000 * float64(a.MemorySeconds) / float64(length)
	vcores := 1000 * float64(a.VCoreSeconds) / float64(length) // on average
	s := jobShape{am: yarn.Size(max(min(gb, int64(memory)), 1), 1), startup: length}
	memory -= gb
	if memory < gb/10 {
		if a.waits != nil {
			s.startup = a.notWaiting(length)
		}
		return s
	}
	each := max(min(gb*int64(math.Round(memory/max(vcores-1, 1)/gb)), largestMB/gb*gb), gb)
	tasks := math.Ceil(memory / float64(each))
	s.startup = a.notWaiting(length - int64(float64(length)*memory/(tasks*float64(each))))
	duration := int64(float64(1000*a.MemorySeconds-gb*s.startup) / (gb + tasks*float64(each)))
	s.stages = []stage{{tasks: int(tasks), size: yarn.Size(each, 1), durations: []int64{duration}}}
	return s
}
