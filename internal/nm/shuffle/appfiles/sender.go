package appfiles

import (
	"fmt"
	"io"
	"sync"
	"time"
)

const (
	bufferSize = 128 << 10
	copyBelow  = 32 << 10 // a smaller piece is cheaper to copy, and send with its neighbours, than to give its own packet

	// A peer must read bytesPerDeadline within writeTimeout, or lose its connection.
	bytesPerDeadline = 4 << 20
	writeTimeout     = 5 * time.Minute
)

var buffers = sync.Pool{New: func() any { return new([bufferSize]byte) }}

// A Sender writes headers and pieces of files to one peer, in constant memory. Large pieces go by sendfile.
type Sender struct {
	to          io.Writer
	setDeadline func(time.Time) error
	buffer      *[bufferSize]byte // nil while nothing waits, so that an idle connection costs nothing
	used        int
}

// NewSender writes to a TCP connection or an http.ResponseWriter, whose write deadline it keeps moving.
func NewSender(to io.Writer, setDeadline func(time.Time) error) *Sender {
	return &Sender{to: to, setDeadline: setDeadline}
}

// Bytes sends b, now or by the next Flush.
func (s *Sender) Bytes(b []byte) error {
	for len(b) > 0 {
		dest, err := s.reserve(min(len(b), bufferSize))
		if err != nil {
			return err
		}
		b = b[copy(dest, b):]
	}
	return nil
}

// Piece sends part of a file, now or by the next Flush. After an error, the connection is of no more use.
func (s *Sender) Piece(file File, offset, length int64) error {
	send := s.stream
	if length < copyBelow {
		send = s.copy
	}
	if err := send(file, offset, length); err != nil {
		return fmt.Errorf("sending %d bytes from offset %d of %s: %w", length, offset, file.Name(), err)
	}
	return nil
}

func (s *Sender) copy(file File, offset, length int64) error {
	dest, err := s.reserve(int(length))
	if err == nil {
		_, err = file.ReadAt(dest, offset)
	}
	if err != nil {
		s.used = 0 // the pooled buffer still holds what was sent to someone else, and must not be flushed
	}
	return err
}

func (s *Sender) stream(file File, offset, length int64) error {
	if err := s.Flush(); err != nil {
		return err
	}
	if _, err := file.Seek(offset, io.SeekStart); err != nil {
		return err
	}
	for ; length > 0; length -= bytesPerDeadline {
		_ = s.setDeadline(time.Now().Add(writeTimeout))
		if _, err := io.CopyN(s.to, file.File, min(length, bytesPerDeadline)); err != nil {
			return err
		}
	}
	return nil
}

// reserve returns the next n bytes of the buffer, for the caller to fill. It flushes first if they do not fit.
func (s *Sender) reserve(n int) ([]byte, error) {
	if s.used+n > bufferSize {
		if err := s.Flush(); err != nil {
			return nil, err
		}
	}
	if s.buffer == nil {
		s.buffer = buffers.Get().(*[bufferSize]byte)
	}
	s.used += n
	return s.buffer[s.used-n : s.used], nil
}

// Flush sends what is in the buffer, and returns the buffer to the pool.
func (s *Sender) Flush() error {
	if s.buffer == nil {
		return nil
	}
	_ = s.setDeadline(time.Now().Add(writeTimeout))
	_, err := s.to.Write(s.buffer[:s.used])
	buffers.Put(s.buffer)
	s.buffer = nil
	s.used = 0
	return err
}
