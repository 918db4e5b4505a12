package logagg

import (
	"encoding/binary"
	"io"
	"math/bits"
	"unicode/utf16"
	"unicode/utf8"
)

// A TFile is: magic, data blocks, named meta blocks, their index, its offset, version, magic.
const (
	magic   = "\xd1\x11\xd3\x68\x91\xb5\xd7\xb6\x39\xdf\x41\x40\x92\xba\xe1\x50"
	version = "\x00\x01\x00\x00"

	blockIndex = "data:BCFile.index"
	plain      = "none"
	deflated   = "gz" // in spite of the name, a zlib stream

	keyVersion = "VERSION"
	keyACLs    = "APPLICATION_ACL"
	keyOwner   = "APPLICATION_OWNER"
	viewACL    = "VIEW_APP"
	modifyACL  = "MODIFY_APP"
)

// A region is a block's offset in the file, and its size as stored and uncompressed. Hadoop: BCFile.BlockRegion.
type region struct{ offset, stored, raw int64 }

func (r region) append(b []byte) []byte {
	return appendInt(appendInt(appendInt(b, r.offset), r.stored), r.raw)
}

// intForms are the forms of two, three and four bytes of TFile's variable-length integers. In each, the first byte minus
// the bias is the number's high byte, which lies from -reach to reach-1. Hadoop: tfile.Utils.writeVLong.
var intForms = [...]struct{ bias, reach int64 }{{-52, 20}, {-88, 16}, {-112, 8}}

func appendInt(b []byte, n int64) []byte {
	if -32 <= n && n < 128 {
		return append(b, byte(n))
	}
	whole := binary.BigEndian.AppendUint64(nil, uint64(n))
	for i, form := range intForms {
		if top := n >> (8 * (i + 1)); -form.reach <= top && top < form.reach {
			return append(append(b, byte(top+form.bias)), whole[7-i:]...)
		}
	}
	size := bits.Len64(uint64(n^n>>63))/8 + 1
	return append(append(b, byte(size-129)), whole[8-size:]...)
}

func readInt(r io.Reader) (int64, error) {
	var b [8]byte
	if _, err := io.ReadFull(r, b[:1]); err != nil {
		return 0, err
	}
	first := int64(int8(b[0]))
	if first >= -32 {
		return first, nil
	}
	for i, form := range intForms {
		if top := first - form.bias; top >= -form.reach {
			_, err := io.ReadFull(r, b[7-i:])
			return top<<(8*(i+1)) | int64(binary.BigEndian.Uint64(b[:])&(1<<32-1)), unexpected(err)
		}
	}
	size := first + 129
	_, err := io.ReadFull(r, b[:size])
	return int64(binary.BigEndian.Uint64(b[:])) >> (64 - 8*size), unexpected(err)
}

// unexpected is for the end of the input in the middle of something.
func unexpected(err error) error {
	if err == io.EOF { //nolint:errorlint // readers return it bare
		return io.ErrUnexpectedEOF
	}
	return err
}

func appendSized[T string | []byte](b []byte, content T) []byte {
	return append(appendInt(b, int64(len(content))), content...)
}

// appendUTF writes text as Java's DataOutput does, and cuts it at that form's limit. Java refuses plain UTF-8 for
// a letter beyond U+FFFF, and with it the rest of the container's logs.
func appendUTF(b []byte, text string) []byte {
	var coded []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		switch {
		case len(coded) > 0xffff-3:
		case unit == 0:
			coded = append(coded, 0xc0, 0x80)
		case unit < 0x800:
			coded = utf8.AppendRune(coded, rune(unit))
		default:
			coded = append(coded, 0xe0|byte(unit>>12), 0x80|byte(unit>>6)&0x3f, 0x80|byte(unit)&0x3f)
		}
	}
	return append(binary.BigEndian.AppendUint16(b, uint16(len(coded))), coded...)
}

func readUTF(r io.Reader) (string, error) {
	var size uint16
	if err := binary.Read(r, binary.BigEndian, &size); err != nil {
		return "", err
	}
	coded := make([]byte, size)
	if _, err := io.ReadFull(r, coded); err != nil {
		return "", unexpected(err)
	}
	var units []uint16
	for _, c := range coded {
		if c&0xc0 == 0x80 && len(units) > 0 {
			units[len(units)-1] = units[len(units)-1]<<6 | uint16(c&0x3f)
		} else {
			units = append(units, uint16(c&(0x7f>>bits.LeadingZeros8(^c))))
		}
	}
	return string(utf16.Decode(units)), nil
}
