package wire

import (
	"bytes"

	"google.golang.org/protobuf/proto"

	"heddle/internal/pb/field"
	pb "heddle/internal/pb/yarnpb"
	"heddle/internal/yarn"
)

// Every container passes through allocate twice and nodeHeartbeat at least three times, and the generated code makes
// a dozen allocations each time. So the ResourceManager reads and writes those lists, and only those, by hand. The
// rest of each message, and any list that is at all unusual, still takes the generated code, which remains the
// definition: bulk_test.go holds the two equal.

func init() {
	Heartbeat.Request.skim = (*decoder).skimHeartbeat
	Heartbeat.Response.pack = (*encoder).packHeartbeatResponse
	Allocate.Response.pack = (*encoder).packAllocateResponse
}

// Skim is a faster Unmarshal that may decline. It declines all that Unmarshal would refuse.
func (m Message[T, P]) Skim(types yarn.ResourceTypes, data []byte) (v T, ok bool) {
	if m.skim == nil {
		return v, false
	}
	d := decoder{types: types, kind: yarn.ErrRefused}
	v, ok = m.skim(&d, data)
	return v, ok && d.err == nil
}

// Pack is a faster Encode, for a result that will only be marshalled: long lists may be among its unknown fields.
func (m Message[T, P]) Pack(types yarn.ResourceTypes, v T) P {
	if m.pack == nil {
		return m.Encode(types, v)
	}
	return m.pack(&encoder{types: types}, v)
}

// What an item of each list usually takes, in bytes.
const (
	idRoom        = 32
	statusRoom    = 40
	containerRoom = 256
	nodeTokenRoom = 160
)

func (e *encoder) packHeartbeatResponse(r yarn.HeartbeatResponse) *pb.NodeHeartbeatResponseProto {
	b := make([]byte, 0, len(r.Forget)*idRoom)
	for i := range r.Forget {
		b = appendContainerID(b, 9, &r.Forget[i])
	}
	r.Forget = nil
	p := e.heartbeatResponse(r)
	p.ProtoReflect().SetUnknown(b)
	return p
}

func (e *encoder) packAllocateResponse(r yarn.AllocateResponse) *pb.AllocateResponseProto {
	b := make([]byte, 0, len(r.Allocated)*containerRoom+len(r.Completed)*statusRoom+len(r.NodeTokens)*nodeTokenRoom)
	for i := range r.Allocated {
		b = e.appendContainer(b, 3, &r.Allocated[i])
	}
	for i := range r.Completed {
		b = e.appendStatus(b, 4, &r.Completed[i])
	}
	for i := range r.NodeTokens {
		b = appendNodeToken(b, 9, &r.NodeTokens[i])
	}
	r.Allocated, r.Completed, r.NodeTokens = nil, nil, nil
	p := e.allocateResponse(r)
	p.ProtoReflect().SetUnknown(b)
	return p
}

func (e *encoder) appendContainer(b []byte, number uint64, c *yarn.Container) []byte {
	b, start := field.Open(b, number)
	b = appendContainerID(b, 1, &c.ID)
	b = appendNodeID(b, 2, c.Node)
	b = field.Text(b, 3, c.NodeHTTP)
	b = e.appendResource(b, 4, c.Size)
	b, priority := field.Open(b, 5)
	b = field.Close(field.Int(b, 1, c.Priority), priority)
	b = appendToken(b, 6, &c.Token)
	b = field.Int(b, 8, c.RequestID)
	return field.Close(field.Int(b, 9, c.Version), start)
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
	b = field.Close(field.Int(field.Int(b, 1, id.Attempt.App.Seq), 2, id.Attempt.App.Cluster), app)
	b = field.Close(field.Int(b, 2, id.Attempt.Number), attempt)
	return field.Close(field.Int(b, 3, id.ID), start)
}

func appendNodeID(b []byte, number uint64, id yarn.NodeID) []byte {
	b, start := field.Open(b, number)
	return field.Close(field.Int(field.Text(b, 1, id.Host), 2, id.Port), start)
}

func appendNodeToken(b []byte, number uint64, t *yarn.NodeToken) []byte {
	b, start := field.Open(b, number)
	return field.Close(appendToken(appendNodeID(b, 1, t.Node), 2, &t.Token), start)
}

func appendToken(b []byte, number uint64, t *yarn.Token) []byte {
	if t.IsZero() {
		return b
	}
	b, start := field.Open(b, number)
	b = field.Text(field.Text(b, 1, t.Identifier), 2, t.Password)
	return field.Close(field.Text(field.Text(b, 3, t.Kind), 4, t.Service), start)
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
		statuses = make([]yarn.ContainerStatus, len(messages))
	}
	for i := 0; i < len(messages) && !s.declined; i++ {
		s.status(messages[i], &statuses[i])
	}
	return statuses
}

func (s *statusSkimmer) status(message []byte, status *yarn.ContainerStatus) {
	status.ExitStatus = yarn.ExitNone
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
