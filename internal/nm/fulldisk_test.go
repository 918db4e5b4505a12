package nm

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"heddle/internal/yarn"
)

// A small disk keeps a twentieth of each free, so 19 MB or 380 files fill it.
const (
	smallDiskBytes  = 20 << 20
	smallDiskInodes = 400
)

func onSmallDisk(t *testing.T, disk, name string, more map[string]string) *cluster {
	c := smallDiskCluster(t, disk, name, more)
	c.join()
	return c
}

// smallDiskCluster has a node that takes a directory for a whole disk. Writes to it never fail; e2e has real disks.
func smallDiskCluster(t *testing.T, disk, name string, more map[string]string) *cluster {
	values := map[string]string{keyLocalDirs: filepath.Join(disk, name, "local"), keyLogDirs: filepath.Join(disk, name, "logs")}
	maps.Copy(values, more)
	c := newCluster(t, values)
	c.adjust = func(s *Settings) {
		s.Env["DISK"] = disk
		s.health.Statfs = func(_ string, stat *unix.Statfs_t) error {
			bytes, inodes := diskUse(disk)
			*stat = unix.Statfs_t{
				Bsize: 1, Blocks: smallDiskBytes, Bavail: uint64(max(smallDiskBytes-bytes, 0)),
				Files: smallDiskInodes, Ffree: uint64(max(smallDiskInodes-inodes, 0)),
			}
			return nil
		}
	}
	return c
}

func diskUse(dir string) (bytes, inodes int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil
		}
		if info, err := entry.Info(); err == nil {
			bytes += info.Sys().(*syscall.Stat_t).Blocks * 512
			inodes++
		}
		return nil
	})
	return bytes, inodes
}

func write(mb float64, path string) string {
	return fmt.Sprintf("head -c %d /dev/zero >>%s; ", int(mb*(1<<20)), path)
}

// holder starts a container that has written something, and then sleeps.
func (m master) holder(command string) yarn.ContainerID {
	m.c.t.Helper()
	id := m.start(shell(command + "echo $$ >$DIR/pid && mv $DIR/pid $DIR/$CONTAINER_ID; exec sleep 60"))
	eventually(m.c.t, id.String()+" has written", func() bool { return exists(filepath.Join(m.c.dir, id.String())) })
	return id
}

// wantUnharmed checks that the node takes containers, has never been unhealthy, and still runs the neighbours.
func (c *cluster) wantUnharmed(neighbours ...yarn.ContainerID) {
	c.t.Helper()
	wantEnd(c.t, c.awaitEnd(c.t, c.master(9).start(shell("true"))), 0, "")
	c.order(c.t, yarn.HeartbeatResponse{Kill: neighbours})
	for _, id := range neighbours {
		wantEnd(c.t, c.awaitEnd(c.t, id), yarn.ExitKilledByRM, "")
	}
	c.with(func() {
		if i := slices.IndexFunc(c.beats, func(beat yarn.Heartbeat) bool { return beat.Health.Report != "" }); i >= 0 {
			c.t.Errorf("the node reported %+v\n%s", c.beats[i].Health, &c.log)
		}
	})
}

