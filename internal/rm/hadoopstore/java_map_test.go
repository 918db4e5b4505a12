package hadoopstore

import (
	"maps"
	"testing"
)

// The second value refers to the first. The third is a NUL, an é and a surrogate pair, in modified UTF-8.
const sampleJavaMap = javaMapHeader + "\x3f\x40\x00\x00\x00\x00\x00\x0c\x77\x08\x00\x00\x00\x10\x00\x00\x00\x03" +
	"\x74\x00\x01a\x74\x00\x0250" + "\x74\x00\x01b\x71\x00\x7e\x00\x03" +
	"\x74\x00\x01c\x7c\x00\x00\x00\x00\x00\x00\x00\x0a\xc0\x80\xc3\xa9\xed\xa0\xbd\xed\xb8\x80" + "\x78"

func TestAJavaMapIsReadWholeOrNotAtAll(t *testing.T) {
	got, err := decodeJavaMap([]byte(sampleJavaMap))
	if want := map[string]string{"a": "50", "b": "50", "c": "\x00é\U0001F600"}; err != nil || !maps.Equal(got, want) {
		t.Errorf("got %q and %v", got, err)
	}
	for length := range len(sampleJavaMap) {
		if got, err := decodeJavaMap([]byte(sampleJavaMap[:length])); err == nil {
			t.Errorf("its first %d bytes gave %q", length, got)
		}
	}
}

func FuzzJavaMap(f *testing.F) {
	f.Add([]byte(sampleJavaMap))
	f.Fuzz(func(t *testing.T, data []byte) {
		if got, _ := decodeJavaMap(data); len(got) > len(data) {
			t.Errorf("%d bytes gave %d entries", len(data), len(got))
		}
	})
}
