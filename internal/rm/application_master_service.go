package rm

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"heddle/internal/auth"
	"heddle/internal/protocol"
	"heddle/internal/rm/core"
	"heddle/internal/rpc"
	"heddle/internal/yarn"
)

// applicationMasterService serves ApplicationMasterProtocol.
type applicationMasterService struct {
	*activeServices
	mu       sync.RWMutex
	sessions map[yarn.AttemptID]*amSession
}

// A amSession lasts from an attempt's launch to its end.
type amSession struct {
	attempt yarn.AttemptID
	user    string
	logs    yarn.LogAggregationContext
	heard   lastHeard

	mu         sync.Mutex // held for a whole call, so that a retry waits for the reply that it is to get again
	registered bool
	keyID      int32 // of the last token that it was sent; it may be connected with an older one
	last       yarn.AllocateResponse
	sheet      []byte       // the bytes of its tokens
	unsent     atomic.Int32 // replies that are yet to be encoded
}

func newAMs(d *activeServices) *applicationMasterService {
	return &applicationMasterService{activeServices: d, sessions: map[yarn.AttemptID]*amSession{}}
}

func (m *applicationMasterService) change(c core.AMChange) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !c.Open {
		delete(m.sessions, c.Attempt)
		return
	}
	s := &amSession{attempt: c.Attempt, user: c.User, logs: c.LogAggregation}
	s.heard.set(m.clock.now())
	m.sessions[c.Attempt] = s
}

func (m *applicationMasterService) authenticate(identifier []byte) (rpc.Identity, error) {
	id, password, err := m.keys.am.AMRMTokenPassword(identifier)
	return rpc.Identity{Password: password, User: id.Attempt.String(), Parsed: id}, err
}

func callingAttempt(ctx context.Context) yarn.AttemptID {
	return protocol.CallerOf(ctx).Parsed.(auth.AMRMTokenIdentifier).Attempt
}

// session returns the caller's session, locked.
func (m *applicationMasterService) session(ctx context.Context) (*amSession, error) {
	attempt := callingAttempt(ctx)
	m.mu.RLock()
	s := m.sessions[attempt]
	m.mu.RUnlock()
	if s == nil {
		return nil, core.ErrAttemptGone(attempt)
	}
	s.heard.set(m.clock.now())
	s.mu.Lock()
	return s, nil
}

func (s *amSession) errNotRegistered() error {
	return yarn.ErrNotRegistered.Errorf("Application Master for %v is not registered with this ResourceManager: register, or register again", s.attempt)
}

func (m *applicationMasterService) Register(ctx context.Context, info yarn.RegisterAMRequest) (yarn.RegisterAMResponse, error) {
	s, err := m.session(ctx)
	if err != nil {
		return yarn.RegisterAMResponse{}, err
	}
	defer s.mu.Unlock()
	if s.registered { // some AMs match the start of this text
		return yarn.RegisterAMResponse{}, yarn.ErrInvalidAMRequest.Errorf("Application Master is already registered : %v", s.attempt.App)
	}
	answer, err := call(ctx, m.loop, core.Register{Attempt: s.attempt, Info: info})
	if err != nil {
		return yarn.RegisterAMResponse{}, err
	}
	s.registered = true
	m.sign(s, nil, answer.Previous, answer.NMTokens)
	return answer, nil
}

