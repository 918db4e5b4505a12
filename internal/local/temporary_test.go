package local

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
)

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func makeFiles(t *testing.T, dir string, names ...string) {
	t.Helper()
	check(t, os.MkdirAll(dir, 0o700))
	for _, name := range names {
		path := filepath.Join(dir, name)
		check(t, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, nil, 0o600))
	}
}

func namesIn(dir string) (names []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func TestWhatASweepRemoves(t *testing.T) {
	const name = "heddle-local-0123456789abcdef"
	abandoned := []string{lockFile, temporaryFile, "logs/a", "work/a"}
	untouched := []string{lockFile, temporaryFile, "logs", "work"}
	for what, c := range map[string]struct {
		files  []string
		change func(t *testing.T, path string)
		want   []string
	}{
		"killed while it ran":         {files: abandoned},
		"killed before its lock file": {},
		"killed after its lock file":  {files: []string{lockFile}},
		"killed before its logs were set apart": {
			files: append(abandoned, keepLogsFile), want: []string{lockFile, "logs"},
		},
		"kept logs": {files: []string{lockFile, "logs/a"}, want: []string{lockFile, "logs"}},
		"not ours":  {files: []string{"notes"}, want: []string{"notes"}},
		"read-only": {files: abandoned, change: func(t *testing.T, path string) {
			check(t, os.Chmod(path+"/work", 0), os.Chmod(path+"/"+lockFile, 0o400), os.Chmod(path, 0o500))
		}},
		"running": {files: abandoned, want: untouched, change: func(t *testing.T, path string) {
			d := &directory{path: path}
			check(t, d.lock())
			t.Cleanup(func() { d.lockHandle.Close() })
		}},
		"since used as a --dir": {files: abandoned, want: []string{lockFile, "logs", "work"}, change: func(t *testing.T, path string) {
			d, err := openDirectory(path)
			check(t, err, d.close())
		}},
		"a link": {files: abandoned, want: untouched, change: func(t *testing.T, path string) {
			check(t, os.Rename(path, path+"-target"), os.Symlink(path+"-target", path))
		}},
		"writable by others": {files: abandoned, want: untouched, change: func(t *testing.T, path string) {
			check(t, os.Chmod(path, 0o777))
		}},
		"another user's": {files: abandoned, want: untouched, change: func(t *testing.T, path string) {
			if err := os.Chown(path, os.Geteuid()+1, -1); err != nil {
				t.Skip("only root can give a directory away")
			}
		}},
	} {
		t.Run(what, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), name)
			t.Setenv("TMPDIR", filepath.Dir(path))
			makeFiles(t, path, c.files...)
			if c.change != nil {
				c.change(t, path)
			}
			sweepTemporaries(slog.New(slog.DiscardHandler))
			_, err := os.Lstat(path)
			if got := namesIn(path); !slices.Equal(got, c.want) || (err == nil) != (c.want != nil) {
				t.Errorf("left %q (%v), want %q", got, err, c.want)
			}
		})
	}
}

func TestASweepSparesADirectoryThatIsBeingMade(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	var runs sync.WaitGroup
	for range 4 {
		runs.Go(func() {
			for range 100 {
				sweepTemporaries(slog.New(slog.DiscardHandler))
				d, err := openDirectory("")
				if err == nil {
					err = errors.Join(os.Mkdir(d.join(workDir), 0o700), os.Remove(d.join(workDir)), d.close())
				}
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	runs.Wait()
	if left := namesIn(os.TempDir()); left != nil {
		t.Errorf("left %q", left)
	}
}
