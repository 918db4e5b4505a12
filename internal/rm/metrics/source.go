// Package metrics gives the ResourceManager's figures to monitoring: as the beans that Hadoop's exporters read from
// /jmx, and as Prometheus metrics. Both are read from the scheduler at the time of the request, one queue after another.
package metrics

import (
	"context"
	"iter"

	"heddle/internal/rm/core"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// Daemon is what the figures are read from.
type Daemon interface {
	Metrics(ctx context.Context) (yarn.ClusterMetrics, error)
	NodePages(ctx context.Context, states []yarn.NodeState) iter.Seq2[[]yarn.NodeReport, error]
	Totals() (size yarn.Resource, stats yarn.QueueStats)
	Partitions() []core.PartitionReport
	Activity() Activity
	// ReadQueues waits until the memory budget admits a walk over the queues, by a caller that keeps keptPerQueue bytes of each.
	ReadQueues(ctx context.Context, keptPerQueue int) (core.QueueReader, error)
}

// A Source is a daemon, and what holds for as long as it runs.
type Source struct {
	Daemon
	Types yarn.ResourceTypes
}

// walk yields the queues, parents first. Each is valid only until the next. Every scope must include Children.
func walk(readQueue core.QueueReader, scopeFor func(path string) sched.ViewScope) iter.Seq[*sched.QueueView] {
	return func(yield func(*sched.QueueView) bool) {
		var q sched.QueueView
		for stack := []string{sched.RootName}; len(stack) > 0; {
			path := stack[len(stack)-1]
			stack = stack[:len(stack)-1]
			if !readQueue(path, scopeFor(path), &q) {
				continue
			}
			if !yield(&q) {
				return
			}
			for i := len(q.Children) - 1; i >= 0; i-- {
				stack = append(stack, q.Children[i].Path)
			}
		}
	}
}
