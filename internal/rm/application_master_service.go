package rm

import (
	"context"
	"errors"

	"heddle/internal/auth"
	"heddle/internal/protocol"
	"heddle/internal/rm/core"
	"heddle/internal/rm/session"
	"heddle/internal/rpc"
	"heddle/internal/yarn"
)

// applicationMasterService serves ApplicationMasterProtocol, in which AMs register, ask for containers and finish.
// Hadoop: ApplicationMasterService, DefaultAMSProcessor.
type applicationMasterService struct {
	loop     *eventLoop
	sessions *session.AMs
	clock    *livenessClock
	signer   *tokenSigner
	reader   *clusterReader
	profiles yarn.ResourceProfiles

	fixTrackingURL func(string) string // may be nil
}

// authenticate reads the AMRM token of a new connection, and gives the password that the AM must prove that it has.
func (m *applicationMasterService) authenticate(identifier []byte) (rpc.Identity, error) {
	id, password, err := m.signer.secrets.amrm.AMRMTokenPassword(identifier)
	return rpc.Identity{Password: password, User: id.Attempt.String(), Parsed: id}, err
}

// callingAttempt is the attempt that the connection's AMRM token names. No request names its attempt itself.
func callingAttempt(ctx context.Context) yarn.AttemptID {
	return protocol.CallerOf(ctx).Parsed.(auth.AMRMTokenIdentifier).Attempt
}

// lockSession notes that the calling AM is alive, and returns its session, locked.
func (m *applicationMasterService) lockSession(ctx context.Context) (*session.AM, error) {
	s, err := m.sessions.Heard(m.clock.now(), callingAttempt(ctx))
	if err != nil {
		return nil, err
	}
	s.Lock()
	return s, nil
}

// Register also gives the AM the containers that earlier attempts have left running, with their tokens.
// Hadoop: ApplicationMasterService.registerApplicationMaster.
func (m *applicationMasterService) Register(ctx context.Context, request yarn.RegisterAMRequest) (yarn.RegisterAMResponse, error) {
	s, err := m.lockSession(ctx)
	if err != nil {
		return yarn.RegisterAMResponse{}, err
	}
	defer s.Unlock()
	if err := s.CheckNotRegistered(); err != nil {
		return yarn.RegisterAMResponse{}, err
	}
	response, err := call(ctx, m.loop, core.Register{Attempt: s.Attempt, Info: request})
	if err != nil {
		return yarn.RegisterAMResponse{}, err
	}
	s.MarkRegistered()
	response.Profiles = m.profiles
	m.signer.signAll(s, nil, response.Previous, response.NMTokens)
	return response, nil
}

// Allocate is the AM's heartbeat. It passes on asks and releases, and returns all that has happened since the last call.
// Hadoop: ApplicationMasterService.allocate.
func (m *applicationMasterService) Allocate(ctx context.Context, request yarn.AllocateRequest) (yarn.AllocateResponse, error) {
	s, err := m.lockSession(ctx)
	if err != nil {
		return yarn.AllocateResponse{}, err
	}
	defer s.Unlock()
	isRepeat, err := s.CheckAllocate(request.ResponseID)
	if err != nil {
		return yarn.AllocateResponse{}, err
	}
	if isRepeat {
		return s.LastResponse(), nil
	}
	input := s.Allocate(&request)
	response, err := call(ctx, m.loop, input)
	if err != nil {
		return yarn.AllocateResponse{}, err
	}
	tokenBytes := m.signer.signAllocateResponse(s, input.Spare, response)
	s.Record(response, tokenBytes)
	return s.LastResponse(), nil
}

// Finish returns true once the application's end is durable. An AM may repeat the call until it has had that answer, so
// the call is passed on even without a session, and an attempt that the store has as finished is answered the same.
// Hadoop: ApplicationMasterService.finishApplicationMaster.
func (m *applicationMasterService) Finish(ctx context.Context, request yarn.FinishAMRequest) (bool, error) {
	s, err := m.lockSession(ctx)
	if err == nil {
		defer s.Unlock()
		if err := s.CheckRegistered(); err != nil {
			return false, err
		}
	}
	if m.fixTrackingURL != nil {
		request.TrackingURL = m.fixTrackingURL(request.TrackingURL)
	}
	attempt := callingAttempt(ctx)
	_, err = callDurably(ctx, m.loop, core.Unregister{Attempt: attempt, Outcome: request})
	if errors.Is(err, yarn.ErrAttemptNotFound) && m.hasFinished(attempt) {
		return true, nil
	}
	return err == nil, err
}

func (m *applicationMasterService) hasFinished(attempt yarn.AttemptID) bool {
	ended, _ := m.reader.ended(attempt.App) // if the store cannot be read, the core's refusal stands
	return ended != nil && ended.Report.State == yarn.AppFinished && ended.Report.Attempt == attempt
}
