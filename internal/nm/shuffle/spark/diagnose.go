package spark

import (
	"hash"
	"hash/adler32"
	"hash/crc32"
	"io"

	"heddle/internal/nm/shuffle/appfiles"
)

// Why a reader could not decode a block. Spark: checksum.Cause.
const (
	diskIssue byte = iota
	networkIssue
	unknownIssue
	checksumsAgree
	unknownAlgorithm
)

var checksums = map[string]func() hash.Hash32{
	"ADLER32": adler32.New,
	"CRC32":   crc32.NewIEEE,
	"CRC32C":  func() hash.Hash32 { return crc32.New(crc32.MakeTable(crc32.Castagnoli)) },
}

// diagnose compares three checksums of a block: as it was written, as it is on disk now, and as it was received.
func (e *executor) diagnose(b block, algorithm string, received int64) (cause byte, err error) {
	if checksums[algorithm] == nil {
		return unknownAlgorithm, nil
	}
	folder := appfiles.NewFolder(e.owner)
	defer folder.Close()
	written, err := e.longs(folder, b.shuffleFile("checksum."+algorithm), b.start)
	if err != nil {
		return unknownIssue, err
	}
	p, err := e.read(b)
	if err != nil {
		return unknownIssue, err
	}
	defer p.file.Close()
	sum := checksums[algorithm]()
	switch _, err := io.Copy(sum, io.NewSectionReader(p.file, p.offset, p.length)); {
	case err != nil:
		return unknownIssue, err
	case written[0] != int64(sum.Sum32()):
		return diskIssue, nil
	case written[0] != received:
		return networkIssue, nil
	default:
		return checksumsAgree, nil
	}
}
