package rpc

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"heddle/internal/histogram"
)

// Stats counts what the servers of one daemon have done. Only registered methods are named in it, so no peer can make it
// grow. The zero value is ready. Hadoop: RpcMetrics, RpcDetailedMetrics.
type Stats struct {
	refusedConnections, busy, invalid atomic.Uint64

	mu      sync.Mutex
	methods map[[2]string]*methodStats // by protocol and method
}

// Reading the clock twice is most of what counting a call costs. So once a window of calls has taken less than busyWindow,
// only one in sampleStride of the next window's is timed, and stands for the others.
const (
	windowCalls  = 1024
	busyWindow   = 100 * time.Millisecond
	sampleStride = 32
)

type methodStats struct {
	calls       atomic.Uint64
	sampling    atomic.Bool
	windowStart atomic.Int64 // in Unix nanoseconds

	latency                      histogram.Latency
	refused, retriable, internal atomic.Uint64
}

// A StatsSnapshot is a copy of Stats.
type StatsSnapshot struct {
	Methods []MethodSnapshot // those that have been called, by protocol and name

	RefusedConnections uint64 // whose greeting, login or framing was refused
	Busy               uint64 // connections and calls beyond a port's limits
	Invalid            uint64 // calls that named no method which their connection may call
}

// A MethodSnapshot counts the calls of one method.
type MethodSnapshot struct {
	Protocol, Name string
	Durations      histogram.Snapshot // from the start of the handler until the reply is encoded

	Refused   uint64 // for a fault of the caller's
	Retriable uint64 // the caller was told to try again, here or at another server
	Internal  uint64 // for a fault of the server's
}

// Snapshot copies the counts.
func (s *Stats) Snapshot() StatsSnapshot {
	snapshot := StatsSnapshot{RefusedConnections: s.refusedConnections.Load(), Busy: s.busy.Load(), Invalid: s.invalid.Load()}
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, m := range s.methods {
		if durations := m.latency.Snapshot(); durations.Count() > 0 {
			snapshot.Methods = append(snapshot.Methods, MethodSnapshot{
				Protocol: key[0], Name: key[1], Durations: durations,
				Refused: m.refused.Load(), Retriable: m.retriable.Load(), Internal: m.internal.Load(),
			})
		}
	}
	slices.SortFunc(snapshot.Methods, func(a, b MethodSnapshot) int {
		return cmp.Or(cmp.Compare(a.Protocol, b.Protocol), cmp.Compare(a.Name, b.Name))
	})
	return snapshot
}

// method returns a method's counts, which go on from those of an earlier server.
func (s *Stats) method(protocol, name string) *methodStats {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.methods == nil {
		s.methods = map[[2]string]*methodStats{}
	}
	key := [2]string{protocol, name}
	if s.methods[key] == nil {
		s.methods[key] = new(methodStats)
	}
	return s.methods[key]
}

// A timing is the start of a call. It is zero for one that is not timed.
type timing struct {
	began  time.Time
	weight uint64
}

func (m *methodStats) begin() timing {
	call := m.calls.Add(1)
	weight := uint64(1)
	if m.sampling.Load() {
		if call%sampleStride != 0 {
			return timing{}
		}
		weight = sampleStride
	}
	now := time.Now()
	if call%windowCalls == 0 {
		previous := m.windowStart.Swap(now.UnixNano())
		m.sampling.Store(time.Duration(now.UnixNano()-previous) < busyWindow)
	}
	return timing{now, weight}
}

func (m *methodStats) end(t timing) {
	if t.weight > 0 {
		m.latency.ObserveMany(time.Since(t.began), t.weight)
	}
}

func (m *methodStats) countError(refusal *Error) {
	switch {
	case refusal.Class == classBusy, refusal.Class == classStandby:
		m.retriable.Add(1)
	case refusal.Internal, refusal.Class == classServer, refusal.Class == classInternal:
		m.internal.Add(1)
	default:
		m.refused.Add(1)
	}
}
