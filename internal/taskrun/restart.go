package taskrun

import (
	"context"
	"errors"
	"fmt"
	"time"

	"heddle/client"
	"heddle/client/am"
	"heddle/internal/service"
	"heddle/internal/yarn"
)

// A task that fails through no fault of its own starts again at no cost to --retries. These bound how often, for each
// cause. Lost containers need a bound too, because a task that crashes its node looks like one that was lost.
const (
	maxPreempted  = 50
	maxLost       = 10
	maxNodeErrors = 5
)

// nodeRestartTimeout is how long to wait for a node that holds output, and may be restarting.
const nodeRestartTimeout = time.Minute

// restarts counts, by cause, the containers of one task that have given no result.
type restarts struct {
	preempted  int
	lost       int // with their node or its disks
	nodeErrors int // their node would not start the task, or hand over its output
}

func (r *restarts) total() int { return r.preempted + r.lost + r.nodeErrors }

// count records one more such container. It returns the time to wait before asking for the next, or the error with which
// the task is given up.
func (r *restarts) count(cause error) (pause time.Duration, final error) {
	exit, ended := errors.AsType[*am.ExitError](cause)
	switch {
	case errors.Is(cause, client.ErrInvalid):
		return 0, cause
	case ended && exit.Status == int(yarn.ExitPreempted):
		r.preempted++
		if r.preempted == maxPreempted {
			return 0, fmt.Errorf("given up after it was preempted %d times, the last with %w", maxPreempted, cause)
		}
	case errors.Is(cause, am.ErrLost):
		r.lost++
		if r.lost == maxLost {
			return 0, fmt.Errorf("given up after %d of its containers were lost, the last with %w", maxLost, cause)
		}
	default:
		r.nodeErrors++
		if r.nodeErrors == maxNodeErrors {
			return 0, fmt.Errorf("given up after %d containers that would not start or hand over their output; the last: %w", maxNodeErrors, cause)
		}
		if errors.Is(cause, client.ErrUnreachable) { // the next grant may well be on the same node, while it restarts
			pause = time.Second << r.nodeErrors
		}
	}
	return pause, nil
}

// retryWhileUnreachable repeats a call to a node that does not answer, until the timeout has passed since the first failure.
func retryWhileUnreachable(ctx context.Context, timeout time.Duration, call func() error) error {
	const pause = 250 * time.Millisecond
	err := call()
	for deadline := time.Now().Add(timeout); errors.Is(err, client.ErrUnreachable) && time.Now().Before(deadline); {
		if err := service.Sleep(ctx, pause); err != nil {
			return err
		}
		err = call()
	}
	return err
}
