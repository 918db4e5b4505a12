package hosts

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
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
		"excluded":     {"exclude", "hosts", "127.0.0.3 127.0.0.2\n", Verdict{Excluded: true}},
		"BOM and CRLF": {"exclude", "hosts", "\ufeff127.0.0.2\r\n", Verdict{Excluded: true}},
		"UTF-16": {
			"exclude", "hosts", "\xff\xfe" + strings.Join(strings.Split("127.0.0.2", ""), "\x00") + "\x00", Verdict{Excluded: true},
		},
		"CR after a comment":    {"exclude", "hosts", "# retired\r127.0.0.2\r", Verdict{Excluded: true}},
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
		if got := lists.JudgeAt("127.0.0.2"); err != nil || got != c.want {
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
	Read(r)
	if r.Err() == nil || !strings.Contains(r.Err().Error(), "include-path") {
		t.Errorf("a missing file gave %v", r.Err())
	}
}

// reader has written the two files. The exclude file's name ends in .xml if its text starts with a tag.
func reader(t *testing.T, include, exclude string) *conf.Reader {
	t.Helper()
	values := map[string]string{}
	for list, text := range map[string]string{"include": include, "exclude": exclude} {
		path := filepath.Join(t.TempDir(), list)
		if strings.HasPrefix(text, "<") {
			path += ".xml"
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		values["yarn.resourcemanager.nodes."+list+"-path"] = path
	}
	return conf.FromMap(values).Reader()
}

func TestDNSThatGivesNoAnswerDecidesNothing(t *testing.T) {
	answers := map[string]LookUp{
		"address": func(context.Context, string) ([]string, error) { return []string{"192.0.2.1"}, nil },
		"no name": func(context.Context, string) ([]string, error) { return nil, &net.DNSError{IsNotFound: true} },
		"timeout": func(context.Context, string) ([]string, error) { return nil, &net.DNSError{IsTimeout: true} },
		"unasked": func(context.Context, string) ([]string, error) { panic("DNS was asked") },
	}
	for _, c := range []struct{ include, exclude, dns, want string }{
		{"192.0.2.1", "", "address", "admitted"},
		{"192.0.2.1", "", "no name", "excluded"},
		{"192.0.2.1", "", "timeout", "undecided"},
		{"", "192.0.2.1", "address", "excluded"},
		{"", "192.0.2.1", "no name", "admitted"},
		{"w1", "192.0.2.1", "timeout", "undecided"},
		{"", "w2", "unasked", "admitted"},
		{"w1 192.0.2.2", "w2", "unasked", "admitted"},
		{"w2", "192.0.2.1", "unasked", "excluded"},
		{"192.0.2.1", "w1", "unasked", "excluded"},
	} {
		got := "admitted"
		if verdict, err := Read(reader(t, c.include, c.exclude)).Judge(t.Context(), answers[c.dns], "W1"); err != nil {
			got = "undecided"
		} else if verdict.Excluded {
			got = "excluded"
		}
		if got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestEntriesThatMatchNoNodeAreNamedByLine(t *testing.T) {
	var many strings.Builder
	for i := range 500 {
		fmt.Fprintf(&many, "w%d:9866\n", i)
	}
	for _, c := range []struct {
		include, exclude string
		count            int
		last             string
	}{
		{"", "w2 ::1 # w3:1\n\nw1:8041\n", 1, `exclude:3: "w1:8041" matches no node.* write w1, `},
		{"", "<hosts>\n<host>\n<name>[::1]:8041</name></host></hosts>", 1, `exclude.xml:3: .* write ::1, `},
		{"w1\n10.0.0.0/24\n*.example.com", "", 2, `include:3: "\*.example.com" matches no node`},
		{"", many.String(), maxEntryWarnings + 1, `exclude:11: from here on, 490 more`},
	} {
		r := reader(t, c.include, c.exclude)
		lists := Read(r)
		warnings := r.Warnings()
		if len(warnings) != c.count || !regexp.MustCompile(c.last).MatchString(warnings[c.count-1].Error()) {
			t.Errorf("got %v, want %d that end with %s", warnings, c.count, c.last)
		}
		if lists.JudgeAt("w1").Excluded {
			t.Errorf("w1 is excluded by %q and %q, and Hadoop admits it", c.include, c.exclude)
		}
	}
}
