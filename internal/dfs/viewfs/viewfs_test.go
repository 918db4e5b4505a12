package viewfs_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"heddle/internal/conf"
	"heddle/internal/dfs"
	"heddle/internal/dfs/storage"
	"heddle/internal/dfs/storage/storagetest"
	"heddle/internal/dfs/viewfs"
	"heddle/internal/yarn"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// read takes settings without the prefix of mount tables. The default file system is hdfs://default.
func read(entries ...string) (viewfs.Settings, *conf.Reader) {
	values := map[string]string{}
	for _, entry := range entries {
		key, value, _ := strings.Cut(entry, "=")
		values["fs.viewfs.mounttable."+key] = value
	}
	r := conf.FromMap(values).Reader()
	defaults := dfs.ReadSettings(conf.FromMap(map[string]string{"fs.defaultFS": "hdfs://default"}).Reader())
	return viewfs.ReadSettings(r, defaults.Resolve), r
}

type localTargets struct{}

func (localTargets) Open(context.Context, yarn.URL, storage.Credentials) (storage.FS, error) {
	return dfs.Local{}, nil
}

func open(t *testing.T, entries ...string) storage.FS {
	settings, _ := read(entries...)
	files := must(viewfs.New(settings, localTargets{}).Open(t.Context(), yarn.URL{Host: "c", Path: "/"}, storage.Credentials{}))
	t.Cleanup(files.Close)
	return files
}

func writeNothing(io.Writer) error { return nil }

func TestEachKindOfLinkKeepsTheContract(t *testing.T) {
	for _, kind := range []string{"link./a/b", "linkFallback", "linkMergeSlash"} {
		t.Run(kind, func(t *testing.T) {
			files := open(t, "c."+kind+"=file://"+t.TempDir())
			storagetest.Run(t, files, "/a/b", storagetest.Features{Modes: true, Directories: true})
		})
	}
}

func TestWhereAPathLeads(t *testing.T) {
	settings, r := read(
		"c.link./user=hdfs://one/home", "c.link./user/ann/deep=s3a://bucket", "c.link./data/raw/=hdfs://two:9000/raw%20data",
		"c.link./plain=/x", "c.link./azure=abfs://box@account/x", "c.link./chain=viewfs://whole/y", "c.link./circle=viewfs://c/circle",
		"c.link./secret=s3a://id:hunter22@bucket/x", "c.homedir=/user", "c.linkMerge./merged=a,b",
		"whole.linkMergeSlash=hdfs://three/top", "with.dots.link./a=hdfs://one/a", "with.dots.linkFallback=hdfs://rest/",
		"default.name.key=whole", "regex.link./a=hdfs://one/a", "regex.linkRegex.^/(?<u>\\w+)=hdfs://one/$u",
		"nfly.linkNfly.retries./both=hdfs://one/a,hdfs://two/a", "nfly.link./a=hdfs://one/a",
	)
	for _, w := range r.Warnings() {
		t.Errorf("warned: %v", w)
	}
	for text, want := range map[string]string{
		"c/user":               "hdfs://one/home",
		"c/user/bob/f":         "hdfs://one/home/bob/f",
		"c/user/ann":           "hdfs://one/home/ann",
		"c/user/ann/deep/f":    "s3a://bucket/f",
		"c/user/ann/f":         "hdfs://one/home/f",
		"c//data/./raw/f/":     "hdfs://two:9000/raw data/f",
		"c/data":               "viewfs://c/data",
		"c/plain/f":            "hdfs://default/x/f",
		"c/azure/f":            "abfs://box@account/x/f",
		"c/secret":             "s3a://bucket/x",
		"c/chain/f":            "hdfs://three/top/y/f",
		"/../f":                "hdfs://three/top/f",
		"with.dots/b/f":        "hdfs://rest/b/f",
		"nfly/a/f":             "hdfs://one/a/f",
		"c/user/../etc/passwd": `no mount point for "/etc/passwd"; add a link such as fs.viewfs.mounttable.c.link./etc`,
		"c/users":              "no mount point",
		"c/circle":             "lead in a circle",
		"other/f":              "set fs.viewfs.mounttable.other.link.*",
		"c/merged/f":           "has a linkMerge: it needs Hadoop's own client",
		"nfly/both/f":          "has a linkNfly: it needs Hadoop's own client",
		"regex/a/f":            "has a linkRegex: it needs Hadoop's own client",
	} {
		host, name, _ := strings.Cut(text, "/")
		target, err := settings.Target(yarn.URL{Scheme: "viewfs", Host: host, Path: "/" + name})
		if err == nil && dfs.Describe(target) != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %s, %v; want %s", text, dfs.Describe(target), err, want)
		}
		if errors.Is(err, storage.ErrNeedsHadoopClient) != strings.Contains(want, "Hadoop's") {
			t.Errorf("%s: %v is of the wrong kind", text, err)
		}
	}
}

