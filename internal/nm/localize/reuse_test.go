package localize

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/iotest"
	"time"

	"heddle/internal/dfs/s3/s3test"
	"heddle/internal/nm/dirs"
	"heddle/internal/yarn"
)

// noise makes an archive large enough to be reused. As a file, it is too large to have a spare.
var noise = sync.OnceValue(func() string {
	data := make([]byte, maxSpareBytes+1)
	must(rand.Read(data))
	data[0] = 0
	return strings.ReplaceAll(string(data), ">", "<") // tarOf would take some for links
})

// environment is in the order of listing.
func environment(last string) []string {
	return []string{"bin/python->../lib/big.so", "empty/", "lib/big.so=" + noise(), "lib/os.pyc=compiled", "lib/twin=>lib/os.pyc", "z=" + last}
}

func upload(t *testing.T, content []byte) yarn.LocalResource {
	return source(t, rand.Text()+".tar", yarn.ResourceArchive, content)
}

// wantEnvironment localizes an upload, and checks its tree and whether it came from the cache.
func wantEnvironment(t *testing.T, c *Cache, owner dirs.Owner, last string, cached bool) *Lease {
	t.Helper()
	lease, err := localize(t, c, owner, upload(t, tarOf(environment(last)...)))
	ok(t, err)
	want := environment(last)
	want[4] = "lib/twin=compiled"
	tree := lease.Paths["link"]
	if got := listing(t, tree); !slices.Equal(got, want) {
		t.Fatalf("the tree has %.30q", got)
	}
	pyc, twin := must(os.Stat(tree+"/lib/os.pyc")), must(os.Stat(tree+"/lib/twin"))
	if !os.SameFile(pyc, twin) || pyc.ModTime().Unix() != 1e9 || must(os.Stat(tree+"/lib")).Mode().Perm() != 0o700 {
		t.Errorf("a hard link, a time or a mode was lost: %v", fs.FormatFileInfo(pyc))
	}
	if got := lease.Counters.FilesCached == 1; got != cached {
		t.Errorf("from the cache: %v, want %v", got, cached)
	}
	return lease
}

func change(t *testing.T, lease *Lease, command string) {
	t.Helper()
	cmd := exec.Command("/bin/sh", "-ec", command)
	cmd.Dir = lease.Paths["link"]
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v: %s", command, err, output)
	}
}

func TestWhatAContainerDoesToItsTreeReachesNoLaterJob(t *testing.T) {
	overwrite := func(path string) string {
		return "f=" + path + "; touch -r $f ../time; chmod u+w $f; printf X 1<>$f; chmod u-w $f; touch -r ../time $f"
	}
	for command, stillServes := range map[string]bool{
		"true": true,
		"mkdir -p lib/__pycache__/d; touch lib/__pycache__/d/new empty/new ../beside; chmod 500 lib/__pycache__/d lib": true,
		"echo new >tmp; mv -f tmp lib/os.pyc":             true,
		"rm -f z lib/twin; mkdir z; rmdir empty":          true,
		"rm -r bin; ln -s lib bin":                        true,
		"ln -sf /bin/sh bin/python":                       true,
		overwrite("z"):                                    false,
		overwrite("lib/big.so"):                           false,
		"rm -f lib/big.so":                                false,
		"rm -rf ../spares; echo new >tmp; mv -f tmp z":    false,
		"rm -f z ../spares/*; cd ..; rm -rf *.tar spares": false,
	} {
		for _, stillRuns := range []bool{false, true} {
			c := newCache(t, 1<<30)
			first := wantEnvironment(t, c, alice, "1", false)
			change(t, first, command)
			if !stillRuns {
				first.Release()
			}
			t.Log(command, stillRuns)
			second := wantEnvironment(t, c, alice, "1", stillServes)
			_, err := os.Lstat(filepath.Dir(second.Paths["link"]) + "/beside")
			if !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("a file beside the tree: %v", err)
			}
			second.Release()
			c.Wait()
			if _, err := os.Lstat(first.Paths["link"]); !stillRuns && !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("the first job's tree stays: %v", err)
			}
			isTaken := filepath.Dir(first.Paths["link"]) == filepath.Dir(second.Paths["link"])
			if isTaken != (stillServes && !stillRuns) {
				t.Errorf("the second job has the first one's directory: %v", isTaken)
			}
			wantEnvironment(t, c, alice, "1", true)
			ok(t, dirs.Remove(c.roots()[0]), dirs.Remove(c.roots()[1]))
		}
	}
}

