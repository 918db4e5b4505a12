package spark

import (
	"fmt"
	"strconv"
	"strings"
)

const maxStreams = 1 << 14 // of one connection, which may have maxList blocks open in all

// A stream is a list of one executor's blocks, which a reader will ask for in order.
type stream struct {
	executor *executor
	blocks   []block
}

// streams are those of one connection, and end with it. No other connection can name them.
type streams struct {
	open   map[int64]stream
	last   int64
	blocks int
}

func (s *streams) add(e *executor, blocks []block) (id int64, err error) {
	if len(s.open) >= maxStreams || s.blocks+len(blocks) > maxList {
		return 0, fmt.Errorf("a connection may have %d streams and %d blocks open; lower spark.reducer.maxBlocksInFlightPerAddress",
			maxStreams, maxList)
	}
	if s.open == nil {
		s.open = map[int64]stream{}
	}
	s.last++
	if len(blocks) > 0 {
		s.open[s.last] = stream{e, blocks}
		s.blocks += len(blocks)
	}
	return s.last, nil
}

// take opens a chunk. The last one closes its stream.
func (s *streams) take(id int64, chunk int) (piece, error) {
	found := s.open[id]
	if chunk < 0 || chunk >= len(found.blocks) {
		return piece{}, fmt.Errorf("this connection has no stream %d with a chunk %d", id, chunk)
	}
	if chunk == len(found.blocks)-1 {
		delete(s.open, id)
		s.blocks -= len(found.blocks)
	}
	return found.executor.read(found.blocks[chunk])
}

func (c *session) sendChunk(stream int64, chunk int) error {
	p, err := c.streams.take(stream, chunk)
	if err != nil {
		return c.refuse(message{chunkFailure}.int64(stream).int32(chunk), err)
	}
	defer p.file.Close()
	if err := c.send(message{chunkSuccess}.int64(stream).int32(chunk), p.length); err != nil {
		return err
	}
	return c.out.Piece(p.file, p.offset, p.length)
}

// sendStream sends a chunk after its frame, not inside it, which is how Spark fetches large blocks straight to disk.
func (c *session) sendStream(name string) error {
	p, err := c.streams.takeByName(name)
	if err != nil {
		return c.refuse(message{streamFailure}.text(name), err)
	}
	defer p.file.Close()
	if err := c.send(message{streamResponse}.text(name).int64(p.length), 0); err != nil {
		return err
	}
	return c.out.Piece(p.file, p.offset, p.length)
}

func (s *streams) takeByName(name string) (piece, error) {
	first, second, _ := strings.Cut(name, "_")
	id, badID := strconv.ParseInt(first, 10, 64)
	chunk, badChunk := strconv.Atoi(second)
	if badID != nil || badChunk != nil {
		return piece{}, fmt.Errorf("%.100q is not of the form stream_chunk", name)
	}
	return s.take(id, chunk)
}
