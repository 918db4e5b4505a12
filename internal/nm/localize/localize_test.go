package localize

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"heddle/internal/conf"
	"heddle/internal/dfs"
	"heddle/internal/nm/dirs"
	"heddle/internal/yarn"
)

var alice = dirs.Owner{User: "alice", App: yarn.AppID{Cluster: 1, Seq: 1}}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func ok(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func defaultFS(url string) dfs.Settings {
	return dfs.ReadSettings(conf.FromMap(map[string]string{"fs.defaultFS": url}).Reader())
}

func newCache(t *testing.T, target int64) *Cache {
	roots := dirs.Roots{t.TempDir(), t.TempDir()}
	settings := Settings{Files: defaultFS("file:///"), TargetBytes: target}
	c := NewCache(func() dirs.Roots { return roots }, settings, slog.New(slog.DiscardHandler))
	t.Cleanup(c.Wait)
	return c
}

func newEntry(t *testing.T) *localizedResource {
	return &localizedResource{dir: filepath.Join(t.TempDir(), "copy")}
}

func opened(t testing.TB, path string) *os.File {
	file := must(os.Open(path))
	t.Cleanup(func() { _ = file.Close() })
	return file
}

func resourceAt(path string, kind yarn.ResourceType) yarn.LocalResource {
	return yarn.LocalResource{
		URL: yarn.URL{Scheme: "file", Path: path, Port: -1}, Type: kind, Visibility: yarn.VisibilityPrivate,
		TimestampMS: must(os.Stat(path)).ModTime().UnixMilli(),
	}
}

func source(t *testing.T, name string, kind yarn.ResourceType, content []byte) yarn.LocalResource {
	path := filepath.Join(t.TempDir(), name)
	ok(t, os.WriteFile(path, content, 0o644))
	return resourceAt(path, kind)
}

func localize(t *testing.T, c *Cache, owner dirs.Owner, r yarn.LocalResource) (*Lease, error) {
	return c.Localize(t.Context(), Owner{Owner: owner}, map[string]yarn.LocalResource{"link": r})
}

// tarOf takes "dir/", "file=content", "symlink->target" and "hardlink=>target".
func tarOf(entries ...string) []byte {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, e := range entries {
		h, content := &tar.Header{Name: e, Typeflag: tar.TypeDir, Mode: 0o400, ModTime: time.Unix(1e9, 0)}, ""
		if name, target, found := strings.Cut(e, "->"); found {
			h.Name, h.Linkname, h.Typeflag = name, target, tar.TypeSymlink
		} else if name, target, found := strings.Cut(e, "=>"); found {
			h.Name, h.Linkname, h.Typeflag = name, target, tar.TypeLink
		} else if name, text, found := strings.Cut(e, "="); found {
			content = text
			h.Name = name
			h.Typeflag = tar.TypeReg
			h.Size = int64(len(content))
		}
		must(0, w.WriteHeader(h))
		must(w.Write([]byte(content)))
	}
	must(0, w.Close())
	return out.Bytes()
}

func gzipOf(data []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	must(w.Write(data))
	must(0, w.Close())
	return out.Bytes()
}

func zipOf(entries ...string) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, e := range entries {
		name, content, isLink := strings.Cut(e, "->")
		h := &zip.FileHeader{Name: name}
		if isLink {
			h.SetMode(fs.ModeSymlink)
		} else {
			h.Name, content, _ = strings.Cut(e, "=")
		}
		must(must(w.CreateHeader(h)).Write([]byte(content)))
	}
	must(0, w.Close())
	return out.Bytes()
}

// listing shows a copy in tarOf's notation, with "pipe|", and without the directories that hold something.
func listing(t *testing.T, root string) (entries []string) {
	ok(t, filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error {
		switch name := must(filepath.Rel(root, path)); {
		case err != nil:
		case d.IsDir():
			if name != "." && len(must(os.ReadDir(path))) == 0 {
				entries = append(entries, name+"/")
			}
		case d.Type() == fs.ModeSymlink:
			entries = append(entries, name+"->"+must(os.Readlink(path)))
		case d.Type() == fs.ModeNamedPipe:
			entries = append(entries, name+"|")
		default:
			entries = append(entries, name+"="+string(must(os.ReadFile(path))))
			if mode := must(d.Info()).Mode(); mode != 0o500 {
				t.Errorf("%s has mode %v, want it executable and private", name, mode)
			}
		}
		return err
	}))
	return entries
}

