package am

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"heddle/internal/yarn"
	"heddle/internal/yarnclient"
)

// coalesceDelay is how long a change waits for others, so that a burst of them shares a heartbeat.
const coalesceDelay = time.Millisecond

// register calls registerApplicationMaster, at the start and after a restart of the ResourceManager. One that has restarted
// knows nothing of our asks, blacklist and releases, so the next heartbeat sends them all again.
func (m *Master) register(ctx context.Context) error {
	registration, err := m.rm.Register(ctx, m.registerRequest)
	if err != nil && !alreadyRegistered(err) {
		return fmt.Errorf("cannot register the ApplicationMaster: %w", err)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if err == nil {
		m.ignoresVCores = !registration.CountsCPU
		m.schedulesGangs = registration.SchedulesGangs
	}
	if m.maxSize.IsZero() { // keep the first: after a restart it reflects only the nodes that are back
		m.maxSize = registration.MaxSize
	}
	m.responseID = 0
	m.lastActivity = time.Now()
	m.asks.resend()
	for _, c := range m.allocated {
		c.needsProbe = true
	}
	for id := range m.releases {
		m.releases[id] = false
	}
	return nil
}

// alreadyRegistered reports whether an earlier try succeeded, and only its response was lost. Nothing but the message
// distinguishes that from a refusal. Hadoop: AMRMClientUtils.APP_ALREADY_REGISTERED_MESSAGE.
func alreadyRegistered(err error) bool {
	return errors.Is(err, yarn.ErrInvalidAMRequest) && strings.Contains(err.Error(), "Application Master is already registered")
}

// heartbeatLoop sends heartbeats until the AM stops: quickly after anything has happened, and ever more slowly after.
func (m *Master) heartbeatLoop() {
	for {
		m.mu.Lock()
		pause := yarnclient.PollInterval(m.lastActivity)
		m.mu.Unlock()
		select {
		case <-m.lifetime.Done():
			return
		case <-m.wake:
			time.Sleep(coalesceDelay)
		case <-time.After(pause):
		}
		if err := m.heartbeat(m.lifetime); err != nil {
			m.stop(fmt.Errorf("%w: %w", ErrStopped, yarnclient.Classify(err)))
		}
	}
}

// heartbeatSoon has the next heartbeat sent now. The caller holds the lock.
func (m *Master) heartbeatSoon() {
	m.lastActivity = time.Now()
	select {
	case m.wake <- struct{}{}:
	default:
	}
}

// heartbeat makes one allocate call. Hadoop: AMRMClientImpl.allocate.
func (m *Master) heartbeat(ctx context.Context) error {
	reply, err := m.rm.Allocate(ctx, m.nextRequest())
	if errors.Is(err, yarn.ErrNotRegistered) {
		return m.register(ctx)
	}
	if err == nil {
		m.topology.observe(reply)
		m.applyResponse(reply, m.racksOf(ctx, reply.Allocated))
	}
	return err
}

func (m *Master) nextRequest() yarn.AllocateRequest {
	m.mu.Lock()
	defer m.mu.Unlock()
	select {
	case <-m.wake: // this heartbeat carries every change so far
	default:
	}
	request := yarn.AllocateRequest{ResponseID: m.responseID, Progress: m.progress}
	m.asks.flush(&request)
	for _, id := range slices.SortedFunc(maps.Keys(m.releases), yarn.ContainerID.Compare) {
		if !m.releases[id] {
			request.Releases = append(request.Releases, id)
			m.releases[id] = true
		}
	}
	return request
}

func (m *Master) applyResponse(reply yarn.AllocateResponse, racks map[string]string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.responseID = reply.ResponseID
	if !reply.AMRMToken.IsZero() {
		m.token.Store(&reply.AMRMToken)
	}
	for _, t := range reply.NMTokens {
		m.nmClientFor(t.Node).token.Store(&t.Token)
	}
	grants := slices.DeleteFunc(reply.Allocated, func(c yarn.Container) bool { return m.allocated[c.ID] != nil })
	matches, surplus := m.asks.match(grants, racks)
	for _, match := range matches {
		c := m.newContainer(match.grant, match.locality)
		m.allocated[match.grant.ID] = c
		match.waiter.granted <- c
	}
	for _, grant := range surplus {
		m.releases[grant.ID] = false
	}
	for _, status := range reply.Completed { // a restarted ResourceManager may report a completion twice
		if c := m.allocated[status.ID]; c != nil {
			c.end(status.ExitStatus, status.Diagnostics)
			m.lastActivity = time.Now()
		}
		delete(m.releases, status.ID)
	}
	if len(grants) > 0 { // the counts that the ResourceManager has are now too high
		m.heartbeatSoon()
	}
}
