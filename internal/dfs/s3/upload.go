package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"syscall"
	"time"

	"github.com/minio/minio-go/v7"
)

const (
	maxParts     = 10_000 // S3's limit
	abortTimeout = 10 * time.Second
)

// An upload is a file that is being written. If it fits in one part it is sent with one PUT at the end, and else as a
// multipart upload. S3 shows neither until it is complete. Hadoop: S3ABlockOutputStream.
type upload struct {
	files  *fileSystem
	key    string
	buffer partBuffer
	err    error // the first failure, which ends the upload

	id    string // of the multipart upload, from its start until it is complete
	parts []minio.CompletePart
}

func (f *fileSystem) Publish(name string, _ fs.FileMode, write func(io.Writer) error) error {
	return f.onKey("write", name, func(key string) error {
		// This first request also meets a missing bucket or wrong keys before write has done any work.
		switch isDir, _, err := f.probeDir(key); {
		case err != nil:
			return err
		case isDir:
			return syscall.EISDIR
		}
		u := &upload{files: f, key: key, buffer: partBuffer{spillDirs: f.bucket.parts.spillDirs}}
		err := write(u)
		if err == nil {
			err = u.finish()
		}
		return errors.Join(err, u.close())
	})
}

func (u *upload) Write(p []byte) (written int, _ error) {
	for u.err == nil && written < len(p) {
		room := u.files.bucket.parts.sizeOf(len(u.parts)+1) - u.buffer.size
		if room == 0 {
			u.err = u.sendPart()
			continue
		}
		n := int(min(room, int64(len(p)-written)))
		u.err = u.buffer.add(p[written : written+n])
		if u.err == nil {
			written += n
		}
	}
	return written, u.err
}

func (u *upload) sendPart() error {
	ctx, b := u.files.ctx, u.files.bucket
	if u.id == "" {
		err := b.do(ctx, func(c *minio.Core) (err error) {
			u.id, err = c.NewMultipartUpload(ctx, b.name, u.key, b.objects.fileOptions())
			return err
		})
		if err != nil {
			return err
		}
	}
	number := len(u.parts) + 1
	if number > maxParts {
		return fmt.Errorf("the file needs more than %d parts; raise fs.s3a.multipart.size", maxParts)
	}
	md5, sha256, err := u.buffer.digests()
	if err != nil {
		return err
	}
	put := minio.PutObjectPartOptions{Md5Base64: md5, Sha256Hex: sha256, SSE: b.objects.customerKey, DisableContentSha256: true}
	var part minio.ObjectPart
	err = b.do(ctx, func(c *minio.Core) (err error) {
		body := u.buffer.reader()
		defer body.detach()
		part, err = c.PutObjectPart(ctx, b.name, u.key, u.id, number, body, u.buffer.size, put)
		return err
	})
	if err != nil {
		return err
	}
	u.parts = append(u.parts, minio.CompletePart{PartNumber: number, ETag: part.ETag})
	u.buffer.reset()
	return nil
}

func (u *upload) finish() error {
	ctx, b := u.files.ctx, u.files.bucket
	switch {
	case u.err != nil:
		return u.err
	case u.id == "":
		return u.files.put(u.key, &u.buffer, b.objects.fileOptions())
	}
	if err := u.sendPart(); err != nil { // never empty: a full part is sent only when more follows
		return err
	}
	err := b.do(ctx, func(c *minio.Core) error {
		complete := minio.PutObjectOptions{ServerSideEncryption: b.objects.customerKey}
		_, err := c.CompleteMultipartUpload(ctx, b.name, u.key, u.id, u.parts, complete)
		return err
	})
	if err == nil {
		u.id = ""
	}
	return err
}

// close aborts a multipart upload that is not complete, even if the context has ended: its parts are invisible, and billed.
func (u *upload) close() error {
	u.buffer.close()
	u.err = fs.ErrClosed
	if u.id == "" {
		return nil
	}
	b := u.files.bucket
	ctx, cancel := context.WithTimeout(context.WithoutCancel(u.files.ctx), abortTimeout)
	defer cancel()
	err := b.do(ctx, func(c *minio.Core) error { return c.AbortMultipartUpload(ctx, b.name, u.key, u.id) })
	if err == nil || statusOf(err) == http.StatusNotFound {
		return nil
	}
	return errors.New("the parts stay in the bucket, since the upload cannot be aborted: " + err.Error()) // the first error gives the kind
}

// put stores an object with one request.
func (f *fileSystem) put(key string, content *partBuffer, options minio.PutObjectOptions) error {
	md5, sha256, err := content.digests()
	if err != nil {
		return err
	}
	return f.bucket.do(f.ctx, func(c *minio.Core) error {
		body := content.reader()
		defer body.detach()
		_, err := c.PutObject(f.ctx, f.bucket.name, key, body, content.size, md5, sha256, options)
		return err
	})
}
