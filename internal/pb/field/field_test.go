package field

import (
	"bytes"
	"slices"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
)

func TestInnerMessagesOfEveryLengthOfLength(t *testing.T) {
	for _, size := range []int{0, 1, 127, 128, 16383, 16384, 1 << 21} {
		body := make([]byte, size)
		for i := range body {
			body[i] = byte(i + 1)
		}
		b, start := Open([]byte("before"), 20)
		got := Close(append(b, body...), start)
		want := protowire.AppendBytes(protowire.AppendTag([]byte("before"), 20, protowire.BytesType), body)
		if !bytes.Equal(got, want) {
			t.Errorf("%d bytes: differs from protowire", size)
		}
	}
}

func TestReadsWhatWasWritten(t *testing.T) {
	float := protowire.AppendFixed32(protowire.AppendTag(nil, 5, protowire.Fixed32Type), 7)
	message := slices.Concat(Int(nil, 1, int32(3)), Int(nil, 300, int32(-1)), Text(nil, 2, "hi"), float)
	r := Read(message)
	for _, want := range []struct {
		tag, number uint64
		text        string
	}{{1<<3 | Varint, 3, ""}, {300<<3 | Varint, 1<<64 - 1, ""}, {2<<3 | Nested, 0, "hi"}, {5<<3 | Fixed32, 7, ""}} {
		if !r.Next() || r.Tag != want.tag || want.text == "" && r.Number != want.number || want.text != "" && string(r.Bytes) != want.text {
			t.Fatalf("got %+v, want %+v", r, want)
		}
	}
	if r.Next() || r.Broken() {
		t.Errorf("after the last field: %+v", r)
	}
}

func TestMalformedMessagesAreBroken(t *testing.T) {
	for name, message := range map[string]string{
		"a tag alone": "\x08", "half a number": "\x08\x80", "short text": "\x0a\x02a", "field 0": "\x00\x00", "a group": "\x0b\x0c",
	} {
		if r := Read([]byte(message)); r.Next() || !r.Broken() || r.Next() {
			t.Errorf("%s was read", name)
		}
	}
}
