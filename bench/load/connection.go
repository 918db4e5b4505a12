package load

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"heddle/internal/pb/field"
	"heddle/internal/pb/ipcpb"
	"heddle/internal/rpc"
)

const lengthSize = 4 // of the prefix of a frame

// A connection calls one method, once at a time. The product's own client authenticates it.
type connection struct {
	config rpc.ClientConfig
	method string
	target []byte // the RequestHeaderProto, behind its length
	socket *socket
	stream io.ReadWriter // the socket, or under integrity or privacy what wraps it
	open   bool
	calls  int32
}

func newConnection(config rpc.ClientConfig, method string) *connection {
	target := field.Int(field.Text(field.Text(nil, 1, method), 2, config.Protocol), 3, int32(1))
	return &connection{config: config, method: method, target: protowire.AppendBytes(nil, target)}
}

// dial opens the connection with a first call.
func (l *connection) dial(ctx context.Context, p peer) error {
	conn, err := (&net.Dialer{KeepAlive: -1}).DialContext(ctx, "tcp", l.config.Address)
	if err != nil {
		return l.wrapError(err)
	}
	l.socket = &socket{Conn: conn}
	l.open = true
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if err := errors.Join(conn.SetDeadline(time.Now().Add(rpc.DefaultTimeout)), l.authenticate(ctx)); err != nil {
		return l.wrapError(err)
	}
	b, err := l.send(nil, p)
	if err == nil {
		_, err = l.receive(ctx, b, p)
	}
	if err != nil {
		return err
	}
	return l.socket.detach()
}

// authenticate ends with the IpcConnectionContextProto.
func (l *connection) authenticate(ctx context.Context) (err error) {
	l.stream, err = rpc.Authenticate(ctx, l.socket, l.config)
	if err != nil {
		return err
	}
	var user []byte // none if a token says who calls
	if login := l.config.Security.Login; login != nil {
		user = field.Text(nil, 1, login.Principal())
	} else if l.config.Token == nil {
		user = field.Text(nil, 1, l.config.User)
	}
	const contextCallID = -3
	b := protowire.AppendBytes(beginFrame(nil, contextCallID), field.Text(field.Text(nil, 2, user), 3, l.config.Protocol))
	return l.writeFrame(b)
}

func (l *connection) close() {
	if l.open {
		_ = l.socket.Close() // nothing is in flight
		l.open = false
	}
}

// beginFrame starts a frame in b with its RpcRequestHeaderProto.
func beginFrame(b []byte, callID int32) []byte {
	const protobuf, wholeCall, clientID = int32(2), int32(0), "heddle-bench-rpc"
	b = append(b[:0], make([]byte, lengthSize+1)...)
	b = field.Int(field.Int(field.Int(b, 1, protobuf), 2, wholeCall), 3, int64(protowire.EncodeZigZag(int64(callID))))
	return field.Close(field.Text(b, 4, clientID), lengthSize+1)
}

func (l *connection) writeFrame(b []byte) error {
	binary.BigEndian.PutUint32(b, uint32(len(b)-lengthSize))
	_, err := l.stream.Write(b)
	return err
}

// send writes a call. It builds the frame in b, which it returns for reuse.
func (l *connection) send(b []byte, p peer) ([]byte, error) {
	l.calls++
	b = append(append(beginFrame(b, l.calls), l.target...), 0)
	start := len(b)
	b = field.Close(p.request(b), start)
	if err := l.writeFrame(b); err != nil {
		return b, l.wrapError(err)
	}
	return b, nil
}

// receive waits for the answer to send. It reads the frame into b, which it returns for reuse.
func (l *connection) receive(ctx context.Context, b []byte, p peer) ([]byte, error) {
	l.socket.cancelled = ctx.Done()
	b = b[:0]
	for size := lengthSize; len(b) < size; {
		b = slices.Grow(b, size-len(b))
		n, err := l.stream.Read(b[len(b):cap(b)])
		if err != nil {
			return b, l.wrapError(err)
		}
		b = b[:len(b)+n]
		if len(b) >= lengthSize {
			size = lengthSize + int(binary.BigEndian.Uint32(b))
		}
	}
	reply, err := l.unwrap(b[lengthSize:])
	if err != nil {
		return b, l.wrapError(err)
	}
	return b, p.read(reply)
}

// unwrap checks a frame's RpcResponseHeaderProto, and returns the message behind it.
func (l *connection) unwrap(frame []byte) ([]byte, error) {
	header, n := protowire.ConsumeBytes(frame)
	if n < 0 {
		return nil, errMalformed
	}
	if numberAt(header, 2) != int64(ipcpb.RpcResponseHeaderProto_SUCCESS) {
		var refusal ipcpb.RpcResponseHeaderProto
		err := proto.Unmarshal(header, &refusal)
		return nil, errors.Join(fmt.Errorf("%s: %.500s", refusal.GetExceptionClassName(), refusal.GetErrorMsg()), err)
	}
	reply, n := protowire.ConsumeBytes(frame[n:])
	if n < 0 || numberAt(header, 1) != int64(l.calls) {
		return nil, errMalformed
	}
	return reply, nil
}

func (l *connection) wrapError(err error) error {
	return fmt.Errorf("%s at %s: %w", l.method, l.config.Address, err)
}
