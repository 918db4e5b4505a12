package deflate64

import (
	"bytes"
	"compress/flate"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
)

// squares gives a text that repeats from more than 32 KiB back, and what the Python package inflate64 made of it.
func squares(t testing.TB) (text string, compressed []byte) {
	for i := range 300 {
		text += fmt.Sprintf("%d squared is %d\n", i, i*i)
	}
	compressed, err := os.ReadFile("testdata/squares.deflate64")
	if err != nil {
		t.Fatal(err)
	}
	return strings.Repeat(text+strings.Repeat("-", 40_000)+text+strings.Repeat("+", 55_000), 3), compressed
}

func TestEachKindOfBlock(t *testing.T) {
	text, dynamic := squares(t)
	var stored bytes.Buffer
	w, _ := flate.NewWriter(&stored, flate.NoCompression)
	if _, err := io.WriteString(w, text); errors.Join(err, w.Close()) != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct{ compressed, want string }{
		"dynamic":                  {string(dynamic), text},
		"stored":                   {stored.String(), text},
		"fixed, with a long match": {"\x4b\x1c\x45\xef\x07\x00", strings.Repeat("a", 65_004)},
	} {
		in := strings.NewReader(c.compressed + "next")
		got, err := io.ReadAll(NewReader(in))
		if err != nil || string(got) != c.want || in.Len() != len("next") {
			t.Errorf("%s: got %d bytes and %v, and left %d of the input; want %d bytes", name, len(got), err, in.Len(), len(c.want))
		}
	}
}

func TestInputThatIsCutShortIsAnError(t *testing.T) {
	_, compressed := squares(t)
	for length := 0; length < len(compressed); length += 37 {
		if _, err := io.ReadAll(NewReader(bytes.NewReader(compressed[:length]))); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Fatalf("%d bytes gave %v", length, err)
		}
	}
}

func FuzzReader(f *testing.F) {
	_, compressed := squares(f)
	f.Add(compressed)
	f.Add([]byte("\x03\x02\x00")) // a match before any output
	f.Fuzz(func(t *testing.T, input []byte) {
		_, err := io.Copy(io.Discard, io.LimitReader(NewReader(bytes.NewReader(input)), 1<<20))
		if err != nil && !errors.Is(err, ErrCorrupt) && !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Error(err)
		}
	})
}
