package localize

import (
	"archive/zip"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"os"
	"slices"
	"time"
)

// The layouts in this file are those of PKWARE's APPNOTE.TXT.
const (
	localSignature      = "PK\x03\x04"
	descriptorSignature = "PK\x07\x08"

	flagEncrypted  = 1 << 0
	flagDescriptor = 1 << 3 // the checksum and sizes follow the data
	flagUTF8       = 1 << 11

	extraZip64       = 0x0001
	extraNTFS        = 0x000a
	extraTimestamp   = 0x5455
	extraUnicodePath = 0x7075
)

var le = binary.LittleEndian

type zipEntry struct {
	name, unicodeName    string
	flags, method        uint16
	modified             time.Time
	crc                  uint32
	size, compressedSize uint64
	offset               int64 // of the data
}

// listZip gives a zip's entries in the order of their data. Hadoop never reads the central directory, so a zip in which
// that is missing, or does not start at the first entry, is listed from its local headers.
func listZip(file *os.File, limits unpacking) ([]zipEntry, error) {
	entries, err := readCentralDirectory(file)
	if !startsWithEntry(file) {
		if err != nil {
			return nil, fmt.Errorf("%w; pack it as a zip, or give it the suffix of its format", err)
		}
		return entries, nil
	}
	first, firstErr := readLocalHeader(file, 0)
	if err == nil && firstErr == nil && len(entries) > 0 && entries[0].offset == first.offset {
		return entries, nil
	}
	return readLocalHeaders(file, limits)
}

func startsWithEntry(file io.ReaderAt) bool { return hasSignature(file, 0, localSignature) }

func hasSignature(file io.ReaderAt, offset int64, signature string) bool {
	found := make([]byte, len(signature))
	_, err := file.ReadAt(found, offset)
	return err == nil && string(found) == signature
}

func readCentralDirectory(file *os.File) ([]zipEntry, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	archive, err := zip.NewReader(file, info.Size())
	if err != nil {
		return nil, err
	}
	entries := make([]zipEntry, len(archive.File))
	for i, f := range archive.File {
		offset, err := f.DataOffset()
		if err != nil {
			return nil, entryError(f.Name, err)
		}
		entries[i] = zipEntry{
			name: f.Name, flags: f.Flags, method: f.Method, modified: inLocalZone(f.Modified), crc: f.CRC32,
			size: f.UncompressedSize64, compressedSize: f.CompressedSize64, offset: offset,
		}
		entries[i].readExtra(f.Extra)
	}
	slices.SortStableFunc(entries, func(a, b zipEntry) int { return cmp.Compare(a.offset, b.offset) })
	return entries, nil
}

// inLocalZone reads an MS-DOS time, which has no zone, as Java does.
func inLocalZone(t time.Time) time.Time {
	return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), 0, time.Local)
}

func readLocalHeaders(file io.ReaderAt, limits unpacking) (entries []zipEntry, err error) {
	var d decompressor
	for offset := int64(0); hasSignature(file, offset, localSignature); {
		entry, err := readLocalHeader(file, offset)
		if err != nil {
			return nil, damaged(err)
		}
		descriptorSize := int64(0)
		if entry.flags&flagDescriptor != 0 {
			descriptorSize, err = entry.measure(file, &d, limits)
		}
		if err := cmp.Or(err, limits.admit(entry.name, max(entry.size, entry.compressedSize))); err != nil {
			return nil, entryError(entry.name, err)
		}
		entries = append(entries, entry)
		offset = entry.offset + int64(entry.compressedSize) + descriptorSize
	}
	return entries, nil
}

