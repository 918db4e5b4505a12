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

// timeToFirstTask is the time from the start of the AM's container to that of the first task's, if it is known.
func (a *app) timeToFirstTask() (millis int64, known bool) {
	if len(a.containers) < 2 {
		return 0, false
	}
	return a.containers[1].StartedTime - a.containers[0].StartedTime, true
}

// shortestStartups estimates the AM's start-up time for each type of application, as the shortest time to a first task.
// A longer one may include a wait for resources, which the simulation must find for itself.
func shortestStartups(apps []*app) map[string]int64 {
	shortest := map[string]int64{}
	for _, a := range apps {
		gap, known := a.timeToFirstTask()
		if best, seen := shortest[a.ApplicationType]; known && (!seen || gap < best) {
			shortest[a.ApplicationType] = gap
		}
	}
	return shortest
}

// rebuild makes a stage of each series of consecutive containers that have one size and priority. It fails if two such
// series overlap in time, since stages never do.
func (a *app) rebuild(startup int64) (s jobShape, ok bool) {
	if len(a.containers) == 0 {
		return s, false
	}
	s = jobShape{am: a.containers[0].size(), startup: startup}
	if len(a.containers) == 1 {
		s.startup = a.containers[0].millis()
	}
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

// estimate makes a job with the application's duration and memory-seconds, from an AM of 1 GB and one stage of equal
// tasks. The tasks have one vcore each, and whole gigabytes up to largestMB.
func (a *app) estimate(largestMB int64) jobShape {
	const gb = 1024
	length := a.FinishedTime - a.LaunchTime
	memory := 1000 * float64(a.MemorySeconds) / float64(length)
	vcores := 1000 * float64(a.VCoreSeconds) / float64(length) // on average
	s := jobShape{am: yarn.Size(max(min(gb, int64(memory)), 1), 1), startup: length}
	memory -= gb
	if memory < gb/10 {
		return s
	}
	each := max(min(gb*int64(math.Round(memory/max(vcores-1, 1)/gb)), largestMB/gb*gb), gb)
	tasks := math.Ceil(memory / float64(each))
	duration := int64(float64(length) * memory / (tasks * float64(each)))
	s.startup = length - duration
	s.stages = []stage{{tasks: int(tasks), size: yarn.Size(each, 1), durations: []int64{duration}}}
	return s
}
