package chaos

import (
	"errors"
	"reflect"
	"slices"
	"time"

	"heddle/internal/rm/core"
	"heddle/internal/rm/session"
	"heddle/internal/yarn"
)

// These functions stand in for the daemon's resourceTrackerService, applicationMasterService and liveness monitors. They
// drive the daemon's own sessions (rm/session), so its code for responseIds, replays, digests, expiry and the reuse of
// buffers meets every fault. They differ from the daemon in that they continue in a callback where it blocks.

const (
	livenessInterval = heartbeatInterval / 2
	lockPoll         = 50 * time.Millisecond
)

// withLock calls do once it has taken the session's lock. do must release it, at once or in a callback.
func (m *resourceManager) withLock(s interface{ TryLock() bool }, do func()) {
	locked := s.TryLock()
	if locked {
		do()
		return
	}
	m.seen["waited for a session"]++
	m.later(lockPoll, func() { m.withLock(s, do) })
}

func (m *resourceManager) monitorLiveness() {
	now := m.now
	for _, s := range m.nodeSessions.Overdue(now) {
		m.withLock(s, func() {
			defer s.Unlock()
			input := s.Expire(now)
			switch input.(type) {
			case nil:
				return
			case core.NodeStale:
				m.happened("node stale", s.ID.Node)
			default:
				m.happened("node lost", s.ID.Node)
			}
			m.notify(input)
		})
	}
	for _, expired := range m.amSessions.Expired(now) {
		m.happened("AM expired", expired.Attempt)
		m.notify(expired)
	}
	m.later(livenessInterval, m.monitorLiveness)
}

// registerNode answers with the epoch, which stands for the RM identifier in container tokens.
func (m *resourceManager) registerNode(request *yarn.RegisterNodeManagerRequest, rack string, respond callback) {
	s := m.nodeSessions.Open(m.now, request)
	m.callCore(core.NodeRegistered{Session: s.ID, Registration: request, Rack: rack}, func(any, error) {
		s.Unlock()
		respond(m.epoch, nil)
	})
}

func (m *resourceManager) unregisterNode(id yarn.NodeID, respond callback) {
	s := m.nodeSessions.Find(id)
	if s == nil {
		respond(nil, nil)
		return
	}
	m.withLock(s, func() {
		s.Close()
		m.callCore(core.NodeRemoved{Session: s.ID}, func(value any, err error) {
			s.Unlock()
			respond(value, err)
		})
	})
}

func (m *resourceManager) heartbeat(request *yarn.NodeHeartbeatRequest, respond callback) {
	s := m.nodeSessions.Heard(m.now, request.ID)
	if s == nil {
		respond(session.ResyncUnknown(request.ID), nil)
		return
	}
	m.withLock(s, func() {
		defer s.Unlock()
		if response := s.CheckResponseID(request.ResponseID); response != nil {
			if response.Action == yarn.NodeActionNormal {
				m.seen["heartbeat response replayed"]++
			}
			respond(*response, nil)
			return
		}
		digest, needed := s.NeedsReport(request)
		if needed {
			m.notify(core.NodeHeartbeat{Session: s.ID, Heartbeat: request})
			s.MarkReported(digest)
		} else {
			m.seen["heartbeat not reported"]++
		}
		respond(*s.Respond(request, &session.Extras{}), nil)
	})
}

func (m *resourceManager) changeAM(change core.AMChange) {
	if m.openAMs[change.Attempt] == change.Open {
		violated("the session of %v is opened or closed twice", change.Attempt)
	}
	if change.Open {
		m.openAMs[change.Attempt] = true
	} else {
		delete(m.openAMs, change.Attempt)
	}
	m.amSessions.Apply(m.now, change)
}

// withAM runs serve with the AM's session locked. The answer that serve is given releases the lock.
func (m *resourceManager) withAM(id yarn.AttemptID, respond callback, serve func(*session.AM, callback)) {
	s, err := m.amSessions.Heard(m.now, id)
	if err != nil {
		respond(nil, err)
		return
	}
	m.withLock(s, func() {
		serve(s, func(value any, err error) {
			s.Unlock()
			respond(value, err)
		})
	})
}

func (m *resourceManager) registerAM(id yarn.AttemptID, respond callback) {
	m.withAM(id, respond, func(s *session.AM, respond callback) {
		if err := s.CheckNotRegistered(); err != nil {
			respond(nil, err)
			return
		}
		m.callCore(core.Register{Attempt: id, Info: yarn.RegisterAMRequest{Host: "am"}}, func(value any, err error) {
			if err == nil {
				s.MarkRegistered()
			}
			respond(value, err)
		})
	})
}

func (m *resourceManager) allocate(id yarn.AttemptID, request *yarn.AllocateRequest, respond callback) {
	m.withAM(id, m.encodingLater(respond), func(s *session.AM, respond callback) {
		isRepeat, err := s.CheckAllocate(request.ResponseID)
		switch {
		case err != nil:
			respond(nil, err)
			return
		case isRepeat:
			m.seen["allocate response replayed"]++
			respond(s.LastResponse(), nil)
			return
		}
		m.callCore(s.Allocate(request), func(value any, err error) {
			if err != nil {
				respond(nil, err)
				return
			}
			response := value.(*yarn.AllocateResponse)
			for _, ct := range response.Allocated {
				m.auditGrant(ct, false)
			}
			s.Record(response, nil)
			respond(s.LastResponse(), nil)
		})
	})
}

// encodingLater is the RPC server's part: it copies an allocate response some time after the call has returned, and then
// releases the response's memory. Until then, no later call may overwrite that.
func (m *resourceManager) encodingLater(respond callback) callback {
	return func(value any, err error) {
		if err != nil {
			respond(nil, err)
			return
		}
		response := value.(yarn.AllocateResponse)
		returned := encode(response)
		m.later(m.latency(), func() {
			if !reflect.DeepEqual(encode(response), returned) {
				violated("allocate response %d is overwritten before it is encoded", response.ResponseID)
			}
			response.Release()
			respond(returned, nil)
		})
	}
}

// encode copies the lists whose memory is reused.
func encode(response yarn.AllocateResponse) *yarn.AllocateResponse {
	response.Allocated = slices.Clone(response.Allocated)
	response.Completed = slices.Clone(response.Completed)
	response.NMTokens = slices.Clone(response.NMTokens)
	response.Release = nil
	return &response
}

func (m *resourceManager) unregisterAM(id yarn.AttemptID, status yarn.FinalStatus, respond callback) {
	unregister := func(respond callback) {
		m.callCore(core.Unregister{Attempt: id, Outcome: yarn.FinishAMRequest{Status: status}}, func(value any, err error) {
			end := m.disk.ended[id.App]
			if errors.Is(err, yarn.ErrAttemptNotFound) && end != nil && end.Report.State == yarn.AppFinished && end.Report.Attempt == id {
				err = nil
			}
			if err == nil && (end == nil || end.Report.FinalStatus != status) {
				violated("the finish of %v is acknowledged, and not stored", id)
			}
			respond(value, err)
		})
	}
	if !m.openAMs[id] { // this may repeat the call that ended the session
		unregister(respond)
		return
	}
	m.withAM(id, respond, func(s *session.AM, respond callback) {
		if err := s.CheckRegistered(); err != nil {
			respond(nil, err)
			return
		}
		unregister(respond)
	})
}
