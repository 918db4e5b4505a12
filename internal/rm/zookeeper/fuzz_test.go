package zookeeper

import (
	"bytes"
	"maps"
	"slices"
	"testing"
)

// FuzzAssemble checks that a node takes all of its parts or none, and that what is not understood comes back as it was.
func FuzzAssemble(f *testing.F) {
	for _, seed := range []string{"", "\x00record", "\x011.1 2", "\x011.2 2", "\x011.1 -1", "\x011.1 99999999999"} {
		f.Add([]byte(seed))
	}
	stored := Records{{partsFolder, "1.1-0"}: []byte("a"), {partsFolder, "1.1-1"}: []byte("b"), {partsFolder, "1.2-0"}: []byte("c")}
	f.Fuzz(func(t *testing.T, node []byte) {
		loose := maps.Clone(stored)
		record, p := assemble(node, loose)
		want := bytes.TrimPrefix(node, []byte{whole})
		if p.count > 0 {
			want = nil
			for _, k := range p.keys() {
				want = append(want, stored[k]...)
			}
		}
		if record == nil || !bytes.Equal(record, want) || len(loose) != len(stored)-p.count {
			t.Errorf("got %q from the parts %v, and %v is left", record, p, loose)
		}

		divided, p, _ := (&Term{Session: &Session{Settings: Settings{requestSize: 64}}}).divide(node)
		pieces := slices.Collect(slices.Chunk(node, 16))
		for i, k := range p.keys() {
			loose[k] = pieces[i]
		}
		if record, _ := assemble(divided, loose); !bytes.Equal(record, node) {
			t.Errorf("as a record it came back as %q", record)
		}
	})
}
