package load

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"syscall"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"heddle/internal/pb/field"
	"heddle/internal/pb/ipcpb"
	"heddle/internal/rpc"
)

const (
	lengthSize = 4 // of the prefix of a frame
	// wakeInterval is how often a blocked read looks at its context.
	wakeInterval = time.Second
)

// A connection is a connection that calls one method, once at a time. The product's own client opens it, which includes
// proving a token, and makes the first call. From then on it is a bare blocking socket that Go's poller does not
// watch, so a call costs one write and one read, and an idle connection no goroutine or buffer.
type connection struct {
	config rpc.ClientConfig
	method string
	target []byte // the RequestHeaderProto, behind its length
	socket int
	open   bool
	calls  int32
}

func newConnection(config rpc.ClientConfig, method string) *connection {
	target := field.Int(field.Text(field.Text(nil, 1, method), 2, config.Protocol), 3, int32(1))
	return &connection{config: config, method: method, target: protowire.AppendBytes(nil, target)}
}

// dial opens the connection with a first call.
func (l *connection) dial(ctx context.Context, p peer) error {
	var conn net.Conn
	config := l.config
	config.Dial = func(ctx context.Context, network, address string) (_ net.Conn, err error) {
		conn, err = (&net.Dialer{KeepAlive: -1}).DialContext(ctx, network, address)
		return conn, err
	}
	client := rpc.NewClient(config)
	err := client.CallBytes(ctx, l.method, p.request(nil), p.read)
	if err == nil {
		err = l.adopt(conn.(*net.TCPConn))
	}
	client.Close() // first, since its reader must never meet a socket that blocks
	if err != nil {
		return err
	}
	wake := syscall.NsecToTimeval(wakeInterval.Nanoseconds())
	return errors.Join(syscall.SetNonblock(l.socket, false),
		syscall.SetsockoptTimeval(l.socket, syscall.SOL_SOCKET, syscall.SO_RCVTIMEO, &wake))
}

func (l *connection) adopt(conn *net.TCPConn) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	var dupErr error
	err = raw.Control(func(fd uintptr) {
		l.socket, dupErr = syscall.Dup(int(fd))
		if dupErr == nil {
			syscall.CloseOnExec(l.socket)
			l.open = true
		}
	})
	return errors.Join(err, dupErr)
}

func (l *connection) close() {
	if l.open {
		_ = syscall.Close(l.socket) // nothing is in flight
		l.open = false
	}
}

// send writes a call. It builds the frame in b, which it returns for reuse.
func (l *connection) send(b []byte, p peer) ([]byte, error) {
	const protobuf, wholeCall, clientID = int32(2), int32(0), "heddle-bench-rpc"
	l.calls++
	b = append(b[:0], make([]byte, lengthSize+1)...)
	b = field.Int(field.Int(field.Int(b, 1, protobuf), 2, wholeCall), 3, int64(protowire.EncodeZigZag(int64(l.calls))))
	b = field.Close(field.Text(b, 4, clientID), lengthSize+1)
	b = append(append(b, l.target...), 0)
	start := len(b)
	b = field.Close(p.request(b), start)
	binary.BigEndian.PutUint32(b, uint32(len(b)-lengthSize))
	for rest := b; len(rest) > 0; {
		n, err := syscall.Write(l.socket, rest)
		if err != nil && !errors.Is(err, syscall.EINTR) {
			return b, l.wrapError(err)
		}
		rest = rest[max(n, 0):]
	}
	return b, nil
}

// receive waits for the answer to send. It reads the frame into b, which it returns for reuse.
func (l *connection) receive(ctx context.Context, b []byte, p peer) ([]byte, error) {
	b = b[:0]
	for size, waited := lengthSize, time.Duration(0); len(b) < size; {
		b = slices.Grow(b, size-len(b))
		n, err := syscall.Read(l.socket, b[len(b):cap(b)])
		switch {
		case n > 0:
			b = b[:len(b)+n]
			if len(b) >= lengthSize {
				size = lengthSize + int(binary.BigEndian.Uint32(b))
			}
		case err == nil:
			return b, l.wrapError(io.EOF)
		case errors.Is(err, syscall.EINTR):
		case !errors.Is(err, syscall.EAGAIN):
			return b, l.wrapError(err)
		case ctx.Err() != nil:
			return b, context.Cause(ctx)
		case waited > rpc.DefaultTimeout:
			return b, l.wrapError(fmt.Errorf("no answer within %v", rpc.DefaultTimeout))
		default:
			waited += wakeInterval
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