func TestWhatEachKindOfResourceBecomes(t *testing.T) {
	jar := zipOf("lib/a.jar=A", "classes/B=B", "other/lib/c=C")
	env := tarOf("./", "./bin/", "./bin/python3=P", "./bin/python->/usr/bin/python", "./bin/up->../../..", "./py=>./bin/python3")
	unpackedEnv := []string{"bin/python->/usr/bin/python", "bin/python3=P", "bin/up->../../..", "py=P"}
	for _, tc := range []struct {
		name    string
		kind    yarn.ResourceType
		content []byte
		want    []string
	}{
		{"plain.zip", yarn.ResourceFile, []byte("x"), []string{".=x"}},
		{"unknown.tar.bz2", yarn.ResourceArchive, []byte("x"), []string{".=x"}},
		{"A.ZIP", yarn.ResourceArchive, zipOf("d/", "d/f=1", "l->d/f"), []string{"d/f=1", "l=d/f"}},
		{"a.jar", yarn.ResourceArchive, jar, []string{"classes/B=B", "lib/a.jar=A", "other/lib/c=C"}},
		{"job.jar", yarn.ResourcePattern, jar, []string{"classes/B=B", "job.jar=" + string(jar), "lib/a.jar=A"}},
		{"job.zip", yarn.ResourcePattern, zipOf("x=1"), []string{"x=1"}},
		{"env.tar", yarn.ResourceArchive, env, unpackedEnv},
		{"env.tgz", yarn.ResourceArchive, gzipOf(env), unpackedEnv},
		{"padded.tar.gz", yarn.ResourceArchive, append(gzipOf(env), make([]byte, 512)...), unpackedEnv},
		{"twice.tar", yarn.ResourceArchive, tarOf("a=1", "b->a", "b=2", "a=>a"), []string{"a=1", "b=2"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			r := source(t, tc.name, tc.kind, tc.content)
			r.Pattern = "(?:classes/|lib/).*"
			lease, err := localize(t, newCache(t, 0), alice, r)
			ok(t, err)
			if diff := cmp.Diff(tc.want, listing(t, lease.Paths["link"])); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestAPathWithoutASchemeIsOnTheDefaultFileSystem(t *testing.T) {
	c, r := newCache(t, 0), source(t, "f", yarn.ResourceFile, nil)
	r.URL.Scheme = ""
	must(localize(t, c, alice, r)).Release()
	c.settings.Files = defaultFS("nosuchfs://host")
	if _, err := localize(t, c, alice, r); err == nil || !strings.Contains(err.Error(), `"nosuchfs"`) {
		t.Errorf("got %v, want no local file in the place of a remote one", err)
	}
}

func TestADirectoryIsCopiedWhole(t *testing.T) {
	dir := t.TempDir()
	ok(t, os.Mkdir(dir+"/sub", 0o755), os.WriteFile(dir+"/sub/f", []byte("1"), 0o644), os.Symlink("sub/f", dir+"/l"))
	lease, err := localize(t, newCache(t, 0), alice, resourceAt(dir, yarn.ResourceFile))
	ok(t, err)
	if diff := cmp.Diff([]string{"l=1", "sub/f=1"}, listing(t, lease.Paths["link"])); diff != "" {
		t.Error(diff)
	}
}

func TestABadResourceNamesItselfAndLeavesNothing(t *testing.T) {
	outside := t.TempDir()
	ok(t, os.WriteFile(outside+"/secret", nil, 0o500), syscall.Mkfifo(outside+"/pipe", 0o600))
	pipe := resourceAt(outside+"/pipe", yarn.ResourceFile)
	archive := func(name string, content []byte) yarn.LocalResource {
		return source(t, name, yarn.ResourceArchive, content)
	}
	changed := func(change func(*yarn.LocalResource)) yarn.LocalResource {
		r := archive("a.jar", zipOf("a=1"))
		change(&r)
		return r
	}
	deep := strings.Repeat("d/", 100)
	badSum := gzipOf(tarOf("a=1"))
	badSum[len(badSum)-5]++
	for want, r := range map[string]yarn.LocalResource{
		`"nosuchfs"`:            changed(func(r *yarn.LocalResource) { r.URL.Scheme = "nosuchfs" }),
		"does not exist":        changed(func(r *yarn.LocalResource) { r.URL.Path += "x" }),
		"not absolute":          changed(func(r *yarn.LocalResource) { r.URL.Path = "a.jar" }),
		"changed on the source": changed(func(r *yarn.LocalResource) { r.TimestampMS-- }),
		`pattern "(?<!x)y"`:     changed(func(r *yarn.LocalResource) { r.Type, r.Pattern = yarn.ResourcePattern, "(?<!x)y" }),
		"not everyone may read": changed(func(r *yarn.LocalResource) {
			r.Visibility = must(yarn.VisibilityPublic, os.Chmod(r.URL.Path, 0o600))
		}),
		"neither a file nor":         pipe,
		"node's own cache":           resourceAt(filepath.Dir(outside), yarn.ResourceFile),
		"not a valid zip":            archive("a.zip", []byte("text")),
		"not a gzip":                 archive("a.tgz", tarOf("a=1")),
		"unexpected EOF":             archive("a.tar", tarOf("a=" + strings.Repeat("x", 2000))[:1024]),
		"invalid checksum":           archive("a.tgz", badSum),
		`"../x" leaves`:              archive("a.zip", zipOf("../x=1")),
		`"a/../../x" leaves`:         archive("a.tar", tarOf("a/../../x=1")),
		"/secret h: no such file":    archive("a.tar", tarOf("h=>"+outside+"/secret")),
		`"out" is a link`:            archive("a.tar", tarOf("out->"+outside, "out/x=1")),
		`"zipped" is a file`:         archive("a.zip", zipOf("zipped->"+outside, "zipped/d/x=1")),
		`"up" is a link to ".."`:     archive("a.tar", tarOf("up->..", "in->up", "in/x=1")),
		"too many levels":            archive("a.tar", tarOf("a->b", "b->a", "a/x=1")),
		"128 folders":                archive("a.tar", tarOf("l->"+deep, "l/"+deep+"x=1")),
		"cannot replace an earlier":  archive("a.tar", tarOf("a/b=1", "a=2")),
		"not a tar file":             archive("a.tar", gzipOf(tarOf("a=1"))),
		"damaged: unexpected EOF":    archive("a.tar", tarOf("a=1", "b=2")[:1200]),
		"checksum error":             archive("a.zip", rawZip(zip.FileHeader{Name: "a"}, "1", "2")),
		"is encrypted":               archive("a.zip", rawZip(zip.FileHeader{Name: "a", Flags: flagEncrypted}, "1", "1")),
		"with method 14":             archive("a.zip", rawZip(zip.FileHeader{Name: "a", Method: 14}, "1", "1")),
		`"twin" is a link`:           archive("a.tar", tarOf("out->"+outside, "twin=>out", "twin/x=1")),
		`entry "h": "out" is a link`: archive("a.tar", tarOf("out->"+outside, "h=>out/secret")),
	} {
		c := newCache(t, 0)
		_, err := localize(t, c, alice, r)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), r.URL.Path) {
			t.Errorf("got %v, want the source's path and %s", err, want)
		}
		left := append(listing(t, c.roots()[0]), listing(t, c.roots()[1])...)
		left = slices.DeleteFunc(left, func(name string) bool { return strings.HasSuffix(name, "/filecache/") || name == "usercache/alice/" })
		if len(left) > 0 {
			t.Errorf("%s: left %q behind", want, left)
		}
	}
	if entries := must(os.ReadDir(outside)); len(entries) != 2 {
		t.Errorf("something was written outside: %v", entries)
	}
}

func TestAChangedResourceShowsBothVersions(t *testing.T) {
	r := source(t, "job.jar", yarn.ResourceFile, make([]byte, 51))
	ok(t, os.Chtimes(r.URL.Path, time.Time{}, time.UnixMilli(1_700_000_060_250)))
	r.Size, r.TimestampMS = 37, 1_700_000_000_000
	const want = "it was 37 bytes, modified 2023-11-14 22:13:20.000 UTC, and is now 51 bytes, modified 2023-11-14 22:14:20.250 UTC"
	if _, err := localize(t, newCache(t, 0), alice, r); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestAllWhoWaitShareOneFetch(t *testing.T) {
	c, r := newCache(t, 1<<30), source(t, "big", yarn.ResourceFile, make([]byte, 4<<20))
	var fetches atomic.Int64
	var containers sync.WaitGroup
	for range 16 {
		containers.Go(func() {
			lease := must(localize(t, c, alice, r))
			fetches.Add(lease.Counters.FilesMissed)
			if size := must(os.Stat(lease.Paths["link"])).Size(); size != 4<<20 {
				t.Errorf("a container saw %d bytes", size)
			}
		})
	}
	containers.Wait()
	if fetches.Load() != 1 {
		t.Errorf("%d fetches, want 1", fetches.Load())
	}
}

func TestOneWhoLeavesDoesNotEndTheFetchForTheOthers(t *testing.T) {
	c, r := newCache(t, 1<<30), source(t, "big", yarn.ResourceFile, make([]byte, 4<<20))
	k := c.keyOf(alice, r)
	start := func() *localizedResource { return c.startFetch(k, r, Owner{Owner: alice}) }
	first, _ := c.acquire(k, start)
	second, _ := c.acquire(k, start)
	c.release(first)
	<-second.done
	if second.err != nil {
		t.Error(second.err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, _, err := newCache(t, 0).fetch(ctx, r, Owner{Owner: dirs.Owner{User: "alice"}}, newEntry(t)); !errors.Is(err, context.Canceled) {
		t.Errorf("a fetch that nobody wants gave %v", err)
	}
}

func TestVisibilityDecidesWhoShares(t *testing.T) {
	others := []dirs.Owner{alice, {User: "alice", App: yarn.AppID{Seq: 2}}, {User: "bob", App: yarn.AppID{Seq: 3}}}
	for visibility, want := range map[yarn.Visibility][]int64{
		yarn.VisibilityPublic: {1, 1, 1}, yarn.VisibilityPrivate: {1, 1, 0}, yarn.VisibilityApplication: {1, 0, 0},
	} {
		c, r := newCache(t, 1<<30), resourceAt("/bin/sh", yarn.ResourceFile) // which everyone may read
		r.Visibility = visibility
		must(localize(t, c, alice, r)).Release()
		var hits []int64
		for _, owner := range others {
			hits = append(hits, must(localize(t, c, owner, r)).Counters.FilesCached)
		}
		if diff := cmp.Diff(want, hits); diff != "" {
			t.Errorf("visibility %d: %s", visibility, diff)
		}
	}
}

func TestEvictionTakesTheLongestIdleAndNothingInUse(t *testing.T) {
	c := newCache(t, 35)
	resources, paths := map[string]yarn.LocalResource{}, map[string]string{}
	for _, name := range []string{"held", "reused", "idle", "reused", "new"} {
		if _, seen := resources[name]; !seen {
			resources[name] = source(t, name, yarn.ResourceFile, make([]byte, 10))
		}
		lease := must(localize(t, c, alice, resources[name]))
		paths[name] = lease.Paths["link"]
		if name != "held" {
			lease.Release()
		}
	}
	c.Wait()
	for name, path := range paths {
		if _, err := os.Stat(path); (err != nil) != (name == "idle") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestNeitherAFailureNorADeletedCopyIsRemembered(t *testing.T) {
	c, r := newCache(t, 1<<30), source(t, "f", yarn.ResourceFile, []byte("1"))
	ok(t, os.Rename(r.URL.Path, r.URL.Path+".away"))
	if _, err := localize(t, c, alice, r); err == nil {
		t.Fatal("localized a missing file")
	}
	ok(t, os.Rename(r.URL.Path+".away", r.URL.Path))
	for range 2 {
		lease, err := localize(t, c, alice, r)
		ok(t, err)
		ok(t, os.Remove(lease.Paths["link"]))
		lease.Release()
	}
}

func TestADiskThatIsFullOrOutOfUse(t *testing.T) {
	c := newCache(t, 1<<20)
	all := c.roots()
	c.roots = func() dirs.Roots { return all[:1] }
	held, idle := source(t, "held", yarn.ResourceFile, nil), source(t, "idle", yarn.ResourceFile, nil)
	lease := must(localize(t, c, alice, held))
	other := must(localize(t, c, alice, idle))
	other.Release()
	c.Reclaim(all[1])
	must(os.Stat(other.Paths["link"]))
	c.Reclaim(all[0])
	must(os.Stat(lease.Paths["link"]))
	if _, err := os.Stat(other.Paths["link"]); err == nil {
		t.Error("an idle resource was not reclaimed")
	}

	lease.Release()
	c.roots = func() dirs.Roots { return all[1:] }
	if path := must(localize(t, c, alice, held)).Paths["link"]; !strings.HasPrefix(path, all[1]) {
		t.Errorf("%s is on the disk that went out of use", path)
	}
}

func TestAPublicDirectoryHoldsNothingPrivate(t *testing.T) {
	dir := t.TempDir()
	ok(t, os.WriteFile(dir+"/secret", nil, 0o600), os.Chmod(dir, 0o755))
	_, err := fillTree(t.Context(), t.TempDir(), true, nil, func(out *tree) error { return out.copy(dfs.Local{}, dir, "copy") })
	if !errors.Is(err, errNotPublic) || !strings.Contains(err.Error(), "/secret") {
		t.Errorf("got %v", err)
	}
}
