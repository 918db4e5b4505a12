package wire

import (
	"bytes"
	"math"
	"sync"

	"google.golang.org/protobuf/proto"

	"heddle/internal/pb/field"
	pb "heddle/internal/pb/yarnpb"
	"heddle/internal/yarn"
)

// maxFastDecoded leaves a larger message to package rpc, which counts its entries before it allocates memory for them.
const maxFastDecoded = 1 << 20

// FastDecode is a faster Unmarshal that may decline. It declines all that Unmarshal would refuse.
func (m Message[T, P]) FastDecode(types yarn.ResourceTypes, data []byte) (v T, ok bool) {
	if m.fastDecode == nil || len(data) > maxFastDecoded {
		return v, false
	}
	d := decoder{types: types, kind: yarn.ErrRefused}
	v, ok = m.fastDecode(&d, data)
	return v, ok && d.err == nil
}

// fastHeartbeat reads the routine parts of a heartbeat. It declines one with labels, attributes, log reports or applications to
// keep alive.
func (d *decoder) fastHeartbeat(data []byte) (heartbeat yarn.NodeHeartbeatRequest, ok bool) {
	fd := fastDecoder{decoder: d}
	statuses := make([][]byte, 0, 64)
	heartbeat.Health.Healthy = true
	var seen uint64
	r := field.Read(data)
	for r.Next() {
		switch r.Tag {
		case 1<<3 | field.Nested:
			statuses = fd.nodeStatus(fd.once(&seen, &r), &heartbeat, statuses)
		case 2<<3 | field.Nested:
			heartbeat.ContainerTokenKeyID = int32(fd.flat(fd.once(&seen, &r)).numbers[1])
		case 3<<3 | field.Nested:
			heartbeat.NMTokenKeyID = int32(fd.flat(fd.once(&seen, &r)).numbers[1])
		case 4<<3 | field.Nested, 5<<3 | field.Nested, 7<<3 | field.Nested:
			return heartbeat, false
		case 8<<3 | field.Varint:
			heartbeat.TokenSequenceNo = int64(r.Number)
		}
	}
	fd.require(!r.Broken() && heartbeat.ID.Host != "")
	heartbeat.Containers = fd.all(statuses)
	return heartbeat, !fd.declined
}

// nodeStatus leaves the containers unread, and appends them to statuses.
func (fd *fastDecoder) nodeStatus(message []byte, heartbeat *yarn.NodeHeartbeatRequest, statuses [][]byte) [][]byte {
	var seen uint64
	r := field.Read(message)
	for r.Next() {
		switch r.Tag {
		case 1<<3 | field.Nested:
			f := fd.flat(fd.once(&seen, &r))
			heartbeat.ID = fd.checkNodeID(yarn.NodeID{Host: string(f.texts[1]), Port: int32(f.numbers[2])})
		case 2<<3 | field.Varint:
			heartbeat.ResponseID = int32(r.Number)
		case 3<<3 | field.Nested:
			statuses = append(statuses, r.Bytes)
		case 4<<3 | field.Nested:
			f := fd.flat(fd.once(&seen, &r))
			heartbeat.Health = healthOf(f.numbers[1] != 0, string(f.texts[2]), int64(f.numbers[3]))
		case 5<<3 | field.Nested:
			fd.declined = true
		case 6<<3 | field.Nested:
			heartbeat.ContainersUse = fd.utilization(fd.once(&seen, &r))
		case 7<<3 | field.Nested:
			heartbeat.NodeUse = fd.utilization(fd.once(&seen, &r))
		}
	}
	fd.require(!r.Broken())
	return statuses
}

func (fd *fastDecoder) utilization(message []byte) yarn.Utilization {
	f := fd.flat(message)
	return utilizationOf(int32(f.numbers[1]), int32(f.numbers[2]), f.floats[3])
}

// flatFields are the fields 1 to 3 of a message without nested messages. Each is in the array for its wire type.
type flatFields struct {
	numbers [4]uint64
	floats  [4]float32
	texts   [4][]byte
}

func (fd *fastDecoder) flat(message []byte) (f flatFields) {
	r := field.Read(message)
	for r.Next() {
		switch number := r.Tag >> 3; {
		case number > 3:
		case r.Tag&7 == field.Varint:
			f.numbers[number] = r.Number
		case r.Tag&7 == field.Fixed32:
			f.floats[number] = math.Float32frombits(uint32(r.Number))
		case r.Tag&7 == field.Nested:
			f.texts[number] = r.Bytes
		}
	}
	fd.require(!r.Broken())
	return f
}

// once returns the bytes of the current field, and declines if seen says that the field has come before.
func (fd *fastDecoder) once(seen *uint64, r *field.Reader) []byte {
	fd.require(*seen&(1<<r.Tag) == 0)
	*seen |= 1 << r.Tag
	return r.Bytes
}

