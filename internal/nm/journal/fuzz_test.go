package journal

import (
	"bytes"
	"log/slog"
	"testing"

	"google.golang.org/protobuf/proto"

	"heddle/internal/pb/nodepb"
)

// FuzzLine checks that a line is read as it was written, and that no other passes for it.
func FuzzLine(f *testing.F) {
	f.Add([]byte{6 << 3, 1}, []byte("app/name AAAAAAE=\n"))
	f.Add([]byte{2<<3 | 2, 0}, []byte("app/ "))
	f.Fuzz(func(t *testing.T, body, other []byte) {
		want, key := new(nodepb.Entry), Key{"app", "name"}
		if proto.Unmarshal(body, want) != nil || want.Record == nil {
			want.Record = &nodepb.Entry_TokenExpires{}
		}
		j := &Journal{log: slog.New(slog.DiscardHandler), lines: map[string]map[string][]byte{}}
		j.Put(key, want)
		if at, got, err := parse(j.queued); len(j.queued) > 0 && (err != nil || at != key || !proto.Equal(got, want)) {
			t.Fatalf("%v came back as %v at %v, %v", want, got, at, err)
		}
		if at, _, err := parse(other); err == nil && !bytes.HasPrefix(other, []byte(at.Group)) {
			t.Fatalf("%q is read as belonging to %v", other, at)
		}
		_, sealed, _ := bytes.Cut(j.queued, []byte(" "))
		if _, _, err := parse(append([]byte("app/another "), sealed...)); err == nil {
			t.Fatalf("%v passes under another name", want)
		}
	})
}
