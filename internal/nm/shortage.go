package nm

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

	"heddle/internal/nm/launch"
	"heddle/internal/nm/limits"
	"heddle/internal/service"
	"heddle/internal/yarn"
)

const (
	shortageRetry = 100 * time.Millisecond
	// shortageTimeout is how long a container waits for processes or file descriptors, before it is aborted so that its
	// AM can try another node.
	shortageTimeout = 5 * time.Minute
	// refusalsInARow is how many forks must fail before a container is blamed for a limit that the node cannot read.
	refusalsInARow = 10
)

// isShortage reports whether an error says only that the node is out of processes or file descriptors.
func isShortage(err error) bool {
	return launch.IsShortage(err) || errors.Is(err, limits.ErrProcessLimit)
}

// retryTransient repeats a step of a container's start while it fails for lack of disk space, processes or file
// descriptors, which other containers may have used up.
func (c *container) retryTransient(ctx context.Context, step func() error) error {
	return c.m.disks.retryFullDisk(ctx, func() error { return c.retryShortage(ctx, step) })
}

// retryShortage repeats a step of a container's start while the node is out of processes or file descriptors.
func (c *container) retryShortage(ctx context.Context, step func() error) error {
	deadline := time.Now().Add(shortageTimeout)
	refusals := 0
	for tries := 1; ctx.Err() == nil; tries++ {
		err := step()
		if !isShortage(err) || time.Now().After(deadline) {
			return err
		}
		if tries == 1 {
			c.m.log.Warn("a container waits, because the node is out of processes or file descriptors", "container", c.ID, "cause", err)
		}
		refusals++
		if !errors.Is(err, syscall.EAGAIN) {
			refusals = 0
		} else if refusals%refusalsInARow == 0 {
			c.m.monitor.ForkRefused()
		}
		_ = service.Sleep(ctx, shortageRetry) // if ctx ends, so does the loop
	}
	return ctx.Err()
}

// shortageTimedOut is the exit status and diagnostics of a container that has waited for shortageTimeout in vain.
func shortageTimedOut(node yarn.NodeID, err error) (status int32, diagnostics string) {
	return yarn.ExitAborted, fmt.Sprintf("Container was not launched, because node %s was out of processes or file descriptors for %v: %s",
		node, shortageTimeout, truncateDiagnostics(err))
}