func readLocalHeader(file io.ReaderAt, offset int64) (zipEntry, error) {
	var h struct {
		Signature                          uint32
		Version, Flags, Method, Time, Date uint16
		CRC, CompressedSize, Size          uint32
		NameLength, ExtraLength            uint16
	}
	in := io.NewSectionReader(file, offset, math.MaxInt64)
	if err := binary.Read(in, le, &h); err != nil {
		return zipEntry{}, err
	}
	rest := make([]byte, int(h.NameLength)+int(h.ExtraLength))
	if _, err := io.ReadFull(in, rest); err != nil {
		return zipEntry{}, err
	}
	date := int(h.Date)
	clock := int(h.Time)
	entry := zipEntry{
		name: string(rest[:h.NameLength]), flags: h.Flags, method: h.Method, crc: h.CRC,
		modified: time.Date(1980+date>>9, time.Month(date>>5&15), date&31, clock>>11, clock>>5&63, clock&31*2, 0, time.Local),
		size:     uint64(h.Size), compressedSize: uint64(h.CompressedSize), offset: offset + int64(binary.Size(h)+len(rest)),
	}
	entry.readExtra(rest[h.NameLength:])
	return entry, nil
}

func (e *zipEntry) readExtra(fields []byte) {
	const ticksPerSecond, secondsFrom1601 = 10_000_000, 11_644_473_600
	for len(fields) >= 4 {
		id := le.Uint16(fields)
		end := 4 + int(le.Uint16(fields[2:]))
		if end > len(fields) {
			return
		}
		switch data := fields[4:end]; {
		case id == extraZip64 && len(data) >= 16 && max(e.size, e.compressedSize) == math.MaxUint32:
			e.size = le.Uint64(data)
			e.compressedSize = le.Uint64(data[8:])
		case id == extraNTFS && len(data) >= 16:
			ticks := le.Uint64(data[8:])
			e.modified = time.Unix(int64(ticks/ticksPerSecond)-secondsFrom1601, int64(ticks%ticksPerSecond)*100).Truncate(time.Millisecond)
		case id == extraTimestamp && len(data) >= 5 && data[0]&1 != 0:
			e.modified = time.Unix(int64(int32(le.Uint32(data[1:]))), 0)
		case id == extraUnicodePath && len(data) > 5 && e.flags&flagUTF8 == 0:
			if le.Uint32(data[1:]) == crc32.ChecksumIEEE([]byte(e.name)) { // else the entry has been renamed since
				e.unicodeName = string(data[5:])
			}
		}
		fields = fields[end:]
	}
}

// measure finds the sizes and checksum of an entry that has them in a data descriptor, by decompressing it.
func (e *zipEntry) measure(file io.ReaderAt, d *decompressor, limits unpacking) (descriptorSize int64, err error) {
	if e.method != zip.Deflate && e.method != methodDeflate64 {
		return 0, damaged(errors.New("it has no central directory, and nothing else says where this entry ends"))
	}
	compressed := &countingReader{in: d.buffer(io.NewSectionReader(file, e.offset, math.MaxInt64))}
	content, err := d.open(*e, compressed)
	if err != nil {
		return 0, err
	}
	e.size = 0
	for err == nil {
		var n int64
		n, err = io.CopyN(io.Discard, content, copyStep)
		e.size += uint64(n)
		if err := limits.admit(e.name, uint64(n)); err != nil {
			return 0, err
		}
	}
	if !errors.Is(err, io.EOF) {
		return 0, damaged(err)
	}
	e.compressedSize = uint64(compressed.count)
	return e.readDescriptor(file)
}

// readDescriptor reads the checksum from an entry's data descriptor, and returns the descriptor's length. Its signature
// is optional, and only the values of its sizes tell how wide they are.
func (e *zipEntry) readDescriptor(file io.ReaderAt) (size int64, err error) {
	const narrow, wide = 12, 20
	start := e.offset + int64(e.compressedSize)
	if hasSignature(file, start, descriptorSignature) {
		size = int64(len(descriptorSignature))
	}
	var fields [wide]byte
	if n, _ := file.ReadAt(fields[:], start+size); n < narrow {
		return 0, damaged(io.ErrUnexpectedEOF)
	}
	e.crc = le.Uint32(fields[:])
	if le.Uint64(fields[4:]) == e.compressedSize && le.Uint64(fields[12:]) == e.size {
		return size + wide, nil
	}
	return size + narrow, nil
}