func (m *applicationMasterService) Allocate(ctx context.Context, request yarn.AllocateRequest) (yarn.AllocateResponse, error) {
	s, err := m.session(ctx)
	if err != nil {
		return yarn.AllocateResponse{}, err
	}
	defer s.mu.Unlock()
	switch {
	case !s.registered:
		return yarn.AllocateResponse{}, s.errNotRegistered()
	case yarn.NextResponseID(request.ResponseID) == s.last.ResponseID:
		// The AM never got the last reply, whose grants are booked already. Hadoop: ApplicationMasterService.allocate.
		return s.send(), nil
	case request.ResponseID != s.last.ResponseID:
		return yarn.AllocateResponse{}, yarn.ErrInvalidAMRequest.Errorf(
			"Invalid responseId in AllocateRequest from application attempt: %v, expect responseId to be %d, but get %d",
			s.attempt, s.last.ResponseID, request.ResponseID)
	}
	allocate, spareSheet := core.Allocate{Attempt: s.attempt, Request: &request}, []byte(nil)
	if s.unsent.Load() == 0 { // a busy AM's replies are most of the garbage, unless each takes the room of the last
		allocate.Spare, spareSheet = &s.last, s.sheet
	}
	answer, err := call(ctx, m.loop, allocate)
	if err != nil {
		return yarn.AllocateResponse{}, err
	}
	answer.ResponseID = yarn.NextResponseID(request.ResponseID)
	s.sheet = m.sign(s, spareSheet, answer.Allocated, answer.NMTokens)
	m.sign(s, nil, answer.Previous, nil)
	for i := range answer.Resized {
		c := &answer.Resized[i].Container
		c.Token = m.keys.container.ContainerToken(m.terms(s.user, s.logs, false).For(c), m.settings.types())
	}
	if next := m.keys.am.Keys().Next; !next.IsZero() && next.ID != s.keyID {
		answer.AMRMToken, s.keyID = m.keys.am.AMRMToken(s.attempt), next.ID
	}
	s.last = *answer
	return s.send(), nil
}

func (s *amSession) send() yarn.AllocateResponse {
	s.unsent.Add(1)
	s.last.Unsent = &s.unsent
	return s.last
}

// sign returns the sheet that holds the tokens' bytes. It is spare, if that has about the right size.
func (m *applicationMasterService) sign(s *amSession, spare []byte, containers []yarn.Container, nodes []yarn.NMToken) []byte {
	const containerToken, nodeToken = 176, 96 // bytes, with a short host and user; a sheet grows if it must
	size := containerToken*len(containers) + nodeToken*len(nodes)
	if size == 0 {
		return nil
	}
	sheet := m.keys.container.SignContainerTokens(core.RoomFor(size, spare), m.terms(s.user, s.logs, false), containers, m.settings.types())
	return m.keys.node.SignNMTokens(sheet, s.attempt, s.user, nodes)
}

// terms are what a token says that is not the container's own.
func (d *activeServices) terms(user string, logs yarn.LogAggregationContext, am bool) auth.ContainerTokenIdentifier {
	now := time.Now()
	return auth.ContainerTokenIdentifier{
		User: user, Created: now, Expires: now.Add(d.settings.core.ContainerExpiry), RMIdentifier: d.cluster, LogAggregation: logs, AM: am,
	}
}

func (m *applicationMasterService) Finish(ctx context.Context, outcome yarn.FinishAMRequest) (bool, error) {
	if s, err := m.session(ctx); err == nil { // without a session, this may be a repeat of a call that ended it
		defer s.mu.Unlock()
		if !s.registered {
			return false, s.errNotRegistered()
		}
	}
	attempt := callingAttempt(ctx)
	_, err := callDurably(ctx, m.loop, core.Unregister{Attempt: attempt, Outcome: outcome})
	if errors.Is(err, yarn.ErrAttemptNotFound) {
		if ended, _ := m.ended(attempt.App); ended != nil && ended.Report.State == yarn.AppFinished && ended.Report.Attempt == attempt {
			return true, nil
		}
	}
	return err == nil, err
}

// expire reports the AMs that have been silent for too long.
func (m *applicationMasterService) expire(ctx context.Context) {
	var silent []yarn.AttemptID
	m.mu.RLock()
	now := m.clock.now()
	for id, s := range m.sessions {
		if s.heard.before(now - m.settings.core.AMExpiry) {
			silent = append(silent, id)
		}
	}
	m.mu.RUnlock()
	for _, id := range silent {
		_ = m.loop.notify(ctx, core.AMExpired{Attempt: id}) // else the daemon is stopping
	}
}
