package conf

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

type files map[string]string

// enter writes the files to a new directory and makes it the working one, so that messages hold short paths.
func enter(t *testing.T, contents files) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range contents {
		must(t, os.MkdirAll(filepath.Dir(name), 0o755))
		must(t, os.WriteFile(name, []byte(text), 0o644))
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func load(t *testing.T, contents files, overrides ...string) *Config {
	t.Helper()
	enter(t, contents)
	c, err := Load(".", overrides)
	must(t, err)
	return c
}

// site puts each part on a line of its own, from line 2.
func site(parts ...string) string {
	return "<configuration>\n" + strings.Join(parts, "\n") + "\n</configuration>\n"
}

func prop(name, value string) string {
	return fmt.Sprintf("<property><name>%s</name><value>%s</value></property>", name, value)
}

func final(name, value string) string {
	return fmt.Sprintf(`<property name=%q value=%q final="true"/>`, name, value)
}

func wantProperties(t *testing.T, c *Config, want string) {
	t.Helper()
	var got []string
	for _, p := range c.Prefix("") {
		got = append(got, fmt.Sprintf("%s=%s@%s", p.Name, p.Value, p.location()))
	}
	if strings.Join(got, " ") != want {
		t.Errorf("got  %s\nwant %s", strings.Join(got, " "), want)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one with %q", err, want)
	}
}

func TestLayers(t *testing.T) {
	c := load(t, files{
		"core-site.xml": site(prop("a", "1"), final("b", "1"), prop("c", "1"), final("d", "1"), final("unset", "")),
		"yarn-site.xml": site(prop(" a\t", "2"), prop("b", "2"), prop("c", ""), prop("unset", "2"),
			"<group>"+prop("fs.default.name", " ")+"</group>"),
		"more.xml": site(prop("a", "3"), prop("b", "3"), prop("d", "3")),
	}, "d=x=y")
	const rest = " b=1@core-site.xml:3 c=1@core-site.xml:4 d=x=y@-D fs.defaultFS= @yarn-site.xml:6"
	more, err := c.With("more.xml")
	must(t, err)
	wantProperties(t, more, "a=3@more.xml:2"+rest)
	wantProperties(t, c, "a=2@yarn-site.xml:2"+rest)

	must(t, Write("more.xml", map[string]string{"a": "<&>\r\n"}))
	fresh, err := more.Reload()
	must(t, err)
	wantProperties(t, fresh, "a=<&>\r\n@more.xml:3"+rest)
	wantProperties(t, more, "a=3@more.xml:2"+rest)
}

func TestLoadErrors(t *testing.T) {
	enter(t, files{"core-site.xml": "<a>", "yarn-site.xml": "<b>"})
	_, err := Load("absent", nil)
	wantError(t, err, "absent: no such configuration directory")
	_, err = Load("core-site.xml", nil)
	wantError(t, err, "core-site.xml: not a directory")
	_, err = Load("", []string{"key"})
	wantError(t, err, "write -D key=value")
	_, err = Load(".", nil)
	wantError(t, err, "core-site.xml:1: broken XML")
	wantError(t, err, "yarn-site.xml:1: broken XML")

	c, err := Load("", nil)
	must(t, err)
	c, err = c.With("yarn-site.xml")
	must(t, err)
	wantProperties(t, c, "")
}

func TestDir(t *testing.T) {
	t.Setenv("HADOOP_CONF_DIR", "hadoop")
	t.Setenv("YARN_CONF_DIR", "")
	got := Dir("")
	t.Setenv("YARN_CONF_DIR", "yarn")
	got += " " + Dir("") + " " + Dir("flag")
	if got != "hadoop yarn flag" {
		t.Errorf("got %s", got)
	}
}

func TestNamesAndUnread(t *testing.T) {
	c := FromMap(map[string]string{"a": "", "b.1": "", "b.2": "", "c": ""})
	other, err := c.With("absent.xml")
	must(t, err)
	other.Lookup("b.1")
	if names, unread := c.Names("b."), c.Unread("b."); len(names) != 2 || len(unread) != 1 || unread[0].Name != "b.2" {
		t.Errorf("names %v, unread %v", names, unread)
	}
}

func TestExpansion(t *testing.T) {
	t.Setenv("SET", "v")
	t.Setenv("EMPTY", "")
	c := FromMap(map[string]string{
		"a": "1", "b": "${a}2", "n1": "x", "self": "<${self}>", "ping": "${pong}", "pong": "${ping}", "user.name": "ann",
	})
	for text, want := range map[string]string{
		"${b}${a}":                         "121",
		"${n${a}}":                         "x",
		"${a}${nope}${a}":                  "1${nope}${a}",
		"$a ${} ${a":                       "$a ${} ${a",
		"${self}":                          "${self}",
		"${env.SET} ${env.UNSET}":          "v ${env.UNSET}",
		"${env.UNSET-d}|${env.EMPTY-d}":    "d|",
		"${env.SET:-d}|${env.EMPTY:-d-e}":  "v|d-e",
		"${hadoop.tmp.dir}/nm":             "/tmp/hadoop-ann/nm",
		"${yarn.resourcemanager.hostname}": "0.0.0.0",
	} {
		r := c.Reader()
		if got := r.Raw("unset", text); got != want || r.Err() != nil {
			t.Errorf("%s: got %q, %v; want %q", text, got, r.Err(), want)
		}
	}
	r := c.Reader()
	r.String("ping", "")
	wantError(t, r.Err(), "ping: its ${variables} are not resolved")
}

func BenchmarkLoad(b *testing.B) {
	for _, count := range []int{2000, 20_000} {
		b.Run(fmt.Sprint("properties=", count), func(b *testing.B) {
			values, dir := map[string]string{"weight": "1w"}, b.TempDir()
			for i := range count {
				values[fmt.Sprintf("yarn.scheduler.capacity.root.q%d.capacity", i)] = "${weight}"
			}
			must(b, Write(filepath.Join(dir, "yarn-site.xml"), values))
			for b.Loop() {
				c, err := Load(dir, nil)
				must(b, err)
				c.Prefix("")
			}
		})
	}
}
