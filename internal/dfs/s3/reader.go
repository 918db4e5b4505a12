package s3

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"syscall"

	"github.com/minio/minio-go/v7"

	"heddle/internal/dfs/storage"
)

// The values of fs.s3a.change.detection.mode.
const (
	changeServer = "server" // the server compares the ETag, by If-Match, and so does the reader
	changeClient = "client" // only the reader does
	changeWarn   = "warn"   // taken as client: a file that is spliced from two objects is never wanted
	changeNone   = "none"   // for a store whose ETags are not stable; the size and the time are compared
)

var errRangeIgnored = permanentError{errors.New("the server does not answer with the range of bytes that was asked for")}

// A reader reads the object that was there when it was opened. It has at most one response open, which runs from
// bodyOffset to the object's end, and asks for the rest if that one breaks. Hadoop: S3AInputStream.
type reader struct {
	files  *fileSystem
	key    string
	object fileInfo

	offset     int64
	body       io.ReadCloser
	bodyOffset int64
	closed     bool
}

func (f *fileSystem) Open(name string) (file io.ReadSeekCloser, err error) {
	err = f.onKey("open", name, func(key string) error {
		object, err := f.stat(key)
		switch {
		case err != nil:
			return err
		case object.IsDir():
			return syscall.EISDIR
		case object.Size() < 0:
			return errors.New("the server does not tell the object's size")
		}
		file = &reader{files: f, key: key, object: object}
		return nil
	})
	return file, err
}

func (r *reader) Read(p []byte) (n int, err error) {
	switch {
	case r.closed:
		return 0, r.files.pathError("read", r.key, fs.ErrClosed)
	case r.offset >= r.object.Size():
		return 0, io.EOF
	case len(p) == 0:
		return 0, nil
	}
	p = p[:min(int64(len(p)), r.object.Size()-r.offset)]
	// Each call has retries of its own, so a read that makes progress never runs out of them.
	err = r.files.bucket.do(r.files.ctx, func(c *minio.Core) (err error) {
		if !r.skipAhead() {
			if err := r.request(c); err != nil {
				return err
			}
		}
		n, err = r.body.Read(p)
		r.offset += int64(n)
		r.bodyOffset = r.offset
		if err != nil {
			r.dropBody()
		}
		switch {
		case n > 0:
			return nil
		case errors.Is(err, io.EOF):
			return io.ErrUnexpectedEOF
		}
		return err
	})
	return n, r.files.pathError("read", r.key, err)
}

// skipAhead brings the open response to the offset, if that is cheaper than a new request.
func (r *reader) skipAhead() bool {
	gap := r.offset - r.bodyOffset
	if r.body == nil || gap < 0 || gap > r.files.bucket.readahead {
		return false
	}
	if gap == 0 {
		return true
	}
	_, err := io.CopyN(io.Discard, r.body, gap)
	return err == nil
}

func (r *reader) request(c *minio.Core) error {
	r.dropBody()
	b := r.files.bucket
	get := minio.GetObjectOptions{ServerSideEncryption: b.objects.customerKey}
	if r.offset > 0 {
		get.Set("Range", fmt.Sprintf("bytes=%d-", r.offset))
	}
	if b.changeMode == changeServer && r.object.etag != "" {
		get.Set("If-Match", `"`+r.object.etag+`"`)
	}
	body, object, header, err := c.GetObject(r.files.ctx, b.name, r.key, get)
	if code := minio.ToErrorResponse(err).Code; code == "NoSuchKey" || code == "InvalidRange" {
		return errChanged
	}
	if err != nil {
		return err
	}
	switch {
	case !r.isSame(object):
		err = errChanged
	case r.offset > 0 && !strings.HasPrefix(header.Get("Content-Range"), fmt.Sprintf("bytes %d-", r.offset)):
		err = errRangeIgnored
	case object.Size >= 0 && r.offset+object.Size != r.object.Size():
		err = errChanged
	}
	if err != nil {
		_ = body.Close()
		return err
	}
	r.body = body
	return nil
}

func (r *reader) isSame(object minio.ObjectInfo) bool {
	if r.files.bucket.changeMode == changeNone || r.object.etag == "" {
		return object.LastModified.Equal(r.object.ModTime())
	}
	return object.ETag == r.object.etag
}

func (r *reader) dropBody() {
	if r.body != nil {
		_ = r.body.Close() // nothing is lost by a failure to close what was only read
		r.body = nil
	}
}

func (r *reader) Seek(offset int64, whence int) (int64, error) {
	if err := storage.Seek(&r.offset, r.object.Size(), offset, whence); err != nil {
		return r.offset, r.files.pathError("seek", r.key, err)
	}
	return r.offset, nil
}

func (r *reader) Close() error {
	r.dropBody()
	r.closed = true
	return nil
}
