package logs

import (
	"errors"
	"io"
	"os"
)

func (e extent) end() int64 { return e.Offset + e.Length }

// from returns the part of the extent that lies at or after an offset in its log. Its length may be zero.
func (e extent) from(offset int64) extent {
	skip := min(max(offset-e.Offset, 0), e.Length)
	return extent{Offset: e.Offset + skip, Length: e.Length - skip, File: e.File, Position: e.Position + skip}
}

// hasUploaded reports whether the store has all that the node has of the log. An empty log is uploaded once, for its name.
func (l *log) hasUploaded() bool {
	if len(l.Extents) == 0 {
		return l.Size > 0 || l.UploadTime != 0
	}
	return l.Extents[len(l.Extents)-1].end() <= l.Uploaded
}

// A segment is a range of a log that has no gap. It shares nothing with the record, so it can be read without the lock.
type segment struct {
	offset, size int64
	sources      []source
}

type source struct {
	extent
	file file
}

// segments returns what the node has of a log from an offset on.
func (c *container) segments(l *log, offset int64) (segments []segment) {
	for _, e := range l.Extents {
		e = e.from(offset)
		if e.Length == 0 {
			continue
		}
		if last := len(segments) - 1; last < 0 || segments[last].offset+segments[last].size != e.Offset {
			segments = append(segments, segment{offset: e.Offset})
		}
		s := &segments[len(segments)-1]
		s.size += e.Length
		s.sources = append(s.sources, source{e, *c.Files[e.File]})
	}
	return segments
}

// A segmentReader reads a segment, with one file open at a time.
type segmentReader struct {
	sources []source
	offset  int64 // of the next byte, in the log
	// check is called after each read, with the offset at which that began. Its error ends the reading.
	check func(offset int64) error

	opened *os.File
	failed *file // that could not be read
}

func (r *segmentReader) Read(p []byte) (int, error) {
	for len(r.sources) > 0 && r.sources[0].end() <= r.offset {
		r.sources = r.sources[1:]
		r.close()
	}
	if len(r.sources) == 0 {
		return 0, io.EOF
	}
	current := r.sources[0]
	rest := current.from(r.offset)
	p = p[:min(int64(len(p)), rest.Length)]
	var err error
	if r.opened == nil {
		r.opened, _, err = current.file.open()
	}
	if err == nil {
		_, err = r.opened.ReadAt(p, rest.Position)
	}
	if errors.Is(err, io.EOF) {
		err = errReplaced
	}
	if err != nil {
		r.failed = &current.file
		return 0, err
	}
	if err := r.check(r.offset); err != nil {
		return 0, err
	}
	r.offset += int64(len(p))
	return len(p), nil
}

func (r *segmentReader) close() {
	if r.opened != nil {
		_ = r.opened.Close() // it was only read
		r.opened = nil
	}
}