func TestABadTableIsNamedWhenReadAndWhenUsed(t *testing.T) {
	for want, entries := range map[string][]string{
		"c.lnk./b: .*no kind of link":         {"c.link./a=/a", "c.lnk./b=/b"},
		"c.link./: .*linkMergeSlash for /":    {"c.link./=/a"},
		"c.link.a: .*not an absolute path":    {"c.link.a=/a"},
		"c.link./a/: .*the same mount point":  {"c.link./a=/a", "c.link./a/=/b"},
		"c.linkMergeSlash: .*no other link":   {"c.link./a=/a", "c.linkMergeSlash=/b"},
		"c.link./a: .*not a URI":              {"c.link./a=s3a://id:hunter/22@bucket/"},
		"c.link./a/b: .*lies in another":      {"c.link./a=/a", "c.link./a/b=/b", "nested.mount.point.supported=false"},
		"c.linkFallback.x: .*no kind of link": {"c.linkFallback.x=/a"},
	} {
		settings, r := read(entries...)
		_, err := settings.Target(yarn.URL{Host: "c", Path: "/a"})
		key, problem, _ := strings.Cut(want, ".*")
		for _, got := range []string{fmt.Sprint(err), fmt.Sprint(r.Warnings())} {
			if !strings.Contains(got, key) || !strings.Contains(got, problem) || strings.Contains(got, "hunter") {
				t.Errorf("got %s, want %s", got, want)
			}
		}
	}
}

func TestAnInternalDirectoryListsItsLinksAndTheFallback(t *testing.T) {
	target, fallback := t.TempDir(), t.TempDir()
	for _, name := range []string{"mounted", "shared/own", "only"} {
		must(0, os.MkdirAll(filepath.Join(fallback, name), 0o700))
	}
	files := open(t, "c.link./mounted=file://"+target, "c.link./shared/a=file://"+target, "c.link./inner/a=file://"+target,
		"c.linkFallback=file://"+fallback)
	must(0, files.Publish("/inner/file", 0o600, writeNothing))
	for dir, want := range map[string][]string{
		"/":       {"inner drwxr-xr-x", "mounted Lr-xr-xr-x", "only drwx------", "shared drwx------"},
		"/shared": {"a Lr-xr-xr-x", "own drwx------"},
		"/inner":  {"a Lr-xr-xr-x", "file -rw-------"},
	} {
		var got []string
		for _, entry := range must(files.ReadDir(dir)) {
			got = append(got, fmt.Sprint(entry.Name(), " ", entry.Mode()))
		}
		slices.Sort(got)
		if !slices.Equal(got, want) {
			t.Errorf("%s holds %q, want %q", dir, got, want)
		}
	}
	if info := must(files.Stat("/mounted")); info.Name() != "mounted" || !info.IsDir() {
		t.Errorf("a mount point is described as %s", fs.FormatFileInfo(info))
	}
}

func TestTheTableItselfIsReadOnly(t *testing.T) {
	target := filepath.Join(t.TempDir(), "parent/target")
	files := open(t, "c.link./a/b=file://"+target)
	must(0, files.MkdirAll("/a", 0o777))
	must(0, files.MkdirAll("/a/b", 0o777))
	for _, name := range []string{"/", "/a", "/a/b", "/a/b/x/.."} {
		for _, err := range []error{files.Remove(name), files.RemoveAll(name), files.Publish(name, 0o644, writeNothing)} {
			if !errors.Is(err, fs.ErrPermission) {
				t.Errorf("a change to %s gave %v", name, err)
			}
		}
	}
	if got := fmt.Sprint(must(os.Stat(target)).Mode(), must(os.Stat(filepath.Dir(target))).Mode()); got != "drwxrwxrwx drwxr-xr-x" {
		t.Errorf("the target and its parent are %s", got)
	}
	if err := files.MkdirAll("/a/c", 0o755); !errors.Is(err, fs.ErrNotExist) || files.RemoveAll("/a/c") != nil {
		t.Errorf("an unmounted path gave %v", err)
	}
}
