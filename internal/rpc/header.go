package rpc

import (
	"encoding/binary"
	"errors"
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"

	"heddle/internal/pb/field"
	"heddle/internal/pb/ipcpb"
)

// The opening of a connection is the magic, the IPC version, a service class that nobody uses, and one of the auth bytes.
const (
	magic       = "hrpc"
	ipcVersion  = 9
	openingSize = len(magic) + 3
	authNone    = 0x00
	authSASL    = 0xDF
)

// Negative call ids mark the frames that are not calls.
const (
	idConnection = -1 // a refusal that concerns no call in particular
	idContext    = -3
	idPing       = -4
	idSASL       = -33
)

const (
	kindProtobuf    = 2
	protocolVersion = 1 // of every protocol that YARN has
	clientIDSize    = 16
)

// Every call has three headers, so they are read and written without the generated code, which allocates per field.

// fields holds the low-numbered scalar fields of one header. Its slices point into the frame.
type fields struct {
	present uint8
	number  [4]uint64
	bytes   [4][]byte
}

func (f *fields) has(n protowire.Number) bool { return f.present&(1<<n) != 0 }

// cut reads the length-prefixed header at the front of b, skipping the fields that we have no use for.
func (f *fields) cut(b []byte) (rest []byte, err error) {
	header, rest, err := cutMessage(b)
	if err != nil {
		return nil, err
	}
	for len(header) > 0 {
		field, kind, n := protowire.ConsumeTag(header)
		if n < 0 {
			return nil, protowire.ParseError(n)
		}
		header = header[n:]
		switch wanted := int(field) < len(f.number); {
		case kind == protowire.StartGroupType: // none has one, and skipping them recurses as deep as the peer likes
			return nil, errors.New("unexpected group")
		case wanted && kind == protowire.VarintType:
			f.present |= 1 << field
			f.number[field], n = protowire.ConsumeVarint(header)
		case wanted && kind == protowire.BytesType:
			f.present |= 1 << field
			f.bytes[field], n = protowire.ConsumeBytes(header)
		default:
			n = protowire.ConsumeFieldValue(field, kind, header)
		}
		if n < 0 {
			return nil, protowire.ParseError(n)
		}
		header = header[n:]
	}
	return rest, nil
}

// beginRequest starts a frame with an RpcRequestHeaderProto.
func beginRequest(b []byte, id int32, clientID string) []byte {
	var scratch [48]byte
	header := field.Int[int32](scratch[:0], 1, kindProtobuf)
	header = field.Int[int32](header, 2, 0) // the only operation: a whole call in one frame
	header = field.Int(header, 3, int64(protowire.EncodeZigZag(int64(id))))
	header = field.Text(header, 4, clientID)
	return protowire.AppendBytes(beginFrame(b), header)
}

// cutRequest reads the RpcRequestHeaderProto that starts each of a client's frames.
func cutRequest(frame []byte) (id int32, rest []byte, err error) {
	var f fields
	rest, err = f.cut(frame)
	if err != nil {
		return 0, nil, errorf(classServer, fatalHeader, "malformed RPC header: %v", err)
	}
	for i, name := range [...]string{"rpcKind", "rpcOp", "callId"} {
		if !f.has(protowire.Number(i + 1)) {
			return 0, nil, errorf(classServer, fatalHeader, "the RPC header lacks its %s", name)
		}
	}
	if f.number[1] != kindProtobuf || f.number[2] != 0 {
		return 0, nil, errorf(classServer, fatalKind,
			"rpcKind %d with rpcOp %d is not supported; send whole protobuf calls", f.number[1], f.number[2])
	}
	return int32(protowire.DecodeZigZag(f.number[3])), rest, nil
}

// appendTarget appends the RequestHeaderProto, which names the method.
func appendTarget(b []byte, protocol, method string) []byte {
	var scratch [160]byte
	header := field.Text(scratch[:0], 1, method)
	header = field.Text(header, 2, protocol)
	header = field.Int[int32](header, 3, protocolVersion)
	return protowire.AppendBytes(b, header)
}

