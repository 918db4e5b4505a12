package nm

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"heddle/internal/yarn"
)

// A small disk keeps a twentieth of each free, so 19 MB or 380 files fill it.
const (
	smallDiskBytes  = 20 << 20
	smallDiskInodes = 400
)

// diskReadings is held while a small disk is read.
var diskReadings sync.RWMutex

// atOnce makes several writes look like one to the nodes on small disks.
func atOnce(writes func()) {
	diskReadings.Lock()
	defer diskReadings.Unlock()
	writes()
}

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
			diskReadings.RLock()
			defer diskReadings.RUnlock()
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
func (m am) holder(command string) yarn.ContainerID {
	m.c.t.Helper()
	id := m.start(shell(command + "echo $$ >$DIR/pid && mv $DIR/pid $DIR/$CONTAINER_ID; exec sleep 60"))
	eventually(m.c.t, id.String()+" has written", func() bool { return exists(filepath.Join(m.c.dir, id.String())) })
	return id
}

// wantUnharmed checks that the node takes containers, has never been unhealthy, and still runs the neighbours.
func (c *cluster) wantUnharmed(neighbours ...yarn.ContainerID) {
	c.t.Helper()
	wantEnd(c.t, c.awaitEnd(c.t, c.am(9).start(shell("true"))), 0, "")
	c.respond(c.t, yarn.NodeHeartbeatResponse{ContainersToCleanup: neighbours})
	for _, id := range neighbours {
		wantEnd(c.t, c.awaitEnd(c.t, id), yarn.ExitKilledByRM, "")
	}
	c.with(func() {
		if i := slices.IndexFunc(c.requests, func(request yarn.NodeHeartbeatRequest) bool { return request.Health.Report != "" }); i >= 0 {
			c.t.Errorf("the node reported %+v\n%s", c.requests[i].Health, &c.log)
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
			m := c.am(1)
			sibling, stranger := m.holder(write(1, "$LOCAL_DIRS/kept")), c.am(2).holder(write(1, "<LOG_DIR>/stdout"))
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
	neighbour := c.am(1).holder(write(13, "data"))
	wantEnd(t, c.awaitEnd(t, c.am(2).start(shell(write(8, "data")+"sleep 60"))), yarn.ExitExcessLogs, "")
	c.wantUnharmed(neighbour)
}

func TestASmallLastWriterIsNotBlamed(t *testing.T) {
	c := onSmallDisk(t, t.TempDir(), "node", nil)
	hog := c.am(1).holder(write(17.7, "data"))
	lastWriter := c.am(2).holder(write(1.5, "data"))
	wantEnd(t, c.awaitEnd(t, hog), yarn.ExitExcessLogs, "")
	c.wantUnharmed(lastWriter)
}

func TestLargeLogsOfAnEndedContainerAreCutUnderAnotherName(t *testing.T) {
	disk := t.TempDir()
	c := onSmallDisk(t, disk, "node", nil)
	hog := c.am(1).start(shell(write(17.7, "<LOG_DIR>/stdout")))
	wantEnd(t, c.awaitEnd(t, hog), 0, "")
	c.wantUnharmed(c.am(2).holder(write(1.5, "data")))
	stdout := filepath.Join(disk, "node/logs", hog.Attempt.App.String(), hog.String(), "stdout")
	if exists(stdout) || !strings.Contains(read(t, stdout+".cut"), "bytes were cut here") {
		t.Error("a reader could take the cut log for the whole")
	}
}

func TestTheLogsOfAnApplicationThatFilledTheDiskGoBeforeTheNextContainer(t *testing.T) {
	c := onSmallDisk(t, t.TempDir(), "node", nil)
	m := c.am(1)
	for range 4 {
		wantEnd(t, c.awaitEnd(t, m.start(shell(write(4, "<LOG_DIR>/stdout")))), 0, "")
	}
	wantEnd(t, c.awaitEnd(t, m.start(shell(write(4, "<LOG_DIR>/stdout")))), yarn.ExitExcessLogs, "Its application holds")
	c.wantUnharmed(c.am(2).holder(write(8, "data")))
}

func TestADiskThatSomethingElseFillsBlamesNoContainer(t *testing.T) {
	disk := t.TempDir()
	c := onSmallDisk(t, disk, "node", map[string]string{diskChecker + "interval-ms": "100"})
	ended := c.am(1).start(shell(write(3, "<LOG_DIR>/stdout")))
	c.awaitEnd(t, ended)
	innocent := c.am(2).holder(write(3, "data") + "(while echo; do sleep 0.01; done ><LOG_DIR>/stdout &); ")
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
	wantEnd(t, c.awaitEnd(t, c.am(1).start(shell(write(4, "data")+"sleep 60"))), yarn.ExitExcessLogs, "")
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
		wantEnd(t, c.awaitEnd(t, c.am(1).start(launch)), 0, "")
		c.wantUnharmed(c.am(2).holder(write(14, "data")))
		ok(t, c.stop())
	}
}

func TestAResourceThatIsTooLargeFailsItsContainer(t *testing.T) {
	disk := t.TempDir()
	c := onSmallDisk(t, disk, "node", nil)
	neighbour := c.am(2).holder(write(1, "data"))
	launch := shell("touch $DIR/ran")
	launch.Resources = fileResource(t, c.dir+"/tool", strings.Repeat("x", 25<<20))
	wantEnd(t, c.awaitEnd(t, c.am(1).start(launch)), yarn.ExitExcessLogs, "a localized resource")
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
		writers = append(writers, c.am(1).holder(command))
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
	victim := c.am(1).start(shell("touch $DIR/up; until test -e $DIR/fail; do sleep 0.01; done; exit 7"))
	eventually(t, "it runs", func() bool { return exists(c.dir + "/up") })
	ok(t, os.WriteFile(c.dir+"/big", make([]byte, 25<<20), 0o600))
	wantEnd(t, c.awaitEnd(t, c.am(2).start(shell("mv $DIR/big .; sleep 60"))), yarn.ExitExcessLogs, "")
	ok(t, os.WriteFile(c.dir+"/fail", nil, 0o600))
	status := c.awaitEnd(t, victim)
	wantEnd(t, status, yarn.ExitDisksFailed, "while another had filled the disk")
	wantEnd(t, status, yarn.ExitDisksFailed, "Exit code: 7")
}

// An AM that ended with DISKS_FAILED would not use up an attempt, so its application could fill disks without end.
func TestAnAMsFailureCountsIfItsOwnApplicationFilledTheDisk(t *testing.T) {
	c := onSmallDisk(t, t.TempDir(), "node", nil)
	startAM := func(m am) yarn.ContainerID {
		grant := m.grant()
		grant.AM = true
		ok(t, m.try(grant, shell("touch $DIR/$CONTAINER_ID; until test -e $DIR/fail; do sleep 0.01; done; exit 11")))
		eventually(t, "it runs", func() bool { return exists(filepath.Join(c.dir, grant.ID.String())) })
		return grant.ID
	}
	own := startAM(c.am(1))
	other := startAM(c.am(2))
	ok(t, os.WriteFile(c.dir+"/big", make([]byte, 25<<20), 0o600))
	wantEnd(t, c.awaitEnd(t, c.am(1).start(shell("mv $DIR/big .; sleep 60"))), yarn.ExitExcessLogs, "")
	ok(t, os.WriteFile(c.dir+"/fail", nil, 0o600))
	wantEnd(t, c.awaitEnd(t, own), 11, "while another had filled the disk")
	wantEnd(t, c.awaitEnd(t, other), yarn.ExitDisksFailed, "while another had filled the disk")
}

func TestAContainerIsBlamedOnADiskThatWasJustAboveItsFloor(t *testing.T) {
	for name, earlier := range map[string]bool{"from the start": false, "since the last container": true} {
		t.Run(name, func(t *testing.T) {
			disk := t.TempDir()
			c := onSmallDisk(t, disk, "node", nil)
			if earlier {
				c.wantUnharmed()
			}
			used, _ := diskUse(disk)
			ok(t, os.WriteFile(disk+"/foreign", make([]byte, smallDiskBytes-used-1700<<10), 0o600))
			status := c.awaitEnd(t, c.am(1).start(shell(write(1.5, "data")+"sleep 10")))
			wantEnd(t, status, yarn.ExitExcessLogs, "Files that are no application's take 18.")
			c.wantUnharmed()
		})
	}
}

func TestOfTwoBusyWritersTheOneThatHoldsMoreIsBlamed(t *testing.T) {
	disk := t.TempDir()
	c := onSmallDisk(t, disk, "node", nil)
	hog := c.am(1).holder(write(13, "data") + "ln -s $PWD $DIR/hog; ")
	modest := c.am(2).holder("ln -s $PWD $DIR/modest; ")
	c.wantUnharmed()
	atOnce(func() {
		ok(t, os.WriteFile(c.dir+"/hog/more", make([]byte, 3<<20), 0o600))
		ok(t, os.WriteFile(c.dir+"/modest/more", make([]byte, 3500<<10), 0o600))
	})
	wantEnd(t, c.awaitEnd(t, hog), yarn.ExitExcessLogs, "")
	c.wantUnharmed(modest)
}

func TestAResourceThatWasCachedAlreadyIsNotGrowth(t *testing.T) {
	disk := t.TempDir()
	c := onSmallDisk(t, disk, "node", nil)
	launch := shell("true")
	launch.Resources = fileResource(t, c.dir+"/tool", strings.Repeat("x", 8<<20))
	tool := launch.Resources["bin/tool"]
	tool.Visibility = yarn.VisibilityPrivate
	launch.Resources["bin/tool"] = tool
	wantEnd(t, c.awaitEnd(t, c.am(1).start(launch)), 0, "")
	yesterday := time.Now().Add(-24 * time.Hour)
	ok(t, filepath.WalkDir(disk+"/node/local/usercache/alice/filecache", func(path string, _ fs.DirEntry, err error) error {
		return cmp.Or(err, os.Chtimes(path, yesterday, yesterday))
	}))
	c.am(1).holder(write(5, "data"))
	c.wantUnharmed() // the node has now counted, while the resource was idle

	launch.Command = []string{"touch $DIR/up; sleep 60"}
	innocent := c.am(2).start(launch)
	eventually(t, "it runs", func() bool { return exists(c.dir + "/up") })
	ok(t, os.WriteFile(c.dir+"/big", make([]byte, 6500<<10), 0o600))
	ok(t, os.Rename(c.dir+"/big", disk+"/foreign"))
	eventually(t, "the node has judged", func() bool {
		return strings.Contains(c.log.String(), "out of use") || strings.Contains(c.log.String(), "has filled a disk")
	})
	c.respond(t, yarn.NodeHeartbeatResponse{ContainersToCleanup: []yarn.ContainerID{innocent}})
	wantEnd(t, c.awaitEnd(t, innocent), yarn.ExitKilledByRM, "")
}
