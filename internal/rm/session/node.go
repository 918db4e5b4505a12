package session

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"sync"
	"time"

	"heddle/internal/rm/core"
	"heddle/internal/yarn"
)

// A Node is the session of a NodeManager, from its registration to its next one, or until it leaves or is lost. Every
// exported method needs its lock. A heartbeat takes three steps:
//
//  1. CheckResponseID answers a heartbeat that is repeated or out of step.
//  2. If NeedsReport says so, the caller sends core.NodeHeartbeat, and calls MarkReported.
//  3. Respond builds the heartbeat response, from what the core has for the node by then. It does not wait for step 2.
//
// Hadoop keeps the last response and the pending lists in RMNodeImpl.
type Node struct {
	ID    core.Session
	table *Nodes
	heard lastHeard

	// These are set at registration, and tell whether another node has replaced this one. See replaced.go.
	registered time.Duration
	httpPort   int32
	noRecovery bool // the node has said that its containers end with its process

	nextProbe time.Duration // only Suspect.TakeProbe uses it

	sync.Mutex
	last   yarn.NodeHeartbeatResponse
	digest Digest // of the last heartbeat that the core was sent
	stale  bool   // the core has been sent NodeStale, and no heartbeat since
	closed bool

	pendingMu sync.Mutex                 // never held while waiting, since the event loop takes it
	pending   core.HeartbeatResponsePart // for the next heartbeat
	status    nodeStatus
}

// A nodeStatus changes with every heartbeat and affects no decision, so the core is not told of it.
type nodeStatus struct {
	healthChecked time.Time
	nodeUse       yarn.Utilization
	containersUse yarn.Utilization

	tokenSequenceNo int64 // of the system credentials that it has
}

// ResyncUnknown is the response to a heartbeat from a node that has no session, as after a restart of the ResourceManager.
func ResyncUnknown(id yarn.NodeID) yarn.NodeHeartbeatResponse {
	return resync("this ResourceManager does not know %v", id)
}

// resync tells a node to register again.
func resync(format string, args ...any) yarn.NodeHeartbeatResponse {
	return yarn.NodeHeartbeatResponse{Action: yarn.NodeActionResync, Diagnostics: fmt.Sprintf(format, args...)}
}

// CheckResponseID returns nil if the heartbeat is the next in order. Otherwise it returns the response to send, and the
// heartbeat must go no further. Hadoop: ResourceTrackerService.nodeHeartbeat.
func (s *Node) CheckResponseID(responseID int32) *yarn.NodeHeartbeatResponse {
	if s.closed {
		return new(resync("%v has been marked LOST, or has left the cluster", s.ID.Node))
	}
	switch sequenceOf(responseID, s.last.ResponseID) {
	case repeated:
		return &s.last // it may name containers to clean up that nothing else remembers
	case outOfStep:
		return new(resync("%v sent responseId %d instead of %d", s.ID.Node, responseID, s.last.ResponseID))
	default:
		return nil
	}
}

// A Digest is a hash of what the core would learn from a heartbeat.
type Digest uint64

// NeedsReport says whether the core must hear of the heartbeat. Most heartbeats say what the last one said, and need not.
func (s *Node) NeedsReport(request *yarn.NodeHeartbeatRequest) (Digest, bool) {
	digest := digestOf(s.table.seed, request)
	changed := digest != s.digest || len(request.Logs) > 0 || request.Label != nil || request.Attributes != nil
	return digest, changed || s.stale || s.table.settings.HeartbeatMode
}

// MarkReported notes that the heartbeat with this digest is on its way to the core.
func (s *Node) MarkReported(digest Digest) {
	s.digest = digest
	s.stale = false
}

// digestOf is a sum, so that the order of the containers does not matter.
func digestOf(seed maphash.Seed, request *yarn.NodeHeartbeatRequest) Digest {
	const peakStepMB = 32 // smaller changes of a container's peak memory are not worth a report
	sum := maphash.String(seed, request.Health.Report)
	if request.Health.Healthy {
		sum++
	}
	for i := range request.Containers {
		c := &request.Containers[i]
		attempt := c.ID.Attempt
		peak := (c.PeakMemoryMB + peakStepMB - 1) / peakStepMB
		sum += maphash.Comparable(seed, [4]int64{
			attempt.App.Cluster,
			int64(attempt.App.Seq)<<32 | int64(attempt.Number),
			c.ID.ID,
			peak<<8 | int64(c.State),
		})
		if c.Use != nil {
			sum += maphash.Comparable(seed, *c.Use)
		}
	}
	return Digest(sum)
}

