package auth

import (
	"encoding/binary"
	"fmt"
	"io"
	"math/bits"
)

// Hadoop's Writable vint is not protobuf's varint, though they agree up to 127. A value from smallestBare up to 127
// is its own byte. Any other is a lead byte, which gives sign and length, then its magnitude, high byte first.
const (
	smallestBare = -112 // also the lead of a positive value, before the length is subtracted
	negativeLead = -120
)

// A Reader is what Writables are read from, such as a bytes.Reader or a bufio.Reader.
type Reader interface {
	io.Reader
	io.ByteReader
}

// AppendVInt appends a value as WritableUtils.writeVLong does.
func AppendVInt(b []byte, value int64) []byte {
	if smallestBare <= value && value <= 127 {
		return append(b, byte(value))
	}
	lead := smallestBare
	if value < 0 {
		lead = negativeLead
		value = ^value
	}
	length := (bits.Len64(uint64(value)) + 7) / 8
	var whole [8]byte
	binary.BigEndian.PutUint64(whole[:], uint64(value))
	return append(append(b, byte(lead-length)), whole[8-length:]...)
}

// ReadVInt reads what AppendVInt wrote. The error is io.EOF only if there was no byte at all.
func ReadVInt(r io.ByteReader) (int64, error) {
	first, err := r.ReadByte()
	lead := int64(int8(first))
	if err != nil || lead >= smallestBare {
		return lead, err
	}
	length := smallestBare - lead
	flip := int64(0)
	if lead < negativeLead {
		length = negativeLead - lead
		flip = -1
	}
	var magnitude int64
	for range length {
		next, err := r.ReadByte()
		if err != nil {
			return 0, unexpectedEOF(err)
		}
		magnitude = magnitude<<8 | int64(next)
	}
	return magnitude ^ flip, nil
}

// AppendText appends a Hadoop Text, or any bytes, behind a vint of the length.
func AppendText[T string | []byte](b []byte, text T) []byte {
	return append(AppendVInt(b, int64(len(text))), text...)
}

// ReadText reads what AppendText wrote, unless it claims to be over limit bytes long.
func ReadText(r Reader, limit int) ([]byte, error) {
	length, err := ReadVInt(r)
	if err != nil {
		return nil, err
	}
	if length < 0 || length > int64(limit) {
		return nil, fmt.Errorf("a length of %d is not between 0 and %d", length, limit)
	}
	text := make([]byte, length)
	if _, err := io.ReadFull(r, text); err != nil {
		return nil, unexpectedEOF(err)
	}
	return text, nil
}

func unexpectedEOF(err error) error {
	if err == io.EOF { //nolint:errorlint // readers return it bare
		return io.ErrUnexpectedEOF
	}
	return err
}
