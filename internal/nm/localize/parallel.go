package localize

import (
	"context"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"heddle/internal/nm/executor"
)

// maxWorkers bounds the threads that one archive keeps busy.
const maxWorkers = 4

// inParallel calls work with each index below count, on several threads that have a user's rights. It stops at the first error.
func inParallel(ctx context.Context, user *executor.User, count int, work func(i int) error) error {
	group, failed := errgroup.WithContext(ctx)
	var taken atomic.Int64
	for range min(runtime.GOMAXPROCS(0), maxWorkers, count) {
		group.Go(func() error {
			return user.Do(func() error {
				for i := int(taken.Add(1)) - 1; i < count; i = int(taken.Add(1)) - 1 {
					if err := failed.Err(); err != nil {
						return err
					}
					if err := work(i); err != nil {
						return err
					}
				}
				return nil
			})
		})
	}
	return group.Wait()
}
