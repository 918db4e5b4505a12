// Package storagetest checks a storage.FS against its contract. Every scheme's tests run it.
package storagetest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"heddle/internal/dfs/storage"
)

// Features are what a store may lack.
type Features struct {
	Modes       bool // it keeps permissions
	Directories bool // a file can be made only in a directory that exists
}

// Run checks files, and writes only under root, which must be empty or absent.
func Run(t *testing.T, files storage.FS, root string, has Features) {
	for _, test := range []struct {
		name string
		run  func(fixture)
	}{
		{"Content", fixture.content},
		{"Seek", fixture.seek},
		{"Replace", fixture.replace},
		{"FailedWrite", fixture.failedWrite},
		{"OverlappingWriters", fixture.overlappingWriters},
		{"MissingNames", fixture.missingNames},
		{"Listing", fixture.listing},
		{"UnusualNames", fixture.unusualNames},
		{"Removal", fixture.removal},
		{"Modes", fixture.modes},
	} {
		t.Run(test.name, func(t *testing.T) {
			f := fixture{T: t, files: files, dir: path.Join(root, test.name), has: has}
			f.check(files.MkdirAll(f.dir, 0o755))
			test.run(f)
		})
	}
}

// A fixture is one test's empty directory.
type fixture struct {
	*testing.T
	files storage.FS
	dir   string
	has   Features
}

func (f fixture) path(name string) string { return path.Join(f.dir, name) }

func (f fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) put(name, content string) {
	f.Helper()
	calls := 0
	f.check(f.files.Publish(f.path(name), 0o644, func(w io.Writer) error {
		calls++
		_, err := io.WriteString(w, content)
		return err
	}))
	if calls != 1 {
		f.Errorf("Publish called write %d times", calls)
	}
}

func (f fixture) get(name string) string {
	f.Helper()
	file, err := f.files.Open(f.path(name))
	f.check(err)
	content, err := io.ReadAll(file)
	f.check(errors.Join(err, file.Close()))
	return string(content)
}

func (f fixture) stat(name string) fs.FileInfo {
	f.Helper()
	info, err := f.files.Stat(f.path(name))
	f.check(err)
	return info
}

// list returns the sorted names in a directory, with a slash after each directory's.
func (f fixture) list(dir string) (names []string) {
	f.Helper()
	entries, err := f.files.ReadDir(f.path(dir))
	f.check(err)
	for _, entry := range entries {
		name := entry.Name()
		if entry.IsDir() {
			name += "/"
		}
		names = append(names, name)
	}
	slices.Sort(names)
	return names
}

func (f fixture) wantListing(dir string, want ...string) {
	f.Helper()
	if got := f.list(dir); !slices.Equal(got, want) {
		f.Errorf("%q holds %q, want %q", dir, got, want)
	}
}

func randomContent(size int) string {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content) // it never fails
	return string(content)
}

func (f fixture) content() {
	for _, size := range []int{0, 1, 3<<20 + 1} {
		name := fmt.Sprint("file", size)
		want := randomContent(size)
		f.put(name, want)
		if got := f.get(name); got != want {
			f.Errorf("wrote %d bytes, and read %d that differ", size, len(got))
		}
		if info := f.stat(name); info.Name() != name || info.Size() != int64(size) || !info.Mode().IsRegular() {
			f.Errorf("%s is described as %s", name, fs.FormatFileInfo(info))
		}
	}
}

func (f fixture) seek() {
	content := randomContent(300_000)
	f.put("file", content)
	file, err := f.files.Open(f.path("file"))
	f.check(err)
	defer file.Close()
	for _, step := range []struct {
		offset int64
		whence int
		want   int64
	}{{-10, io.SeekEnd, 299_990}, {5, io.SeekStart, 5}, {200_000, io.SeekCurrent, 200_015}, {-100, io.SeekCurrent, 199_925}} {
		at, err := file.Seek(step.offset, step.whence)
		f.check(err)
		got := make([]byte, 10)
		_, err = io.ReadFull(file, got)
		if err != nil || at != step.want || string(got) != content[step.want:step.want+10] {
			f.Fatalf("after the seek %+v, read %x at %d: %v", step, got, at, err)
		}
	}
	_, err = file.Seek(0, io.SeekEnd)
	f.check(err)
	if n, err := file.Read(make([]byte, 1)); n != 0 || !errors.Is(err, io.EOF) {
		f.Errorf("a read at the end gave %d, %v", n, err)
	}
}

func (f fixture) replace() {
	f.put("file", "the first content")
	f.check(f.files.Publish(f.path("file"), 0o644, func(w io.Writer) error {
		_, err := io.WriteString(w, "second")
		if got := f.get("file"); got != "the first content" {
			f.Errorf("while it was being replaced, the file held %q", got)
		}
		for _, name := range f.list("") {
			if name != "file" && (name[0] != '.' || !strings.HasSuffix(name, storage.TempSuffix)) {
				f.Errorf("readers would not skip the temporary file %q", name)
			}
		}
		return err
	}))
	if got := f.get("file"); got != "second" {
		f.Errorf("the file holds %q", got)
	}
	f.wantListing("", "file")
}

