package session

import (
	"sync"

	"heddle/internal/rm/core"
	"heddle/internal/rm/replybuf"
	"heddle/internal/yarn"
)

// An AM is the session of an ApplicationMaster, from its attempt's launch to its end. Every method needs its lock.
// An allocate call takes three steps:
//
//  1. CheckAllocate refuses a call, or says that it repeats the last one.
//  2. Unless it does, the caller sends the input from Allocate to the core, signs the tokens in the reply, and calls Record.
//  3. LastResponse gives the response to send.
//
// Hadoop: ApplicationMasterService.AllocateResponseLock.
type AM struct {
	Attempt        yarn.AttemptID
	User           string
	LogAggregation yarn.LogAggregationContext
	heard          lastHeard

	sync.Mutex
	// AMRMKeyID is the key of the last AMRM token that a response has carried. The AM may be connected with an older one.
	AMRMKeyID  int32
	registered bool
	last       yarn.AllocateResponse
	buffers    replybuf.Buffers
}

// CheckNotRegistered refuses a second registration. Some AMs match the start of its text.
func (s *AM) CheckNotRegistered() error {
	if s.registered {
		return yarn.ErrInvalidAMRequest.Errorf("Application Master is already registered : %v", s.Attempt.App)
	}
	return nil
}

// MarkRegistered notes that the core has accepted the registration.
func (s *AM) MarkRegistered() { s.registered = true }

// CheckRegistered refuses a call that comes before registration. That is how an AM learns of a restart of the
// ResourceManager: it then registers again, and sends all its asks again.
func (s *AM) CheckRegistered() error {
	if !s.registered {
		return yarn.ErrNotRegistered.Errorf(
			"Application Master for %v is not registered with this ResourceManager: register, or register again", s.Attempt)
	}
	return nil
}

// CheckAllocate reports whether the call repeats the last one. The AM then never got the last response, whose containers
// the core has already recorded as acquired, so it must get the same one again. Hadoop: ApplicationMasterService.allocate.
func (s *AM) CheckAllocate(responseID int32) (isRepeat bool, err error) {
	if err := s.CheckRegistered(); err != nil {
		return false, err
	}
	sequence := sequenceOf(responseID, s.last.ResponseID)
	if sequence == outOfStep {
		return false, yarn.ErrInvalidAMRequest.Errorf(
			"Invalid responseId in AllocateRequest from application attempt: %v, expect responseId to be %d, but get %d",
			s.Attempt, s.last.ResponseID, responseID)
	}
	return sequence == repeated, nil
}

// Allocate returns the core's input for a call that is not a repeat.
func (s *AM) Allocate(request *yarn.AllocateRequest) core.Allocate {
	return core.Allocate{Attempt: s.Attempt, Request: request, Spare: s.buffers.Spare()}
}

// Record gives the core's reply the next responseId, and keeps it as the last response. tokenBytes holds its tokens.
func (s *AM) Record(response *yarn.AllocateResponse, tokenBytes []byte) {
	response.ResponseID = yarn.NextResponseID(s.last.ResponseID)
	s.last = *response
	s.buffers.Keep(response, tokenBytes)
}

// LastResponse returns a copy to send, whose lists stay as they are until its Release is called.
func (s *AM) LastResponse() yarn.AllocateResponse { return s.buffers.Lend(&s.last) }
