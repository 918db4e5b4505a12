package session

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"heddle/internal/rm/core"
	"heddle/internal/yarn"
)

// AMs is the table of the AMs' sessions.
type AMs struct {
	expiry time.Duration

	mu        sync.RWMutex
	byAttempt map[yarn.AttemptID]*AM
}

// NewAMs returns a table without sessions. An AM expires if it is silent for longer than expiry.
func NewAMs(expiry time.Duration) *AMs {
	return &AMs{expiry: expiry, byAttempt: map[yarn.AttemptID]*AM{}}
}

// Apply opens or closes a session, as the core has decided. The time until expiry runs from the opening.
// Hadoop: ApplicationMasterService.registerAppAttempt and unregisterAttempt.
func (t *AMs) Apply(now time.Duration, change core.AMChange) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !change.Open {
		delete(t.byAttempt, change.Attempt)
		return
	}
	s := &AM{Attempt: change.Attempt, User: change.User, LogAggregation: change.LogAggregation}
	s.heard.set(now)
	t.byAttempt[change.Attempt] = s
}

// Heard notes that an AM is alive, and returns its session, not locked. It fails if the attempt has none.
func (t *AMs) Heard(now time.Duration, attempt yarn.AttemptID) (*AM, error) {
	t.mu.RLock()
	s := t.byAttempt[attempt]
	t.mu.RUnlock()
	if s == nil {
		return nil, core.ErrAttemptGone(attempt)
	}
	s.heard.set(now)
	return s, nil
}

// Expired returns what the core must hear of the AMs that have been silent for too long, in order of attempt. It names an
// AM again at each call, until the core has closed its session. Hadoop: AMLivelinessMonitor.
func (t *AMs) Expired(now time.Duration) (expired []core.AMExpired) {
	t.mu.RLock()
	for attempt, s := range t.byAttempt {
		if s.heard.before(now - t.expiry) {
			expired = append(expired, core.AMExpired{Attempt: attempt})
		}
	}
	t.mu.RUnlock()
	slices.SortFunc(expired, func(a, b core.AMExpired) int {
		return cmp.Or(a.Attempt.App.Compare(b.Attempt.App), cmp.Compare(a.Attempt.Number, b.Attempt.Number))
	})
	return expired
}
