package statedir

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"heddle/internal/conf"
)

func TestCheckForeseesTheMove(t *testing.T) {
	old, dir := Old{Tmp: t.TempDir(), Below: "state"}, t.TempDir()
	put := func(dir string) {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, "file"), []byte(dir), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	expect := func(used string, notes, warnings int) {
		t.Helper()
		m := conf.FromMap(nil).Machine("daemon", true)
		if got := old.Check(m, "key", dir, "file"); got != used || len(m.Notes) != notes || len(m.Warnings) != warnings || m.Err != nil {
			t.Errorf("got %s with %+v, want %s", got, m.Findings, used)
		}
	}
	expect(dir, 0, 0)
	put(old.Dir())
	expect(old.Dir(), 1, 0)
	put(dir)
	expect(dir, 0, 1)
}

func TestCheckSaysThatADaemonHoldsTheOldState(t *testing.T) {
	old := Old{Tmp: t.TempDir(), Below: "state"}
	if err := errors.Join(os.Mkdir(old.Dir(), 0o700), os.WriteFile(filepath.Join(old.Dir(), "file"), nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	held, err := os.Open(old.Dir())
	if err != nil {
		t.Fatal(err)
	}
	defer unlock(held)
	if err := tryLock(held); err != nil {
		t.Fatal(err)
	}
	m := conf.FromMap(nil).Machine("daemon", true)
	old.Check(m, "key", t.TempDir(), "file")
	if len(m.Notes) != 1 || !strings.Contains(m.Notes[0].Error(), "stop the daemon") {
		t.Errorf("got %v", m.Notes)
	}
}
