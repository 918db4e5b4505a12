package s3

import (
	"bytes"
	"crypto/md5"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"

	"heddle/internal/conf"
)

const (
	keyTmpDir     = "hadoop.tmp.dir"
	defaultTmpDir = "/tmp/hadoop-${user.name}"

	memoryLimit = 8 << 20 // of one upload; a larger part is kept on disk

	minPartSize = 5 << 20 // S3's limits
	maxPartSize = 5 << 30

	// Without fs.s3a.multipart.size, the first parts fit in memory, and the rest have S3A's size, which allows 570 GiB.
	smallParts  = 1000
	s3aPartSize = 64 << 20
)

// partSettings say how an upload is split.
type partSettings struct {
	size      int64 // 0 if it is not set
	spillDirs []string
}

func readPartSettings(o *options) partSettings {
	tmpDir := strings.TrimPrefix(o.String(keyTmpDir, defaultTmpDir), "file:")
	s := partSettings{
		size:      o.size("multipart.size", 0),
		spillDirs: conf.SplitList(o.Raw(o.key("buffer.dir"), tmpDir+"/s3a")),
	}
	if s.size > 0 {
		s.size = min(max(s.size, minPartSize), maxPartSize) // Hadoop: S3AUtils.getMultipartSizeProperty
	}
	return s
}

// sizeOf returns the size of a part. The first is number 1.
func (s partSettings) sizeOf(number int) int64 {
	switch {
	case s.size > 0:
		return s.size
	case number <= smallParts:
		return memoryLimit
	}
	return s3aPartSize
}

// A partBuffer holds one part until the server has it, since a request may have to be repeated.
type partBuffer struct {
	spillDirs []string
	size      int64
	memory    bytes.Buffer // the first bytes
	spill     *os.File     // those beyond memoryLimit; it has no name, so a crash leaves nothing behind
}

func (b *partBuffer) add(p []byte) error {
	n := min(len(p), memoryLimit-b.memory.Len())
	b.memory.Write(p[:n])
	b.size += int64(n)
	if n == len(p) {
		return nil
	}
	err := b.openSpill()
	if err == nil {
		n, err = b.spill.WriteAt(p[n:], b.size-memoryLimit)
		b.size += int64(n)
	}
	if err != nil { // not wrapped, so that a local failure is not taken for one of the bucket
		return fmt.Errorf("cannot buffer a part: %s; check fs.s3a.buffer.dir, or set fs.s3a.multipart.size to 8M", err.Error())
	}
	return nil
}

func (b *partBuffer) openSpill() error {
	if b.spill != nil {
		return nil
	}
	err := errors.New("no directory is named")
	for _, dir := range b.spillDirs {
		if err = os.MkdirAll(dir, 0o755); err != nil {
			continue
		}
		b.spill, err = os.CreateTemp(dir, "part-")
		if err == nil {
			return os.Remove(b.spill.Name())
		}
	}
	return err
}

func (b *partBuffer) reset() {
	b.memory.Reset()
	b.size = 0
}

func (b *partBuffer) close() {
	if b.spill != nil {
		_ = b.spill.Close() // its content is of no more use
	}
}

// digests returns the values of Content-MD5 and X-Amz-Content-Sha256, by which the server checks what it has received.
func (b *partBuffer) digests() (md5Base64, sha256Hex string, err error) {
	md5Hash, sha256Hash := md5.New(), sha256.New()
	if _, err := io.Copy(io.MultiWriter(md5Hash, sha256Hash), b.reader()); err != nil {
		return "", "", err
	}
	return base64.StdEncoding.EncodeToString(md5Hash.Sum(nil)), hex.EncodeToString(sha256Hash.Sum(nil)), nil
}

func (b *partBuffer) reader() *partReader {
	var content io.Reader = bytes.NewReader(b.memory.Bytes())
	if b.size > memoryLimit {
		content = io.MultiReader(content, io.NewSectionReader(b.spill, 0, b.size-memoryLimit))
	}
	return &partReader{content: content}
}

// A partReader is the body of one request. net/http can still read a body after the response has come, so the reader is
// detached before its buffer is used again.
type partReader struct {
	mu      sync.Mutex
	content io.Reader
}

func (r *partReader) Read(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.content == nil {
		return 0, fs.ErrClosed
	}
	return r.content.Read(p)
}

func (r *partReader) detach() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.content = nil
}
