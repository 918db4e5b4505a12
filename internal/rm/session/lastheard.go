package session

import (
	"sync/atomic"
	"time"
)

// lastHeard is when a node or an AM last called. It is outside the session's lock, so that a call counts as a sign of
// life while it waits for that lock, and so that the search for expired sessions waits for no call.
type lastHeard struct{ at atomic.Int64 }

func (h *lastHeard) set(now time.Duration) { h.at.Store(int64(now)) }

func (h *lastHeard) when() time.Duration { return time.Duration(h.at.Load()) }

func (h *lastHeard) before(t time.Duration) bool { return h.when() < t }
