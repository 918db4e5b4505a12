package rpc

import (
	"encoding/binary"
	"fmt"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"heddle/internal/pb/field"
)

// DefaultMaxFrame is the default of both ipc.maximum.data.length and ipc.maximum.response.length.
const DefaultMaxFrame = 128 << 20

const (
	// maxHandshakeFrame is all that a peer can make us hold before its handshake is done.
	maxHandshakeFrame = 64 << 10
	lengthSize        = 4
)

// frameSizeError is a frame whose announced length is over the limit.
type frameSizeError struct{ size, limit int64 }

func (e frameSizeError) Error() string {
	return fmt.Sprintf("a frame of %d bytes is over the limit of %d", e.size, e.limit)
}

func frameSize(prefix []byte, limit int) (int, error) {
	size := int64(binary.BigEndian.Uint32(prefix))
	if size > int64(limit) {
		return 0, frameSizeError{size, int64(limit)}
	}
	return int(size), nil
}

// A splitter cuts a stream into frames. It holds only bytes that have arrived, so a large announced length takes no memory.
type splitter struct {
	limit   int
	partial []byte
}

// split calls each for every frame that chunk completes. A frame is valid only until each returns.
func (s *splitter) split(chunk []byte, each func(frame []byte) error) error {
	if len(s.partial) > 0 {
		s.partial = append(s.partial, chunk...)
		chunk = s.partial
	}
	for len(chunk) >= lengthSize {
		size, err := frameSize(chunk, s.limit)
		if err != nil {
			return err
		}
		if len(chunk)-lengthSize < size {
			break
		}
		s.partial = nil
		if err := each(chunk[lengthSize:][:size]); err != nil {
			return err
		}
		chunk = chunk[lengthSize+size:]
	}
	if s.partial == nil {
		s.partial = append(s.partial, chunk...)
	}
	return nil
}

// beginFrame empties b and reserves the bytes of the length, which endFrame fills in.
func beginFrame(b []byte) []byte { return append(b[:0], 0, 0, 0, 0) }

func endFrame(b []byte) []byte {
	binary.BigEndian.PutUint32(b, uint32(len(b)-lengthSize))
	return b
}

// appendMessage appends m behind its length.
func appendMessage(b []byte, m proto.Message) ([]byte, error) {
	if _, ok := m.(Extended); ok {
		start := len(b) + 1
		b, err := appendFields(append(b, 0), m)
		if err != nil {
			return nil, err
		}
		return field.Close(b, start), nil
	}
	b = protowire.AppendVarint(b, uint64(proto.Size(m)))
	return proto.MarshalOptions{UseCachedSize: true}.MarshalAppend(b, m)
}

// appendFields appends m without its length.
func appendFields(b []byte, m proto.Message) ([]byte, error) {
	extended, ok := m.(Extended)
	if !ok {
		return proto.MarshalOptions{}.MarshalAppend(b, m)
	}
	b, err := proto.MarshalOptions{}.MarshalAppend(b, extended.Message)
	if err != nil {
		return nil, err
	}
	return extended.AppendFields(b), nil
}

// mustAppendMessage is appendMessage for the messages that this package builds, whose required fields are always set.
func mustAppendMessage(b []byte, m proto.Message) []byte {
	b, err := appendMessage(b, m)
	if err != nil {
		panic(err)
	}
	return b
}

// cutMessage takes one length-prefixed message off the front of b.
func cutMessage(b []byte) (message, rest []byte, err error) {
	message, n := protowire.ConsumeBytes(b)
	if n < 0 {
		return nil, nil, protowire.ParseError(n)
	}
	return message, b[n:], nil
}

// readMessage decodes the length-prefixed message at the front of b. The error names any missing required field.
func readMessage(b []byte, m proto.Message) error {
	message, _, err := cutMessage(b)
	if err != nil {
		return err
	}
	return proto.Unmarshal(message, m)
}

// A buffer carries one frame between goroutines.
type buffer struct{ bytes []byte }

// maxPooled keeps the rare large frame from staying in the pool.
const maxPooled = 256 << 10

var buffers = sync.Pool{New: func() any { return &buffer{make([]byte, 0, 512)} }}

func newBuffer(contents []byte) *buffer {
	b := buffers.Get().(*buffer)
	b.bytes = append(b.bytes[:0], contents...)
	return b
}

func (b *buffer) release() {
	if cap(b.bytes) <= maxPooled {
		buffers.Put(b)
	}
}
