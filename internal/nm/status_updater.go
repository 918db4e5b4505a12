package nm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"heddle/internal/protocol"
	"heddle/internal/service"
	"heddle/internal/yarn"
)

const (
	defaultHeartbeatInterval = time.Second
	// minHeartbeatGap lets exits that come close together share an out-of-band heartbeat.
	minHeartbeatGap = 5 * time.Millisecond

	firstRetryDelay = 20 * time.Millisecond
	maxRetryDelay   = time.Second
	callTimeout     = 30 * time.Second
	// unregisterTimeout keeps a ResourceManager that is down from delaying the node's own exit.
	unregisterTimeout = 2 * time.Second
)

// ErrShutdownByRM ends the node. The ResourceManager has answered with NodeAction.SHUTDOWN, as it does to a node that is
// excluded or has been decommissioned.
var ErrShutdownByRM = errors.New("the ResourceManager has ordered this node to shut down")

// A statusUpdater registers the node with the ResourceManager, sends its heartbeats, and acts on the responses. It
// never gives up on a ResourceManager that is down, because the containers are doing useful work meanwhile. One
// goroutine uses it, so it has no lock. Hadoop: NodeStatusUpdaterImpl.
type statusUpdater struct {
	tracker      protocol.ResourceTracker
	manager      *containerManager
	tokens       *tokenVerifier
	labels       *provider[string]
	attributes   *provider[yarn.NodeAttributes]
	log          *slog.Logger
	onRegistered func() // called after each registration

	registered      bool
	responseID      int32         // of the last heartbeat response; the next request echoes it
	interval        time.Duration // between heartbeats, as the last response gave it
	lastFullReport  time.Time     // when a heartbeat last listed every completed container
	tokenSequenceNo int64         // of the system credentials that the node has
	failures        int           // calls in a row that got no answer
}

// run registers and sends heartbeats until ctx ends, when it returns nil, or the node is told to shut down.
func (u *statusUpdater) run(ctx context.Context) error {
	for ctx.Err() == nil {
		call := u.heartbeat
		if !u.registered {
			call = u.register
		}
		wasRegistered := u.registered
		callCtx, cancel := context.WithTimeout(ctx, callTimeout)
		began := time.Now()
		err := call(callCtx)
		cancel()
		observe(ctx, &u.manager.stats.heartbeats, began, err)
		if errors.Is(err, ErrShutdownByRM) {
			return err
		}
		if ctx.Err() != nil {
			u.failures++ // the call may have been cut short, so the next response may be a replay
			break
		}
		u.recordCallResult(err)
		// The first heartbeat follows a registration at once. If ctx ends during a wait, the loop ends.
		switch {
		case err != nil:
			_ = service.Sleep(ctx, min(firstRetryDelay<<min(u.failures-1, 10), maxRetryDelay))
		case wasRegistered && u.registered:
			u.awaitNextHeartbeat(ctx)
		case wasRegistered: // told to resync
			_ = service.Sleep(ctx, minHeartbeatGap)
		}
	}
	return nil
}

// awaitNextHeartbeat waits for the heartbeat interval, or for a request for an out-of-band heartbeat.
func (u *statusUpdater) awaitNextHeartbeat(ctx context.Context) {
	_ = service.Sleep(ctx, minHeartbeatGap)
	select {
	case <-time.After(u.interval - minHeartbeatGap):
	case <-u.manager.outOfBand:
	case <-ctx.Done():
	}
}

// recordCallResult counts failed calls. It logs the start and the end of an outage, and about once a minute in between.
func (u *statusUpdater) recordCallResult(err error) {
	if err == nil {
		if u.failures > 0 {
			u.log.Info("reached the ResourceManager", "failed_calls", u.failures)
		}
		u.failures = 0
		return
	}
	if u.failures%60 == 0 {
		u.log.Warn("cannot reach the ResourceManager; containers keep running, and the node keeps trying", "error", err)
	}
	u.failures++
}

// register is registerNodeManager. It reports all of the node's containers, so that a restarted ResourceManager can
// recover them. Hadoop: NodeStatusUpdaterImpl.registerWithRM.
func (u *statusUpdater) register(ctx context.Context) error {
	m := u.manager
	containers, apps := m.registrationReports()
	label := u.labels.value.Load()
	attributes := u.attributes.value.Load()
	done := u.tokens.beginRegistration()
	defer done()
	response, err := u.tracker.RegisterNode(ctx, yarn.RegisterNodeManagerRequest{
		ID:         m.id,
		HTTPPort:   m.httpPort,
		Size:       m.settings.size,
		Version:    yarn.HadoopVersion,
		Health:     m.disks.health.Health(),
		Containers: containers,
		Apps:       apps,
		Label:      label,
		Attributes: attributes,
		Recovery:   new(m.store.enabled()),
		AsRoot:     os.Geteuid() == 0 && !m.settings.executor.AsOwners,

		HeddleVersion: yarn.HeddleVersion(),
	})
	switch {
	case err != nil:
		return err
	case response.Action == yarn.NodeActionShutdown:
		return fmt.Errorf("%w: %s", ErrShutdownByRM, response.Diagnostics)
	case response.ContainerTokenKey.IsZero() || response.NMTokenKey.IsZero():
		return errors.New("its answer to the registration has no master keys")
	}
	u.tokens.applyRegistration(response)
	m.store.flush()
	u.labels.recordResponse(label, response.LabelAccepted, response.Diagnostics)
	u.attributes.recordResponse(attributes, response.AttributesAccepted, response.Diagnostics)
	m.resizeNode(cmp.Or(response.Size, m.settings.size)) // a ResourceManager that names no size has taken the registered one
	m.aggregator.RepeatReports()
	u.registered = true
	u.responseID = 0
	u.tokenSequenceNo = 0
	u.log.Info("registered with the ResourceManager", "size", m.settings.types.Format(m.settings.size), "containers", len(containers))
	u.onRegistered()
	return nil
}

