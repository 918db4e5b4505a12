package load

import (
	"context"
	"errors"

	"heddle/internal/pb/field"
	"heddle/internal/rpc"
	"heddle/internal/wire"
	"heddle/internal/yarn"
)

var errMalformed = errors.New("malformed protobuf")

// A master polls for containers. Only the worker that makes its call touches it until the call returns.
type master struct {
	index   int
	app     App
	attempt []byte // its ApplicationAttemptIdProto
	conn    *rpc.Client
	want    int32

	request    []byte
	responseID int32
	granted    []grant // by the last reply
	ended      []end
}

type grant struct {
	id   int64
	node int
}

type end struct {
	id   int64
	exit int32
}

func newMaster(at Addresses, index int, app App, want int32) *master {
	id := field.Int(field.Int(nil, 1, app.Attempt.App.Seq), 2, app.Attempt.App.Cluster)
	return &master{
		index: index, app: app, want: want, attempt: field.Int(field.Text(nil, 1, id), 2, app.Attempt.Number),
		conn: rpc.NewClient(rpc.ClientConfig{
			Address: at.Scheduler, Protocol: "org.apache.hadoop.yarn.api.ApplicationMasterProtocolPB",
			Token: func() rpc.Token { return rpc.Token{Identifier: app.token.Identifier, Password: app.token.Password} },
		}),
	}
}

var (
	encodedSize     = field.Int(field.Int(nil, 1, containerSize[yarn.Memory]), 2, containerSize[yarn.VCores])
	encodedPriority = field.Int(nil, 1, int32(1))
	guaranteed      = field.Int(nil, 1, int32(1)) // an ExecutionTypeRequestProto
)

// allocate asks again, and reads what has been granted and what has ended.
func (m *master) allocate(ctx context.Context) error {
	b, ask := field.Open(m.request[:0], 1)
	b = field.Text(b, 1, encodedPriority)
	b = field.Text(b, 2, yarn.Anywhere)
	b = field.Text(b, 3, encodedSize)
	b = field.Int(b, 4, m.want)
	b = field.Text(b, 7, guaranteed)
	m.request = field.Int(field.Close(b, ask), 4, m.responseID)
	return m.conn.CallBytes(ctx, wire.Allocate.Name, m.request, m.read)
}

// read takes an AllocateResponseProto.
func (m *master) read(reply []byte) error {
	m.granted, m.ended = m.granted[:0], m.ended[:0]
	r := field.Read(reply)
	for r.Next() {
		switch r.Tag {
		case 2<<3 | field.Varint:
			m.responseID = int32(r.Number)
		case 3<<3 | field.Nested:
			g, signed := readGrant(r.Bytes)
			if !signed {
				return void("container %d of master %d came without a token", g.id, m.index)
			}
			m.granted = append(m.granted, g)
		case 4<<3 | field.Nested:
			m.ended = append(m.ended, readEnd(r.Bytes))
		}
	}
	if r.Broken() {
		return errMalformed
	}
	return nil
}

// readGrant takes a ContainerProto.
func readGrant(message []byte) (g grant, signed bool) {
	g.node = -1
	for r := field.Read(message); r.Next(); {
		switch r.Tag {
		case 1<<3 | field.Nested:
			g.id = numberAt(r.Bytes, 3)
		case 2<<3 | field.Nested:
			g.node = int(numberAt(r.Bytes, 2)) - firstPort
		case 6<<3 | field.Nested:
			signed = len(bytesAt(r.Bytes, 2)) > 0
		}
	}
	return g, signed
}

// readEnd takes a ContainerStatusProto.
func readEnd(message []byte) end {
	e := end{exit: yarn.ExitNone}
	for r := field.Read(message); r.Next(); {
		switch r.Tag {
		case 1<<3 | field.Nested:
			e.id = numberAt(r.Bytes, 3)
		case 4<<3 | field.Varint:
			e.exit = int32(r.Number)
		}
	}
	return e
}

func numberAt(message []byte, number uint64) int64 {
	for r := field.Read(message); r.Next(); {
		if r.Tag == number<<3|field.Varint {
			return int64(r.Number)
		}
	}
	return 0
}

func bytesAt(message []byte, number uint64) []byte {
	for r := field.Read(message); r.Next(); {
		if r.Tag == number<<3|field.Nested {
			return r.Bytes
		}
	}
	return nil
}
