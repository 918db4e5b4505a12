package report

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"heddle/internal/sim"
)

// Changes say who gains and who loses. Each list begins with the greatest gain and ends with the greatest loss.
type Changes struct {
	Queues []Change `json:"queues"` // by where the first run placed each job
	Users  []Change `json:"users"`
	Jobs   []Change `json:"jobs"` // by name
}

// A Change is how some jobs fare in the two runs. The means are over those that finish in both.
type Change struct {
	Name     string     `json:"name"`
	Verdict  string     `json:"verdict"`
	Jobs     int        `json:"jobs"`
	Finished [2]int     `json:"finished"`
	Wait     [2]float64 `json:"meanWait"`
	JobTime  [2]float64 `json:"meanJobTime"`
}

// The verdicts.
const (
	gains = "gains"
	loses = "loses"
	same  = "same"
)

func compare(a, b []sim.Outcome) *Changes {
	return &Changes{
		Queues: changesBy(a, b, func(job *sim.Outcome) string { return job.Queue }),
		Users:  changesBy(a, b, func(job *sim.Outcome) string { return job.Job.User }),
		Jobs:   changesBy(a, b, func(job *sim.Outcome) string { return job.Job.Name }),
	}
}

func changesBy(a, b []sim.Outcome, name func(*sim.Outcome) string) []Change {
	groups := map[string][][2]*sim.Outcome{}
	for i := range a {
		groups[name(&a[i])] = append(groups[name(&a[i])], [2]*sim.Outcome{&a[i], &b[i]})
	}
	changes := []Change{}
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		changes = append(changes, change(name, groups[name]))
	}
	slices.SortStableFunc(changes, func(x, y Change) int {
		return cmp.Or(cmp.Compare(x.dropped(), y.dropped()), cmp.Compare(x.slower(), y.slower()))
	})
	return changes
}

func change(name string, pairs [][2]*sim.Outcome) Change {
	c := Change{Name: name, Jobs: len(pairs)}
	both := 0
	var waits, times [2]float64
	for _, pair := range pairs {
		inBoth := pair[0].Fate == sim.Finished && pair[1].Fate == sim.Finished
		if inBoth {
			both++
		}
		for run, job := range pair {
			if job.Fate == sim.Finished {
				c.Finished[run]++
			}
			if inBoth {
				waits[run] += float64(job.Wait)
				times[run] += float64(job.Time)
			}
		}
	}
	for run := range waits {
		count := float64(max(both, 1))
		c.Wait[run] = seconds(time.Duration(waits[run] / count))
		c.JobTime[run] = seconds(time.Duration(times[run] / count))
	}
	c.Verdict = [...]string{gains, same, loses}[1+cmp.Or(cmp.Compare(c.dropped(), 0), cmp.Compare(c.slower(), 0))]
	return c
}

func (c Change) dropped() int { return c.Finished[0] - c.Finished[1] }

// slower is the rise in mean job time, or 0 if the change is within a second or 1%. It uses the job time and not the
// wait, which does not show work that preemption has undone.
func (c Change) slower() float64 {
	if by := c.JobTime[1] - c.JobTime[0]; math.Abs(by) > max(1, c.JobTime[0]/100) {
		return by
	}
	return 0
}
