package nm

import (
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"

	"heddle/internal/yarn"
)

func TestBusyWritersArePausedWhileAFullDiskIsFreed(t *testing.T) {
	disk := t.TempDir()
	c := smallDiskCluster(t, disk, "node", nil)
	var busyPID atomic.Pointer[string]
	var seenPaused atomic.Bool
	adjust := c.adjust
	c.adjust = func(s *Settings) {
		adjust(s)
		statfs := s.health.Statfs
		s.health.Statfs = func(root string, stat *unix.Statfs_t) error {
			if pid := busyPID.Load(); pid != nil && isStopped(*pid) {
				seenPaused.Store(true)
			}
			return statfs(root, stat)
		}
	}
	c.join()
	busy := c.am(1).holder("(while head -c 9999999 /dev/zero; do sleep 0.001; done >/dev/null &); ")
	pid := read(t, c.dir+"/"+busy.String())
	busyPID.Store(&pid)
	eventually(t, "it is paused", func() bool {
		wantEnd(t, c.awaitEnd(t, c.am(2).start(shell(write(25, "data")))), yarn.ExitExcessLogs, "")
		return seenPaused.Load()
	})
	eventually(t, "it goes on", func() bool { return !isStopped(pid) })
	c.wantUnharmed(busy)
}

func TestAnotherExecutorsBlocksOutliveTheOneThatFillsTheDisk(t *testing.T) {
	disk := t.TempDir()
	c := onSmallDisk(t, disk, "node", nil)
	m := c.am(1)
	const mine, other = "$LOCAL_DIRS/blockmgr-1", "$LOCAL_DIRS/blockmgr-2"
	culprit := m.start(shell("mkdir " + mine + "; touch $DIR/up; until test -e $DIR/go; do sleep 0.01; done; " +
		"exec 3>" + mine + "/a; " + write(20, mine+"/a") + "sleep 60"))
	eventually(t, "it runs", func() bool { return exists(c.dir + "/up") })
	sibling := m.holder("mkdir " + other + "; " + write(6, other+"/a"))
	ok(t, os.WriteFile(c.dir+"/go", nil, 0o600))
	wantEnd(t, c.awaitEnd(t, culprit), yarn.ExitExcessLogs, "blockmgr-1")
	c.wantUnharmed(sibling)
	if left, _ := filepath.Glob(disk + "/node/local/usercache/*/appcache/*/blockmgr-*"); len(left) != 1 || !strings.HasSuffix(left[0], "2") {
		t.Errorf("left: %v", left)
	}
}

func isStopped(pid string) bool {
	stat, _ := os.ReadFile("/proc/" + pid + "/stat")
	return strings.Contains(string(stat), ") T ")
}
