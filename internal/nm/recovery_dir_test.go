package nm

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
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
		if got := [2]string{s.recovery.dir, s.recovery.oldDir.Dir()}; got != want || exists(unit) {
			t.Errorf("with %s, got %q, want %q; or reading the settings made a directory", key, got, want)
		}
	}
}

func TestNoContainerStartsThatARestartWouldNotFind(t *testing.T) {
	c := recoveringCluster(t, nil)
	m := c.am(1)
	running := m.sleeper()
	dir := filepath.Dir(c.journalPath())
	eventually(t, "a file is in the directory's place", func() bool { // the node may make the directory again in between
		return os.RemoveAll(dir) == nil && os.WriteFile(dir, nil, 0o600) == nil
	})
	err := m.try(m.grant(), yarn.ContainerLaunchContext{Command: []string{"true"}})
	if !errors.Is(err, yarn.ErrNodeNotReady) || !isAlive(t, c, running) {
		t.Errorf("got %v", err)
	}
	ok(t, os.Remove(dir))
	c.awaitLog("written again")
	m.sleeper()
}

func TestAStartWhoseOwnWriteFailsIsToBeTriedAgain(t *testing.T) {
	c := recoveringCluster(t, nil)
	m := c.am(1)
	// A record of this size has the journal written afresh, which a folder in the draft's place prevents.
	launch := shell("exit 3")
	launch.ACLs.View = new(strings.Repeat("a", 2<<20))
	draft := c.journalPath() + ".new"
	ok(t, os.MkdirAll(filepath.Join(draft, "obstacle"), 0o700))
	grant := m.grant()
	if err := m.try(grant, launch); !errors.Is(err, yarn.ErrNodeNotReady) {
		t.Fatalf("the start was answered with %v", err)
	}

	ok(t, os.RemoveAll(draft))
	c.awaitLog("written again")
	ok(t, m.try(grant, launch))
	if end := c.awaitEnd(t, grant.ID); end.ExitStatus != 3 {
		t.Errorf("it ended as %+v", end)
	}
	if err := m.try(grant, launch); err == nil {
		t.Error("its token worked again after it had been acknowledged")
	}
}

func TestANodeSaysWhetherRecoveryIsOn(t *testing.T) {
	for want, c := range map[bool]*cluster{true: recoveringCluster(t, nil), false: startCluster(t, nil)} {
		var said *bool
		c.with(func() { said = c.registrations[0].Recovery })
		if said == nil || *said != want {
			t.Errorf("a node whose recovery is %t does not say so", want)
		}
	}
}
