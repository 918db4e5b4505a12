package taskrun

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"

	"heddle/internal/dfs"
	"heddle/internal/tasklist"
	"heddle/internal/yarn"
)

// A flakyFS takes all that is written, and then loses so many files.
type flakyFS struct {
	dfs.Local
	failures int
}

func (f *flakyFS) Publish(name string, perm fs.FileMode, write func(io.Writer) error) error {
	f.failures--
	if f.failures >= 0 {
		return errors.Join(write(io.Discard), errors.New("a DataNode has died"))
	}
	return f.Local.Publish(name, perm, write)
}

func TestABatchOutlivesFailedWrites(t *testing.T) {
	for failures, want := range map[int]string{3: "output", writeTries: ""} {
		synctest.Test(t, func(t *testing.T) {
			dir := dfs.Dir{FS: &flakyFS{failures: failures}, URL: yarn.URL{Path: t.TempDir()}}
			spool, err := newSpool(t.TempDir())
			if err != nil {
				t.Fatal(err)
			}
			defer spool.Close()
			size, _ := spool.WriteAt([]byte("output"), 0)
			results := make(chan spooledResult, 1)
			results <- spooledResult{result: result{Task: 1, Stdout: int64(size)}, output: spool}
			close(results)
			j := &journal{tally: newTally(1), dir: dir, attempt: 1, log: io.Discard, progress: func(float64) {}}
			j.tasks = newTaskList(io.Discard, tasklist.Header{})
			err = j.write(t.Context(), results, nil)
			var got []byte
			if batch, failure := os.Open(dir.Path(batchName(1, 0))); failure == nil {
				defer batch.Close()
				err = readBatch(batch, func(_ result, output io.Reader) (err error) { got, err = io.ReadAll(output); return err })
			}
			if string(got) != want || (err == nil) != (want != "") {
				t.Errorf("after %d failures: got %q, %v; want %q", failures, got, err, want)
			}
		})
	}
}

func TestATaskThatRunsAgainLeavesOneOutcome(t *testing.T) {
	dir := dfs.Dir{FS: dfs.Local{}, URL: yarn.URL{Path: t.TempDir()}}
	for _, name := range []string{"part-000001", "stderr-000001"} {
		if err := os.WriteFile(dir.Path(name), nil, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	again := result{Task: 1, ExitStatus: 1}
	again.removeSaved(dir)
	err := again.save(dir, nil)
	if left, _ := filepath.Glob(dir.Path("*")); err != nil || len(left) != 1 || left[0] != dir.Path("failed-000001") {
		t.Errorf("left %v, %v", left, err)
	}
}