func TestTheContainerThatFillsADiskFailsAlone(t *testing.T) {
	const blocks = "$LOCAL_DIRS/blockmgr-1"
	const openBlock = "mkdir " + blocks + "; exec 3>" + blocks + "/a; "
	for name, tc := range map[string]struct{ command, diagnostic string }{
		"logs":              {write(25, "<LOG_DIR>/stdout") + "sleep 60", "its logs, now cut"},
		"working directory": {write(25, "spill") + "sleep 60", "now deleted"},
		"appcache":          {openBlock + write(25, blocks+"/a") + "sleep 60", `blockmgr-1", now deleted`},
		"inodes":            {"touch {1..500}; sleep 60", "must keep 20 inodes"},
		"failed at once":    {write(25, "<LOG_DIR>/stdout") + "exit 1", "must keep 1 MB (" + diskChecker + "min-free-space-per-disk-mb)"},
		"succeeded at once": {write(25, "spill") + "exit 0", "now deleted"},
		"appcache at once":  {write(25, "$LOCAL_DIRS/spill") + "exit 1", `spill", now deleted`},
	} {
		t.Run(name, func(t *testing.T) {
			disk := t.TempDir()
			c := onSmallDisk(t, disk, "node", map[string]string{prefix + "delete.debug-delay-sec": "600"})
			m := c.master(1)
			sibling, stranger := m.holder(write(1, "$LOCAL_DIRS/kept")), c.master(2).holder(write(1, "<LOG_DIR>/stdout"))
			status := c.awaitEnd(t, m.start(shell(tc.command)))
			wantEnd(t, status, yarn.ExitExcessLogs, "has filled the disk of "+disk)
			wantEnd(t, status, yarn.ExitExcessLogs, tc.diagnostic)
			eventually(t, "its space is free", func() bool {
				bytes, inodes := diskUse(disk)
				return bytes < 3<<20 && inodes < 100
			})
			if bytes, _ := diskUse(disk); bytes < 2<<20 {
				t.Errorf("the neighbours' files have gone: %d bytes are left", bytes)
			}
			c.wantUnharmed(sibling, stranger)
		})
	}
}

func TestAWriterIsBlamedBeforeANeighbourThatHoldsMore(t *testing.T) {
	c := onSmallDisk(t, t.TempDir(), "node", nil)
	neighbour := c.master(1).holder(write(13, "data"))
	wantEnd(t, c.awaitEnd(t, c.master(2).start(shell(write(8, "data")+"sleep 60"))), yarn.ExitExcessLogs, "")
	c.wantUnharmed(neighbour)
}

func TestTheLastStrawIsNotBlamed(t *testing.T) {
	c := onSmallDisk(t, t.TempDir(), "node", nil)
	hog := c.master(1).holder(write(17.7, "data"))
	straw := c.master(2).holder(write(1.5, "data"))
	wantEnd(t, c.awaitEnd(t, hog), yarn.ExitExcessLogs, "")
	c.wantUnharmed(straw)
}

func TestLogsThatAnEndedContainerHoardsAreCutUnderAnotherName(t *testing.T) {
	disk := t.TempDir()
	c := onSmallDisk(t, disk, "node", nil)
	hog := c.master(1).start(shell(write(17.7, "<LOG_DIR>/stdout")))
	wantEnd(t, c.awaitEnd(t, hog), 0, "")
	c.wantUnharmed(c.master(2).holder(write(1.5, "data")))
	stdout := filepath.Join(disk, "node/logs", hog.Attempt.App.String(), hog.String(), "stdout")
	if exists(stdout) || !strings.Contains(read(t, stdout+".cut"), "bytes were cut here") {
		t.Error("a reader could take the cut log for the whole")
	}
}

func TestTheLogsOfAnApplicationThatFilledTheDiskGoBeforeTheNextContainer(t *testing.T) {
	c := onSmallDisk(t, t.TempDir(), "node", nil)
	m := c.master(1)
	for range 4 {
		wantEnd(t, c.awaitEnd(t, m.start(shell(write(4, "<LOG_DIR>/stdout")))), 0, "")
	}
	wantEnd(t, c.awaitEnd(t, m.start(shell(write(4, "<LOG_DIR>/stdout")))), yarn.ExitExcessLogs, "Its application holds")
	c.wantUnharmed(c.master(2).holder(write(8, "data")))
}

func TestADiskThatSomethingElseFillsBlamesNoContainer(t *testing.T) {
	disk := t.TempDir()
	c := onSmallDisk(t, disk, "node", map[string]string{diskChecker + "interval-ms": "100"})
	ended := c.master(1).start(shell(write(3, "<LOG_DIR>/stdout")))
	c.awaitEnd(t, ended)
	innocent := c.master(2).holder(write(3, "data") + "(while echo; do sleep 0.01; done ><LOG_DIR>/stdout &); ")
	ok(t, os.WriteFile(disk+"/foreign", make([]byte, 14<<20), 0o600))
	c.awaitHealth(false, "min-free-space-per-disk-mb")
	ok(t, os.Remove(disk+"/foreign"))
	c.awaitHealth(true, "")
	if bytes, _ := diskUse(disk); !isAlive(t, c, innocent) || bytes < 6<<20 {
		t.Errorf("the container lives: %v; %d bytes are left\n%s", isAlive(t, c, innocent), bytes, &c.log)
	}
}

