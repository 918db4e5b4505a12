package statedir

import (
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
)

func ok(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func TestTheDefault(t *testing.T) {
	home := t.TempDir()
	for _, c := range []struct {
		uid                int
		systemd, xdg, home string
		want               string
	}{
		{0, "/var/lib/unit:/var/lib/other", "/xdg", home, "/var/lib/unit"},
		{1000, "/var/lib/unit", "", "/", "/var/lib/unit"},
		{0, "", "/xdg", home, "/var/lib/heddle"},
		{1000, "", "/xdg", "/", "/xdg/heddle"},
		{1000, "relative", "relative", home, home + "/.local/state/heddle"},
		{1000, "", "", "/", ""},
		{1000, "", "", home + "/nonexistent", ""},
	} {
		t.Setenv("STATE_DIRECTORY", c.systemd)
		t.Setenv("XDG_STATE_HOME", c.xdg)
		t.Setenv("HOME", c.home)
		got, inHome, err := find(c.uid)
		wantInHome := c.want != "" && !strings.HasPrefix(c.want, "/var/lib/")
		if got != c.want || errors.Is(err, ErrNoHome) != (c.want == "") || inHome != wantInHome {
			t.Errorf("%+v: got %q, %t, %v", c, got, inHome, err)
		}
	}
	if entries, _ := os.ReadDir(home); len(entries) > 0 {
		t.Errorf("it made %v", entries)
	}
}

// A move has a file "state" at the old default, and an empty new directory.
type move struct {
	Old
	t   *testing.T
	new string
	log strings.Builder
}

func newMove(t *testing.T) *move {
	m := &move{Old: Old{Tmp: filepath.Join(t.TempDir(), "hadoop-ann"), Below: "outer/inner"}, t: t, new: t.TempDir()}
	ok(t, Make(m.Dir()), os.WriteFile(m.from(), []byte("old"), 0o644), os.WriteFile(filepath.Join(m.Dir(), LockName), nil, 0o600))
	return m
}

func (m *move) from() string { return filepath.Join(m.Dir(), "state") }
func (m *move) to() string   { return filepath.Join(m.new, "state") }

func (m *move) run() error {
	m.log.Reset()
	return m.MoveTo(m.new, slog.New(slog.NewTextHandler(&m.log, nil)), "state", "extra")
}

// want checks the two files, of which a missing one reads as empty, and the log.
func (m *move) want(old, moved, logged string) {
	m.t.Helper()
	gotOld, _ := os.ReadFile(m.from())
	gotMoved, _ := os.ReadFile(m.to())
	if string(gotOld) != old || string(gotMoved) != moved || !strings.Contains(m.log.String(), logged) {
		m.t.Errorf("the old file has %q, and the new %q; the log says %q", gotOld, gotMoved, m.log.String())
	}
}

func TestStateIsMovedOnce(t *testing.T) {
	m := newMove(t)
	ok(t, os.WriteFile(filepath.Join(m.Dir(), "extra"), nil, 0o600), m.run())
	m.want("", "old", "has been moved")
	info, err := os.Stat(m.to())
	_, extraErr := os.Stat(filepath.Join(m.new, "extra"))
	ok(t, err, extraErr, m.run())
	if _, err := os.Stat(m.Dir()); err == nil || info.Mode() != 0o600 || m.log.Len() > 0 {
		t.Errorf("the old directory gives %v, the mode is %v, and the next start logs %q", err, info.Mode(), m.log.String())
	}
}

func TestAMoveThatACrashCutShortIsFinished(t *testing.T) {
	for left, content := range map[string]string{"state.new": "o", "state": "old"} {
		m := newMove(t)
		ok(t, os.WriteFile(filepath.Join(m.new, left), []byte(content), 0o600), m.run())
		m.want("", "old", "has been moved")
	}
}

func TestStateAtTheNewPlaceIsNeverReplaced(t *testing.T) {
	m := newMove(t)
	ok(t, os.WriteFile(m.to(), []byte("new"), 0o600), m.run())
	m.want("old", "new", "there is other state")
}

func TestAFailedCopyStopsTheStartAndKeepsTheState(t *testing.T) {
	m := newMove(t)
	ok(t, os.MkdirAll(filepath.Join(m.new, "state.new", "in the way"), 0o700))
	if err := m.run(); err == nil || !strings.Contains(err.Error(), m.from()) {
		t.Errorf("got %v", err)
	}
	m.want("old", "", "")
}

func TestNoDaemonStartsEmptyBesideStateThatAnotherHolds(t *testing.T) {
	for _, locked := range []string{".", LockName, "state"} {
		m := newMove(t)
		f, err := os.Open(filepath.Join(m.Dir(), locked))
		ok(t, err, tryLock(f))
		if err := m.run(); !errors.Is(err, ErrHeld) {
			t.Errorf("with %s locked, got %v", locked, err)
		}
		m.want("old", "", "")
		unlock(f)
		ok(t, m.run())
		m.want("", "old", "has been moved")
	}
}

// disown makes all that the test picks belong to another user.
func disown(t *testing.T, picked func(fs.FileInfo) bool) {
	original := isOurs
	t.Cleanup(func() { isOurs = original })
	isOurs = func(info fs.FileInfo) bool { return !picked(info) }
}

func TestAnotherUsersStateIsLeftAloneAndStopsNobody(t *testing.T) {
	for _, name := range []string{"hadoop-ann", "outer", "inner", "state"} {
		m := newMove(t)
		disown(t, func(info fs.FileInfo) bool { return info.Name() == name })
		ok(t, m.run())
		m.want("old", "", name+" belongs to another user")
		if m.Has("state") {
			t.Errorf("with %s another user's, it counts as this one's", name)
		}
	}
}

func TestOnlyTheUsersOwnLinksAreFollowed(t *testing.T) {
	linked := func() *move {
		m := newMove(t)
		ok(t, os.Rename(m.Tmp, m.Tmp+"-real"), os.Symlink(m.Tmp+"-real", m.Tmp))
		return m
	}
	own := linked()
	ok(t, own.run())
	own.want("", "old", "has been moved")

	planted := linked()
	disown(t, func(info fs.FileInfo) bool { return info.Mode().Type() == fs.ModeSymlink })
	ok(t, planted.run())
	planted.want("old", "", "hadoop-ann belongs to another user")
}

func TestANewPlaceThatIsALinkToTheOldLosesNothing(t *testing.T) {
	m := newMove(t)
	ok(t, os.Remove(m.new), os.Symlink(m.Dir(), m.new), m.run())
	m.want("old", "old", "")

	m = newMove(t)
	ok(t, os.Symlink(m.from(), m.to()), m.run())
	m.want("old", "old", "")
}

func TestAFailedDraftTakesNoRoom(t *testing.T) {
	path := filepath.Join(t.TempDir(), "draft")
	_, err := WriteDraft(path, io.MultiReader(strings.NewReader("half"), iotest.ErrReader(io.ErrUnexpectedEOF)))
	if _, left := os.Lstat(path); err == nil || left == nil {
		t.Errorf("got %v, and looking for the draft gives %v", err, left)
	}
}
