package nm

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"heddle/internal/nm/localize"
	"heddle/internal/service"
	"heddle/internal/yarn"
)

// This file launches a container again in the same directories: after a failure, if its ContainerRetryContext says so, and for
// the calls in container_reinitialization.go. The ResourceManager is told nothing. Hadoop: ContainerRelaunch.

const (
	// maxNotes is how many relaunches a container's diagnostics mention.
	maxNotes = 10
	// maxRetryTimes bounds the retries that are remembered within a validity interval. A larger MaxRetries is never reached.
	maxRetryTimes = 1000
)

// A relaunchState is what a container remembers for launching again.
type relaunchState struct {
	at          time.Time         // when its next launch is due; zero if none is
	retries     int32             // under its present launch context
	retryTimes  []time.Time       // of those that may still be within the validity interval
	rollback    *localizedContext // the one before a reinitialization that is not committed
	staleLinks  map[string]string // of an earlier launch context, until a launch has removed them
	retired     []*localize.Lease // of earlier launch contexts, until their processes have gone
	notes       []string
	hasStarted  bool // it has had a process, and so has a working directory
	lostContext bool // it was launched by a node that did not store its launch context
}

func (r *relaunchState) leases() []*localize.Lease {
	if r.rollback == nil {
		return r.retired
	}
	return append(r.retired, r.rollback.lease)
}

func (r *relaunchState) history() string { return strings.Join(r.notes, "") }

// note adds a line to the container's diagnostics and to the node's log. The caller holds the lock.
func (c *container) note(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	c.m.log.Info("container changed", "container", c.ID, "change", text)
	kept := c.relaunch.notes[max(0, len(c.relaunch.notes)-maxNotes+1):]
	c.relaunch.notes = append(slices.Clone(kept), fmt.Sprintf("[%s] %s\n", time.Now().UTC().Format(time.RFC3339), text))
}

// forRelaunch is the part of a launch context that is of use once its resources are on disk.
func forRelaunch(c yarn.ContainerLaunchContext) yarn.ContainerLaunchContext {
	return yarn.ContainerLaunchContext{Credentials: c.Credentials, Env: c.Env, Command: c.Command, Retry: c.Retry}
}

// isLaunched reports whether a container has been launched, and is not ending. The caller holds the lock.
func (c *container) isLaunched() bool {
	return c.state == stateRunning || c.state == stateReinitializing || c.state == stateRelaunching
}

// planRelaunch decides whether a container whose step has ended with this status is launched again, and when. A failed
// reinitialization that has no retry left is rolled back. The caller holds the lock. Hadoop: ContainerImpl.RetryFailureTransition.
func (c *container) planRelaunch(status int32) (again bool) {
	if c.state == stateReinitializing {
		return true
	}
	if !c.isLaunched() || !isOwnFailure(status) {
		return false
	}
	now := time.Now()
	retry := c.launchContext.Retry
	switch {
	case c.relaunch.mayRetry(retry, status, now):
		wait := max(retry.Interval, c.m.settings.minRetryInterval)
		c.relaunch.countRetry(retry, now)
		c.relaunch.at = now.Add(wait)
		c.note("Container failed with exit code %d. Retry %d follows in %v.", status, c.relaunch.retries, wait)
	case c.relaunch.rollback != nil:
		c.note("Container failed with exit code %d, so its reinitialization is rolled back.", status)
		c.restoreRollback()
	default:
		return false
	}
	return true
}

// isOwnFailure reports whether an exit status says that the command has failed or could not be started. Those that YARN gives do
// not, and neither do SIGKILL and SIGTERM: someone wants the container to end. Hadoop: ContainerImpl.shouldRetry.
func isOwnFailure(status int32) bool {
	return status == exitNotLaunched || status > 0 && status != 128+int32(syscall.SIGKILL) && status != 128+int32(syscall.SIGTERM)
}

