package journal

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"heddle/internal/statedir"
)

func TestALostJournalIsWrittenBack(t *testing.T) {
	losses := map[string]func(dir, file string) error{
		"file deleted":      func(_, file string) error { return os.Remove(file) },
		"file emptied":      func(_, file string) error { return os.Truncate(file, 0) },
		"file replaced":     func(_, file string) error { return errors.Join(os.Remove(file), os.WriteFile(file, nil, 0o600)) },
		"directory deleted": func(dir, _ string) error { return os.RemoveAll(filepath.Dir(dir)) },
		"directory renamed": func(dir, _ string) error { return os.Rename(dir, dir+".old") },
	}
	occasions := map[string]func(t *testing.T, j *Journal){
		"at a change": func(_ *testing.T, j *Journal) {
			j.Delete(Key{"g", "2"})
			j.Put(Key{"g", "2"}, number(2))
			j.Flush()
		},
		"when idle": func(t *testing.T, j *Journal) {
			time.Sleep(retryGap)
			synctest.Wait()
			if _, _, err := Open(filepath.Dir(j.path), statedir.Old{}, j.log); err == nil {
				t.Fatal("a second node has opened the directory")
			}
		},
		"at a clean stop": func(t *testing.T, j *Journal) { ok(t, j.Close(false)) },
	}
	for loss, lose := range losses {
		for occasion, reach := range occasions {
			t.Run(loss+" "+occasion, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					dir := filepath.Join(t.TempDir(), "parent", "state")
					j, log := open(t, dir, nil)
					j.Put(Key{"g", "1"}, number(1))
					j.Put(Key{"g", "2"}, number(2))
					j.Flush()
					ok(t, lose(dir, j.path))
					reach(t, j)
					open(t, dir, map[string]int64{"g/1": 1, "g/2": 2})
					if strings.Count(log.String(), "has been written back") != 1 {
						t.Errorf("logged %s", log)
					}
				})
			})
		}
	}
}

func TestAJournalLeavesItsPathToASecondNodeThatHasTakenIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := filepath.Join(t.TempDir(), "state")
		first, _ := open(t, dir, nil)
		ok(t, os.RemoveAll(dir))
		second, _, err := Open(dir, statedir.Old{}, slog.New(slog.DiscardHandler))
		ok(t, err)
		second.Put(Key{"g", "second"}, number(1))
		second.Flush()
		first.Put(Key{"g", "first"}, number(1))
		if err := first.Check(); err == nil || !second.isIntact() {
			t.Errorf("the first node's journal gives %v", err)
		}

		ok(t, second.Close(false))
		time.Sleep(retryGap)
		ok(t, first.Check())
		open(t, dir, map[string]int64{"g/first": 1})
		if kept, err := os.ReadFile(first.path + ".displaced-1"); !strings.HasPrefix(string(kept), "g/second ") {
			t.Errorf("of the second node's, there is %q, %v", kept, err)
		}
	})
}

func TestAJournalAtTheOldDefaultIsMovedOnceNobodyHoldsIt(t *testing.T) {
	old, dir := statedir.Old{Tmp: t.TempDir(), Below: "recovery/state"}, t.TempDir()
	before, _ := open(t, old.Dir(), nil)
	before.Put(Key{"g", "n"}, number(1))
	before.Flush()
	if _, _, err := Open(dir, old, before.log); !errors.Is(err, statedir.ErrHeld) {
		t.Fatalf("while the old node runs, got %v", err)
	}
	before.crash()
	after, records, err := Open(dir, old, before.log)
	ok(t, err)
	ok(t, after.Close(false))
	if _, err := os.Stat(old.Dir()); err == nil || records["g"]["n"] == nil {
		t.Errorf("the records are %v, and the old directory gives %v", records, err)
	}
}
