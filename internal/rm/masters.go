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

// masters serves ApplicationMasterProtocol.
type masters struct {
	*daemon
	mu       sync.RWMutex
	sessions map[yarn.AttemptID]*masterSession
}

// A masterSession lasts from an attempt's launch to its end.
type masterSession struct {
	attempt yarn.AttemptID
	user    string
	logs    yarn.LogAggregation
	heard   lastHeard

	mu         sync.Mutex // held for a whole call, so that a retry waits for the reply that it is to get again
	registered bool
	keyID      int32 // of the last token that it was sent; it may be connected with an older one
	last       yarn.AllocateResponse
	sheet      []byte       // the bytes of its tokens
	unsent     atomic.Int32 // replies that are yet to be encoded
}

func newMasters(d *daemon) *masters {
	return &masters{daemon: d, sessions: map[yarn.AttemptID]*masterSession{}}
}

func (m *masters) change(c core.MasterChange) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !c.Open {
		delete(m.sessions, c.Attempt)
		return
	}
	s := &masterSession{attempt: c.Attempt, user: c.User, logs: c.LogAggregation}
	s.heard.set(m.clock.now())
	m.sessions[c.Attempt] = s
}

func (m *masters) authenticate(identifier []byte) (rpc.Identity, error) {
	id, password, err := m.keys.master.MasterPassword(identifier)
	return rpc.Identity{Password: password, User: id.Attempt.String(), Parsed: id}, err
}

func callingAttempt(ctx context.Context) yarn.AttemptID {
	return protocol.CallerOf(ctx).Parsed.(auth.MasterIdentifier).Attempt
}

// session returns the caller's session, locked.
func (m *masters) session(ctx context.Context) (*masterSession, error) {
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

func (s *masterSession) errNotRegistered() error {
	return yarn.ErrNotRegistered.Errorf("Application Master for %v is not registered with this ResourceManager: register, or register again", s.attempt)
}

func (m *masters) Register(ctx context.Context, info yarn.MasterInfo) (yarn.Registration, error) {
	s, err := m.session(ctx)
	if err != nil {
		return yarn.Registration{}, err
	}
	defer s.mu.Unlock()
	if s.registered { // some masters match the start of this text
		return yarn.Registration{}, yarn.ErrInvalidMasterRequest.Errorf("Application Master is already registered : %v", s.attempt.App)
	}
	value, err := m.loop.call(ctx, core.Register{Attempt: s.attempt, Info: info})
	if err != nil {
		return yarn.Registration{}, err
	}
	s.registered = true
	answer := value.(yarn.Registration)
	m.sign(s, nil, answer.Previous, answer.NodeTokens)
	return answer, nil
}

func (m *masters) Allocate(ctx context.Context, request yarn.AllocateRequest) (yarn.AllocateResponse, error) {
	s, err := m.session(ctx)
	if err != nil {
		return yarn.AllocateResponse{}, err
	}
	defer s.mu.Unlock()
	switch {
	case !s.registered:
		return yarn.AllocateResponse{}, s.errNotRegistered()
	case yarn.NextResponseID(request.ResponseID) == s.last.ResponseID:
		// The master never got the last reply, whose grants are booked already. Hadoop: ApplicationMasterService.allocate.
		return s.send(), nil
	case request.ResponseID != s.last.ResponseID:
		return yarn.AllocateResponse{}, yarn.ErrInvalidMasterRequest.Errorf(
			"Invalid responseId in AllocateRequest from application attempt: %v, expect responseId to be %d, but get %d",
			s.attempt, s.last.ResponseID, request.ResponseID)
	}
	call, spareSheet := core.Allocate{Attempt: s.attempt, Request: &request}, []byte(nil)
	if s.unsent.Load() == 0 { // a busy master's replies are most of the garbage, unless each takes the room of the last
		call.Spare, spareSheet = &s.last, s.sheet
	}
	value, err := m.loop.call(ctx, call)
	if err != nil {
		return yarn.AllocateResponse{}, err
	}
	answer := value.(*yarn.AllocateResponse)
	answer.ResponseID = yarn.NextResponseID(request.ResponseID)
	s.sheet = m.sign(s, spareSheet, answer.Allocated, answer.NodeTokens)
	m.sign(s, nil, answer.Previous, nil)
	for i := range answer.Resized {
		c := &answer.Resized[i].Container
		c.Token = m.keys.container.ContainerToken(m.terms(s.user, s.logs, false).For(c), m.settings.types())
	}
	if next := m.keys.master.Keys().Next; !next.IsZero() && next.ID != s.keyID {
		answer.MasterToken, s.keyID = m.keys.master.MasterToken(s.attempt), next.ID
	}
	s.last = *answer
	return s.send(), nil
}

func (s *masterSession) send() yarn.AllocateResponse {
	s.unsent.Add(1)
	s.last.Unsent = &s.unsent
	return s.last
}

// sign returns the sheet that holds the tokens' bytes. It is spare, if that has about the right size.
func (m *masters) sign(s *masterSession, spare []byte, containers []yarn.Container, nodes []yarn.NodeToken) []byte {
	const containerToken, nodeToken = 176, 96 // bytes, with a short host and user; a sheet grows if it must
	size := containerToken*len(containers) + nodeToken*len(nodes)
	if size == 0 {
		return nil
	}
	sheet := m.keys.container.SignContainers(core.RoomFor(size, spare), m.terms(s.user, s.logs, false), containers, m.settings.types())
	return m.keys.node.SignNodes(sheet, s.attempt, s.user, nodes)
}

// terms are what a token says that is not the container's own.
func (d *daemon) terms(user string, logs yarn.LogAggregation, master bool) auth.ContainerIdentifier {
	now := time.Now()
	return auth.ContainerIdentifier{
		User: user, Created: now, Expires: now.Add(d.settings.core.ContainerExpiry), RMIdentifier: d.cluster, LogAggregation: logs, Master: master,
	}
}

func (m *masters) Finish(ctx context.Context, outcome yarn.Outcome) (bool, error) {
	if s, err := m.session(ctx); err == nil { // without a session, this may be a repeat of a call that ended it
		defer s.mu.Unlock()
		if !s.registered {
			return false, s.errNotRegistered()
		}
	}
	attempt := callingAttempt(ctx)
	_, err := m.loop.callDurably(ctx, core.Unregister{Attempt: attempt, Outcome: outcome})
	if errors.Is(err, yarn.ErrAttemptNotFound) {
		if ended, _ := m.ended(attempt.App); ended != nil && ended.Report.State == yarn.AppFinished && ended.Report.Attempt == attempt {
			return true, nil
		}
	}
	return err == nil, err
}

// expire reports the masters that have been silent for too long.
func (m *masters) expire(ctx context.Context) {
	var silent []yarn.AttemptID
	m.mu.RLock()
	now := m.clock.now()
	for id, s := range m.sessions {
		if s.heard.before(now - m.settings.core.MasterExpiry) {
			silent = append(silent, id)
		}
	}
	m.mu.RUnlock()
	for _, id := range silent {
		_ = m.loop.tell(ctx, core.MasterSilent{Attempt: id}) // else the daemon is stopping
	}
}
