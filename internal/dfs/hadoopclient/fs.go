package hadoopclient

import (
	"bufio"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"heddle/internal/dfs/storage"
)

// fileSystem implements storage.FS.
type fileSystem struct {
	ctx        context.Context
	cancel     context.CancelFunc
	supervisor func() *supervisor
	timeout    time.Duration
	target     []byte // the credentials, the scheme and the authority, as they start a request
	password   string // from the URL
}

func (f *fileSystem) Close() { f.cancel() }

// begin makes the first request of a call, which must be closed if there is no error.
func (f *fileSystem) begin(k kind, name string, more []byte) (c *call, reply []byte, err error) {
	if !path.IsAbs(name) || !utf8.ValidString(name) || strings.Contains(name, "\x00") {
		return nil, nil, fmt.Errorf("%w: the Hadoop client needs an absolute path in UTF-8", fs.ErrInvalid)
	}
	var secrets masker
	if f.password != "" {
		secrets = masker{f.password}
	}
	c, err = newCall(f.ctx, f.supervisor(), f.timeout, secrets)
	if err != nil {
		return nil, nil, err
	}
	// Clean leaves no "..", which Hadoop would keep at the root, and with which a path could leave a store's own directory.
	reply, err = c.request(k, slices.Concat(f.target, appendStrings(nil, path.Clean(name)), more))
	if err != nil {
		c.close()
		return nil, nil, err
	}
	return c, reply, nil
}

// do is a call of one request.
func (f *fileSystem) do(k kind, name string, more []byte) ([]byte, error) {
	c, reply, err := f.begin(k, name, more)
	if err == nil {
		c.close()
	}
	return reply, err
}

func (f *fileSystem) Stat(name string) (fs.FileInfo, error) {
	reply, err := f.do(kindStat, name, nil)
	if err != nil {
		return nil, storage.PathError("stat", name, err)
	}
	info, _, err := cutStatus(reply)
	if err != nil {
		return nil, storage.PathError("stat", name, err)
	}
	return storage.NewFileInfo(path.Base(name), info.Size(), info.Mode(), info.ModTime()), nil
}

func (f *fileSystem) ReadDir(name string) (entries []fs.FileInfo, err error) {
	c, page, err := f.begin(kindList, name, nil)
	if err != nil {
		return nil, storage.PathError("readdir", name, err)
	}
	defer c.close()
	for len(page) > 0 {
		entries, err = appendEntries(entries, page)
		if err == nil {
			page, err = c.request(kindNextPage, nil)
		}
		if err != nil {
			return nil, storage.PathError("readdir", name, err)
		}
	}
	return entries, nil
}

func appendEntries(entries []fs.FileInfo, page []byte) ([]fs.FileInfo, error) {
	for len(page) > 0 {
		info, rest, err := cutStatus(page)
		if err != nil {
			return nil, err
		}
		if !storage.IsEntryName(info.Name()) || strings.Contains(info.Name(), "\x00") {
			return nil, fmt.Errorf("it lists %.100q, which is not the name of a file", info.Name())
		}
		entries = append(entries, info)
		page = rest
	}
	return entries, nil
}

func (f *fileSystem) MkdirAll(name string, perm fs.FileMode) error {
	_, err := f.do(kindMkdirAll, name, appendMode(nil, perm))
	return storage.PathError("mkdir", name, err)
}

func (f *fileSystem) Remove(name string) error {
	_, err := f.do(kindRemove, name, nil)
	return storage.PathError("remove", name, err)
}

func (f *fileSystem) RemoveAll(name string) error {
	_, err := f.do(kindRemoveAll, name, nil)
	return storage.PathError("remove", name, err)
}

func (f *fileSystem) Publish(name string, perm fs.FileMode, write func(io.Writer) error) error {
	c, _, err := f.begin(kindPublish, name, appendStrings(appendMode(nil, perm), storage.TempName(path.Clean(name))))
	if err != nil {
		return storage.PathError("create", name, err)
	}
	defer c.close()
	// The buffer's memory goes into the frames, never the caller's, which a failed request could still be reading.
	buffered := bufio.NewWriterSize(chunkWriter{c, name}, chunkSize)
	err = write(copyingWriter{buffered})
	if err == nil {
		err = buffered.Flush()
	}
	if err != nil {
		_, _ = c.request(kindAbort, nil) // the first failure is the one to report
		return err
	}
	_, err = c.request(kindCommit, nil)
	return storage.PathError("write", name, err)
}

// A chunkWriter sends each write as one request.
type chunkWriter struct {
	call *call
	name string
}

func (w chunkWriter) Write(chunk []byte) (int, error) {
	if _, err := w.call.request(kindWrite, chunk); err != nil {
		return 0, storage.PathError("write", w.name, err)
	}
	return len(chunk), nil
}

// A copyingWriter splits large writes, which a bufio.Writer would pass on whole.
type copyingWriter struct{ buffered *bufio.Writer }

func (w copyingWriter) Write(p []byte) (written int, err error) {
	for chunk := range slices.Chunk(p, chunkSize) {
		n, err := w.buffered.Write(chunk)
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

func (f *fileSystem) Open(name string) (io.ReadSeekCloser, error) {
	c, reply, err := f.begin(kindOpen, name, nil)
	if err != nil {
		return nil, storage.PathError("open", name, err)
	}
	if len(reply) != 8 {
		c.close()
		return nil, storage.PathError("open", name, errMalformed)
	}
	return &reader{call: c, name: name, size: int64(binary.BigEndian.Uint64(reply))}, nil
}

// A reader holds one chunk of its file.
type reader struct {
	call     *call
	name     string
	size     int64 // when it was opened; negative if the store cannot tell
	position int64

	chunk      []byte
	chunkStart int64
	lastChunk  bool
}

func (r *reader) Read(p []byte) (int, error) {
	if r.call.err != nil {
		return 0, storage.PathError("read", r.name, r.call.err)
	}
	chunkEnd := r.chunkStart + int64(len(r.chunk))
	switch {
	case r.position >= r.chunkStart && r.position < chunkEnd:
	case r.position >= chunkEnd && r.lastChunk:
		return 0, io.EOF
	case r.position > chunkEnd && r.size >= 0 && r.position >= r.size: // Hadoop refuses to seek there
		return 0, io.EOF
	default:
		if err := r.fetch(); err != nil {
			return 0, err
		}
	}
	n := copy(p, r.chunk[r.position-r.chunkStart:])
	r.position += int64(n)
	return n, nil
}

// fetch reads the chunk that starts at the position.
func (r *reader) fetch() error {
	request := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(nil, uint64(r.position)), chunkSize)
	chunk, err := r.call.request(kindRead, request)
	if err != nil {
		return storage.PathError("read", r.name, err)
	}
	r.chunk = chunk
	r.chunkStart = r.position
	r.lastChunk = len(chunk) < chunkSize
	if end := r.position + int64(len(chunk)); r.lastChunk && end < r.size { // as when a connection is closed early
		r.call.err = fmt.Errorf("%w after %d of %d bytes", io.ErrUnexpectedEOF, end, r.size)
		return storage.PathError("read", r.name, r.call.err)
	}
	if len(chunk) == 0 {
		return io.EOF
	}
	return nil
}

func (r *reader) Seek(offset int64, whence int) (int64, error) {
	err := storage.Seek(&r.position, r.size, offset, whence)
	return r.position, storage.PathError("seek", r.name, err)
}

func (r *reader) Close() error {
	r.call.err = fs.ErrClosed
	r.call.close()
	return nil
}
