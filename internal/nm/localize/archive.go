package localize

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
)

// maxPath is PATH_MAX. A zip holds a link's target as the entry's content, which could be of any size.
const maxPath = 4096

// What one archive may unpack to. A Python environment with CUDA has about 15 GiB in 150,000 files.
const (
	maxUnpackedBytes = 64 << 30
	maxEntries       = 2_000_000
	maxEntryDepth    = 128
	maxPadding       = 64 << 20 // after a tar's last entry
)

// An unpacking counts what an archive has claimed so far. Both readers fail an entry that holds more than it claims.
type unpacking struct {
	*tree
	claimed uint64
	entries int
}

// admit counts an entry, before any of it is written.
func (t *unpacking) admit(name string, size uint64) error {
	switch t.entries++; {
	case size > maxUnpackedBytes-t.claimed:
		return fmt.Errorf("the archive unpacks to more than %d GiB; split it", maxUnpackedBytes>>30)
	case max(t.entries, len(t.dirs)) > maxEntries:
		return fmt.Errorf("the archive has more than %d entries; split it", maxEntries)
	case len(name) > maxPath || strings.Count(name, "/") > maxEntryDepth:
		return fmt.Errorf("a path may have %d bytes and %d folders at most", maxPath, maxEntryDepth)
	}
	t.claimed += size
	return t.ctx.Err()
}

// unzip unpacks the entries that match only, or all of them if it is nil.
func (t *tree) unzip(source string, only *regexp.Regexp) error {
	return (&unpacking{tree: t}).zip(source, only)
}

func (t *tree) untar(source string, gzipped bool) error {
	return (&unpacking{tree: t}).tar(source, gzipped)
}

func (t *unpacking) zip(source string, only *regexp.Regexp) error {
	archive, err := zip.OpenReader(source)
	if err != nil {
		return err
	}
	defer archive.Close()
	entries := slices.DeleteFunc(archive.File, func(entry *zip.File) bool {
		return only != nil && !only.MatchString(entry.Name) || entry.Name == "/"
	})
	preview := *t // a zip lists its entries, so one that is too large need not fill the disk first
	for _, entry := range entries {
		if err := preview.admit(entry.Name, entry.UncompressedSize64); err != nil {
			return fmt.Errorf("entry %.300q: %w", entry.Name, err)
		}
	}
	for _, entry := range entries {
		if err := t.zipEntry(entry); err != nil {
			return fmt.Errorf("entry %.300q: %w", entry.Name, err)
		}
	}
	return nil
}

func (t *unpacking) zipEntry(entry *zip.File) error {
	if err := t.admit(entry.Name, entry.UncompressedSize64); err != nil {
		return err
	}
	if entry.Mode().IsDir() {
		return t.mkdir(entry.Name)
	}
	content, err := entry.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	if entry.Mode()&fs.ModeSymlink == 0 {
		return t.file(entry.Name, content, entry.Modified)
	}
	target, err := io.ReadAll(io.LimitReader(content, maxPath))
	if err != nil {
		return err
	}
	return t.symlink(entry.Name, string(target))
}

func (t *unpacking) tar(source string, gzipped bool) error {
	file, err := os.Open(source)
	if err != nil {
		return err
	}
	defer file.Close()
	var stream io.Reader = bufio.NewReaderSize(file, 64<<10)
	if gzipped {
		unzipped, err := gzip.NewReader(stream)
		if err != nil {
			return fmt.Errorf("not a gzip file: %w", err)
		}
		stream = unzipped
	}
	for archive := tar.NewReader(stream); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return checkEnd(stream)
		}
		if err != nil {
			return fmt.Errorf("the archive is damaged: %w", err)
		}
		if err := t.tarEntry(header, archive); err != nil {
			return fmt.Errorf("entry %.300q: %w", header.Name, err)
		}
	}
}

// checkEnd reads on to gzip's checksum, which comes after tar's last entry. Padding beyond that is no damage.
func checkEnd(stream io.Reader) error {
	if _, err := io.Copy(io.Discard, io.LimitReader(stream, maxPadding)); err != nil && !errors.Is(err, gzip.ErrHeader) {
		return fmt.Errorf("the archive is damaged: %w", err)
	}
	return nil
}

func (t *unpacking) tarEntry(header *tar.Header, content io.Reader) error {
	if err := t.admit(header.Name, uint64(max(header.Size, 0))); err != nil {
		return err
	}
	switch header.Typeflag {
	case tar.TypeDir:
		return t.mkdir(header.Name)
	case tar.TypeReg, tar.TypeGNUSparse, tar.TypeCont:
		return t.file(header.Name, content, header.ModTime)
	case tar.TypeSymlink:
		return t.symlink(header.Name, header.Linkname)
	case tar.TypeLink:
		return t.hardLink(header.Name, header.Linkname)
	case tar.TypeXGlobalHeader: // git archive writes one
		return nil
	}
	return errors.New("only files, directories and links can be unpacked")
}