// heartbeat is nodeHeartbeat. It sends one request, and acts on the whole of the response: SHUTDOWN ends the node, and
// RESYNC makes it register again with its containers still running. Otherwise it takes the response ID, the interval
// and any new master keys, and has the containerManager apply the rest.
// Hadoop: NodeStatusUpdaterImpl.StatusUpdaterRunnable.
func (u *statusUpdater) heartbeat(ctx context.Context) error {
	m := u.manager
	request := u.heartbeatRequest()
	response, err := u.tracker.Heartbeat(ctx, request)
	switch {
	case err != nil:
		return err
	case response.Action == yarn.NodeActionShutdown:
		u.registered = false
		return fmt.Errorf("%w: %s", ErrShutdownByRM, response.Diagnostics)
	case response.Action == yarn.NodeActionResync:
		u.log.Info("the ResourceManager asks this node to register again", "reason", response.Diagnostics)
		u.registered = false
		return nil
	}
	u.responseID = response.ResponseID
	u.interval = cmp.Or(max(response.Interval, 0), defaultHeartbeatInterval)
	u.tokens.applyHeartbeatResponse(response)
	u.tokenSequenceNo = response.TokenSequenceNo
	if len(response.SystemCredentials) > 0 {
		m.setSystemCredentials(response.SystemCredentials)
	}
	m.applyHeartbeatResponse(response)
	m.resizeNode(response.Size)
	if u.failures > 0 {
		// If the ResourceManager did answer the call that failed, it has now replayed that response without reading this
		// request. So nothing in the request counts as delivered, and another heartbeat follows at once.
		m.outOfBand.trigger()
		return nil
	}
	m.markDelivered(request.Containers)
	m.aggregator.MarkDelivered(request.Logs)
	u.labels.recordResponse(request.Label, response.LabelAccepted, response.Diagnostics)
	u.attributes.recordResponse(request.Attributes, response.AttributesAccepted, response.Diagnostics)
	return nil
}

// heartbeatRequest repeats the completed containers that have been delivered only once an interval. Repeating them in
// every out-of-band heartbeat would make a burst of n exits cost n² statuses.
func (u *statusUpdater) heartbeatRequest() yarn.NodeHeartbeatRequest {
	m := u.manager
	fullReport := time.Since(u.lastFullReport) >= u.interval
	if fullReport {
		u.lastFullReport = time.Now()
	}
	request := yarn.NodeHeartbeatRequest{
		ID:         m.id,
		ResponseID: u.responseID,
		Health:     m.disks.health.Health(),
		Containers: m.heartbeatStatuses(fullReport),
		Logs:       m.aggregator.PendingReports(),
		Label:      u.labels.toSend(),
		Attributes: u.attributes.toSend(),
		KeepAlive:  m.keepAliveApps(),

		TokenSequenceNo: u.tokenSequenceNo,
	}
	if u.responseID%useReportEvery != 0 {
		omitUseOfRunning(request.Containers)
	}
	request.NodeUse, request.ContainersUse = m.monitor.Utilization()
	request.ContainerTokenKeyID, request.NMTokenKeyID = u.tokens.keyIDs()
	return request
}

// unregister tells the ResourceManager how the last containers ended, and then that the node has gone. Hadoop:
// NodeStatusUpdaterImpl.unRegisterNM.
func (u *statusUpdater) unregister(ctx context.Context) {
	if !u.registered {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), unregisterTimeout)
	defer cancel()
	var err error
	hasUndelivered := func() bool {
		return len(u.manager.heartbeatStatuses(false)) > 0 || len(u.manager.aggregator.PendingReports()) > 0
	}
	for err == nil && u.registered && hasUndelivered() { // twice, if the first response may be a replay
		err = u.heartbeat(ctx)
		u.failures = 0
	}
	if err == nil {
		err = u.tracker.UnregisterNode(ctx, u.manager.id)
	}
	if err != nil {
		u.log.Warn("cannot unregister; the ResourceManager will find this node lost", "error", err)
	}
}
