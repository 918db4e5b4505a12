package rm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"heddle/internal/protocol/wire"
	"heddle/internal/rm/core"
	"heddle/internal/rm/hosts"
	"heddle/internal/yarn"
)

// hadoopVersion is the release whose protocols we speak. A Java node may be set to refuse an older ResourceManager.
const hadoopVersion = "3.5.0"

// resourceTrackerService serves ResourceTracker.
type resourceTrackerService struct {
	*activeServices
	seed maphash.Seed

	lookUp hosts.LookUp
	dial   dialer

	refreshing sync.Mutex   // one change of the lists at a time
	admitting  sync.RWMutex // see admission.go
	lists      atomic.Pointer[hosts.Lists]

	mu        sync.RWMutex
	sessions  map[yarn.NodeID]*nodeSession
	newcomers map[string]*nodeSession // by host: the last node to register that the cluster did not know
	expected  map[yarn.NodeID]bool    // known from before the restart, and not yet back
	numbers   uint64

	suspects chan []suspect // see successor.go

	nextLook time.Duration // before which no node can fall quiet or be lost; only expire uses it
}

// A nodeSession lasts from a node's registration to its next one, or to its end.
type nodeSession struct {
	id         core.Session
	heard      lastHeard
	registered time.Duration // by the livenessClock
	nextProbe  time.Duration // only probeSuspects uses it
	httpPort   int32
	noRecovery bool // it has said that its containers end with its process

	mu     sync.Mutex // held for a whole call, so that the loop hears of the node in order
	last   yarn.NodeHeartbeatResponse
	digest uint64 // of the last report that the loop has had
	quiet  bool
	closed bool

	box    sync.Mutex // never held while waiting, since the loop takes it
	orders core.HeartbeatResponse
	vitals vitals
}

// vitals change with every heartbeat and decide nothing, so they stay out of the loop.
type vitals struct {
	checked         time.Time
	use, containers yarn.Utilization
}

func newTracker(d *activeServices, stored []core.NodeRecord) *resourceTrackerService {
	t := &resourceTrackerService{
		activeServices: d,
		seed:           maphash.MakeSeed(),
		lookUp:         net.DefaultResolver.LookupHost,
		dial:           new(net.Dialer).DialContext,
		sessions:       map[yarn.NodeID]*nodeSession{},
		newcomers:      map[string]*nodeSession{},
		expected:       map[yarn.NodeID]bool{},
		suspects:       make(chan []suspect, 1),
	}
	for _, node := range stored {
		t.expected[node.ID] = true
	}
	t.lists.Store(&d.settings.hosts)
	return t
}

func (t *resourceTrackerService) session(id yarn.NodeID) *nodeSession {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.sessions[id]
}

func (t *resourceTrackerService) RegisterNode(ctx context.Context, node yarn.RegisterNodeManagerRequest) (yarn.RegisterNodeManagerResponse, error) {
	if smallest := t.settings.core.Sched.MinSize; !smallest.FitsIn(node.Size) {
		return t.refuse(fmt.Errorf("%v offers %v, less than the smallest container, %v: give it more, or lower %s",
			node.ID, t.settings.types().Format(node.Size), t.settings.types().Format(smallest), t.settings.core.Sched.MinSizeKey(node.Size)))
	}
	if node.AsRoot && t.settings.access.TrustsNetworks() { // the node cannot refuse by itself if only we have the setting
		return t.refuse(t.settings.access.RootNodeRefusal())
	}
	joined := core.NodeJoined{Registration: &node, Rack: t.racks.Rack(node.ID.Host)}
	verdict, err := t.admit(ctx, node.ID.Host)
	if err != nil {
		return yarn.RegisterNodeManagerResponse{}, err
	}
	defer t.admitting.RUnlock()
	if verdict.Excluded {
		joined.Excluded = new(exclusion(node.ID, verdict, t.settings.decommissionTimeout))
	}
	s := &nodeSession{
		registered: t.clock.now(),
		httpPort:   node.HTTPPort,
		noRecovery: node.Recovery != nil && !*node.Recovery,
		vitals:     vitals{checked: node.Health.Checked},
	}
	s.heard.set(s.registered)
	s.mu.Lock()
	defer s.mu.Unlock()
	t.open(s, node.ID)
	// The session has replaced any earlier one, so the core must hear of it even if the node hangs up.
	joined.Session = s.id
	size, err := call(context.WithoutCancel(ctx), t.loop, joined)
	switch {
	case errors.Is(err, yarn.ErrRefused):
		t.close(s)
		return t.refuse(err)
	case err != nil:
		return yarn.RegisterNodeManagerResponse{}, err
	}
	registration := yarn.RegisterNodeManagerResponse{
		ContainerTokenKey: t.keys.container.Keys().Current, NMTokenKey: t.keys.node.Keys().Current, RMIdentifier: t.cluster, RMVersion: hadoopVersion,
		Size: size,
	}
	registration.LabelAccepted, registration.Diagnostics = t.judgeLabel(node.Label)
	return registration, nil
}