func TestJobsAtOnceShareNoFile(t *testing.T) {
	c := newCache(t, 1<<30)
	wantEnvironment(t, c, alice, "1", false).Release()
	leases := make([]*Lease, 4)
	var jobs sync.WaitGroup
	for i := range leases {
		jobs.Go(func() { leases[i] = wantEnvironment(t, c, alice, "1", true) })
	}
	jobs.Wait()
	inodes := map[uint64]bool{}
	for _, lease := range leases {
		for _, name := range []string{"/z", "/lib/big.so"} {
			inodes[stampOf(must(os.Stat(lease.Paths["link"]+name))).Inode] = true
		}
	}
	if len(inodes) != 2*len(leases) {
		t.Errorf("%d jobs have %d files between them, want 2 each", len(leases), len(inodes))
	}
}

func TestANamedPipeInPlaceOfASpareHoldsUpNoJob(t *testing.T) {
	c := newCache(t, 1<<30)
	first := wantEnvironment(t, c, alice, "1", false)
	spare := must(filepath.Glob(filepath.Dir(first.Paths["link"]) + "/spares/*"))[0]
	ok(t, os.Remove(spare), syscall.Mkfifo(spare, 0o600))
	writer := must(os.OpenFile(spare, os.O_RDWR, 0))
	defer writer.Close()
	wantEnvironment(t, c, alice, "1", false)
}

func TestADuplicateKeepsAFilesHoles(t *testing.T) {
	from, to := destination{dir: t.TempDir(), name: "a.tar"}, destination{dir: t.TempDir(), name: "a.tar"}
	zeros := strings.Repeat("\x00", 4<<20)
	must(from.fill(t.Context(), func(out *tree) error { return out.file("sparse", strings.NewReader(zeros), time.Time{}, true) }))
	if !hasHoles(must(os.Stat(from.path() + "/sparse"))) {
		t.Skip("this file system has no holes")
	}
	m := must(describe(t.Context(), from))
	must(to.fill(t.Context(), func(out *tree) error { return m.duplicate(from, out) }))
	if path := to.path() + "/sparse"; !hasHoles(must(os.Stat(path))) || string(must(os.ReadFile(path))) != zeros {
		t.Error("the copy has no holes, or other bytes")
	}
}

func TestSeveralThreadsReplaceFilesInOneTree(t *testing.T) {
	to := destination{dir: t.TempDir(), name: "a.zip"}
	const files = 200
	for _, content := range []string{"in the way", "new"} {
		must(to.fill(t.Context(), func(out *tree) error {
			return inParallel(t.Context(), nil, files, func(i int) error {
				return out.file(strconv.Itoa(i), strings.NewReader(content), time.Time{}, false)
			})
		}))
	}
	if got := strings.Join(listing(t, to.path()), " "); strings.Count(got, "=new") != files {
		t.Errorf("the tree has %s", got)
	}
}

func TestReuseGoesByAllBytesAndWithinOneUser(t *testing.T) {
	c := newCache(t, 1<<30)
	wantEnvironment(t, c, alice, "1", false).Release()
	wantEnvironment(t, c, alice, "2", false).Release() // the same size and head
	wantEnvironment(t, c, dirs.Owner{User: "bob"}, "1", false).Release()
	wantEnvironment(t, c, alice, "1", true).Release()
	wantEnvironment(t, c, alice, "2", true).Release()

	changed := upload(t, tarOf(environment("1")...))
	changed.TimestampMS--
	if _, err := localize(t, c, alice, changed); err == nil || !strings.Contains(err.Error(), "changed on the source") {
		t.Errorf("a source with another time gave %v", err)
	}
}

