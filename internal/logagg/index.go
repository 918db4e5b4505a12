package logagg

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"heddle/internal/yarn"
)

// logIndex is a meta block of Heddle's own, which Hadoop's reader passes over. It has an entry for each segment of the file:
// the container, the log's name, the segment's offset in the log and its size, and the number of its block and its position there.
const logIndex = "data:heddle.logs"

// An index is what the end of a node's file says about the rest.
type index struct {
	codec  string
	blocks []region
	logs   *metaBlock // nil if the file has no log index
}

type metaBlock struct {
	codec string
	region
}

// A segment is a run of a log's bytes in one of a node's files.
type segment struct {
	container    yarn.ContainerID
	name         string
	offset, size int64

	file     *NodeFile
	codec    string
	block    region
	position int64 // of its first chunk, in the uncompressed block
}

func appendIndexEntry(b []byte, log Log, block, position int64) []byte {
	b = appendSized(appendSized(b, log.Container.String()), log.Name)
	for _, n := range []int64{log.Offset, log.Size, block, position} {
		b = appendInt(b, n)
	}
	return b
}

func readIndex(file io.ReadSeeker) (index, error) {
	x, err := parseIndex(file)
	if err != nil {
		return x, fmt.Errorf("not a complete aggregated log in the TFile format: %w", unexpected(err))
	}
	return x, nil
}

func parseIndex(file io.ReadSeeker) (x index, err error) {
	var footer [8 + len(version) + len(magic)]byte
	end, err := file.Seek(-int64(len(footer)), io.SeekEnd)
	if err != nil {
		return x, errors.New("it is too short")
	}
	if _, err := io.ReadFull(file, footer[:]); err != nil {
		return x, err
	}
	if string(footer[8:]) != version+magic {
		return x, errors.New("it does not end as one")
	}
	offset := int64(binary.BigEndian.Uint64(footer[:]))
	blocks, logs, err := findMetaBlocks(file, region{offset: offset, stored: end - offset})
	if err != nil {
		return x, err
	}
	x.logs = logs
	f := fields{}
	f.from, f.err = openBlock(file, blocks.region, blocks.codec)
	x.codec = f.sized()
	for count, next := f.int(), int64(0); count > 0 && f.err == nil; count-- {
		block := f.region()
		if f.err == nil && (block.offset < next || block.stored <= 0 || block.stored > end-block.offset) {
			return x, errors.New("its blocks overlap or lie outside it")
		}
		x.blocks = append(x.blocks, block)
		next = block.offset + block.stored
	}
	return x, f.err
}

func findMetaBlocks(file io.ReadSeeker, metaIndex region) (blocks, logs *metaBlock, err error) {
	f := fields{}
	f.from, f.err = openBlock(file, metaIndex, plain)
	for count := f.int(); count > 0 && f.err == nil; count-- {
		name := f.sized()
		meta := &metaBlock{codec: f.sized(), region: f.region()}
		switch name {
		case blockIndex:
			blocks = meta
		case logIndex:
			logs = meta
		}
	}
	if blocks == nil || f.err != nil {
		return nil, nil, errors.Join(errors.New("it has no index of its blocks"), f.err)
	}
	return blocks, logs, nil
}

// readSegments reads the log index, which the file must have.
func (x index) readSegments(file io.ReadSeeker, of *NodeFile) (segments []segment, err error) {
	const maxOffset = 1 << 56 // so that sums of offsets cannot overflow
	f := fields{}
	f.from, f.err = openBlock(file, x.logs.region, x.logs.codec)
	for {
		key := f.sized()
		if errors.Is(f.err, io.EOF) {
			return segments, nil
		}
		s := segment{file: of, codec: x.codec, name: f.sized(), offset: f.int(), size: f.int()}
		block := f.int()
		s.position = f.int()
		if f.err != nil {
			return nil, fmt.Errorf("its index of logs cannot be read: %w", unexpected(f.err))
		}
		s.container, err = yarn.ParseContainerID(key)
		outOfRange := min(s.offset, s.size, block, s.position) < 0 || max(s.offset, s.size, s.position) > maxOffset
		if err != nil || outOfRange || block >= int64(len(x.blocks)) {
			return nil, errors.New("its index of logs is damaged")
		}
		s.block = x.blocks[block]
		segments = append(segments, s)
	}
}

// A cursor reads segments from an open file. It keeps its place, so that reading them in order is one pass over the file.
type cursor struct {
	file     io.ReadSeekCloser
	block    region
	from     io.Reader // the block; nil before the first read and after an error
	position int64     // in the uncompressed block
}

func (c *cursor) Read(p []byte) (int, error) {
	n, err := c.from.Read(p)
	c.position += int64(n)
	return n, err
}

// copy writes count bytes of a segment, after its first skip bytes.
func (c *cursor) copy(w io.Writer, s segment, skip, count int64) (written int64, err error) {
	storedChunk := chunkSize + int64(len(appendInt(nil, -chunkSize)))
	err = c.moveTo(s, s.position+skip/chunkSize*storedChunk)
	content := &value{block: c}
	if err == nil {
		_, err = io.CopyN(io.Discard, content, skip%chunkSize)
	}
	if err == nil {
		written, err = io.CopyN(w, content, count)
	}
	if err != nil {
		c.from = nil
	}
	return written, unexpected(err)
}

func (c *cursor) moveTo(s segment, position int64) (err error) {
	const worthASeek = 1 << 20
	ahead := c.from != nil && c.block == s.block && position >= c.position
	if !ahead || s.codec == plain && position-c.position > worthASeek {
		c.block = s.block
		c.position = 0
		if s.codec == plain { // a compressed block can be read only from its start
			c.position = position
		}
		c.from, err = openBlock(c.file, region{offset: s.block.offset + c.position, stored: s.block.stored - c.position}, s.codec)
		if err != nil {
			return err
		}
	}
	_, err = io.CopyN(io.Discard, c, position-c.position)
	return err
}
