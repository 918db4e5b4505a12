package hadoopstore

import (
	"bytes"
	"errors"
	"unicode/utf16"

	"heddle/internal/bigendian"
)

// javaMapHeader is how ObjectOutputStream begins a HashMap: the stream's magic, and the description of the class with its two fields.
// See the Java Object Serialization Specification, chapter 6.
const javaMapHeader = "\xac\xed\x00\x05\x73\x72\x00\x11java.util.HashMap\x05\x07\xda\xc1\xc3\x16\x60\xd1\x03\x00\x02" +
	"F\x00\x0aloadFactor" + "I\x00\x09threshold" + "\x78\x70"

// The tags of that stream.
const (
	tagNull       = 0x70
	tagReference  = 0x71
	tagString     = 0x74
	tagEndBlock   = 0x78
	tagLongString = 0x7c

	// firstStringHandle follows the handles of the class and of the map.
	firstStringHandle = 0x7e0000 + 2
)

var errNotJavaMap = errors.New("it is not a serialized HashMap of strings, or is cut short")

// A javaStream is the unread part of a serialized map.
type javaStream struct {
	bigendian.Reader
	strings []string // by their handles
}

// decodeJavaMap reads a HashMap<String, String>. A null comes as an empty string.
func decodeJavaMap(data []byte) (map[string]string, error) {
	rest, isMap := bytes.CutPrefix(data, []byte(javaMapHeader))
	s := javaStream{Reader: bigendian.Reader{Rest: rest, Failed: !isMap}}
	s.Bytes(4 + 4 + 2 + 4) // the two fields, the start of a block, and the number of buckets
	values := map[string]string{}
	for size := s.Number(4); size > 0 && !s.Failed; size-- {
		key := s.text()
		values[key] = s.text()
	}
	if s.Number(1) != tagEndBlock || s.Failed {
		return nil, errNotJavaMap
	}
	return values, nil
}

func (s *javaStream) text() string {
	switch s.Number(1) {
	case tagNull:
		return ""
	case tagString:
		return s.newString(s.Number(2))
	case tagLongString:
		if s.Number(4) == 0 { // the upper half of a length of eight bytes; no store holds a string of 4 GiB
			return s.newString(s.Number(4))
		}
	case tagReference:
		if index := s.Number(4) - firstStringHandle; index < uint32(len(s.strings)) {
			return s.strings[index]
		}
	}
	s.Failed = true
	return ""
}

// newString reads Java's modified UTF-8, which encodes each unit of UTF-16 in one to three bytes.
func (s *javaStream) newString(length uint32) string {
	var units []uint16
	for _, b := range s.Bytes(length) {
		switch {
		case b < 0x80:
			units = append(units, uint16(b))
		case b >= 0xc0:
			units = append(units, uint16(b&0x1f))
		case len(units) > 0:
			units[len(units)-1] = units[len(units)-1]<<6 | uint16(b&0x3f)
		}
	}
	text := string(utf16.Decode(units))
	s.strings = append(s.strings, text)
	return text
}
