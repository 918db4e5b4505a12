package hdfs

import (
	"errors"
	"math/rand/v2"
	"time"

	"heddle/internal/rpc"
)

// A retryPolicy says how often a call to a NameNode is repeated.
type retryPolicy struct {
	// These repeat a call at the same NameNode. Hadoop: Client.Connection.setupConnection.
	connectRetries  int // after a connection was refused
	timeoutRetries  int // after a connection was neither accepted nor refused
	connectInterval time.Duration

	// With HA, these apply next. Hadoop: RetryPolicies.FailoverOnNetworkExceptionRetry.
	ha        bool
	failovers int
	retries   int // when the active NameNode asks for one
	sleepBase time.Duration
	sleepMax  time.Duration

	// Without HA, this replaces all of the above, if there is one. Hadoop: RetryPolicies.MultipleLinearRandomRetry.
	spec []retryStep
}

// A retryStep is a count of retries, with the mean pause before each.
type retryStep struct {
	pause time.Duration
	count int
}

// A fault is what a call's error says about trying again.
type fault int

const (
	faultFinal          fault = iota // the NameNode's answer, or the end of the caller's context
	faultRefused                     // no connection
	faultConnectTimeout              // no connection, after a wait
	faultLost                        // the connection broke during the call
	faultSilent                      // the call timed out
	faultStandby
	faultRetriable // an active NameNode is not ready
	faultSafeMode
)

func faultOf(err error) fault {
	if connErr, ok := errors.AsType[*rpc.ConnError](err); ok {
		switch {
		case connErr.Sent && connErr.TimedOut():
			return faultSilent
		case connErr.Sent:
			return faultLost
		case connErr.TimedOut():
			return faultConnectTimeout
		}
		return faultRefused
	}
	switch classOf(err) {
	case classStandby, classObserverRetry:
		return faultStandby
	case classRetriable:
		return faultRetriable
	case classSafeMode:
		return faultSafeMode
	}
	return faultFinal
}

// A retryAction is what to do about a fault.
type retryAction struct {
	retry    bool
	failOver bool
	pause    time.Duration
}

// A retryState counts what one call has used of a policy.
type retryState struct {
	policy    *retryPolicy
	refusals  int // at the current NameNode
	timeouts  int // likewise
	failovers int
	retries   int
}

func (s *retryState) next(f fault) retryAction {
	p := s.policy
	switch {
	case f == faultFinal:
		return retryAction{}
	case p.spec != nil:
		return s.nextInSpec()
	case f == faultConnectTimeout && s.timeouts < p.timeoutRetries:
		s.timeouts++
		return retryAction{retry: true}
	case s.isLikeRefusal(f) && s.refusals < p.connectRetries:
		s.refusals++
		return retryAction{retry: true, pause: p.connectInterval}
	case !p.ha, f == faultSafeMode:
		return retryAction{}
	case f == faultRetriable:
		s.retries++
		return retryAction{retry: s.retries <= p.retries+1, pause: p.backoff(s.retries - 1)}
	}
	s.refusals = 0
	s.timeouts = 0
	s.failovers++
	return retryAction{retry: s.failovers <= p.failovers, failOver: true, pause: p.backoff(s.failovers - 1)}
}

// isLikeRefusal takes in, where there is no other NameNode to ask, all that a restart of the only one can cause.
func (s *retryState) isLikeRefusal(f fault) bool {
	return f == faultRefused || !s.policy.ha && (f == faultLost || f == faultStandby || f == faultRetriable)
}

func (s *retryState) nextInSpec() retryAction {
	used := s.retries
	s.retries++
	for _, step := range s.policy.spec {
		if used < step.count {
			return retryAction{retry: true, pause: jitter(step.pause)}
		}
		used -= step.count
	}
	return retryAction{}
}

// backoff is the pause after so many earlier retries. The first retry follows at once.
func (p *retryPolicy) backoff(earlier int) time.Duration {
	if earlier == 0 {
		return 0
	}
	if p.sleepBase > p.sleepMax>>earlier {
		return jitter(p.sleepMax)
	}
	return jitter(p.sleepBase << earlier)
}

// jitter is between a half and one and a half times d, so that a cluster's clients do not all return at once.
func jitter(d time.Duration) time.Duration { return d/2 + rand.N(d+1) }
