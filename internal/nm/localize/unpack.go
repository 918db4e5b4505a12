package localize

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"hash"
	"io"
	"math"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"heddle/internal/nm/dirs"
	"heddle/internal/nm/executor"
)

// A digest is a SHA-256. The zero value is one that is not known.
type digest [sha256.Size]byte

// headBytes is the size of an archive's head. A tar's first headers and a zip's first times are in it, so an archive that has
// been packed again nearly always has another.
const headBytes = 64 << 10

// An archiveSource is an open archive, which has been checked and is read with the application's credentials.
type archiveSource struct {
	format *format
	file   io.ReadSeeker // an *os.File, if it is on this machine
	head   []byte        // what has been read of it
}

func newArchiveSource(format *format, file io.ReadSeeker) (*archiveSource, error) {
	head, err := io.ReadAll(io.LimitReader(file, headBytes))
	return &archiveSource{format: format, file: file, head: head}, err
}

// stream returns all of the bytes. Call rewind before calling it again.
func (a *archiveSource) stream() io.Reader { return io.MultiReader(bytes.NewReader(a.head), a.file) }

func (a *archiveSource) rewind() error {
	_, err := a.file.Seek(int64(len(a.head)), io.SeekStart)
	return err
}

// A destination is a new copy of a resource.
type destination struct {
	dir, name string
	public    bool
	writer    *executor.User
}

func (d destination) path() string { return filepath.Join(d.dir, d.name) }

// fill makes the copy a directory, which no entry may leave, and calls fill with the writer's rights.
func (d destination) fill(ctx context.Context, fill func(*tree) error) (size int64, err error) {
	return fillTree(ctx, d.path(), d.public, d.writer, func(out *tree) error {
		return d.writer.Do(func() error { return fill(out) })
	})
}

// unpack returns the size of the tree, and the digest of the very bytes that it was made from.
func (a *archiveSource) unpack(ctx context.Context, to destination) (size int64, sum digest, err error) {
	if a.format.fromStream != nil {
		return a.unpackStream(ctx, to)
	}
	if file, isLocal := a.file.(*os.File); isLocal {
		return a.unpackFile(ctx, file, to)
	}
	// A remote file system is slow to read out of order. Every archive's name has a suffix, so this one cannot clash with it.
	download := filepath.Join(to.dir, "download")
	defer func() { err = errors.Join(err, dirs.Remove(download)) }()
	_, err = fillTree(ctx, download, to.public, to.writer, func(out *tree) error { return out.file(to.name, a.stream(), time.Time{}, false) })
	if err != nil {
		return 0, digest{}, err
	}
	file, err := to.writer.OpenRegular(filepath.Join(download, to.name))
	if err != nil {
		return 0, digest{}, err
	}
	defer file.Close()
	return a.unpackFile(ctx, file, to)
}

// unpackStream unpacks the archive as it arrives.
func (a *archiveSource) unpackStream(ctx context.Context, to destination) (size int64, sum digest, err error) {
	hashed := newHashingReader(ctx, a.stream())
	ahead := newReadAhead(hashed)
	size, err = to.fill(ctx, func(out *tree) error { return a.format.fromStream(&unpacking{tree: out}, ahead) })
	ahead.stop()
	if err != nil {
		return size, digest{}, cmp.Or(hashed.failure, err) // a source that has failed is not a damaged archive
	}
	sum, err = hashed.finish()
	return size, sum, err
}

// unpackFile hashes the file while it is unpacked. If it changes meanwhile, the digest is not known.
func (a *archiveSource) unpackFile(ctx context.Context, file *os.File, to destination) (size int64, sum digest, err error) {
	before, err := file.Stat()
	if err != nil {
		return 0, digest{}, err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		sum, err = newHashingReader(ctx, fromStart(file)).finish()
		return err
	})
	group.Go(func() (err error) {
		size, err = to.fill(ctx, func(out *tree) error { return a.format.fromFile(&unpacking{tree: out}, file) })
		return err
	})
	err = group.Wait()
	if after, statErr := file.Stat(); statErr != nil || stampOf(after) != stampOf(before) {
		sum = digest{}
	}
	return size, sum, err
}

// fromStart reads a file without moving its offset.
func fromStart(file *os.File) io.Reader { return io.NewSectionReader(file, 0, math.MaxInt64) }

// A hashingReader hashes what is read through it, and stops when its context ends.
type hashingReader struct {
	ctx     context.Context
	in      io.Reader
	hash    hash.Hash
	failure error // any error but the end
}

func newHashingReader(ctx context.Context, in io.Reader) *hashingReader {
	return &hashingReader{ctx: ctx, in: in, hash: sha256.New()}
}

func (h *hashingReader) Read(p []byte) (int, error) {
	if err := cmp.Or(h.failure, h.ctx.Err()); err != nil {
		return 0, err
	}
	n, err := h.in.Read(p)
	h.hash.Write(p[:n])
	if !errors.Is(err, io.EOF) {
		h.failure = err
	}
	return n, err
}

// finish reads the rest, and returns the digest of it all.
func (h *hashingReader) finish() (digest, error) {
	_, err := copyBuffered(io.Discard, h)
	return digest(h.hash.Sum(nil)), err
}

// copyBuffered is io.Copy with a large buffer that is used again.
func copyBuffered(out io.Writer, in io.Reader) (int64, error) {
	buffer := chunks.Get().(*[chunkBytes]byte)
	defer chunks.Put(buffer)
	return io.CopyBuffer(struct{ io.Writer }{out}, in, buffer[:]) // a ReadFrom method would bring a buffer of its own
}
