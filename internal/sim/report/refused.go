package report

import (
	"heddle/internal/sim"
	"heddle/internal/sim/workload"
	"heddle/internal/yarn"
)

// attributeRefused counts a refused submission in the leaf that it was meant for, in place of the name that it gave.
// Otherwise a queue that refuses half of its jobs would seem to finish them all.
func attributeRefused(results []*sim.Result) {
	leaves := map[string]bool{}
	byName := map[string]string{} // "" if two leaves have that name
	for _, result := range results {
		for _, q := range result.Queues {
			_, name := yarn.SplitQueuePath(q.Path)
			if path, taken := byName[name]; taken && path != q.Path {
				byName[name] = ""
			} else {
				byName[name] = q.Path
			}
			leaves[q.Path] = true
		}
	}
	for _, result := range results {
		placed := map[*workload.Job]string{} // where the job's other submissions went, which follows placement rules too
		for _, job := range result.Jobs {
			if job.Queue != job.Job.Queue {
				placed[job.Job] = job.Queue
			}
		}
		for i := range result.Jobs {
			job := &result.Jobs[i]
			for _, path := range [...]string{job.Queue, placed[job.Job], "root." + job.Queue, byName[job.Queue]} {
				if leaves[path] {
					job.Queue = path
					break
				}
			}
		}
	}
}
