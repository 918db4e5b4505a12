package nm

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"heddle/internal/conf"
	"heddle/internal/yarn"
)

func TestTheJournalIsOutsideTmpUnlessEitherSettingIsGiven(t *testing.T) {
	unit := filepath.Join(t.TempDir(), "unit")
	t.Setenv("STATE_DIRECTORY", unit)
	for key, want := range map[string][2]string{
		"unrelated":      {unit + "/heddle-nm-state", "/tmp/hadoop-ann/yarn-nm-recovery/heddle-nm-state"},
		"hadoop.tmp.dir": {"/given/yarn-nm-recovery/heddle-nm-state", ""},
		keyRecoveryDir:   {"/given/heddle-nm-state", ""},
	} {
		values := map[string]string{key: "/given", "user.name": "ann", keyRecovery: "true", keyAddress: "127.0.0.1:1"}
		s, err := ParseSettings(conf.FromMap(values))
		ok(t, err)
		if got := [2]string{s.recovery.dir, s.recovery.old.Dir()}; got != want || exists(unit) {
			t.Errorf("with %s, got %q, want %q; or reading the settings made a directory", key, got, want)
		}
	}
}

func TestNoContainerStartsThatARestartWouldNotFind(t *testing.T) {
	c := recoveringCluster(t, nil)
	m := c.master(1)
	running := m.sleeper()
	dir := filepath.Dir(c.journalPath())
	eventually(t, "a file is in the directory's place", func() bool { // the node may make the directory again in between
		return os.RemoveAll(dir) == nil && os.WriteFile(dir, nil, 0o600) == nil
	})
	err := m.try(m.grant(), yarn.LaunchContext{Command: []string{"true"}})
	if !errors.Is(err, yarn.ErrNodeNotReady) || !isAlive(t, c, running) {
		t.Errorf("got %v", err)
	}
	ok(t, os.Remove(dir))
	c.awaitLog("written again")
	m.sleeper()
}
