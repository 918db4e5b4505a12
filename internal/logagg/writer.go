package logagg

import (
	"bufio"
	"compress/zlib"
	"encoding/binary"
	"fmt"
	"io"
	"strconv"

	"heddle/internal/yarn"
)

const (
	// minBlockSize is the size at which a block ends with its current record, as in Hadoop. It bounds what a reader must
	// decompress to reach one container's logs.
	minBlockSize = 256 << 10
	// chunkSize is that of every chunk of a log's content but the last, so that a reader can compute where an offset lies.
	// It is part of the stored format.
	chunkSize = 32 << 10
)

// Header says whose logs a file holds.
type Header struct {
	Owner string
	ACLs  yarn.AppACLs
}

// A Writer writes one node's file. Its memory does not depend on the sizes of the logs. After an error the file is of no use.
// Hadoop: AggregatedLogFormat.LogWriter.
type Writer struct {
	buffer *bufio.Writer
	file   counter      // all that has been written
	block  counter      // the records of the open block, before compression
	zipper *zlib.Writer // nil for none
	chunk  []byte

	records      int64
	lastKey      string // of the record that is still open
	blockStart   int64
	blockRecords int64

	blocks   int64  // that have ended
	regions  []byte // of those blocks, for BCFile's index
	lastKeys []byte // of those blocks, for TFile's index
	logs     []byte // the entries of the log index
}

// A counter also remembers its first error, so that only the ends of logs and of the file need a check.
type counter struct {
	to  io.Writer
	n   int64
	err error
}

func (c *counter) Write(p []byte) (n int, err error) {
	if c.err == nil {
		n, c.err = c.to.Write(p)
		c.n += int64(n)
	}
	return n, c.err
}

func (c *counter) put(p []byte) { _, _ = c.Write(p) }

// NewWriter begins a file. Close ends it, and leaves out open.
func NewWriter(out io.Writer, h Header, compress bool) *Writer {
	w := &Writer{buffer: bufio.NewWriterSize(out, 64<<10), chunk: make([]byte, chunkSize)}
	w.file.to = w.buffer
	w.block.to = &w.file
	w.file.put([]byte(magic))
	w.blockStart = w.file.n
	if compress {
		w.zipper = zlib.NewWriter(&w.file)
		w.block.to = w.zipper
	}
	var acls []byte
	if h.ACLs.View != nil {
		acls = appendUTF(appendUTF(acls, viewACL), *h.ACLs.View)
	}
	if h.ACLs.Modify != nil {
		acls = appendUTF(appendUTF(acls, modifyACL), *h.ACLs.Modify)
	}
	w.add(keyVersion, []byte{0, 0, 0, 1})
	w.add(keyACLs, acls)
	w.add(keyOwner, appendUTF(nil, h.Owner))
	return w
}

// add appends to the record of a key, and begins it if another is open.
func (w *Writer) add(key string, value []byte) {
	if key != w.lastKey {
		w.endRecord()
		if w.block.n >= minBlockSize {
			w.endBlock()
		}
		w.block.put(appendSized(nil, appendUTF(nil, key)))
		w.lastKey = key
		w.records++
		w.blockRecords++
	}
	w.putChunk(value)
}

// putChunk writes a part of a record's value. A negative length says that more follows.
func (w *Writer) putChunk(p []byte) {
	if len(p) > 0 {
		w.block.put(appendInt(nil, -int64(len(p))))
		w.block.put(p)
	}
}

func (w *Writer) endRecord() {
	if w.records > 0 {
		w.block.put(appendInt(nil, 0))
	}
}

func (w *Writer) endBlock() {
	if w.zipper != nil {
		_ = w.zipper.Close() // w.file has the error
		w.zipper.Reset(&w.file)
	}
	w.regions = region{w.blockStart, w.file.n - w.blockStart, w.block.n}.append(w.regions)
	w.lastKeys = appendSized(w.lastKeys, appendInt(appendSized(nil, appendUTF(nil, w.lastKey)), w.blockRecords))
	w.blocks++
	w.blockStart = w.file.n
	w.blockRecords = 0
	w.block.n = 0
}

// Add appends a log, or a segment of one. Those of one container must come together: Hadoop's reader stops at the first
// record of a container.
func (w *Writer) Add(log Log) error {
	w.add(log.Container.String(), appendUTF(appendUTF(nil, log.Name), strconv.FormatInt(log.Size, 10)))
	w.logs = appendIndexEntry(w.logs, log, w.blocks, w.block.n)
	for left := log.Size; left > 0 && w.block.err == nil; left -= chunkSize {
		chunk := w.chunk[:min(left, chunkSize)]
		if _, err := io.ReadFull(log.Content, chunk); err != nil {
			return fmt.Errorf("%s of %s: %w", log.Name, log.Container, unexpected(err))
		}
		w.putChunk(chunk)
	}
	return w.block.err
}

// Close writes the indexes.
func (w *Writer) Close() error {
	w.endRecord()
	w.endBlock()
	codec := plain
	if w.zipper != nil {
		codec = deflated
	}
	firstKey := appendSized(nil, appendUTF(nil, keyVersion))
	metas := []struct {
		name    string
		content []byte
	}{
		{logIndex, w.logs},
		{blockIndex, append(appendInt(appendSized(nil, codec), w.blocks), w.regions...)},
		{"data:TFile.index", append(appendSized(nil, firstKey), w.lastKeys...)},
		{"data:TFile.meta", appendSized(appendInt([]byte(version), w.records), "")}, // no comparator: keys are unsorted
	}
	index := appendInt(nil, int64(len(metas)))
	for _, meta := range metas {
		size := int64(len(meta.content))
		index = region{w.file.n, size, size}.append(appendSized(appendSized(index, meta.name), plain))
		w.file.put(meta.content)
	}
	w.file.put(append(binary.BigEndian.AppendUint64(index, uint64(w.file.n)), version+magic...))
	return w.buffer.Flush() // which returns any earlier error of its own
}
