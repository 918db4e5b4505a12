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
	"heddle/internal/yarn"
)

const (
	// hadoopVersion is the release whose protocol the node speaks. A ResourceManager may be told to demand a minimum.
	hadoopVersion = "3.5.0"

	defaultHeartbeatInterval = time.Second
	// minHeartbeatGap lets exits that come close together share a heartbeat.
	minHeartbeatGap = 5 * time.Millisecond

	firstRetryDelay = 20 * time.Millisecond
	maxRetryDelay   = time.Second
	callTimeout     = 30 * time.Second
	// unregisterTimeout keeps a ResourceManager that is down from delaying the node's own exit.
	unregisterTimeout = 2 * time.Second
)

// ErrDismissed ends the node: the ResourceManager does not want it.
var ErrDismissed = errors.New("the ResourceManager has ordered this node to shut down")

// An statusUpdater keeps the ResourceManager informed, and brings back its orders. It never gives up on one that is down:
// the containers are doing useful work meanwhile. Hadoop: NodeStatusUpdaterImpl.
type statusUpdater struct {
	tracker      protocol.ResourceTracker
	manager      *containerManager
	tokens       *tokenVerifier
	labels       *labelProvider
	log          *slog.Logger
	onRegistered func() // called after each registration

	registered     bool
	responseID     int32
	interval       time.Duration
	lastFullReport time.Time // when a heartbeat last listed every ended container
	failures       int       // calls in a row that got no answer
}

// run returns nil when ctx ends, and an error if the node is ordered to shut down.
func (u *statusUpdater) run(ctx context.Context) error {
	for ctx.Err() == nil {
		call := u.heartbeat
		if !u.registered {
			call = u.register
		}
		wasRegistered := u.registered
		limited, cancel := context.WithTimeout(ctx, callTimeout)
		err := call(limited)
		cancel()
		if errors.Is(err, ErrDismissed) {
			return err
		}
		if ctx.Err() != nil {
			u.failures++ // the call may have been cut short
			break
		}
		u.recordCallResult(err)
		switch {
		case err != nil:
			pause(ctx, min(firstRetryDelay<<min(u.failures-1, 10), maxRetryDelay), nil)
		case wasRegistered && u.registered:
			pause(ctx, minHeartbeatGap, nil)
			pause(ctx, u.interval-minHeartbeatGap, u.manager.news)
		case wasRegistered:
			pause(ctx, minHeartbeatGap, nil)
		}
	}
	return nil
}

func pause(ctx context.Context, d time.Duration, wake <-chan struct{}) {
	select {
	case <-time.After(d):
	case <-wake:
	case <-ctx.Done():
	}
}

// recordCallResult logs the start and the end of an outage, and about once a minute in between.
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

func (u *statusUpdater) register(ctx context.Context) error {
	m := u.manager
	containers, apps := m.registrationReports()
	label := u.labels.label.Load()
	defer u.tokens.beginRegistration()()
	response, err := u.tracker.RegisterNode(ctx, yarn.RegisterNodeManagerRequest{
		ID: m.id, HTTPPort: m.httpPort, Size: m.settings.size, Version: hadoopVersion, Health: m.health.Health(),
		Containers: containers, Apps: apps, Label: label, Recovery: new(m.journal != nil), AsRoot: os.Geteuid() == 0,
	})
	switch {
	case err != nil:
		return err
	case response.Action == yarn.NodeActionShutdown:
		return fmt.Errorf("%w: %s", ErrDismissed, response.Diagnostics)
	case response.ContainerTokenKey.IsZero() || response.NMTokenKey.IsZero():
		return errors.New("its answer to the registration has no master keys")
	}
	u.tokens.applyRegistration(response)
	m.journal.Flush()
	u.labels.recordResponse(label, response.LabelAccepted, response.Diagnostics)
	m.resizeNode(cmp.Or(response.Size, m.settings.size)) // a ResourceManager that names no size has taken the registered one
	u.registered, u.responseID = true, 0
	u.log.Info("registered with the ResourceManager", "size", m.settings.types.Format(m.settings.size), "containers", len(containers))
	u.onRegistered()
	return nil
}

// heartbeat repeats the ended containers that are not yet let go only once an interval, so that a burst of exits
// does not cost its square.
func (u *statusUpdater) heartbeat(ctx context.Context) error {
	m := u.manager
	full := time.Since(u.lastFullReport) >= u.interval
	if full {
		u.lastFullReport = time.Now()
	}
	request := yarn.NodeHeartbeatRequest{ID: m.id, ResponseID: u.responseID, Health: m.health.Health(), Containers: m.heartbeatStatuses(full)}
	request.Logs, request.Label = m.unsentLogReports(), u.labels.labelToSend()
	request.NodeUse, request.ContainersUse = m.monitor.Utilization()
	request.ContainerTokenKeyID, request.NMTokenKeyID = u.tokens.keyIDs()
	reply, err := u.tracker.Heartbeat(ctx, request)
	switch {
	case err != nil:
		return err
	case reply.Action == yarn.NodeActionShutdown:
		u.registered = false
		return fmt.Errorf("%w: %s", ErrDismissed, reply.Diagnostics)
	case reply.Action == yarn.NodeActionResync:
		u.log.Info("the ResourceManager asks this node to register again", "reason", reply.Diagnostics)
		u.registered = false
		return nil
	}
	u.responseID, u.interval = reply.ResponseID, cmp.Or(max(reply.Interval, 0), defaultHeartbeatInterval)
	u.tokens.applyHeartbeatResponse(reply)
	m.applyHeartbeatResponse(reply)
	m.resizeNode(reply.Size)
	if u.failures == 0 {
		m.markDelivered(request.Containers)
		m.logReportsDelivered(len(request.Logs))
		u.labels.recordResponse(request.Label, reply.LabelAccepted, reply.Diagnostics)
	} else {
		m.report() // this may be the replayed answer to an earlier heartbeat, in which case ours went unread
	}
	return nil
}

// unregister tells the ResourceManager how the last containers ended, and that the node has gone.
func (u *statusUpdater) unregister(ctx context.Context) {
	if !u.registered {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), unregisterTimeout)
	defer cancel()
	var err error
	untold := func() bool { return len(u.manager.heartbeatStatuses(false))+len(u.manager.unsentLogReports()) > 0 }
	for err == nil && u.registered && untold() { // twice, if the first answer may be a replay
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
