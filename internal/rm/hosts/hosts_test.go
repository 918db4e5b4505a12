package hosts

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"heddle/internal/conf"
)

func read(t *testing.T, list, name, text string) (Lists, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	r := conf.FromMap(map[string]string{"yarn.resourcemanager.nodes." + list + "-path": path}).Reader()
	return Read(r), r.Err()
}

func TestListsAsPeopleSaveThem(t *testing.T) {
	for name, c := range map[string]struct {
		list, file, text string
		want             Verdict
	}{
		"excluded":              {"exclude", "hosts", "127.0.0.3 127.0.0.2\n", Verdict{Excluded: true}},
		"BOM and CRLF":          {"exclude", "hosts", "\ufeff127.0.0.2\r\n", Verdict{Excluded: true}},
		"UTF-16":                {"exclude", "hosts", "\xff\xfe" + strings.Join(strings.Split("127.0.0.2", ""), "\x00") + "\x00", Verdict{Excluded: true}},
		"commented out":         {"exclude", "hosts", "127.0.0.3 # 127.0.0.2\n", Verdict{}},
		"included":              {"include", "hosts", "127.0.0.3,127.0.0.2", Verdict{}},
		"not included":          {"include", "hosts", "127.0.0.3", Verdict{Excluded: true}},
		"an empty include list": {"include", "hosts", "\n", Verdict{}},
		"with its own timeout": {
			"exclude", "hosts.xml", "<hosts><host><name>127.0.0.3, 127.0.0.2</name><timeout> 90 </timeout></host></hosts>",
			Verdict{true, 90 * time.Second, true},
		},
	} {
		lists, err := read(t, c.list, c.file, c.text)
		if got := lists.Judge(t.Context(), "127.0.0.2"); err != nil || got != c.want {
			t.Errorf("%s: got %+v, %v; want %+v", name, got, err, c.want)
		}
	}
}

func TestABadListIsNamed(t *testing.T) {
	if _, err := read(t, "exclude", "hosts.xml", "<hosts>\n<host><name>a</name><timeout>soon</timeout></host></hosts>"); err == nil ||
		!strings.Contains(err.Error(), "hosts.xml:2: ") {
		t.Errorf("a bad timeout gave %v", err)
	}
	r := conf.FromMap(map[string]string{"yarn.resourcemanager.nodes.include-path": filepath.Join(t.TempDir(), "absent")}).Reader()
	if Read(r); r.Err() == nil || !strings.Contains(r.Err().Error(), "include-path") {
		t.Errorf("a missing file gave %v", r.Err())
	}
}
