package webapp

import (
	"net/http"
	"sync"
)

// chunkSize is how much of an answer gathers before it is sent.
const chunkSize = 64 << 10

// chunkCapacity leaves space for the field that takes a chunk past chunkSize.
const chunkCapacity = chunkSize + chunkSize/4

var chunks = sync.Pool{New: func() any { return new([chunkCapacity]byte) }}

// A stream sends an answer of any length in chunks.
type stream struct {
	buffer []byte
	send   func(chunk []byte) error // nil to keep all in the buffer
	sent   bool
	err    error // the first failure, after which nothing is sent
}

// to makes the stream the body of a response. Call done when it has ended.
func (s *stream) to(w http.ResponseWriter, kind string) (done func()) {
	pooled := chunks.Get().(*[chunkCapacity]byte)
	s.buffer = pooled[:0]
	s.send = func(chunk []byte) error {
		if !s.sent {
			setType(w, kind)
		}
		_, err := w.Write(chunk)
		return err
	}
	return func() { chunks.Put(pooled) }
}

func (s *stream) flushIfFull() {
	if len(s.buffer) >= chunkSize && s.send != nil {
		s.flush()
	}
}

func (s *stream) flush() {
	if s.err == nil {
		s.err = s.send(s.buffer)
		s.sent = true
	}
	s.buffer = s.buffer[:0]
}

// finish sends the rest, unless there has been a failure. It returns a failure that can still be sent as a refusal. After
// a later one it breaks the connection, so that no client can take a part for the whole.
func (s *stream) finish(failure error) error {
	if s.err == nil {
		s.err = failure
	}
	s.flush()
	if s.err != nil && s.sent {
		panic(http.ErrAbortHandler)
	}
	return s.err
}
