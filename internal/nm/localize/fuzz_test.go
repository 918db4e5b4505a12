package localize

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// FuzzUnpack checks that no archive writes beside its folder, or more than it is allowed and charged for. Checksums
// stop most changes to an archive's bytes, so the input is also tried as a list of entries.
func FuzzUnpack(f *testing.F) {
	f.Add(tarOf("d/", "d/a=1", "l->d", "h=>d/a"))
	f.Add(gzipOf(tarOf("a=1")))
	f.Add(zipOf("d/a=1", "l->.."))
	f.Add(withoutDirectory(deflated("a=1", "b=2")))
	f.Add([]byte("d/ l->d l/x->../.. l/x/escaped=1 d=2"))
	f.Add([]byte("up->.. up/escaped=1"))
	f.Add([]byte("s->../archive h=>s h=2 a/../../b=3"))
	f.Fuzz(func(t *testing.T, input []byte) {
		archives := [][]byte{input}
		if entries := strings.Fields(string(input)); len(input) < 100 && !strings.ContainsAny(string(input), "\x00") &&
			!strings.Contains(string(input), "/=") && !strings.Contains(string(input), "/->") && !strings.Contains(string(input), ">/") {
			archives = append(archives, tarOf(entries...), zipOf(entries...))
		}
		for _, archive := range archives {
			unpackWithin(t, archive)
		}
	})
}

func unpackWithin(t *testing.T, archive []byte) {
	const allowed = 1 << 20
	top := t.TempDir()
	source, dir := filepath.Join(top, "archive"), filepath.Join(top, "out")
	ok(t, os.WriteFile(source, archive, 0o600))
	size, _ := fillTree(t.Context(), dir, false, nil, func(out *tree) error { // a refusal must keep the same promises
		nearlyFull := unpacking{tree: out, declaredBytes: maxUnpackedBytes - allowed, entries: maxEntries - 100}
		if strings.HasPrefix(string(archive), "PK") {
			return nearlyFull.unzip(opened(t, source))
		}
		if strings.HasPrefix(string(archive), "\x1f\x8b") {
			return nearlyFull.untarGzip(opened(t, source))
		}
		return nearlyFull.untar(opened(t, source))
	})
	if beside := must(os.ReadDir(top)); len(beside) != 2 || string(must(os.ReadFile(source))) != string(archive) || size > allowed {
		t.Fatalf("wrote %d bytes, and left %v", size, beside)
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error { // a path may be too long to visit
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() && info.Size() > size {
			t.Errorf("%s has %d bytes, of %d in all", path, info.Size(), size)
		}
		return nil
	})
}
