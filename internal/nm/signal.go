package nm

import (
	"fmt"
	"syscall"

	"heddle/internal/yarn"
)

// maxEarlySignals bounds the shutdown signals that are kept for containers which no AM has started yet.
const maxEarlySignals = 10_000

// exitForSignal gives the exit status of a container that is signalled before it has a process: the one that the signal
// would have given the process. A thread dump ends nothing.
func exitForSignal(signal yarn.Signal) (status int32, diagnostics string, ends bool) {
	const format = "Container was ended by the signal %s before its process had started."
	switch signal {
	case yarn.SignalGraceful:
		return 128 + int32(syscall.SIGTERM), fmt.Sprintf(format, signal), true
	case yarn.SignalForceful:
		return 128 + int32(syscall.SIGKILL), fmt.Sprintf(format, signal), true
	default:
		return 0, "", false
	}
}

// signalLiveContainer delivers an AM's signal. Unlike the ResourceManager's, it is refused for a container that has not
// been started here.
func (m *containerManager) signalLiveContainer(request yarn.ContainerSignal) error {
	defer m.store.flush()
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.live[request.ID] == nil {
		return m.notRunningError(request.ID)
	}
	return m.signalContainer(request)
}

// signalContainer delivers a signal, or says why it cannot. The ResourceManager accepts signals for a container from
// its grant on, so one may arrive before the AM starts the container; a shutdown signal is then kept for that start.
// The caller holds mu. Hadoop: ContainerManagerImpl.signalToContainer.
func (m *containerManager) signalContainer(request yarn.ContainerSignal) error {
	c := m.live[request.ID]
	status, diagnostics, ends := exitForSignal(request.Signal)
	switch {
	case c != nil && c.process != nil && c.state != stateReinitializing: // or a shutdown would be followed by a launch
		c.process.Signal(request.Signal)
	case c == nil && m.isKnown(request.ID):
		return m.notRunningError(request.ID)
	case !ends:
		return yarn.ErrRefused.Errorf("%s has no process yet, and so no threads to dump; try again once it runs", request.ID)
	case c != nil:
		c.kill(status, diagnostics)
	default:
		m.earlySignals.Add(request.ID, request.Signal)
	}
	return nil
}

// applyEarlySignal kills a new container for which a shutdown signal came before its start. The caller holds the lock.
func (c *container) applyEarlySignal() {
	if signal, found := c.m.earlySignals.Peek(c.ID); found {
		c.m.earlySignals.Remove(c.ID)
		status, diagnostics, _ := exitForSignal(signal)
		c.kill(status, diagnostics)
	}
}
