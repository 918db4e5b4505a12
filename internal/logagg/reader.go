package logagg

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"strconv"

	"heddle/internal/yarn"
)

// maxName bounds a key, and the name of a block or a codec, as Hadoop does the first.
const maxName = 64 << 10

// A Log is one file of one container, or a segment of it.
type Log struct {
	Container yarn.ContainerID
	Name      string
	Size      int64
	Content   io.Reader
	Offset    int64 // of the segment in the whole log; Read leaves it zero
}

// Read calls visit for each log of a node's file, in constant memory. The content is valid during the call, and need
// not be read. An error from visit ends the reading and is returned. Hadoop: AggregatedLogFormat.LogReader.
func Read(file io.ReadSeeker, visit func(Header, Log) error) error {
	x, err := readIndex(file)
	if err != nil {
		return err
	}
	s := scanner{visit: visit}
	for _, extent := range x.blocks {
		block, err := openBlock(file, extent, x.codec)
		for err == nil {
			err = s.record(block)
		}
		if err != errBlockEnd { //nolint:errorlint // it is never wrapped
			return unexpected(err)
		}
	}
	return nil
}

// fields reads a run of values, and keeps the first error.
type fields struct {
	from io.Reader
	err  error
}

func (f *fields) int() (n int64) {
	if f.err == nil {
		n, f.err = readInt(f.from)
	}
	return n
}

func (f *fields) sized() string {
	size := f.int()
	if f.err == nil && (size < 0 || size > maxName) {
		f.err = fmt.Errorf("a name of %d bytes", size)
	}
	if f.err != nil {
		return ""
	}
	text := make([]byte, size)
	_, err := io.ReadFull(f.from, text)
	f.err = unexpected(err)
	return string(text)
}

func (f *fields) region() region { return region{f.int(), f.int(), f.int()} }

func openBlock(file io.ReadSeeker, extent region, codec string) (io.Reader, error) {
	if _, err := file.Seek(extent.offset, io.SeekStart); err != nil {
		return nil, err
	}
	block := bufio.NewReaderSize(io.LimitReader(file, extent.stored), 64<<10)
	switch codec {
	case plain:
		return block, nil
	case deflated:
		return zlib.NewReader(block)
	}
	return nil, fmt.Errorf("it is compressed with %q, and only gz can be read", codec)
}

var errBlockEnd = errors.New("end of the block")

type scanner struct {
	header Header
	visit  func(Header, Log) error
}

func (s *scanner) record(block io.Reader) error {
	f := fields{from: block}
	coded := f.sized()
	if errors.Is(f.err, io.EOF) {
		return errBlockEnd
	}
	key, err := readUTF(bytes.NewBufferString(coded))
	if f.err != nil || err != nil {
		return fmt.Errorf("a record's key is damaged: %w", errors.Join(f.err, err))
	}
	content := &value{block: block}
	switch key {
	case keyVersion:
	case keyOwner:
		s.header.Owner, err = readUTF(content)
	case keyACLs:
		err = pairs(content, s.setACL)
	default:
		err = s.logs(key, content)
	}
	if err == nil {
		_, err = io.Copy(io.Discard, content)
	}
	return err
}

func (s *scanner) setACL(kind, list string) error {
	switch kind {
	case viewACL:
		s.header.ACLs.View = &list
	case modifyACL:
		s.header.ACLs.Modify = &list
	}
	return nil
}

func (s *scanner) logs(key string, from io.Reader) error {
	id, err := yarn.ParseContainerID(key)
	if err != nil {
		return err
	}
	return pairs(from, func(name, length string) error {
		size, err := strconv.ParseInt(length, 10, 64)
		if err != nil || size < 0 {
			return fmt.Errorf("the length of %q of %s is damaged", name, id)
		}
		content := &io.LimitedReader{R: from, N: size}
		if err := s.visit(s.header, Log{Container: id, Name: name, Size: size, Content: content}); err != nil {
			return err
		}
		_, err = io.CopyN(io.Discard, content, content.N)
		return unexpected(err)
	})
}

// pairs reads two strings at a time, until the value ends.
func pairs(from io.Reader, each func(first, second string) error) error {
	for {
		first, err := readUTF(from)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		second, err := readUTF(from)
		if err != nil {
			return unexpected(err)
		}
		if err := each(first, second); err != nil {
			return err
		}
	}
}

// A value joins the chunks of one record.
type value struct {
	block io.Reader
	left  int64 // of this chunk
	last  bool
}

func (v *value) Read(p []byte) (int, error) {
	for v.left == 0 {
		if v.last {
			return 0, io.EOF
		}
		length, err := readInt(v.block)
		if err != nil {
			return 0, unexpected(err)
		}
		if length != int64(int32(length)) {
			return 0, fmt.Errorf("a chunk's length is damaged: %d", length)
		}
		v.left = max(length, -length)
		v.last = length >= 0
	}
	n, err := v.block.Read(p[:min(int64(len(p)), v.left)])
	v.left -= int64(n)
	if n > 0 { // an error comes again with the next read
		return n, nil
	}
	return 0, unexpected(err)
}
