package chaos

import (
	"errors"
	"slices"
	"time"

	"heddle/internal/rm/core"
	"heddle/internal/yarn"
)

// Sessions are what the daemon keeps outside the core for each node and AM: the responseId, the last reply, and
// when it was last heard.

var errResync = errors.New("register again")

type nodeSession struct {
	core.Session
	heard      time.Duration
	quiet      bool
	responseID int32
	last, held core.HeartbeatResponse
	passed     *yarn.NodeHeartbeatRequest // the last one that the core saw
}

func (m *manager) registerNode(r *yarn.RegisterNodeManagerRequest, rack string, respond answer) {
	m.sessions++
	s := &nodeSession{Session: core.Session{Node: r.ID, Number: m.sessions}, heard: m.now}
	m.nodeSessions[r.ID] = s
	m.ask(core.NodeJoined{Session: s.Session, Registration: r, Rack: rack}, func(any, error) { respond(m.epoch, nil) })
	m.watchNode(s)
}

func (m *manager) watchNode(s *nodeSession) {
	switch silent := m.now - s.heard; {
	case m.nodeSessions[s.Node] != s:
		return
	case silent >= nodeExpiry:
		m.happened("node lost", s.Node)
		delete(m.nodeSessions, s.Node)
		m.tell(core.NodeLeft{Session: s.Session, Lost: true})
	case silent >= quietAfter && !s.quiet:
		s.quiet = true
		m.tell(core.NodeStale{Session: s.Session})
	}
	m.later(beat, func() { m.watchNode(s) })
}

func (m *manager) unregisterNode(id yarn.NodeID, respond answer) {
	if s := m.nodeSessions[id]; s != nil {
		delete(m.nodeSessions, id)
		m.ask(core.NodeLeft{Session: s.Session}, respond)
	} else {
		respond(nil, nil)
	}
}

func (m *manager) heartbeat(h *yarn.NodeHeartbeatRequest, respond answer) {
	s := m.nodeSessions[h.ID]
	switch {
	case s != nil && yarn.NextResponseID(h.ResponseID) == s.responseID:
		s.heard = m.now
		respond(s.last, nil)
		return
	case s == nil || h.ResponseID != s.responseID:
		respond(nil, errResync)
		return
	}
	if m.core.HeartbeatMode() || s.quiet || s.passed == nil || s.passed.Health != h.Health || !slices.Equal(s.passed.Containers, h.Containers) {
		m.tell(core.NodeReported{Session: s.Session, Heartbeat: h})
	}
	s.heard, s.quiet, s.passed, s.responseID = m.now, false, h, yarn.NextResponseID(s.responseID)
	s.last, s.held = s.held, core.HeartbeatResponse{}
	respond(s.last, nil)
}

func (m *manager) hold(orders core.HeartbeatResponse) {
	if s := m.nodeSessions[orders.Session.Node]; s != nil && s.Session == orders.Session {
		s.held.ContainersToCleanup = append(s.held.ContainersToCleanup, orders.ContainersToCleanup...)
		s.held.ContainersToBeRemovedFromNM = append(s.held.ContainersToBeRemovedFromNM, orders.ContainersToBeRemovedFromNM...)
		s.held.ApplicationsToCleanup = append(s.held.ApplicationsToCleanup, orders.ApplicationsToCleanup...)
		s.held.Resized = append(s.held.Resized, orders.Resized...)
	}
}

type amSession struct {
	heard      time.Duration
	registered bool
	responseID int32
	last       any
	waiting    []answer // for the allocate call that is in the core
}

func (m *manager) changeAM(change core.AMChange) {
	if (m.amSessions[change.Attempt] != nil) == change.Open {
		violated("the session of %v is opened or closed twice", change.Attempt)
	}
	if delete(m.amSessions, change.Attempt); change.Open {
		s := &amSession{heard: m.now}
		m.amSessions[change.Attempt] = s
		m.watchAM(change.Attempt, s)
	}
}

func (m *manager) watchAM(id yarn.AttemptID, s *amSession) {
	switch left := s.heard + amExpiry - m.now; {
	case m.amSessions[id] != s:
	case left > 0:
		m.later(left, func() { m.watchAM(id, s) })
	default:
		m.happened("ApplicationMaster silent", id)
		m.tell(core.AMExpired{Attempt: id})
	}
}

// hear returns the session of an AM that may make its call, or refuses the call.
func (m *manager) hear(id yarn.AttemptID, mustBeRegistered bool, respond answer) *amSession {
	s := m.amSessions[id]
	if s == nil {
		respond(nil, core.ErrAttemptGone(id))
		return nil
	}
	if s.heard = m.now; mustBeRegistered && !s.registered {
		respond(nil, yarn.ErrNotRegistered)
		return nil
	}
	return s
}

func (m *manager) registerAM(id yarn.AttemptID, respond answer) {
	if s := m.hear(id, false, respond); s != nil {
		m.ask(core.Register{Attempt: id, Info: yarn.RegisterAMRequest{Host: "master"}}, func(value any, err error) {
			s.registered = err == nil
			respond(value, err)
		})
	}
}

func (m *manager) allocate(id yarn.AttemptID, r *yarn.AllocateRequest, respond answer) {
	switch s := m.hear(id, true, respond); {
	case s == nil:
	case yarn.NextResponseID(r.ResponseID) == s.responseID:
		m.seen["reply replayed"]++
		respond(s.last, nil)
	case len(s.waiting) > 0:
		s.waiting = append(s.waiting, respond)
	default:
		s.waiting = []answer{respond}
		m.ask(core.Allocate{Attempt: id, Request: r}, func(value any, err error) {
			if err == nil {
				s.last, s.responseID = value, yarn.NextResponseID(s.responseID)
				for _, ct := range value.(*yarn.AllocateResponse).Allocated {
					m.auditGrant(ct, false)
				}
			}
			for _, respond := range s.waiting {
				respond(value, err)
			}
			s.waiting = nil
		})
	}
}

func (m *manager) unregisterAM(id yarn.AttemptID, status yarn.FinalStatus, respond answer) {
	if m.hear(id, true, respond) == nil {
		return
	}
	m.ask(core.Unregister{Attempt: id, Outcome: yarn.FinishAMRequest{Status: status}}, func(value any, err error) {
		if end := m.disk.ended[id.App]; err == nil && (end == nil || end.Report.FinalStatus != status) {
			violated("the finish of %v is acknowledged, and not stored", id)
		}
		respond(value, err)
	})
}
