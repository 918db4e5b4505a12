package load

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"syscall"
	"time"

	"heddle/internal/rpc"
)

// wakeInterval is how often a blocked read looks whether it has been cancelled.
const wakeInterval = time.Second

// A socket is an ordinary connection until it is detached. From then on it is a bare blocking socket that Go's poller does
// not watch, so a call costs one write and one read, and an idle connection no goroutine or buffer.
type socket struct {
	net.Conn
	detached  bool
	fd        int
	cancelled <-chan struct{} // ends a blocked read
}

func (s *socket) detach() error {
	raw, err := s.Conn.(*net.TCPConn).SyscallConn()
	if err != nil {
		return err
	}
	var dupErr error
	err = raw.Control(func(fd uintptr) { s.fd, dupErr = syscall.Dup(int(fd)) })
	if err := errors.Join(err, dupErr); err != nil {
		return err
	}
	syscall.CloseOnExec(s.fd)
	s.detached = true
	wake := syscall.NsecToTimeval(wakeInterval.Nanoseconds())
	return errors.Join(s.Conn.Close(), syscall.SetNonblock(s.fd, false),
		syscall.SetsockoptTimeval(s.fd, syscall.SOL_SOCKET, syscall.SO_RCVTIMEO, &wake))
}

func (s *socket) Close() error {
	if s.detached {
		return syscall.Close(s.fd)
	}
	return s.Conn.Close()
}

func (s *socket) Write(b []byte) (written int, err error) {
	if !s.detached {
		return s.Conn.Write(b)
	}
	for written < len(b) {
		n, err := syscall.Write(s.fd, b[written:])
		if err != nil && !errors.Is(err, syscall.EINTR) {
			return written, err
		}
		written += max(n, 0)
	}
	return written, nil
}

func (s *socket) Read(b []byte) (int, error) {
	if !s.detached {
		return s.Conn.Read(b)
	}
	for waited := time.Duration(0); waited <= rpc.DefaultTimeout; {
		n, err := syscall.Read(s.fd, b)
		switch {
		case n > 0:
			return n, nil
		case err == nil:
			return 0, io.EOF
		case errors.Is(err, syscall.EINTR):
			continue
		case !errors.Is(err, syscall.EAGAIN):
			return 0, err
		}
		select {
		case <-s.cancelled:
			return 0, context.Canceled
		default:
			waited += wakeInterval
		}
	}
	return 0, fmt.Errorf("no answer within %v", rpc.DefaultTimeout)
}
