package nm

import (
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"

	"heddle/internal/yarn"
)

func TestBusyWritersArePausedWhileAFullDiskIsRelieved(t *testing.T) {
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
	busy := c.master(1).holder("(while head -c 9999999 /dev/zero; do sleep 0.001; done >/dev/null &); ")
	pid := read(t, c.dir+"/"+busy.String())
	busyPID.Store(&pid)
	eventually(t, "it is paused", func() bool {
		wantEnd(t, c.awaitEnd(t, c.master(2).start(shell(write(25, "data")))), yarn.ExitExcessLogs, "")
		return seenPaused.Load()
	})
	eventually(t, "it goes on", func() bool { return !isStopped(pid) })
	c.wantUnharmed(busy)
}

func isStopped(pid string) bool {
	stat, _ := os.ReadFile("/proc/" + pid + "/stat")
	return strings.Contains(string(stat), ") T ")
}