// mayRetry applies a ContainerRetryContext, which may be nil. Hadoop: SlidingWindowRetryPolicy.
func (r *relaunchState) mayRetry(retry *yarn.ContainerRetryContext, status int32, now time.Time) bool {
	switch {
	case retry == nil || retry.Policy == yarn.RetryOnSpecificErrorCodes && !slices.Contains(retry.ErrorCodes, status):
		return false
	case retry.MaxRetries == yarn.RetryForever:
		return true
	case retry.FailuresValidity > 0:
		return len(r.validRetries(retry, now)) < int(retry.MaxRetries)
	}
	return r.retries < retry.MaxRetries
}

func (r *relaunchState) validRetries(retry *yarn.ContainerRetryContext, now time.Time) []time.Time {
	return slices.DeleteFunc(slices.Clone(r.retryTimes), func(at time.Time) bool { return now.Sub(at) > retry.FailuresValidity })
}

func (r *relaunchState) countRetry(retry *yarn.ContainerRetryContext, now time.Time) {
	r.retries++
	if retry.FailuresValidity > 0 && retry.MaxRetries != yarn.RetryForever {
		valid := append(r.validRetries(retry, now), now)
		r.retryTimes = valid[max(0, len(valid)-maxRetryTimes):]
	}
}

// prepareRelaunch is the action on entering RELAUNCHING. Its step clears away the last launch, waits until the next is due, and
// fires eventLocalized.
func (c *container) prepareRelaunch() {
	m := c.m
	c.takeMeasurements()
	process := c.process
	bundle := c.bundle
	retired := c.relaunch.retired
	due := c.relaunch.at
	launchContext := c.launchContext
	needsImage := c.image == nil
	c.process = nil
	c.guard = nil
	c.relaunch.retired = nil
	m.store.saveContainer(c)
	c.runStep(func(ctx context.Context) {
		m.store.flush() // first, or a restarted node would find a launch with no exit code
		if process != nil {
			process.RemoveRecords()
		}
		if bundle != "" {
			m.deletions.removeNow(bundle)
		}
		releaseAll(retired)
		var owner localize.Owner
		var fetched localizedContext
		err := service.Sleep(ctx, time.Until(due))
		if err == nil {
			owner, err = c.owner(ctx, launchContext.Credentials)
		}
		if err == nil && needsImage {
			fetched, err = c.fetchImage(ctx, owner, launchContext)
		}
		c.endRelaunchStep(owner, fetched, err)
	})
	if m.closed {
		c.cancel(nil)
	}
}

// fetchImage prepares the image of a recovered container again. Its result is empty for a container on the host.
func (c *container) fetchImage(
	ctx context.Context, owner localize.Owner, launchContext yarn.ContainerLaunchContext,
) (localizedContext, error) {
	request, err := c.m.imageRequest(launchContext)
	if err != nil || request == nil {
		return localizedContext{}, err
	}
	return c.fetch(ctx, owner, launchContext, request)
}

// endRelaunchStep takes the lock.
func (c *container) endRelaunchStep(owner localize.Owner, fetched localizedContext, err error) {
	m := c.m
	m.mu.Lock()
	defer m.mu.Unlock()
	unused := fetched.lease
	switch {
	case c.state == stateKilling:
		c.fire(eventEnded)
	case m.closed: // the journal says that a launch is due, and the node's next run sees to it
	case c.state == stateReinitializing:
		c.fire(eventRelaunch)
	case err != nil:
		c.failRelaunch(err)
	default:
		if fetched.lease != nil {
			fetched.lease.KeepLinksOf(c.lease)
			unused = c.lease
			c.localizedContext = fetched
		}
		c.runAs = owner.RunAs
		c.fire(eventLocalized)
	}
	c.releaseLater(unused)
}

// failRelaunch counts a launch that could not be prepared as one that has failed. The caller holds the lock.
func (c *container) failRelaunch(err error) {
	c.note("Container cannot be launched again: %.1000s", err)
	again := c.planRelaunch(exitNotLaunched)
	if again {
		c.fire(eventRelaunch)
		return
	}
	c.setExitStatus(exitNotLaunched, "")
	c.fire(eventEnded)
}

// releaseLater releases a lease, which may be nil, once the journal no longer names its files. The caller holds the lock.
func (c *container) releaseLater(lease *localize.Lease) {
	if lease == nil {
		return
	}
	c.m.work.Go(func() {
		c.m.store.flush()
		lease.Release()
	})
}
