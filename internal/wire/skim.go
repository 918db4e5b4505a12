package wire

import (
	"bytes"
	"sync"

	"google.golang.org/protobuf/proto"

	"heddle/internal/pb/field"
	pb "heddle/internal/pb/yarnpb"
	"heddle/internal/yarn"
)

// maxSkimmed leaves a larger message to package rpc, which counts its entries before it makes room for them.
const maxSkimmed = 1 << 20

// Skim is a faster Unmarshal that may decline. It declines all that Unmarshal would refuse.
func (m Message[T, P]) Skim(types yarn.ResourceTypes, data []byte) (v T, ok bool) {
	if m.skim == nil || len(data) > maxSkimmed {
		return v, false
	}
	d := decoder{types: types, kind: yarn.ErrRefused}
	v, ok = m.skim(&d, data)
	return v, ok && d.err == nil
}

// skimHeartbeat takes the containers out of node_status, and leaves what remains to the generated code.
func (d *decoder) skimHeartbeat(data []byte) (beat yarn.Heartbeat, ok bool) {
	var room [64][]byte
	statuses, rest := room[:0], make([]byte, 0, 160)
	outer := field.Read(data)
	for outer.Next() {
		if outer.Tag != 1<<3|field.Nested {
			rest = append(rest, outer.Whole()...)
			continue
		}
		var start int
		rest, start = field.Open(rest, 1)
		inner := field.Read(outer.Bytes)
		for inner.Next() {
			if inner.Tag == 3<<3|field.Nested {
				statuses = append(statuses, inner.Bytes)
			} else {
				rest = append(rest, inner.Whole()...)
			}
		}
		if rest = field.Close(rest, start); inner.Broken() {
			return beat, false
		}
	}
	var p pb.NodeHeartbeatRequestProto
	if outer.Broken() || proto.Unmarshal(rest, &p) != nil {
		return beat, false
	}
	beat = d.heartbeat(&p)
	s := statusSkimmer{decoder: d}
	beat.Containers = s.all(statuses)
	return beat, !s.declined
}

// spareStatuses saves a heartbeat most of its garbage.
var spareStatuses sync.Pool

// maxSpareStatuses keeps the rare long list from staying in the pool.
const maxSpareStatuses = 1024

// newStatuses may hold what an earlier heartbeat has left.
func newStatuses(count int) []yarn.ContainerStatus {
	if spare, _ := spareStatuses.Get().(*[]yarn.ContainerStatus); spare != nil && cap(*spare) >= count {
		return (*spare)[:count]
	}
	return make([]yarn.ContainerStatus, count)
}

// Recycle takes back the Containers of a heartbeat, which nobody may use from then on.
func Recycle(statuses []yarn.ContainerStatus) {
	if cap(statuses) > 0 && cap(statuses) <= maxSpareStatuses {
		spareStatuses.Put(&statuses)
	}
}

// A statusSkimmer reads ContainerStatusProtos. It declines a part that comes twice, which protobuf would merge.
type statusSkimmer struct {
	*decoder
	declined bool

	encodedSize []byte // the last one, since neighbours mostly share it
	size        yarn.Resource
}

func (s *statusSkimmer) require(holds bool) { s.declined = s.declined || !holds }

func (s *statusSkimmer) all(messages [][]byte) (statuses []yarn.ContainerStatus) {
	if len(messages) > 0 {
		statuses = newStatuses(len(messages))
	}
	for i := 0; i < len(messages) && !s.declined; i++ {
		s.status(messages[i], &statuses[i])
	}
	return statuses
}

func (s *statusSkimmer) status(message []byte, status *yarn.ContainerStatus) {
	*status = yarn.ContainerStatus{ExitStatus: yarn.ExitNone}
	ids, sizes := 0, 0
	r := field.Read(message)
	for r.Next() {
		switch r.Tag {
		case 1<<3 | field.Nested:
			status.ID, ids = s.id(r.Bytes), ids+1
		case 2<<3 | field.Varint:
			status.State = yarn.ContainerState(r.Number)
		case 3<<3 | field.Nested:
			status.Diagnostics = shorten(string(r.Bytes), maxDiagnostics)
		case 4<<3 | field.Varint:
			status.ExitStatus = int32(r.Number)
		case 5<<3 | field.Nested:
			status.Size, sizes = s.capability(r.Bytes), sizes+1
		case 7<<3 | field.Nested:
			var attribute pb.StringStringMapProto
			s.require(proto.Unmarshal(r.Bytes, &attribute) == nil)
			status.PeakMemoryMB = max(status.PeakMemoryMB, peakMemory(&attribute))
		}
	}
	s.require(!r.Broken() && ids == 1 && sizes <= 1 && status.State >= yarn.ContainerNew && status.State <= yarn.ContainerComplete)
}

func (s *statusSkimmer) capability(message []byte) yarn.Resource {
	if !bytes.Equal(message, s.encodedSize) {
		var p pb.ResourceProto
		s.require(proto.Unmarshal(message, &p) == nil)
		s.encodedSize, s.size = message, s.boundedAmount("container capability", &p)
	}
	return s.size
}

func (s *statusSkimmer) id(message []byte) yarn.ContainerID {
	attempt, sequence := s.parentAndNumber(message, 2, 3)
	app, number := s.parentAndNumber(attempt, 1, 2)
	id := yarn.ContainerID{Attempt: yarn.AttemptID{Number: int32(number)}, ID: int64(sequence)}
	r := field.Read(app)
	for r.Next() {
		switch r.Tag {
		case 1<<3 | field.Varint:
			id.Attempt.App.Seq = int32(r.Number)
		case 2<<3 | field.Varint:
			id.Attempt.App.Cluster = int64(r.Number)
		}
	}
	s.require(!r.Broken() && id.ID >= 0 && id.Attempt.Number >= 0 && id.Attempt.App.Seq >= 0 && id.Attempt.App.Cluster >= 0)
	return id
}

// parentAndNumber reads an id that is another id, which must be there, and a number.
func (s *statusSkimmer) parentAndNumber(message []byte, parentField, numberField uint64) (parent []byte, number uint64) {
	parents := 0
	r := field.Read(message)
	for r.Next() {
		switch r.Tag {
		case parentField<<3 | field.Nested:
			parent, parents = r.Bytes, parents+1
		case numberField<<3 | field.Varint:
			number = r.Number
		}
	}
	s.require(!r.Broken() && parents == 1)
	return parent, number
}