func (t *resourceTrackerService) open(s *nodeSession, id yarn.NodeID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.numbers++
	s.id = core.Session{Node: id, Number: t.numbers}
	if t.sessions[id] == nil && !t.expected[id] {
		t.newcomers[id.Host] = s
	}
	delete(t.expected, id)
	t.sessions[id] = s
}

func (t *resourceTrackerService) refuse(reason error) (yarn.RegisterNodeManagerResponse, error) {
	t.log.Warn("node refused", "reason", reason)
	return yarn.RegisterNodeManagerResponse{Action: yarn.NodeActionShutdown, Diagnostics: reason.Error()}, nil
}

// Heartbeat takes over beat.Containers.
func (t *resourceTrackerService) Heartbeat(ctx context.Context, beat yarn.NodeHeartbeatRequest) (yarn.NodeHeartbeatResponse, error) {
	s := t.session(beat.ID)
	if s == nil {
		return resync("this ResourceManager does not know %v", beat.ID), nil
	}
	s.heard.set(t.clock.now())
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.closed:
		return resync("%v was given up for lost", beat.ID), nil
	case yarn.NextResponseID(beat.ResponseID) == s.last.ResponseID:
		// The node never got the last reply, which may carry orders that we no longer have.
		// Hadoop: ResourceTrackerService.nodeHeartbeat.
		return s.last, nil
	case beat.ResponseID != s.last.ResponseID:
		return resync("%v sent responseId %d instead of %d", beat.ID, beat.ResponseID, s.last.ResponseID), nil
	}
	if digest := t.digest(&beat); digest != s.digest || len(beat.Logs) > 0 || beat.Label != nil || s.quiet || t.heartbeatMode {
		report := beat
		if err := t.loop.notify(ctx, core.NodeReported{Session: s.id, Heartbeat: &report}); err != nil {
			return yarn.NodeHeartbeatResponse{}, err
		}
		s.digest, s.quiet = digest, false
	} else {
		wire.Recycle(beat.Containers)
	}
	s.box.Lock()
	orders := s.orders
	s.orders, s.vitals = core.HeartbeatResponse{}, vitals{beat.Health.Checked, beat.NodeUse, beat.ContainersUse}
	s.box.Unlock()
	s.last = yarn.NodeHeartbeatResponse{
		ResponseID: yarn.NextResponseID(beat.ResponseID), Interval: t.settings.core.Sched.Heartbeat,
		ContainersToCleanup: orders.ContainersToCleanup, ContainersToBeRemovedFromNM: orders.ContainersToBeRemovedFromNM, ApplicationsToCleanup: orders.ApplicationsToCleanup, Signals: orders.Signals, Resized: orders.Resized,
		Size: orders.Size, ContainerTokenKey: newsFor(t.keys.container, beat.ContainerTokenKeyID), NMTokenKey: newsFor(t.keys.node, beat.NMTokenKeyID),
	}
	s.last.LabelAccepted, s.last.Diagnostics = t.judgeLabel(beat.Label)
	if orders.Shutdown { // if this reply is lost, the node registers again and is refused
		t.close(s)
		s.last.Action, s.last.Diagnostics = yarn.NodeActionShutdown, core.ErrExcluded(beat.ID).Error()
	}
	return s.last, nil
}

func resync(format string, args ...any) yarn.NodeHeartbeatResponse {
	return yarn.NodeHeartbeatResponse{Action: yarn.NodeActionResync, Diagnostics: fmt.Sprintf(format, args...)}
}

