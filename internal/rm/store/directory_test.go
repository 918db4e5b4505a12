package store

import (
	"os"
	"path/filepath"
	"testing"

	"heddle/internal/conf"
	"heddle/internal/statedir"
)

func TestTheDefaultDirectoryIsOutsideTmpUnlessEitherSettingIsGiven(t *testing.T) {
	unit := filepath.Join(t.TempDir(), "unit")
	t.Setenv("STATE_DIRECTORY", unit)
	for key, want := range map[string][]string{
		"unrelated":        {unit, "/tmp/hadoop-ann/heddle-rm-state"},
		statedir.TmpDirKey: {"/given/heddle-rm-state", ""},
		keyDir:             {"/given", ""},
	} {
		s := ReadSettings(conf.FromMap(map[string]string{key: "/given", "user.name": "ann"}).Reader())
		same(t, []string{s.Dir, s.Old.Dir()}, want)
	}
	_, err := os.Stat(unit)
	failsWith(t, err, "no such file")
}

// upgraded gives a rig with state at the old default, which it holds, and one for the new default.
func upgraded(t *testing.T) (before, after *rig) {
	old := statedir.Old{Tmp: t.TempDir(), Below: folderInTmpDir}
	after = newRig(t)
	after.settings.Old = old
	return rigAt(t, old.Dir()).saveSamples(), after
}

func TestStateAtTheOldDefaultIsMovedOnceNobodyHoldsIt(t *testing.T) {
	before, after := upgraded(t)
	failsWith(t, after.tryOpen(), before.file(), "in use by a running daemon", keyDir)
	before.close()
	after.open().checkSamples()
	same(t, after.logCount("has been moved"), 1)
	_, err := os.Stat(before.settings.Dir)
	failsWith(t, err, "no such file")
}

func TestFailoverLeavesNoApplicationAtTheOldDefault(t *testing.T) {
	before, after := upgraded(t)
	before.close()
	failsWith(t, CheckNoneLeftBehind(after.settings), "would lose the live applications in "+before.file())
	before.open().checkSamples()
}

func TestAUserWithoutAHomeIsToldWhatToSet(t *testing.T) {
	before, after := upgraded(t)
	after.settings.Dir = ""
	failsWith(t, after.tryOpen(), "has no home", keyDir, "move "+before.file())
}
