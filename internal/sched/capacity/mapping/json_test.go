package mapping

import (
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"heddle/internal/conf"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

func TestARulesFileMayHaveAByteOrderMark(t *testing.T) {
	const rules = `{"rules": [{"type": "user", "matches": "*", "policy": "custom", "customPlacement": "root.études"}]}`
	everyNameIsALeaf := func(name string) (string, Kind) { return name, Leaf }
	for name, e := range map[string]encoding.Encoding{
		"no mark":  encoding.Nop,
		"UTF-8":    unicode.UTF8BOM,
		"UTF-16LE": unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE": unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		t.Run(name, func(t *testing.T) {
			data, err := e.NewEncoder().Bytes([]byte(rules))
			if err != nil {
				t.Fatal(err)
			}
			file := filepath.Join(t.TempDir(), "rules.json")
			if err := os.WriteFile(file, data, 0o600); err != nil {
				t.Fatal(err)
			}
			c := conf.FromMap(map[string]string{formatKey: "json", JSONFileKey: file})
			r := c.Reader()
			read := Read(c, r, everyNameIsALeaf)
			if err := r.Err(); err != nil {
				t.Fatal(err)
			}
			path, err := read.Place(sched.AppSubmission{Queue: yarn.DefaultQueue}, everyNameIsALeaf)
			if path != "root.études" || err != nil {
				t.Errorf("placed in %q with the error %v, want root.études", path, err)
			}
		})
	}
}
