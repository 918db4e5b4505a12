package am

import (
	"context"
	"errors"
	"strings"
	"testing"

	"heddle/internal/protocol"
	"heddle/internal/rpc"
	"heddle/internal/yarn"
	"heddle/internal/yarnclient"
)

// A registrar answers each registration with its error, and keeps the length of the diagnostics of a finish.
type registrar struct {
	protocol.AMProtocol
	err      error
	finished chan int
}

func (r registrar) Register(context.Context, yarn.RegisterAMRequest) (yarn.RegisterAMResponse, error) {
	return yarn.RegisterAMResponse{}, r.err
}

func (r registrar) Finish(_ context.Context, outcome yarn.FinishAMRequest) (bool, error) {
	r.finished <- len(outcome.Diagnostics)
	return true, nil
}

func unregistered(t *testing.T, rm protocol.AMProtocol) *Master {
	address := serve(t, func(s *rpc.Server) { protocol.ServeAMProtocol(s, nil, rm) })
	m := newMaster(yarnclient.Site{Settings: yarnclient.Settings{Settings: protocol.Settings{Scheduler: address.String()}}}, token)
	t.Cleanup(m.Close)
	return m
}

func TestARefusedRegistrationIsAnError(t *testing.T) {
	m := unregistered(t, registrar{})
	m.registerRequest.TrackingURL = "http://x/\xff"
	if err := m.register(t.Context()); err == nil || !strings.Contains(err.Error(), "tracking_url") {
		t.Errorf("got %v", err)
	}
}

func TestARegistrationWhoseAnswerWasLostStands(t *testing.T) {
	m := unregistered(t, registrar{err: yarn.ErrInvalidAMRequest.Errorf("Application Master is already registered : application_1_0001")})
	if err := m.register(t.Context()); err != nil || m.IgnoresVCores() {
		t.Errorf("got %v, and IgnoresVCores is %v", err, m.IgnoresVCores())
	}
}

func TestFinishTakesAnOutcomeLargerThanACall(t *testing.T) {
	rm := registrar{finished: make(chan int, 1)}
	if err := unregistered(t, rm).Finish(t.Context(), errors.New(strings.Repeat("x", 129<<20))); err != nil {
		t.Fatal(err)
	}
	if <-rm.finished == 0 {
		t.Error("the diagnostics were dropped")
	}
}
