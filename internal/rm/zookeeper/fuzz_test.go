package zookeeper

import (
	"bytes"
	"maps"
	"slices"
	"testing"
)

// FuzzAssemble checks that a znode takes all of its parts or none, and that what is not understood comes back as it was.
func FuzzAssemble(f *testing.F) {
	for _, seed := range []string{"", "\x00record", "\x011.1 2", "\x011.2 2", "\x011.1 -1", "\x011.1 99999999999"} {
		f.Add([]byte(seed))
	}
	stored := Records{{partsFolder, "1.1-0"}: []byte("a"), {partsFolder, "1.1-1"}: []byte("b"), {partsFolder, "1.2-0"}: []byte("c")}
	f.Fuzz(func(t *testing.T, znode []byte) {
		unclaimed := maps.Clone(stored)
		record, p := assemble(znode, unclaimed)
		want := bytes.TrimPrefix(znode, []byte{inline})
		if p.count > 0 {
			want = nil
			for _, k := range p.keys() {
				want = append(want, stored[k]...)
			}
		}
		if record == nil || !bytes.Equal(record, want) || len(unclaimed) != len(stored)-p.count {
			t.Errorf("got %q from the parts %v, and %v is left", record, p, unclaimed)
		}

		divided, p, _ := (&Term{Session: &Session{Settings: Settings{requestSize: 64}}}).divide(znode)
		pieces := slices.Collect(slices.Chunk(znode, 16))
		for i, k := range p.keys() {
			unclaimed[k] = pieces[i]
		}
		if record, _ := assemble(divided, unclaimed); !bytes.Equal(record, znode) {
			t.Errorf("as a record it came back as %q", record)
		}
	})
}
