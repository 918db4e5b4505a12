package rm

import (
	"context"
	"os"
	"time"

	"heddle/internal/conf"
	"heddle/internal/service"
)

// allocationPoll is how often the Fair Scheduler's allocation file is checked for a change.
const allocationPoll = time.Second

// A fileVersion tells one version of a file from the next. It is zero while there is no file.
type fileVersion struct{ modified, size int64 }

func versionOf(path string) fileVersion {
	info, err := os.Stat(path)
	if err != nil {
		return fileVersion{}
	}
	return fileVersion{modified: info.ModTime().UnixNano(), size: info.Size()}
}

// watchAllocationFile reloads the Fair Scheduler's queues when their file changes. It waits until two checks in a row find
// the same version, so that it does not load a file that is still being written. The path is empty under another scheduler.
// Hadoop: AllocationFileLoaderService.
func (a *adminService) watchAllocationFile(path string, loaded fileVersion) service.Func {
	return service.ReadyAtOnce(func(ctx context.Context) error {
		if path == "" {
			return nil
		}
		previous := loaded
		service.Every(ctx, allocationPoll, func() {
			current := versionOf(path)
			if current == previous && current != loaded && current != (fileVersion{}) {
				loaded = current
				a.reloadAllocationFile(ctx, path)
			}
			previous = current
		})
		return nil
	})
}

func (a *adminService) reloadAllocationFile(ctx context.Context, path string) {
	err := a.reload(func(c *conf.Config) error { return a.applyQueues(ctx, c) })
	if err != nil {
		a.log.Warn("reload of "+path+" refused", "reason", err)
		return
	}
	a.log.Info("reload of " + path)
}