// spareStatuses pools the lists of container statuses, which are most of what decoding a heartbeat allocates.
var spareStatuses sync.Pool

// maxSpareStatuses keeps the rare long list from staying in the pool.
const maxSpareStatuses = 1024

// newStatuses returns a list that is not cleared, so the caller must set every entry.
func newStatuses(count int) []yarn.ContainerStatus {
	if spare, _ := spareStatuses.Get().(*[]yarn.ContainerStatus); spare != nil && cap(*spare) >= count {
		return (*spare)[:count]
	}
	return make([]yarn.ContainerStatus, count)
}

// Recycle takes back the Containers of a heartbeat, which nobody may use from then on.
func Recycle(statuses []yarn.ContainerStatus) {
	if cap(statuses) > 0 && cap(statuses) <= maxSpareStatuses {
		spareStatuses.Put(new(statuses))
	}
}

// A fastDecoder reads one heartbeat. It declines a nested message that comes twice, which protobuf would merge.
type fastDecoder struct {
	*decoder
	declined bool

	// Consecutive statuses mostly differ only in their ids, or at least have the same size. These cache the last one read.
	encodedDetails, encodedSize []byte
	details                     yarn.ContainerStatus
	size                        yarn.Resource
}

func (fd *fastDecoder) require(holds bool) { fd.declined = fd.declined || !holds }

func (fd *fastDecoder) all(messages [][]byte) (statuses []yarn.ContainerStatus) {
	if len(messages) > 0 {
		statuses = newStatuses(len(messages))
	}
	for i := 0; i < len(messages) && !fd.declined; i++ {
		fd.status(messages[i], &statuses[i])
	}
	return statuses
}

const statusIDTag = 1<<3 | field.Nested

// status declines one whose id does not come first, which is where both Java and Go put it.
func (fd *fastDecoder) status(message []byte, status *yarn.ContainerStatus) {
	r := field.Read(message)
	fd.require(r.Next() && r.Tag == statusIDTag && len(r.Rest()) > 0)
	if !bytes.Equal(r.Rest(), fd.encodedDetails) {
		fd.encodedDetails = r.Rest()
		fd.details = fd.allButID(r.Rest())
	}
	*status = fd.details
	status.ID = fd.id(r.Bytes)
}

func (fd *fastDecoder) allButID(fields []byte) yarn.ContainerStatus {
	status := yarn.ContainerStatus{ExitStatus: yarn.ExitNone}
	var seen uint64
	r := field.Read(fields)
	for r.Next() {
		switch r.Tag {
		case statusIDTag:
			fd.declined = true
		case 2<<3 | field.Varint:
			status.State = yarn.ContainerState(r.Number)
		case 3<<3 | field.Nested:
			status.Diagnostics = shorten(string(r.Bytes), maxDiagnostics)
		case 4<<3 | field.Varint:
			status.ExitStatus = int32(r.Number)
		case 5<<3 | field.Nested:
			status.Size = fd.capability(fd.once(&seen, &r))
		case 7<<3 | field.Nested:
			var attribute pb.StringStringMapProto
			fd.require(proto.Unmarshal(r.Bytes, &attribute) == nil)
			status.PeakMemoryMB = max(status.PeakMemoryMB, peakMemory(&attribute))
			status.Use = containerUse(status.Use, &attribute)
		}
	}
	fd.require(!r.Broken() && status.State >= yarn.ContainerNew && status.State <= yarn.ContainerComplete)
	return status
}

func (fd *fastDecoder) capability(message []byte) yarn.Resource {
	if !bytes.Equal(message, fd.encodedSize) {
		var p pb.ResourceProto
		fd.require(proto.Unmarshal(message, &p) == nil)
		fd.encodedSize = message
		fd.size = fd.boundedAmount("container capability", &p)
	}
	return fd.size
}

func (fd *fastDecoder) id(message []byte) yarn.ContainerID {
	attempt, sequence := fd.parentAndNumber(message, 2, 3)
	app, number := fd.parentAndNumber(attempt, 1, 2)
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
	fd.require(!r.Broken() && id.ID >= 0 && id.Attempt.Number >= 0 && id.Attempt.App.Seq >= 0 && id.Attempt.App.Cluster >= 0)
	return id
}

// parentAndNumber reads an id that consists of a parent id, which must be present, and a number.
func (fd *fastDecoder) parentAndNumber(message []byte, parentField, numberField uint64) (parent []byte, number uint64) {
	var seen uint64
	r := field.Read(message)
	for r.Next() {
		switch r.Tag {
		case parentField<<3 | field.Nested:
			parent = fd.once(&seen, &r)
		case numberField<<3 | field.Varint:
			number = r.Number
		}
	}
	fd.require(!r.Broken() && seen != 0)
	return parent, number
}
