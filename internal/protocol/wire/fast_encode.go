package wire

import (
	"google.golang.org/protobuf/proto"

	"heddle/internal/pb/field"
	pb "heddle/internal/pb/yarnpb"
	"heddle/internal/yarn"
)

// Every container passes through allocate twice and nodeHeartbeat at least three times, and the generated code makes
// a dozen allocations each time. So the ResourceManager reads and writes those lists and routine heartbeats by hand,
// here and in fast_decode.go. Everything else, and any heartbeat that is at all unusual, takes the generated code.
// The numbers here are the field numbers in pb/yarnpb, and fast_test.go checks that both paths give the same messages.

func init() {
	Heartbeat.Request.fastDecode = (*decoder).fastHeartbeat
	Heartbeat.Response.fastEncode = fastEncodeHeartbeatResponse
	Allocate.Response.fastEncode = fastEncodeAllocateResponse
	Apps.Response.fastEncode = fastEncodeApps
}

// FastEncode is a faster Encode. If appendLists is not nil, it adds the fields that p, which may be nil, lacks to p's
// encoding. Call it at most once, since v's lists may be reused from then on.
func (m Message[T, P]) FastEncode(types yarn.ResourceTypes, v T) (p P, appendLists func([]byte) []byte) {
	if m.fastEncode == nil {
		return m.Encode(types, v), nil
	}
	return m.fastEncode(types, v)
}

func fastEncodeHeartbeatResponse(
	types yarn.ResourceTypes, r yarn.NodeHeartbeatResponse,
) (*pb.NodeHeartbeatResponseProto, func([]byte) []byte) {
	id := r.ResponseID
	action := r.Action
	interval := r.Interval
	tokenSequenceNo := r.TokenSequenceNo
	toBeRemoved := r.ContainersToBeRemovedFromNM
	var rest *pb.NodeHeartbeatResponseProto
	r.ContainersToBeRemovedFromNM = nil
	if !isRoutine(&r) {
		rest = (&encoder{types: types}).heartbeatResponse(r)
	}
	routine := rest == nil
	return rest, func(b []byte) []byte {
		if routine {
			b = field.Int(b, 1, id)
			b = field.Int(b, 4, action)
			b = field.Int(b, 7, interval.Milliseconds())
		}
		if routine && tokenSequenceNo != 0 {
			b = field.Int(b, 19, tokenSequenceNo)
		}
		for i := range toBeRemoved {
			b = appendContainerID(b, 9, &toBeRemoved[i])
		}
		return b
	}
}

// isRoutine reports whether a response has only an id, an action, an interval, a TokenSequenceNo and
// ContainersToBeRemovedFromNM.
func isRoutine(r *yarn.NodeHeartbeatResponse) bool {
	return len(r.Diagnostics)+len(r.ContainersToCleanup)+len(r.ApplicationsToCleanup)+len(r.Signals)+len(r.Resized) == 0 &&
		r.ContainerTokenKey.IsZero() && r.NMTokenKey.IsZero() && r.Size.IsZero() && len(r.SystemCredentials) == 0 &&
		!r.LabelAccepted && !r.AttributesAccepted
}

func fastEncodeAllocateResponse(types yarn.ResourceTypes, r yarn.AllocateResponse) (*pb.AllocateResponseProto, func([]byte) []byte) {
	e := &encoder{types: types}
	allocated := r.Allocated
	completed := r.Completed
	tokens := r.NMTokens
	release := r.Release
	r.Allocated = nil
	r.Completed = nil
	r.NMTokens = nil
	return e.allocateResponse(r), func(b []byte) []byte {
		for i := range allocated {
			b = e.appendContainer(b, 3, &allocated[i])
		}
		for i := range completed {
			b = e.appendStatus(b, 4, &completed[i])
		}
		for i := range tokens {
			b = appendNMToken(b, 9, &tokens[i])
		}
		if release != nil {
			release()
		}
		return b
	}
}

func (e *encoder) appendContainer(b []byte, number uint64, c *yarn.Container) []byte {
	b, start := field.Open(b, number)
	b = appendContainerID(b, 1, &c.ID)
	b = appendNodeID(b, 2, c.Node)
	b = field.Text(b, 3, c.NodeHTTP)
	b = e.appendResource(b, 4, c.Size)
	b, priority := field.Open(b, 5)
	b = field.Int(b, 1, c.Priority)
	b = field.Close(b, priority)
	b = appendToken(b, 6, &c.Token)
	b = field.Int(b, 8, c.RequestID)
	b = field.Int(b, 9, c.Version)
	for _, tag := range c.Tags {
		b = field.Text(b, 10, tag)
	}
	return field.Close(b, start)
}

func (e *encoder) appendStatus(b []byte, number uint64, s *yarn.ContainerStatus) []byte {
	b, start := field.Open(b, number)
	b = appendContainerID(b, 1, &s.ID)
	b = field.Int(b, 2, s.State)
	b = field.Text(b, 3, s.Diagnostics)
	b = field.Int(b, 4, s.ExitStatus)
	if !s.Size.IsZero() {
		b = e.appendResource(b, 5, s.Size)
	}
	return field.Close(b, start)
}

// appendResource leaves the encoding to the generated code, once for each run of equal sizes.
func (e *encoder) appendResource(b []byte, number uint64, r yarn.Resource) []byte {
	return field.Text(b, number, *e.encodedResources.get(r, func(r yarn.Resource) *[]byte {
		encoded, _ := proto.Marshal(e.resource(r)) // fails only without a required field, and resource sets them
		return &encoded
	}))
}

func appendContainerID(b []byte, number uint64, id *yarn.ContainerID) []byte {
	b, start := field.Open(b, number)
	b, attempt := field.Open(b, 2)
	b, app := field.Open(b, 1)
	b = field.Int(b, 1, id.Attempt.App.Seq)
	b = field.Int(b, 2, id.Attempt.App.Cluster)
	b = field.Close(b, app)
	b = field.Int(b, 2, id.Attempt.Number)
	b = field.Close(b, attempt)
	b = field.Int(b, 3, id.ID)
	return field.Close(b, start)
}

func appendNodeID(b []byte, number uint64, id yarn.NodeID) []byte {
	b, start := field.Open(b, number)
	b = field.Text(b, 1, id.Host)
	b = field.Int(b, 2, id.Port)
	return field.Close(b, start)
}

func appendNMToken(b []byte, number uint64, t *yarn.NMToken) []byte {
	b, start := field.Open(b, number)
	b = appendNodeID(b, 1, t.Node)
	b = appendToken(b, 2, &t.Token)
	return field.Close(b, start)
}

func appendToken(b []byte, number uint64, t *yarn.Token) []byte {
	if t.IsZero() {
		return b
	}
	b, start := field.Open(b, number)
	b = field.Text(b, 1, t.Identifier)
	b = field.Text(b, 2, t.Password)
	b = field.Text(b, 3, t.Kind)
	b = field.Text(b, 4, t.Service)
	return field.Close(b, start)
}
