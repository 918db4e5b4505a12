// Package field reads and writes protobuf one field at a time, without allocating. It is for the few messages that
// come once for every container, where the generated code's pointer for each field costs more than the scheduling.
package field

import (
	"encoding/binary"
	"math"

	"google.golang.org/protobuf/encoding/protowire"
)

// A Reader walks the fields of one message.
type Reader struct {
	// Tag is the current field's number times 8, plus Varint, Nested or Fixed32.
	Tag uint64
	// Number holds a Varint or Fixed32 field.
	Number uint64
	// Bytes holds a Nested field, and points into the message.
	Bytes []byte

	message []byte
	end     int // of the current field
	broken  bool
}

// The low bits of a Tag. Strings and bytes count as Nested.
const (
	Varint  = uint64(protowire.VarintType)
	Nested  = uint64(protowire.BytesType)
	Fixed32 = uint64(protowire.Fixed32Type)
)

// Read starts before the first field of message.
func Read(message []byte) Reader { return Reader{message: message} }

// Next moves to the next field. It is false at the end, and once the message is Broken.
func (r *Reader) Next() bool {
	b := r.message[r.end:]
	if len(b) == 0 {
		return false
	}
	// Nearly every field has a tag of one byte, and then a number or a length of one byte.
	if len(b) >= 2 && b[0]|b[1] < 0x80 && b[0] >= 8 {
		tag := uint64(b[0])
		n := int(b[1])
		switch {
		case tag&7 == Varint:
			r.Tag = tag
			r.Number = uint64(n)
			r.end = r.end + 2
			return true
		case tag&7 == Nested && n <= len(b)-2:
			r.Tag = tag
			r.Bytes = b[2 : 2+n]
			r.end = r.end + 2 + n
			return true
		}
	}
	return r.nextLong(b)
}

func (r *Reader) nextLong(b []byte) bool {
	number, kind, n := protowire.ConsumeTag(b)
	if n < 0 || number > protowire.MaxValidNumber {
		return r.fail()
	}
	b = b[n:]
	r.end = r.end + n
	switch kind {
	case protowire.VarintType:
		r.Number, n = protowire.ConsumeVarint(b)
	case protowire.BytesType:
		r.Bytes, n = protowire.ConsumeBytes(b)
	case protowire.Fixed32Type:
		var bits uint32
		bits, n = protowire.ConsumeFixed32(b)
		r.Number = uint64(bits)
	case protowire.Fixed64Type:
		r.Number, n = protowire.ConsumeFixed64(b)
	default:
		return r.fail()
	}
	if n < 0 {
		return r.fail()
	}
	r.Tag = protowire.EncodeTag(number, kind)
	r.end = r.end + n
	return true
}

func (r *Reader) fail() bool {
	r.end = len(r.message)
	r.broken = true
	return false
}

// Rest is the fields that follow the current one.
func (r *Reader) Rest() []byte { return r.message[r.end:] }

// Broken reports whether reading stopped at malformed bytes, or at a group, which YARN never uses.
func (r *Reader) Broken() bool { return r.broken }

// Int appends a number. It sign-extends, so a negative int32 takes ten bytes, as it does in Java.
func Int[N ~int32 | ~int64](b []byte, number uint64, value N) []byte {
	return appendHead(b, number<<3|Varint, uint64(value))
}

// Bool appends true or false.
func Bool(b []byte, number uint64, value bool) []byte {
	return appendHead(b, number<<3|Varint, protowire.EncodeBool(value))
}

// Float appends a float.
func Float(b []byte, number uint64, value float32) []byte {
	return protowire.AppendFixed32(binary.AppendUvarint(b, number<<3|Fixed32), math.Float32bits(value))
}

// Text appends a string, bytes, or a message that is already encoded.
func Text[T string | []byte](b []byte, number uint64, value T) []byte {
	return append(appendHead(b, number<<3|Nested, uint64(len(value))), value...)
}

// appendHead appends a tag, and the number or length that follows it.
func appendHead(b []byte, tag, n uint64) []byte {
	if tag|n < 0x80 {
		return append(b, byte(tag), byte(n))
	}
	return protowire.AppendVarint(binary.AppendUvarint(b, tag), n)
}

// Open starts an inner message, whose fields the caller appends before it gives start to Close.
func Open(b []byte, number uint64) (_ []byte, start int) {
	b = append(binary.AppendUvarint(b, number<<3|Nested), 0)
	return b, len(b)
}

// Close writes the length of what was appended from start on, into the byte before it and as many more as it takes.
func Close(b []byte, start int) []byte {
	if size := len(b) - start; size < 0x80 {
		b[start-1] = byte(size)
		return b
	}
	return closeLong(b, start)
}

func closeLong(b []byte, start int) []byte {
	var scratch [binary.MaxVarintLen64]byte
	length := binary.AppendUvarint(scratch[:0], uint64(len(b)-start))
	b = append(b, length[1:]...)
	copy(b[start+len(length)-1:], b[start:])
	copy(b[start-1:], length)
	return b
}
