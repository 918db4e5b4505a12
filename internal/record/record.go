// Package record frames what either daemon keeps on disk, so that damage and a newer format are told apart from data.
//
// Every record, in this format and in all later ones, is
//
//	checksum  4 bytes: big-endian CRC-32C of the record's key and of the rest of the record
//	format    1 byte
//	body      a protobuf
//
// As the checksum covers the key, a record that is intact but under another's key is damaged too.
package record

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"google.golang.org/protobuf/proto"
)

const checksumSize = 4

// Why a record cannot be read.
var (
	ErrMissing  = errors.New("it is missing")
	ErrChecksum = errors.New("its checksum is wrong")
	ErrNewer    = errors.New("it was written by a newer Heddle")
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(key string, rest []byte) uint32 {
	return crc32.Update(crc32.Checksum([]byte(key), castagnoli), castagnoli, rest)
}

// A Format is the version of one daemon's records. It reads those of earlier versions too.
type Format byte

// Seal encodes body as the record that belongs at key.
func (f Format) Seal(key string, body proto.Message) ([]byte, error) {
	record, err := proto.MarshalOptions{}.MarshalAppend([]byte{checksumSize: byte(f)}, body)
	if err != nil {
		return nil, err
	}
	binary.BigEndian.PutUint32(record, checksum(key, record[checksumSize:]))
	return record, nil
}

// Unseal checks a record that was found at key and reads it into body, which shares no memory with it afterwards.
func (f Format) Unseal(key string, record []byte, body proto.Message) error {
	encoded, err := f.Body(key, record)
	if err != nil {
		return err
	}
	return proto.Unmarshal(encoded, body)
}

// Body checks a record that was found at key, and returns the part of it that is the protobuf.
func (f Format) Body(key string, record []byte) ([]byte, error) {
	switch {
	case record == nil:
		return nil, ErrMissing
	case len(record) <= checksumSize || binary.BigEndian.Uint32(record) != checksum(key, record[checksumSize:]):
		return nil, ErrChecksum
	case Format(record[checksumSize]) > f:
		return nil, fmt.Errorf("%w, in format %d, and this one reads up to format %d", ErrNewer, record[checksumSize], f)
	}
	return record[checksumSize+1:], nil
}