// A target is a RequestHeaderProto. Its slices point into the frame.
type target struct {
	method, protocol []byte
	version          uint64
}

func cutTarget(b []byte) (t target, rest []byte, err error) {
	var f fields
	rest, err = f.cut(b)
	if err != nil {
		return t, nil, err
	}
	for i, name := range [...]string{"methodName", "declaringClassProtocolName", "clientProtocolVersion"} {
		if !f.has(protowire.Number(i + 1)) {
			return t, nil, fmt.Errorf("it lacks its %s", name)
		}
	}
	return target{method: f.bytes[1], protocol: f.bytes[2], version: f.number[3]}, rest, nil
}

// beginSuccess starts a frame with an RpcResponseHeaderProto. Unlike a request's, its call id is unsigned.
func beginSuccess(b []byte, id int32) []byte {
	var scratch [16]byte
	header := field.Int(scratch[:0], 1, int64(uint32(id)))
	header = field.Int(header, 2, ipcpb.RpcResponseHeaderProto_SUCCESS)
	header = field.Int[int32](header, 3, ipcVersion)
	return protowire.AppendBytes(beginFrame(b), header)
}

// failureFrame is the whole answer to a failed call: Java drops the connection if anything follows the header.
func failureFrame(b []byte, id int32, e *Error) []byte {
	status := ipcpb.RpcResponseHeaderProto_ERROR
	if e.detail >= fatalUnknown {
		status = ipcpb.RpcResponseHeaderProto_FATAL
	}
	return endFrame(mustAppendMessage(beginFrame(b), &ipcpb.RpcResponseHeaderProto{
		CallId:              new(uint32(id)),
		Status:              &status,
		ServerIpcVersionNum: new(uint32(ipcVersion)),
		ExceptionClassName:  &e.Class,
		ErrorMsg:            new(truncateMessage(e.Message)),
		ErrorDetail:         &e.detail,
	}))
}

// A response is one of a server's frames: a body, or else a refusal.
type response struct {
	id      int32
	body    []byte
	refusal *Error
}

// peekCallID reads the first field of a response's header, if enough of the frame has arrived.
func peekCallID(start []byte) (id int32, whole bool, err error) {
	const callIDTag = 1<<3 | uint64(protowire.VarintType)
	var numbers [3]uint64 // the header's length, the field's tag, and its value
	for i := range numbers {
		var n int
		numbers[i], n = protowire.ConsumeVarint(start)
		switch {
		case n < 0 && len(start) < binary.MaxVarintLen64:
			return 0, false, nil
		case n < 0, i == 1 && numbers[i] != callIDTag:
			return 0, false, errors.New("the answer is not Hadoop RPC; check that this is an RPC port")
		}
		start = start[n:]
	}
	return int32(numbers[2]), true, nil
}

// cutResponse reads a server's frame. An error, which may be the server's own fatal one, ends the connection.
func cutResponse(frame []byte) (response, error) {
	var f fields
	body, err := f.cut(frame)
	if err != nil || !f.has(1) || !f.has(2) {
		return response{}, errors.New("the answer is not Hadoop RPC; check the port")
	}
	r := response{id: int32(f.number[1]), body: body}
	if f.number[2] == uint64(ipcpb.RpcResponseHeaderProto_SUCCESS) {
		return r, nil
	}
	var header ipcpb.RpcResponseHeaderProto
	if err := readMessage(frame, &header); err != nil {
		return response{}, fmt.Errorf("malformed refusal: %w", err)
	}
	r.refusal = &Error{
		Class:   truncateMessage(header.GetExceptionClassName()),
		Message: truncateMessage(header.GetErrorMsg()),
		detail:  header.GetErrorDetail(),
	}
	if header.GetStatus() != ipcpb.RpcResponseHeaderProto_ERROR {
		return response{}, r.refusal
	}
	return r, nil
}
