package dfs

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestGlob(t *testing.T) {
	base := filepath.Join(t.TempDir(), "[no pattern]")
	for _, name := range []string{"a/1.txt", "a/2.txt", "a/.3.txt", "b/1.txt", "file", "x*"} {
		if err := (Local{}).MkdirAll(filepath.Dir(filepath.Join(base, name)), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(base, name), nil, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for pattern, want := range map[string]string{
		"*/*.txt": "a/1.txt a/2.txt b/1.txt", "*/2.txt": "a/2.txt", "a/.*": "a/.3.txt", "a/[!1]*": "a/2.txt",
		`x\*`: "x*", "a/../b/?.txt": "b/1.txt", "none/*": "", "none/../file": "", "file/x/*": "",
	} {
		names, err := Glob(Local{}, base, pattern)
		if got := strings.ReplaceAll(strings.Join(names, " "), base+"/", ""); got != want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", pattern, got, err, want)
		}
	}
}
