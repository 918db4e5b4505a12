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
)

// maxLinkTarget is PATH_MAX. A zip holds a link's target as the entry's content, which could be of any size.
const maxLinkTarget = 4096

// unzip unpacks the entries that match only, or all of them if it is nil.
func (t *tree) unzip(source string, only *regexp.Regexp) error {
	archive, err := zip.OpenReader(source)
	if err != nil {
		return err
	}
	defer archive.Close()
	for _, entry := range archive.File {
		if only != nil && !only.MatchString(entry.Name) || entry.Name == "/" {
			continue
		}
		if err := t.zipEntry(entry); err != nil {
			return fmt.Errorf("entry %q: %w", entry.Name, err)
		}
	}
	return nil
}

func (t *tree) zipEntry(entry *zip.File) error {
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
	target, err := io.ReadAll(io.LimitReader(content, maxLinkTarget))
	if err != nil {
		return err
	}
	return t.symlink(entry.Name, string(target))
}

func (t *tree) untar(source string, gzipped bool) error {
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
			return fmt.Errorf("entry %q: %w", header.Name, err)
		}
	}
}

// checkEnd reads on to gzip's checksum, which comes after tar's last entry. Padding beyond that is no damage.
func checkEnd(stream io.Reader) error {
	if _, err := io.Copy(io.Discard, stream); err != nil && !errors.Is(err, gzip.ErrHeader) {
		return fmt.Errorf("the archive is damaged: %w", err)
	}
	return nil
}

func (t *tree) tarEntry(header *tar.Header, content io.Reader) error {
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
