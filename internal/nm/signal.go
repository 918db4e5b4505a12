package nm

import (
	"fmt"
	"syscall"

	"heddle/internal/yarn"
)

// maxEarlySignals bounds the shutdown signals that are kept for containers which no AM has started yet.
const maxEarlySignals = 10_000

// exitForSignal gives the end of a container that is signalled before it has a process: the status that the signal would
// have given the process. A thread dump ends nothing.
func exitForSignal(signal yarn.Signal) (status int32, diagnostics string, ends bool) {
	const format = "Container was ended by the signal %s before its process had started."
	switch signal {
	case yarn.SignalGraceful:
		return 128 + int32(syscall.SIGTERM), fmt.Sprintf(format, "GRACEFUL_SHUTDOWN"), true
	case yarn.SignalForceful:
		return 128 + int32(syscall.SIGKILL), fmt.Sprintf(format, "FORCEFUL_SHUTDOWN"), true
	default:
		return 0, "", false
	}
}

// signalContainer carries out a signal, or says why it cannot. The ResourceManager takes signals for a container from its grant
// on, so one may arrive before the AM's request to start the container.
func (m *containerManager) signalContainer(order yarn.ContainerSignal) error {
	c := m.live[order.ID]
	status, diagnostics, ends := exitForSignal(order.Signal)
	switch {
	case c != nil && c.process != nil:
		c.process.Signal(order.Signal)
	case c == nil && m.isKnown(order.ID):
		return m.notRunningError(order.ID)
	case !ends:
		return yarn.ErrRefused.Errorf("%s has no process yet, and so no threads to dump; try again once it runs", order.ID)
	case c != nil:
		c.kill(status, diagnostics)
	default:
		m.earlySignals.Add(order.ID, order.Signal)
	}
	return nil
}

// applyEarlySignal ends a new container that was told to shut down before it came here.
func (c *container) applyEarlySignal() {
	if signal, found := c.m.earlySignals.Peek(c.ID); found {
		c.m.earlySignals.Remove(c.ID)
		status, diagnostics, _ := exitForSignal(signal)
		c.kill(status, diagnostics)
	}
}
