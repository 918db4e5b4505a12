package localize

import (
	"io"
	"sync"
)

// A readAhead holds at most 4 MiB, which lets a decompressor go on while many small files are made.
const (
	chunkBytes  = 256 << 10
	chunksAhead = 16
)

var chunks = sync.Pool{New: func() any { return new([chunkBytes]byte) }}

// A readAhead reads its source in a goroutine of its own, so that fetching, decompressing and writing overlap.
type readAhead struct {
	filled  chan []byte
	stopped chan struct{}
	err     error // that ended the source; set before filled is closed

	chunk, unread []byte
}

// newReadAhead begins to read, with the node's rights. The caller must call stop.
func newReadAhead(source io.Reader) *readAhead {
	r := &readAhead{filled: make(chan []byte, chunksAhead), stopped: make(chan struct{})}
	go func() {
		defer close(r.filled)
		for r.err == nil {
			select {
			case <-r.stopped:
				return
			default:
				r.filled <- r.fill(source)
			}
		}
	}()
	return r
}

// fill does not use io.ReadFull, which would make the source's end look like a source that is cut short.
func (r *readAhead) fill(source io.Reader) []byte {
	chunk := chunks.Get().(*[chunkBytes]byte)[:]
	size := 0
	for size < len(chunk) && r.err == nil {
		var n int
		n, r.err = source.Read(chunk[size:])
		size += n
	}
	return chunk[:size]
}

func (r *readAhead) Read(p []byte) (int, error) {
	for len(r.unread) == 0 {
		if r.chunk != nil {
			chunks.Put((*[chunkBytes]byte)(r.chunk[:chunkBytes]))
		}
		var open bool
		r.chunk, open = <-r.filled
		r.unread = r.chunk
		if !open {
			return 0, r.err
		}
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

// stop returns once the source is no longer being read.
func (r *readAhead) stop() {
	close(r.stopped)
	for range r.filled { // the goroutine may be waiting for room
	}
}
