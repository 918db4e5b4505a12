package rpc

import (
	"cmp"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"time"
)

// A sink takes a connection's bytes as they arrive.
type sink interface {
	// receive must not keep chunk, nor close the connection. It reports whether the reader may wait for more bytes without
	// reading again first. That can leave a hang-up that came with these bytes unseen until our next write, so it is
	// allowed only if nothing is lost by that.
	receive(chunk []byte) (mayWait bool, err error)
}

const chunkSize = 64 << 10

var chunks = sync.Pool{New: func() any { return new([chunkSize]byte) }}

// pump feeds s until the connection or s fails.
func pump(conn net.Conn, s sink) error {
	if tcp, ok := conn.(*net.TCPConn); ok {
		return pumpSocket(tcp, s)
	}
	chunk := make([]byte, 4096)
	for {
		n, err := conn.Read(chunk)
		if err != nil {
			return err
		}
		if _, err := s.receive(chunk[:n]); err != nil {
			return err
		}
	}
}

// pumpSocket improves on a loop of Reads in two ways. It waits for bytes without holding a buffer. And it saves the
// second read of every call, which would only find the socket empty: within one RawConn.Read the runtime
// remembers any arrival since the last wake-up, so after a short read it is safe to wait at once.
func pumpSocket(conn *net.TCPConn, s sink) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	var failure error
	err = raw.Read(func(fd uintptr) (done bool) {
		failure = drain(int(fd), s)
		return failure != nil
	})
	return cmp.Or(failure, err)
}

// drain feeds s what the socket holds now.
func drain(fd int, s sink) error {
	chunk := chunks.Get().(*[chunkSize]byte)
	defer chunks.Put(chunk)
	for {
		n, err := syscall.Read(fd, chunk[:])
		switch {
		case err == nil && n == 0:
			return io.EOF
		case err == nil:
			mayWait, err := s.receive(chunk[:n])
			if err != nil || mayWait && n < chunkSize {
				return err
			}
		case errors.Is(err, syscall.EAGAIN):
			return nil
		case !errors.Is(err, syscall.EINTR):
			return os.NewSyscallError("read", err)
		}
	}
}

// tryWrite writes as much of b as needs no waiting, which is nearly always all. It leaves errors for Write to find.
func tryWrite(conn net.Conn, b []byte) (n int) {
	if tcp, ok := conn.(*net.TCPConn); ok {
		if raw, err := tcp.SyscallConn(); err == nil {
			_ = raw.Write(func(fd uintptr) (done bool) {
				n, _ = syscall.Write(int(fd), b)
				return true
			})
		}
	}
	return max(n, 0)
}

// interrupt fails every read and write, present and future. Unlike Close, it does not wait for a sink to return.
func interrupt(conn net.Conn) { _ = conn.SetDeadline(time.Unix(1, 0)) }
