package workload

import (
	"cmp"
	"hash/fnv"
	"math"
	"slices"
	"time"
)

// A Rand is a splittable random number. It has no state: the same chain of Sub calls always gives the same number, so a
// draw does not depend on the order in which a scheduler lets tasks start.
type Rand uint64

// Sub derives the i-th of a series of independent Rands. It is one step of SplitMix64.
func (r Rand) Sub(i int) Rand {
	x := uint64(r) + uint64(i+1)*0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return Rand(x ^ x>>31)
}

// Below is a whole number from 0 to n-1.
func (r Rand) Below(n int) int { return int(uint64(r) % uint64(n)) }

// unit is a number strictly between 0 and 1.
func (r Rand) unit() float64 { return (float64(r>>12) + 0.5) / (1 << 52) }

// A Distribution gives the i-th of a series of lengths of time.
type Distribution func(r Rand, i int) time.Duration

func cyclic(lengths ...time.Duration) Distribution {
	return func(_ Rand, i int) time.Duration { return lengths[i%len(lengths)] }
}

// byQuantile makes a Distribution from its quantile function. It rounds to milliseconds, which hides the last bits in
// which processors' logarithms differ.
func byQuantile(quantile func(p float64) float64) Distribution {
	return func(r Rand, i int) time.Duration {
		return time.Duration(min(quantile(r.Sub(i).unit()), float64(Longest))).Round(time.Millisecond)
	}
}

func uniform(lo, hi time.Duration) Distribution {
	return byQuantile(func(p float64) float64 { return float64(lo) + p*float64(hi-lo) })
}

func exponential(mean float64) Distribution {
	return byQuantile(func(p float64) float64 { return -mean * math.Log(p) })
}

func lognormal(median, p95 time.Duration) Distribution {
	spread := math.Log(float64(p95)/float64(median)) / math.Erfinv(2*0.95-1)
	return byQuantile(func(p float64) float64 { return float64(median) * math.Exp(spread*math.Erfinv(2*p-1)) })
}

// An Arrival is one submission of a job.
type Arrival struct {
	Job    *Job
	At     time.Duration
	Number int  // among the job's submissions, from 0
	Rand   Rand // the source of every draw for this submission
}

// Arrivals lists every submission, in order of time and then of the file. A job's draws follow from its name, so
// adding a job leaves the others as they were.
func (w *Workload) Arrivals(seed uint64) (all []Arrival, err error) {
	sameName := map[string]int{}
	tasks := 0
	for _, job := range w.Jobs {
		name := fnv.New64a()
		name.Write([]byte(job.Name))
		random := Rand(name.Sum64() ^ uint64(Rand(seed).Sub(0))).Sub(sameName[job.Name])
		sameName[job.Name]++
		times := job.times(random.Sub(0), maxArrivals+1-len(all))
		for i, at := range times {
			all = append(all, Arrival{job, at, i, random.Sub(1 + i)})
		}
		for _, stage := range job.Stages {
			tasks += len(times) * stage.Tasks * max(stage.Locality.locations(), 1) // the AM lists a task under each of its locations
		}
		switch {
		case len(all) > maxArrivals || tasks > maxAllTasks:
			return nil, errorAt(w.FileOf(job), job.Line, "submit it less often, or simulate a shorter time",
				"job %q takes the workload past its limit of %d submissions or %d tasks, each counted once for every host or rack that it prefers",
				job.Name, maxArrivals, maxAllTasks)
		case job.Log == nil && len(times) > 0 && times[len(times)-1] > Longest:
			return nil, w.Errorf(job.Line, "lower repeat, or add until", "job %q is still arriving after 366 days", job.Name)
		}
	}
	slices.SortStableFunc(all, func(a, b Arrival) int { return cmp.Compare(a.At, b.At) })
	return all, nil
}

// times lists the job's submission times. It stops at limit of them, and after the first that is beyond Longest.
func (j *Job) times(random Rand, limit int) (times []time.Duration) {
	if j.every == nil {
		for _, at := range j.at {
			times = append(times, slices.Repeat([]time.Duration{at}, min(max(j.repeat, 1), limit-len(times)))...)
		}
		return times
	}
	at := j.at[0]
	draws := 0
	if j.random {
		at += j.every(random, 0)
		draws = 1
	}
	for len(times) < min(cmp.Or(j.repeat, limit), limit) && (j.until == 0 || at < j.until) {
		times = append(times, at)
		if at > Longest {
			break
		}
		at += j.every(random, draws)
		draws++
	}
	return times
}