// digest sums up what the core would learn from a heartbeat, whatever the order of its containers.
func (t *resourceTrackerService) digest(beat *yarn.NodeHeartbeatRequest) uint64 {
	sum := maphash.String(t.seed, beat.Health.Report)
	if beat.Health.Healthy {
		sum++
	}
	for i := range beat.Containers {
		c := &beat.Containers[i]
		attempt, state := c.ID.Attempt, int64(c.State)|(c.PeakMemoryMB+31)/32<<8 // a peak is news each 32 MB
		sum += maphash.Comparable(t.seed, [4]int64{attempt.App.Cluster, int64(attempt.App.Seq)<<32 | int64(attempt.Number), c.ID.ID, state})
	}
	return sum
}

func (t *resourceTrackerService) UnregisterNode(ctx context.Context, id yarn.NodeID) error {
	s := t.session(id)
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	t.close(s)
	_, err := call(context.WithoutCancel(ctx), t.loop, core.NodeLeft{Session: s.id})
	return err
}

func (t *resourceTrackerService) close(s *nodeSession) {
	s.closed = true
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.sessions[s.id.Node] == s {
		delete(t.sessions, s.id.Node)
	}
	if newest := t.newcomers[s.id.Node.Host]; newest != nil && t.sessions[newest.id.Node] == nil {
		delete(t.newcomers, s.id.Node.Host)
	}
}

// deliver leaves orders for the nodes' next heartbeats.
func (t *resourceTrackerService) deliver(all []core.HeartbeatResponse) {
	for i := range all {
		orders := &all[i]
		if s := t.session(orders.Session.Node); s != nil && s.id == orders.Session {
			s.box.Lock()
			s.orders.ContainersToCleanup = join(s.orders.ContainersToCleanup, orders.ContainersToCleanup)
			s.orders.ContainersToBeRemovedFromNM = join(s.orders.ContainersToBeRemovedFromNM, orders.ContainersToBeRemovedFromNM)
			s.orders.ApplicationsToCleanup = join(s.orders.ApplicationsToCleanup, orders.ApplicationsToCleanup)
			s.orders.Signals = join(s.orders.Signals, orders.Signals)
			s.orders.Resized = join(s.orders.Resized, orders.Resized)
			s.orders.Size, s.orders.Shutdown = cmp.Or(orders.Size, s.orders.Size), s.orders.Shutdown || orders.Shutdown
			s.box.Unlock()
		}
	}
}

// join is append, but takes more as it is where it can.
func join[T any](s, more []T) []T {
	if s == nil {
		return more
	}
	return append(s, more...)
}

// addVitals completes the core's reports with what only the sessions know.
func (t *resourceTrackerService) addVitals(reports []yarn.NodeReport) {
	for i := range reports {
		if r, s := &reports[i], t.session(reports[i].ID); s != nil {
			s.box.Lock()
			r.HealthChecked, r.NodeUse, r.ContainersUse = s.vitals.checked, s.vitals.use, s.vitals.containers
			s.box.Unlock()
		}
	}
}

// expire reports the nodes that have fallen quiet, and those that have been silent for too long.
func (t *resourceTrackerService) expire(ctx context.Context) {
	now := t.clock.now()
	quietSince, lostSince := now-t.settings.staleAfter, now-t.settings.nodeExpiry
	if now < t.nextLook {
		return
	}
	patience := min(t.settings.staleAfter, t.settings.nodeExpiry)
	t.nextLook = now + patience
	var late []*nodeSession
	var suspects []suspect
	t.mu.RLock()
	for _, s := range t.sessions {
		heard := s.heard.when()
		due := heard + patience
		if due < now {
			late = append(late, s)
			due = heard + t.settings.nodeExpiry
			if suspect, is := t.isSuspect(s); is {
				suspects = append(suspects, suspect)
			}
		}
		t.nextLook = min(t.nextLook, due)
	}
	t.mu.RUnlock()
	if len(suspects) > 0 {
		select {
		case t.suspects <- suspects:
		default: // the next look finds them again
		}
	}
	for _, s := range late {
		s.mu.Lock()
		switch { // a failure to tell means that the daemon is stopping
		case s.closed:
		case s.heard.before(lostSince):
			t.close(s)
			_ = t.loop.notify(ctx, core.NodeLeft{Session: s.id, Lost: true})
		case s.heard.before(quietSince) && !s.quiet && !t.heartbeatMode:
			s.quiet = true
			_ = t.loop.notify(ctx, core.NodeStale{Session: s.id})
		}
		s.mu.Unlock()
	}
}
