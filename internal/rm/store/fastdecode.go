package store

import (
	"encoding/binary"
	"errors"
	"math"

	"heddle/internal/pb/field"
	"heddle/internal/rm/core"
	"heddle/internal/yarn"
)

// Many clients may list the whole history at once, and the last of them must have its reply within its timeout. So a listing
// reads records by hand, and only what it shows of them. decodeEnded remains the definition, and a test holds the two equal.

var errMalformed = errors.New("it is not a protobuf")

// A fastDecoder remembers whether any message has been malformed.
type fastDecoder struct {
	codec
	broken bool
}

const (
	number = field.Varint
	nested = field.Nested
	float  = field.Fixed32
)

// fastDecodeEnded reads a storepb.EndedApp's report, its ACLs, its totals, and of its attempts only the AM of the last.
func (c codec) fastDecodeEnded(id yarn.AppID, body []byte, app *core.EndedApp) error {
	d := fastDecoder{codec: c}
	r := &app.Report
	*app = core.EndedApp{Report: yarn.AppReport{ID: id, Attempt: yarn.AttemptID{App: id}}}
	f := field.Read(body)
	for f.Next() {
		switch f.Tag {
		case 1<<3 | nested:
			r.User = string(f.Bytes)
		case 2<<3 | nested:
			r.Queue = string(f.Bytes)
		case 3<<3 | nested:
			r.Name = string(f.Bytes)
		case 4<<3 | nested:
			r.Type = string(f.Bytes)
		case 5<<3 | nested:
			r.Tags = append(r.Tags, string(f.Bytes))
		case 6<<3 | number:
			r.Priority = int32(f.Number)
		case 7<<3 | number:
			r.Unmanaged = f.Number != 0
		case 8<<3 | number:
			r.State = yarn.AppState(f.Number)
		case 9<<3 | number:
			r.FinalStatus = yarn.FinalStatus(f.Number)
		case 10<<3 | float:
			r.Progress = math.Float32frombits(uint32(f.Number))
		case 11<<3 | nested:
			r.Diagnostics = string(f.Bytes)
		case 12<<3 | number:
			r.Submitted = decodeTime(int64(f.Number))
		case 13<<3 | number:
			r.Launched = decodeTime(int64(f.Number))
		case 14<<3 | number:
			r.Finished = decodeTime(int64(f.Number))
		case 15<<3 | number:
			r.Expires = decodeTime(int64(f.Number))
		case 16<<3 | number:
			r.Attempt.Number = int32(f.Number)
		case 17<<3 | nested:
			r.Host = string(f.Bytes)
		case 18<<3 | number:
			r.RPCPort = int32(f.Number)
		case 19<<3 | nested:
			r.TrackingURL = string(f.Bytes)
		case 20<<3 | nested:
			r.OriginalTrackingURL = string(f.Bytes)
		case 21<<3 | nested:
			d.usage(f.Bytes, &r.Usage)
		case 22<<3 | number:
			r.LogStatus = yarn.LogStatus(f.Number)
		case 23<<3 | nested:
			app.ACLs.View = new(string(f.Bytes))
		case 24<<3 | nested:
			app.ACLs.Modify = new(string(f.Bytes))
		case 25<<3 | nested:
			app.Attempts = append(app.Attempts[:0], core.AttemptRecord{AM: d.am(id, d.inner(f.Bytes, 6))})
		case 28<<3 | nested:
			r.Label = string(f.Bytes)
		case 29<<3 | nested:
			r.AMLabel = string(f.Bytes)
		case 30<<3 | nested:
			d.figures(f.Bytes, &app.Totals)
		case 40<<3 | number:
			r.EmptyLabel = f.Number != 0
		}
	}
	if f.Broken() || d.broken {
		return errMalformed
	}
	return nil
}

func (d *fastDecoder) done(f *field.Reader) { d.broken = d.broken || f.Broken() }

// inner finds one field of a message, or gives nil.
func (d *fastDecoder) inner(message []byte, fieldNumber uint64) []byte {
	f := field.Read(message)
	for f.Next() {
		if f.Tag == fieldNumber<<3|nested {
			return f.Bytes
		}
	}
	d.done(&f)
	return nil
}

// varint is inner for a number.
func (d *fastDecoder) varint(message []byte, fieldNumber uint64) int64 {
	f := field.Read(message)
	for f.Next() {
		if f.Tag == fieldNumber<<3|number {
			return int64(f.Number)
		}
	}
	d.done(&f)
	return 0
}

func (d *fastDecoder) usage(message []byte, u *yarn.Usage) {
	f := field.Read(message)
	for f.Next() {
		switch f.Tag {
		case 1<<3 | number:
			u.Containers = int32(f.Number)
		case 2<<3 | number:
			u.ReservedContainers = int32(f.Number)
		case 3<<3 | nested:
			u.Used = d.resource(f.Bytes)
		case 4<<3 | nested:
			u.Reserved = d.resource(f.Bytes)
		case 5<<3 | number:
			u.MemorySeconds = int64(f.Number)
		case 6<<3 | number:
			u.VCoreSeconds = int64(f.Number)
		case 7<<3 | float:
			u.QueuePercent = math.Float32frombits(uint32(f.Number))
		case 8<<3 | float:
			u.ClusterPercent = math.Float32frombits(uint32(f.Number))
		case 9<<3 | nested:
			u.Preempted = yarn.Preempted{
				Size: d.resource(d.inner(f.Bytes, 1)), Containers: int32(d.varint(f.Bytes, 2)), AMs: int32(d.varint(f.Bytes, 3)),
				MemorySeconds: d.varint(f.Bytes, 4), VCoreSeconds: d.varint(f.Bytes, 5),
			}
		}
	}
	d.done(&f)
}

func (d *fastDecoder) figures(packed []byte, f *core.Figures) {
	const size = 8
	d.broken = d.broken || len(packed)%size != 0
	fields := f.Fields()
	for i := range min(len(packed)/size, len(fields)) {
		*fields[i] = math.Float64frombits(binary.LittleEndian.Uint64(packed[i*size:]))
	}
}

func (d *fastDecoder) resource(message []byte) (r yarn.Resource) {
	f := field.Read(message)
	for f.Next() {
		switch f.Tag {
		case 1<<3 | number:
			r[yarn.Memory] = int64(f.Number)
		case 2<<3 | number:
			r[yarn.VCores] = int64(f.Number)
		case 3<<3 | nested:
			if i, known := d.types.Index(string(d.inner(f.Bytes, 1))); known {
				r[i] = d.varint(f.Bytes, 2)
			}
		}
	}
	d.done(&f)
	return r
}

func (d *fastDecoder) am(app yarn.AppID, message []byte) core.AMRecord {
	if message == nil {
		return core.AMRecord{}
	}
	node := d.inner(message, 3)
	return core.AMRecord{
		ID:       yarn.ContainerID{Attempt: yarn.AttemptID{App: app, Number: int32(d.varint(message, 1))}, ID: d.varint(message, 2)},
		Node:     yarn.NodeID{Host: string(d.inner(node, 1)), Port: int32(d.varint(node, 2))},
		NodeHTTP: string(d.inner(message, 4)),
		Size:     d.resource(d.inner(message, 5)),
	}
}
