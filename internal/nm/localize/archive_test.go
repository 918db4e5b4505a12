package localize

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAnArchivePastALimitIsRefusedBeforeItIsWritten(t *testing.T) {
	deep := strings.Repeat("d/", maxEntryDepth+1) + "b=1"
	for want, c := range map[string]struct {
		start unpacking
		entry string
	}{
		"more than 64 GiB":          {unpacking{declaredBytes: maxUnpackedBytes - 4}, "b=12"},
		"more than 2000000 entries": {unpacking{entries: maxEntries - 1}, "b=1"},
		"128 folders":               {unpacking{}, deep},
	} {
		for format, pack := range map[string]func(...string) []byte{"tar": tarOf, "zip": zipOf} {
			source, dir := filepath.Join(t.TempDir(), "archive"), t.TempDir()
			ok(t, os.WriteFile(source, pack("a=123", c.entry), 0o600))
			size, err := fillTree(t.Context(), dir, false, nil, func(out *tree) error {
				u := c.start
				u.tree = out
				if format == "zip" {
					return u.unzip(opened(t, source))
				}
				return u.untar(opened(t, source))
			})
			written := map[string]int{"tar": 1, "zip": 0}[format]
			if err == nil || !strings.Contains(err.Error(), want) || size != int64(3*written) || len(must(os.ReadDir(dir))) != written {
				t.Errorf("%s: got %v after %d bytes, want %q after %d entries", format, err, size, want, written)
			}
		}
	}
}

func BenchmarkUnpack(b *testing.B) {
	for _, count := range []int{1000, 10_000} {
		b.Run(fmt.Sprint("entries=", count), func(b *testing.B) {
			entries, source := make([]string, count), filepath.Join(b.TempDir(), "archive")
			for i := range entries {
				entries[i] = fmt.Sprintf("lib/%d/%d=text", i/20, i)
			}
			must(0, os.WriteFile(source, zipOf(entries...), 0o600))
			file := opened(b, source)
			for b.Loop() {
				must(fillTree(b.Context(), b.TempDir(), false, nil, func(out *tree) error { return (&unpacking{tree: out}).unzip(file) }))
			}
		})
	}
}
