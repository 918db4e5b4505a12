package local

import (
	"os"
	"os/exec"
	"testing"

	"golang.org/x/sys/unix"
)

func TestThePreviousRunIsKilledOnlyUnderTheLock(t *testing.T) {
	sleeper := exec.Command("sleep", "600")
	check(t, sleeper.Start())
	t.Cleanup(func() {
		_ = sleeper.Process.Kill()
		_ = sleeper.Wait()
	})
	m := processMark(lowestMark + uint64(sleeper.Process.Pid))
	if err := unix.Prlimit(sleeper.Process.Pid, unix.RLIMIT_LOCKS, &unix.Rlimit{Max: uint64(m)}, nil); err != nil {
		t.Skip("processes cannot be marked here:", err)
	}

	// A file that is open only as a path cannot be locked, like one on a file system without locks.
	d := &directory{path: t.TempDir()}
	makeFiles(t, d.path, lockFile)
	var err error
	d.lockHandle, err = os.OpenFile(d.join(lockFile), unix.O_PATH, 0)
	check(t, err)
	if d.flock(unix.LOCK_EX, 0) == nil {
		t.Skip("this system locks a path")
	}
	check(t, d.saveMark(m), d.killPreviousRun(), d.lockHandle.Close())
	if !m.isOn(sleeper.Process.Pid) {
		t.Fatal("without the lock, a process of a cluster that may still be running was ended")
	}

	d, err = openDirectory(d.path)
	check(t, err)
	check(t, d.close())
	if m.isOn(sleeper.Process.Pid) {
		t.Error("with the lock, a process of the last run was left")
	}
}
