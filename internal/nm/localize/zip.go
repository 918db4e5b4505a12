package localize

import (
	"archive/zip"
	"bufio"
	"cmp"
	"compress/bzip2"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/klauspost/compress/flate"
	"golang.org/x/text/encoding/unicode"

	"heddle/internal/nm/localize/deflate64"
)

// Hadoop reads zips and jars from their local headers, which have no file modes. So a symbolic link becomes a file that
// holds its target. Hadoop also passes over directories, and makes only those that a file needs.

// unzip gives the tree of Hadoop's FileUtil.unZip.
func (t *unpacking) unzip(file *os.File) error {
	return t.unpackZip(file, func(entries []zipEntry) []zipEntry {
		decodeNames(entries)
		return entries
	})
}

// unjar gives the tree of Hadoop's RunJar.unJar: the entries that match only, or all of them if it is nil.
func (t *unpacking) unjar(file *os.File, only *regexp.Regexp) error {
	return t.unpackZip(file, func(entries []zipEntry) []zipEntry {
		return slices.DeleteFunc(withoutManifest(entries), func(e zipEntry) bool { return only != nil && !only.MatchString(e.name) })
	})
}

// unpackZip makes the directories, and then has several threads write the files.
func (t *unpacking) unpackZip(file *os.File, prepare func([]zipEntry) []zipEntry) error {
	entries, err := listZip(file, *t)
	if err != nil {
		return err
	}
	entries = slices.DeleteFunc(prepare(entries), func(e zipEntry) bool { return strings.HasSuffix(e.name, "/") })
	preview := *t // count all entries first, so that a zip that is too large is refused before it fills the disk
	for _, entry := range entries {
		if err := preview.admit(entry.name, entry.size); err != nil {
			return entryError(entry.name, err)
		}
	}
	paths := make([]string, len(entries))
	last := make(map[string]int, len(entries)) // the entry that each path ends up with
	for i, entry := range entries {
		paths[i], err = t.placeZipEntry(entry, last)
		if err != nil {
			return entryError(entry.name, err)
		}
		last[paths[i]] = i
	}
	return inParallel(t.ctx, t.writer, len(entries), func(i int) error {
		err := readZipEntry(file, entries[i], func(content io.Reader) error {
			if last[paths[i]] == i {
				return t.file(paths[i], content, entries[i].modified, false)
			}
			_, err := t.fill(io.Discard, content) // a later entry replaces it, but its checksum still counts
			return err
		})
		if err != nil {
			return entryError(entries[i].name, err)
		}
		return nil
	})
}

// placeZipEntry makes the directories above an entry, and returns its path. files has the paths of the earlier entries.
func (t *unpacking) placeZipEntry(entry zipEntry, files map[string]int) (string, error) {
	if err := t.admit(entry.name, entry.size); err != nil {
		return "", err
	}
	path, err := entryPath(entry.name)
	if err != nil {
		return "", err
	}
	if t.dirs[path] {
		return "", errors.New("it cannot replace an earlier entry: that is a directory")
	}
	for dir := filepath.Dir(path); !t.dirs[dir]; dir = filepath.Dir(dir) {
		if _, isFile := files[dir]; isFile {
			return "", errNotADir(dir)
		}
	}
	return t.locate(path)
}

var decompressors = sync.Pool{New: func() any { return new(decompressor) }}

// readZipEntry passes an entry's content to read, and then verifies its checksum.
func readZipEntry(file io.ReaderAt, entry zipEntry, read func(content io.Reader) error) error {
	d := decompressors.Get().(*decompressor)
	defer decompressors.Put(d)
	content, err := d.open(entry, d.buffer(io.NewSectionReader(file, entry.offset, int64(entry.compressedSize))))
	if err != nil {
		return err
	}
	sum := crc32.NewIEEE()
	limited := &io.LimitedReader{R: io.TeeReader(content, sum), N: int64(entry.size)}
	if err := read(limited); err != nil {
		return err
	}
	if limited.N > 0 || sum.Sum32() != entry.crc {
		return damaged(zip.ErrChecksum)
	}
	return nil
}

// withoutManifest drops the manifest if it is where Java's JarInputStream looks for it. That class consumes such a
// manifest, so Hadoop never unpacks it.
func withoutManifest(entries []zipEntry) []zipEntry {
	is := func(i int, name string) bool { return i < len(entries) && strings.EqualFold(entries[i].name, name) }
	i := 0
	for _, before := range []string{"META-INF/", "META-INF/INDEX.LIST"} {
		if is(i, before) {
			i++
		}
	}
	if is(i, "META-INF/MANIFEST.MF") {
		return slices.Delete(entries, i, i+1)
	}
	return entries
}

// decodeNames reads names as Hadoop does: as UTF-8 with "?" for what is not, and with the separator of Windows unless
// there is a slash. Where that gives two files one name, and Hadoop would lose one, the earlier keeps its own bytes.
func decodeNames(entries []zipEntry) {
	storedAs := map[string]string{}
	for i, entry := range slices.Backward(entries) {
		name := cmp.Or(entry.unicodeName, entry.name)
		if !strings.Contains(name, "/") {
			name = strings.ReplaceAll(name, `\`, "/")
		}
		if !utf8.ValidString(name) {
			decoded, _ := unicode.UTF8.NewDecoder().String(name) // it replaces, and never fails
			decoded = strings.ReplaceAll(decoded, string(utf8.RuneError), "?")
			if cmp.Or(storedAs[decoded], name) == name {
				storedAs[decoded] = name
				name = decoded
			}
		}
		entries[i].name = name
	}
}

// A decompressor reads one entry at a time, and keeps its buffers for the next.
type decompressor struct {
	buffered *bufio.Reader
	inflater io.ReadCloser
}

func (d *decompressor) buffer(in io.Reader) *bufio.Reader {
	if d.buffered == nil {
		d.buffered = bufio.NewReaderSize(nil, 64<<10)
	}
	d.buffered.Reset(in)
	return d.buffered
}

// The methods of compression that archive/zip has no name for.
const (
	methodDeflate64 = 9
	methodBzip2     = 12
)

func (d *decompressor) open(entry zipEntry, compressed flate.Reader) (io.Reader, error) {
	if entry.flags&flagEncrypted != 0 {
		return nil, errors.New("it is encrypted; pack the archive without a password")
	}
	switch entry.method {
	case zip.Store:
		return compressed, nil
	case zip.Deflate:
		if d.inflater == nil {
			d.inflater = flate.NewReader(nil)
		}
		return d.inflater, d.inflater.(flate.Resetter).Reset(compressed, nil)
	case methodDeflate64:
		return deflate64.NewReader(compressed), nil
	case methodBzip2:
		return bzip2.NewReader(compressed), nil
	}
	return nil, fmt.Errorf("it is compressed with method %d; pack the archive with Deflate, Deflate64 or bzip2", entry.method)
}
