package hosts

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// FuzzLists checks that a file in either format gives plain names, which a list of just those gives again.
func FuzzLists(f *testing.F) {
	f.Add("\ufeffW1, w2 # spare\r\n10.0.0.1")
	f.Add("<hosts><host><name>w7,W8</name><timeout>600</timeout></host></hosts>")
	path := filepath.Join(f.TempDir(), "hosts")
	f.Fuzz(func(t *testing.T, text string) {
		if plain := strings.ReplaceAll(text, "\x00", ""); strings.Contains(plain, "href") || strings.Contains(plain, "SYSTEM") {
			t.Skip("would read the machine's files")
		}
		save := func(text string) string {
			if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
			return path
		}
		entries, err := readXML(save(text))
		if err != nil {
			entries, _ = readText(path)
		}
		names := slices.Sorted(maps.Keys(entries))
		if list := "\n" + strings.Join(names, "\n"); !strings.Contains(list, "#") {
			if again, err := readText(save(list)); err != nil || !slices.Equal(names, slices.Sorted(maps.Keys(again))) {
				t.Errorf("%q came back as %v, %v", names, again, err)
			}
		}
	})
}