func TestAContainerIsBlamedOnADiskThatWasMostlyFullAlready(t *testing.T) {
	disk := t.TempDir()
	c := onSmallDisk(t, disk, "node", nil)
	ok(t, os.WriteFile(disk+"/foreign", make([]byte, 16<<20), 0o600))
	wantEnd(t, c.awaitEnd(t, c.master(1).start(shell(write(4, "data")+"sleep 60"))), yarn.ExitExcessLogs, "")
	c.wantUnharmed()
}

func TestUnusedResourcesGoBeforeAnyContainer(t *testing.T) {
	for _, visibility := range []yarn.Visibility{yarn.VisibilityPrivate, yarn.VisibilityApplication} {
		disk := t.TempDir()
		c := onSmallDisk(t, disk, "node", nil)
		launch := shell("true")
		launch.Resources = fileResource(t, c.dir+"/tool", strings.Repeat("x", 8<<20))
		tool := launch.Resources["bin/tool"]
		tool.Visibility = visibility
		launch.Resources["bin/tool"] = tool
		wantEnd(t, c.awaitEnd(t, c.master(1).start(launch)), 0, "")
		c.wantUnharmed(c.master(2).holder(write(14, "data")))
		ok(t, c.stop())
	}
}

func TestAResourceThatIsTooLargeFailsItsContainer(t *testing.T) {
	disk := t.TempDir()
	c := onSmallDisk(t, disk, "node", nil)
	neighbour := c.master(2).holder(write(1, "data"))
	launch := shell("touch $DIR/ran")
	launch.Resources = fileResource(t, c.dir+"/tool", strings.Repeat("x", 25<<20))
	wantEnd(t, c.awaitEnd(t, c.master(1).start(launch)), yarn.ExitExcessLogs, "a localized resource")
	c.wantUnharmed(neighbour)
	if bytes, _ := diskUse(disk); bytes > 2<<20 || exists(c.dir+"/ran") {
		t.Errorf("%d bytes are left; it ran: %v", bytes, exists(c.dir+"/ran"))
	}
}

func TestNodesOfOneProcessShareTheirDisk(t *testing.T) {
	disk := t.TempDir()
	var nodes []*cluster
	var writers []yarn.ContainerID
	for i := range 4 {
		c := onSmallDisk(t, disk, fmt.Sprint("node", i), nil)
		c.seq = int64(100 * i)
		nodes = append(nodes, c)
		command := "(until test -e $DISK/go; do sleep 0.01; done; " + write(5, "data") + "touch $DIR/done) & "
		writers = append(writers, c.master(1).holder(command))
	}
	ok(t, os.WriteFile(disk+"/go", nil, 0o600))
	eventually(t, "a writer is ended", func() bool {
		return slices.ContainsFunc(nodes, func(c *cluster) bool { return strings.Contains(c.log.String(), "status=-109") })
	})
	for i, c := range nodes {
		eventually(t, "each has written or ended", func() bool { return exists(c.dir+"/done") || !isAlive(t, c, writers[i]) })
		c.wantUnharmed()
	}
}

func TestAContainerThatFailsOnADiskThatAnotherHasFilledIsNotCounted(t *testing.T) {
	c := onSmallDisk(t, t.TempDir(), "node", nil)
	victim := c.master(1).start(shell("touch $DIR/up; until test -e $DIR/fail; do sleep 0.01; done; exit 7"))
	eventually(t, "it runs", func() bool { return exists(c.dir + "/up") })
	ok(t, os.WriteFile(c.dir+"/big", make([]byte, 25<<20), 0o600))
	wantEnd(t, c.awaitEnd(t, c.master(2).start(shell("mv $DIR/big .; sleep 60"))), yarn.ExitExcessLogs, "")
	ok(t, os.WriteFile(c.dir+"/fail", nil, 0o600))
	status := c.awaitEnd(t, victim)
	wantEnd(t, status, yarn.ExitDisksFailed, "while another had filled the disk")
	wantEnd(t, status, yarn.ExitDisksFailed, "Exit code: 7")
}
