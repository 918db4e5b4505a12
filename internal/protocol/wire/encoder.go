package wire

import (
	"time"

	"heddle/internal/pb/ipcpb"
	pb "heddle/internal/pb/yarnpb"
	"heddle/internal/yarn"
)

// An encoder builds one message. Allocate replies and heartbeats hold thousands of containers, so it takes their
// parts from slabs, points scalar fields at the values being encoded, and reuses a part that repeats.
type encoder struct {
	types yarn.ResourceTypes

	asks         slab[pb.ResourceRequestProto]
	containers   slab[pb.ContainerProto]
	containerIDs slab[pb.ContainerIdProto]
	nodeIDs      slab[pb.NodeIdProto]
	statuses     slab[pb.ContainerStatusProto]
	tokens       slab[ipcpb.TokenProto]

	attempts   memo[yarn.AttemptID, pb.ApplicationAttemptIdProto]
	priorities memo[int32, pb.PriorityProto]
	resources  memo[yarn.Resource, pb.ResourceProto]

	encodedResources memo[yarn.Resource, []byte]
}

// A slab allocates values in blocks that double in size, so that many values cost few allocations.
type slab[T any] struct {
	free  []T
	block int
}

func (s *slab[T]) next() *T {
	if len(s.free) == 0 {
		s.block = min(2*s.block+1, 256)
		s.free = make([]T, s.block)
	}
	p := &s.free[0]
	s.free = s.free[1:]
	return p
}

// A memo remembers the last part built, since neighbours in a list mostly share their attempt, priority and size.
type memo[K comparable, P any] struct {
	key  K
	part *P
}

func (m *memo[K, P]) get(key K, build func(K) *P) *P {
	if m.part == nil || m.key != key {
		m.key = key
		m.part = build(key)
	}
	return m.part
}

// encodeAll converts a slice to a repeated field.
func encodeAll[T, P any](e *encoder, values []T, encode func(*encoder, *T) P) []P {
	list := make([]P, len(values))
	for i := range values {
		list[i] = encode(e, &values[i])
	}
	return list
}

// byValue adapts a conversion of list items to a whole message.
func byValue[T, P any](encode func(*encoder, *T) P) func(*encoder, T) P {
	return func(e *encoder, v T) P { return encode(e, &v) }
}

// unlessZero leaves a field out, for the few where Java tells absent from zero.
func unlessZero[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return &v
}

// ifTrue is unlessZero for a flag, and costs no allocation where the flag is not set.
func ifTrue(set bool) *bool {
	if set {
		return new(true)
	}
	return nil
}

// present keeps empty bytes on the wire, where nil would leave the field out.
func present(b []byte) []byte {
	if b == nil {
		return []byte{}
	}
	return b
}

func millis(t time.Time) *int64 {
	return new(yarn.EpochMillis(t))
}

func (e *encoder) priority(n int32) *pb.PriorityProto {
	return e.priorities.get(n, func(n int32) *pb.PriorityProto { return &pb.PriorityProto{Priority: &n} })
}
