package sched

import (
	"slices"

	"heddle/internal/yarn"
)

// MainPartition is the partition in which the queue uses most memory, or else asks for most. On a tie it is the first.
func (q *Queue) MainPartition() *Partition {
	return slices.MaxFunc(q.accounts, func(a, b *Account) int {
		return slices.Compare(
			[]int64{a.Used[yarn.Memory], a.Pending[yarn.Memory]},
			[]int64{b.Used[yarn.Memory], b.Pending[yarn.Memory]},
		)
	}).Partition
}

// IsIn reports whether the application holds or asks for something in a label's partition, or has its AM there.
func (app *App) IsIn(label string) bool {
	return app.AMPartition.Label == label || slices.ContainsFunc(app.accounts, func(a *Account) bool {
		return a.Partition.Label == label && a.Containers+a.PendingContainers > 0
	})
}

// WaitsIn reports whether a waiting application waits in a label's partition. One that has asked for nothing yet waits in
// that of its AM.
func (app *App) WaitsIn(label string) bool {
	asks := false
	for _, a := range app.accounts {
		if a.PendingContainers > 0 && a.Partition.Label == label {
			return true
		}
		asks = asks || a.PendingContainers > 0
	}
	return !asks && app.AMPartition.Label == label
}
