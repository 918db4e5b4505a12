package localize

import (
	"archive/tar"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
)

const (
	tarBlock   = 512
	maxPadding = 64 << 20 // after a tar's last entry
)

// The types of entry that archive/tar has no name for.
const (
	typeDumpDir       = 'D' // a directory, in an incremental archive
	typeContinuation  = 'M' // the rest of a file from the previous volume
	typeLabel         = 'V'
	typeSolarisHeader = 'X'
)

// untarGzip decompresses in a goroutine of its own, while this one writes the files.
func (t *unpacking) untarGzip(source io.Reader) error {
	unzipped, err := gzip.NewReader(bufio.NewReaderSize(source, 64<<10))
	if err != nil {
		return fmt.Errorf("not a gzip file: %w; compress it with gzip, or name it .tar if it is not compressed", err)
	}
	ahead := newReadAhead(gzipMembers{unzipped})
	defer ahead.stop()
	return t.untar(ahead)
}

// untar gives the tree that GNU tar would, since Hadoop runs `gzip -dc | tar -x`. Hadoop: FileUtil.unTarUsingTar.
func (t *unpacking) untar(source io.Reader) error {
	stream := bufio.NewReader(source)
	counted := &countingReader{in: stream}
	archive := tar.NewReader(counted)
	devices := map[string]bool{}
	for !atEndOfTar(counted) {
		first := counted.count == 0
		header, err := archive.Next()
		switch {
		case err != nil && first:
			return fmt.Errorf("not a tar file: %w; a compressed one must use gzip, and be named .tar.gz or .tgz", err)
		case err != nil:
			return damaged(err)
		}
		if err := t.tarEntry(header, archive, devices); err != nil {
			return entryError(header.Name, err)
		}
		if _, err := io.Copy(io.Discard, archive); err != nil {
			return damaged(err)
		}
	}
	return checkGzipEnd(stream)
}

// gzipMembers ignores anything other than gzip that follows a whole gzip member, as the gzip program does.
type gzipMembers struct{ *gzip.Reader }

func (g gzipMembers) Read(p []byte) (int, error) {
	n, err := g.Reader.Read(p)
	if errors.Is(err, gzip.ErrHeader) {
		err = io.EOF
	}
	return n, err
}

// atEndOfTar is called between two entries. GNU tar stops at the first block of zeros, where archive/tar wants two,
// and also takes an archive that has none.
func atEndOfTar(stream *countingReader) bool {
	padding := int(-stream.count & (tarBlock - 1))
	next, err := stream.in.Peek(padding + tarBlock)
	switch {
	case err == nil:
		return isZero(next[padding:])
	case errors.Is(err, io.EOF) && stream.count > 0 && len(next) >= padding:
		return isZero(bytes.TrimSpace(next[padding:]))
	}
	return false
}

// checkGzipEnd reads the rest of the stream, so that gzip's checksum is verified. A file that is cut short after the
// end of its tar is accepted.
func checkGzipEnd(stream io.Reader) error {
	if _, err := io.Copy(io.Discard, io.LimitReader(stream, maxPadding)); err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
		return damaged(err)
	}
	return nil
}

// tarEntry writes one entry. It leaves out devices, because a node that runs as root would otherwise open its disks to
// any user. It notes their paths in devices, so that hard links to them are left out too.
func (t *unpacking) tarEntry(header *tar.Header, content io.Reader, devices map[string]bool) error {
	if err := t.admit(header.Name, uint64(max(header.Size, 0))); err != nil {
		return err
	}
	if header.Typeflag == tar.TypeXGlobalHeader || header.Typeflag == typeLabel {
		return nil
	}
	path, err := entryPath(header.Name)
	if err != nil {
		return err
	}
	delete(devices, path)
	switch header.Typeflag {
	case tar.TypeDir, typeDumpDir:
		return t.mkdir(path)
	case tar.TypeSymlink:
		return t.symlink(path, header.Linkname)
	case tar.TypeFifo:
		return t.pipe(path)
	case tar.TypeLink:
		target := hardLinkTarget(header.Linkname)
		if !devices[target] {
			return t.hardLink(path, target)
		}
		devices[path] = true
		return nil
	case tar.TypeChar, tar.TypeBlock:
		devices[path] = true
		_, err := t.locate(path)
		return err
	case typeContinuation:
		return errors.New("it continues a file from another volume; pack the files as one volume")
	case typeSolarisHeader:
		return errors.New("it is a header of Solaris tar; pack the files in the pax or GNU format")
	}
	if strings.HasSuffix(header.Name, "/") { // how tars marked a directory before they had a type for it
		return t.mkdir(path)
	}
	return t.file(path, content, header.ModTime, isSparse(header)) // POSIX: an unknown type is a regular file
}

// hardLinkTarget drops leading slashes, and everything up to the last "..", as GNU tar does.
func hardLinkTarget(name string) string {
	name = "/" + name + "/"
	if i := strings.LastIndex(name, "/../"); i >= 0 {
		name = name[i+len("/.."):]
	}
	path, _ := entryPath(name) // without "..", it cannot leave
	return path
}

func isSparse(header *tar.Header) bool {
	records := header.PAXRecords
	return header.Typeflag == tar.TypeGNUSparse || records["GNU.sparse.size"] != "" || records["GNU.sparse.realsize"] != ""
}

// A countingReader is also an io.ByteReader, so that a decompressor takes no more from it than it needs.
type countingReader struct {
	in    *bufio.Reader
	count int64
}

func (c *countingReader) Read(p []byte) (int, error) {
	n, err := c.in.Read(p)
	c.count += int64(n)
	return n, err
}

func (c *countingReader) ReadByte() (byte, error) {
	next, err := c.in.ReadByte()
	if err == nil {
		c.count++
	}
	return next, err
}
