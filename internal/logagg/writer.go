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

// Header says whose logs a file holds.
type Header struct {
	Owner string
	ACLs  yarn.AppACLs
}

// A Writer writes one node's file, as a single block, in constant memory. After an error the file is of no use.
// Hadoop: AggregatedLogFormat.LogWriter.
type Writer struct {
	buffer *bufio.Writer
	file   counter      // all that has been written
	block  counter      // the records, before compression
	zipper *zlib.Writer // nil for none

	records int64
	lastKey string // of the record that is still open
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

// chunks writes pieces of a record's value. A negative length says that more follows.
type chunks struct{ to *counter }

func (c chunks) Write(p []byte) (int, error) {
	if len(p) > 0 {
		c.to.put(appendInt(nil, -int64(len(p))))
	}
	return c.to.Write(p)
}

// NewWriter begins a file. Close ends it, and leaves out open.
func NewWriter(out io.Writer, h Header, compress bool) *Writer {
	w := &Writer{buffer: bufio.NewWriterSize(out, 64<<10)}
	w.file.to = w.buffer
	w.block.to = &w.file
	w.file.put([]byte(magic))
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
		w.block.put(appendSized(nil, appendUTF(nil, key)))
		w.lastKey = key
		w.records++
	}
	_, _ = chunks{&w.block}.Write(value)
}

func (w *Writer) endRecord() {
	if w.records > 0 {
		w.block.put(appendInt(nil, 0))
	}
}

// Add appends a log. Those of one container must come together: Hadoop's reader stops at the first record of a container.
func (w *Writer) Add(log Log) error {
	w.add(log.Container.String(), appendUTF(appendUTF(nil, log.Name), strconv.FormatInt(log.Size, 10)))
	if _, err := io.CopyN(chunks{&w.block}, log.Content, log.Size); err != nil {
		return fmt.Errorf("%s of %s: %w", log.Name, log.Container, unexpected(err))
	}
	return w.block.err
}

// Close writes the indexes.
func (w *Writer) Close() error {
	w.endRecord()
	codec := plain
	if w.zipper != nil {
		codec = deflated
		_ = w.zipper.Close() // w.file has the error
	}
	data := region{int64(len(magic)), w.file.n - int64(len(magic)), w.block.n}
	firstKey := appendSized(nil, appendUTF(nil, keyVersion))
	lastKey := appendSized(nil, appendUTF(nil, w.lastKey))
	metas := []struct {
		name    string
		content []byte
	}{
		{blockIndex, data.append(appendInt(appendSized(nil, codec), 1))},
		{"data:TFile.index", appendSized(appendSized(nil, firstKey), appendInt(lastKey, w.records))},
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