func TestEachFormatIsReusedFromARemoteStore(t *testing.T) {
	server := s3test.Start("bucket")
	defer server.Close()
	c := cacheWith(t, server.Settings())
	c.settings.TargetBytes = 1 << 30
	archives := func(last string) map[string][]byte {
		entries := []string{"big=" + noise(), "z=" + last}
		padded := append(gzipOf(tarOf(entries...)), make([]byte, 100)...)
		return map[string][]byte{".tgz": padded, ".zip": zipOf(entries...), ".jar": zipOf(entries...)}
	}
	for i, step := range []struct {
		user, last string
		cached     int64
	}{{"alice", "1", 0}, {"alice", "1", 1}, {"alice", "2", 0}, {"bob", "1", 0}} {
		for suffix, content := range archives(step.last) {
			name := rand.Text() + suffix
			ok(t, server.Put("bucket", name, content))
			lease := must(localize(t, c, dirs.Owner{User: step.user}, publicAt(t, c, "s3a://bucket/"+name, yarn.ResourceArchive)))
			if got := string(must(os.ReadFile(lease.Paths["link"] + "/z"))); got != step.last || lease.Counters.FilesCached != step.cached {
				t.Errorf("step %d, %s: got %q and %+v", i, suffix, got, lease.Counters)
			}
			lease.Release()
		}
	}
}

func TestTwoRunningApplicationsDoNotTakeATreeBackAndForth(t *testing.T) {
	c := newCache(t, 1<<30)
	uploads := []yarn.LocalResource{upload(t, tarOf(environment("1")...)), upload(t, tarOf(environment("1")...))}
	for range 2 {
		for _, r := range uploads {
			must(localize(t, c, alice, r)).Release()
		}
	}
	for _, r := range uploads {
		ok(t, os.Remove(r.URL.Path))
		lease, err := localize(t, c, alice, r)
		ok(t, err)
		lease.Release()
	}
}

func TestAReusedTreeCountsOnceAndIsEvictedWithItsManifest(t *testing.T) {
	c := newCache(t, int64(len(noise()))+100)
	wantEnvironment(t, c, alice, "1", false).Release()
	wantEnvironment(t, c, alice, "1", true).Release()
	wantEnvironment(t, c, alice, "1", true).Release()
	wantEnvironment(t, c, alice, "2", false).Release()
	wantEnvironment(t, c, alice, "1", false).Release()
	for _, root := range c.roots() {
		c.Reclaim(root)
		c.Wait()
		if left := slices.DeleteFunc(listing(t, root), func(name string) bool { return strings.HasSuffix(name, "/") }); len(left) > 0 {
			t.Errorf("left %.50q", left)
		}
	}
}

func TestTheNextRunTrustsOnlyAWholeManifestFromThisBoot(t *testing.T) {
	for name, damage := range map[string]func(content string) string{
		"none":   func(content string) string { return content },
		"cut":    func(content string) string { return content[:len(content)-20] },
		"empty":  func(string) string { return "" },
		"reboot": func(content string) string { return strings.Replace(content, must(bootID())[:8], "????????", 1) },
	} {
		before := newCache(t, 1<<30)
		path := wantEnvironment(t, before, alice, "1", false).held[0].manifest
		ok(t, os.WriteFile(path, []byte(damage(string(must(os.ReadFile(path))))), 0o600))
		after := NewCache(before.roots, before.settings, slog.New(slog.DiscardHandler))
		for _, root := range after.roots() {
			kept := dirs.Kept{}
			kept.Add(after.Recover(root)...)
			must(kept.Sweep(root))
		}
		wantEnvironment(t, after, alice, "1", name == "none")
	}
}

func TestASourceThatFailsIsNotCalledDamaged(t *testing.T) {
	content := gzipOf(tarOf(environment("1")...))
	for _, size := range []int{headBytes + 1000, len(content)} {
		broken := struct {
			io.Reader
			io.Seeker
		}{Reader: io.MultiReader(strings.NewReader(string(content[:size])), iotest.ErrReader(io.ErrUnexpectedEOF))}
		archive := must(newArchiveSource(must(formatOf(yarn.LocalResource{Type: yarn.ResourceArchive}, "a.tgz")), broken))
		_, _, err := archive.unpack(t.Context(), destination{dir: t.TempDir(), name: "a.tgz"})
		if !errors.Is(err, io.ErrUnexpectedEOF) || strings.Contains(err.Error(), "damaged") {
			t.Errorf("after %d bytes: %v", size, err)
		}
	}
}