func (f fixture) failedWrite() {
	f.put("old", "kept")
	failure := errors.New("the source is broken")
	for _, name := range []string{"old", "new"} {
		err := f.files.Publish(f.path(name), 0o644, func(w io.Writer) error {
			_, err := io.WriteString(w, randomContent(100_000))
			return errors.Join(err, failure)
		})
		if !errors.Is(err, failure) {
			f.Errorf("%s: got %v", name, err)
		}
	}
	f.wantListing("", "old")
	if got := f.get("old"); got != "kept" {
		f.Errorf("a failed write left %d bytes", len(got))
	}
}

func (f fixture) overlappingWriters() {
	const size = 100_000
	var writers errgroup.Group
	for _, letter := range []byte("abcd") {
		writers.Go(func() error {
			return f.files.Publish(f.path("file"), 0o644, func(w io.Writer) error {
				_, err := w.Write(bytes.Repeat([]byte{letter}, size))
				return err
			})
		})
	}
	f.check(writers.Wait())
	if got := f.get("file"); len(got) != size || strings.Count(got, got[:1]) != size {
		f.Errorf("the file's %d bytes are not those of one writer", len(got))
	}
	f.wantListing("", "file")
}

func (f fixture) missingNames() {
	f.put("none-such", "") // on an object store, its key starts with the missing one
	name := f.path("none")
	errs := map[string]error{"Remove": f.files.Remove(name)}
	_, errs["Stat"] = f.files.Stat(name)
	_, errs["ReadDir"] = f.files.ReadDir(name)
	_, errs["Open"] = f.files.Open(name)
	if f.has.Directories {
		errs["Publish"] = f.files.Publish(name+"/file", 0o644, func(io.Writer) error { return nil })
	}
	for call, err := range errs {
		if !errors.Is(err, fs.ErrNotExist) {
			f.Errorf("%s: got %v, want fs.ErrNotExist", call, err)
		}
	}
	f.check(f.files.RemoveAll(name))
	f.wantListing("", "none-such")
}

func (f fixture) listing() {
	f.wantListing("")
	f.check(f.files.MkdirAll(f.path("a/b"), 0o755))
	f.check(f.files.MkdirAll(f.path("a/b"), 0o755))
	f.put("a/file", "12345")
	f.put("a.txt", "")
	f.wantListing("", "a.txt", "a/")
	f.wantListing("a", "b/", "file")
	f.wantListing("a/b")
	if info := f.stat("a/b"); !info.IsDir() || !info.Mode().IsDir() || info.Name() != "b" {
		f.Errorf("a/b is described as %s", fs.FormatFileInfo(info))
	}
	if info, err := f.files.Stat("/"); err != nil || !info.IsDir() {
		f.Errorf("the root is not a directory: %v", err)
	}
	entries, err := f.files.ReadDir(f.path("a"))
	f.check(err)
	for _, entry := range entries {
		if !entry.IsDir() && (entry.Size() != 5 || entry.ModTime().Unix() != f.stat("a/file").ModTime().Unix()) {
			f.Errorf("ReadDir has %s, and Stat %s", fs.FormatFileInfo(entry), fs.FormatFileInfo(f.stat("a/file")))
		}
	}
}

func (f fixture) unusualNames() {
	names := []string{"100%20", "a b+c", "q?x=1&y#z", "{*}[$x]'\"", "żółw"}
	for _, name := range names {
		f.put(name, name)
		if got := f.get(name); got != name {
			f.Errorf("%q holds %q", name, got)
		}
	}
	f.wantListing("", names...)
}

func (f fixture) removal() {
	f.check(f.files.MkdirAll(f.path("a/b"), 0o755))
	f.check(f.files.MkdirAll(f.path("empty"), 0o755))
	for _, name := range []string{"a/b/file", "ab", "one", "two"} {
		f.put(name, name)
	}
	if err := f.files.Remove(f.path("a")); err == nil {
		f.Error("Remove took a directory that is not empty")
	}
	f.wantListing("a/b", "file")
	f.check(f.files.Remove(f.path("empty")))
	f.check(f.files.Remove(f.path("one")))
	f.check(f.files.RemoveAll(f.path("two")))
	f.check(f.files.RemoveAll(f.path("a")))
	f.wantListing("", "ab")
}

func (f fixture) modes() {
	f.check(f.files.MkdirAll(f.path("a/b"), 0o770))
	f.check(f.files.Publish(f.path("a/file"), 0o660, func(io.Writer) error { return nil }))
	want := map[string]fs.FileMode{"": 0o755, "a": 0o770, "a/b": 0o770, "a/file": 0o660}
	if !f.has.Modes {
		want = map[string]fs.FileMode{"": 0o777, "a": 0o777, "a/b": 0o777, "a/file": 0o666}
	}
	for name, want := range want {
		if got := f.stat(name).Mode().Perm(); got != want {
			f.Errorf("%q is %v, want %v", name, got, want)
		}
	}
}