// Extras are the parts of a heartbeat response that come from the daemon, and not from the core's effects.
type Extras struct {
	ContainerTokenKey  yarn.MasterKey // zero unless the node has yet to learn it
	NMTokenKey         yarn.MasterKey // the same
	LabelAccepted      bool
	AttributesAccepted bool
	Diagnostics        string // why the label or the attributes are refused
	TokenSequenceNo    int64
	SystemCredentials  []yarn.SystemCredentials // nil unless the node has yet to learn them
}

// Respond builds the next heartbeat response, and keeps it for a replay. It takes all that is pending for the node:
// containersToCleanup (to kill), containersToBeRemovedFromNM (exited, and acknowledged by their AMs), applicationsToCleanup
// (ended), signals, resized containers, and the node's own new size. It does not wait for the core, so what the core makes
// of this heartbeat usually goes out with the next one. The result is valid while the session is locked.
// Hadoop: RMNodeImpl.setAndUpdateNodeHeartbeatResponse.
func (s *Node) Respond(request *yarn.NodeHeartbeatRequest, extras *Extras) *yarn.NodeHeartbeatResponse {
	s.pendingMu.Lock()
	pending := s.pending
	s.pending = core.HeartbeatResponsePart{}
	s.status = nodeStatus{healthChecked: request.Health.Checked, nodeUse: request.NodeUse, containersUse: request.ContainersUse}
	s.status.tokenSequenceNo = request.TokenSequenceNo
	s.pendingMu.Unlock()

	s.last = yarn.NodeHeartbeatResponse{
		ResponseID:                  yarn.NextResponseID(request.ResponseID),
		Interval:                    s.table.settings.HeartbeatInterval,
		ContainersToCleanup:         pending.ContainersToCleanup,
		ContainersToBeRemovedFromNM: pending.ContainersToBeRemovedFromNM,
		ApplicationsToCleanup:       pending.ApplicationsToCleanup,
		Signals:                     pending.Signals,
		Resized:                     pending.Resized,
		Size:                        pending.Size,
		ContainerTokenKey:           extras.ContainerTokenKey,
		NMTokenKey:                  extras.NMTokenKey,
		TokenSequenceNo:             extras.TokenSequenceNo,
		SystemCredentials:           extras.SystemCredentials,
		LabelAccepted:               extras.LabelAccepted,
		AttributesAccepted:          extras.AttributesAccepted,
		Diagnostics:                 extras.Diagnostics,
	}
	if pending.Shutdown { // if this response is lost, the node registers again and is refused
		s.Close()
		s.last.Action = yarn.NodeActionShutdown
		s.last.Diagnostics = core.ErrExcluded(request.ID).Error()
	}
	return &s.last
}

// Close ends the session. The node's next heartbeat is told to resync.
func (s *Node) Close() {
	s.closed = true
	s.table.remove(s)
}

func (s *Node) addPending(more *core.HeartbeatResponsePart) {
	s.pendingMu.Lock()
	defer s.pendingMu.Unlock()
	p := &s.pending
	p.ContainersToCleanup = appendOrTake(p.ContainersToCleanup, more.ContainersToCleanup)
	p.ContainersToBeRemovedFromNM = appendOrTake(p.ContainersToBeRemovedFromNM, more.ContainersToBeRemovedFromNM)
	p.ApplicationsToCleanup = appendOrTake(p.ApplicationsToCleanup, more.ApplicationsToCleanup)
	p.Signals = appendOrTake(p.Signals, more.Signals)
	p.Resized = appendOrTake(p.Resized, more.Resized)
	p.Size = cmp.Or(more.Size, p.Size)
	p.Shutdown = p.Shutdown || more.Shutdown
}

// appendOrTake is append, but saves the copy if list is nil. The core lets its caller keep these slices.
func appendOrTake[T any](list, more []T) []T {
	if list == nil {
		return more
	}
	return append(list, more...)
}

func (s *Node) completeReport(report *yarn.NodeReport) {
	s.pendingMu.Lock()
	defer s.pendingMu.Unlock()
	report.HealthChecked = s.status.healthChecked
	report.NodeUse = s.status.nodeUse
	report.ContainersUse = s.status.containersUse
}
