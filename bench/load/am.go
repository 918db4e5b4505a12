package load

import (
	"errors"

	"heddle/internal/pb/field"
	"heddle/internal/protocol/wire"
	"heddle/internal/rpc"
	"heddle/internal/yarn"
)

var errMalformed = errors.New("malformed protobuf")

// An am polls for containers.
type am struct {
	index   int
	app     int32  // AppID.Seq
	attempt []byte // the first field of its ContainerIdProtos
	conn    *connection
	asks    []byte // the first fields of its next AllocateRequestProto
	repeat  bool   // and of all later ones

	responseID int32
	granted    []grant // not yet in the audit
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

func newAM(at Addresses, index int, app App) *am {
	id := field.Int(field.Int(nil, 1, app.Attempt.App.Seq), 2, app.Attempt.App.Cluster)
	return &am{
		index: index, app: app.Attempt.App.Seq, attempt: field.Text(nil, 2, field.Int(field.Text(nil, 1, id), 2, app.Attempt.Number)),
		conn: newConnection(rpc.ClientConfig{
			Address: at.Scheduler, Protocol: "org.apache.hadoop.yarn.api.ApplicationMasterProtocolPB", Security: at.Logins.Users.TokenOnly(),
			Token: func() rpc.Token { return rpc.Token{Identifier: app.token.Identifier, Password: app.token.Password} },
		}, wire.Allocate.Name),
	}
}

// asks are the rows by which an AM asks for count containers. Pinned AMs take the hundredths of the cluster in turn.
func (s Shape) asks(kind Asks, am, count int) []yarn.ResourceRequest {
	row := func(place string, strict bool) yarn.ResourceRequest {
		return yarn.ResourceRequest{Priority: 1, ResourceName: place, Size: containerSize, Count: int32(count), NoRelaxLocality: strict}
	}
	if kind == Plain {
		return []yarn.ResourceRequest{row(yarn.Anywhere, false)}
	}
	rows := []yarn.ResourceRequest{row(yarn.Anywhere, true), row("/default-rack", true)}
	parts := min(100, s.Nodes, s.AMs)
	for node := am % parts; node < s.Nodes; node += parts {
		rows = append(rows, row(host(node), false))
	}
	return rows
}

var encodedSize = field.Int(field.Int(nil, 1, containerSize[yarn.Memory]), 2, containerSize[yarn.VCores])

// encodeAsks writes ResourceRequestProtos.
func encodeAsks(rows []yarn.ResourceRequest) (b []byte) {
	guaranteed := field.Int(nil, 1, int32(1)) // an ExecutionTypeRequestProto
	for _, row := range rows {
		ask := field.Text(field.Text(nil, 1, field.Int(nil, 1, row.Priority)), 2, row.ResourceName)
		ask = field.Int(field.Text(ask, 3, encodedSize), 4, row.Count)
		if row.NoRelaxLocality {
			ask = field.Int(ask, 5, int32(0))
		}
		b = field.Text(b, 1, field.Text(ask, 7, guaranteed))
	}
	return b
}

func (m *am) connection() *connection { return m.conn }

// request appends an AllocateRequestProto.
func (m *am) request(b []byte) []byte {
	b = field.Int(append(b, m.asks...), 4, m.responseID)
	if !m.repeat {
		m.asks = nil
	}
	return b
}

// read takes an AllocateResponseProto.
func (m *am) read(reply []byte) error {
	r := field.Read(reply)
	for r.Next() {
		switch r.Tag {
		case 2<<3 | field.Varint:
			m.responseID = int32(r.Number)
		case 3<<3 | field.Nested:
			g, signed := readGrant(r.Bytes)
			if !signed {
				return void("container %d of ApplicationMaster %d came without a token", g.id, m.index)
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
