package nm

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/opencontainers/cgroups"
	"golang.org/x/sys/unix"

	"heddle/internal/yarn"
)

// TestMain lets a container run this program as a hog: HOG is a way to map memory, and a number of megabytes.
func TestMain(m *testing.M) {
	var how string
	var size int
	if n, _ := fmt.Sscan(os.Getenv("HOG"), &how, &size); n < 2 {
		os.Exit(m.Run())
	}
	fd, flags := -1, syscall.MAP_ANON|syscall.MAP_PRIVATE
	if how == "file" {
		fd, _ = syscall.Open("data", syscall.O_CREAT|syscall.O_RDWR, 0o600)
		_ = syscall.Ftruncate(fd, int64(size)<<20)
		flags = syscall.MAP_SHARED
	}
	memory, err := syscall.Mmap(fd, 0, size<<20, syscall.PROT_READ|syscall.PROT_WRITE, flags)
	if err != nil {
		panic(err)
	}
	for i := 0; i < len(memory) && how != "reserve"; i += 4096 {
		if memory[i] == 0 && how != "file" {
			memory[i] = 1
		}
	}
	if how != "briefly" {
		_ = os.WriteFile(os.ExpandEnv("$DIR/$CONTAINER_ID"), fmt.Append(nil, os.Getpid()), 0o600)
		time.Sleep(time.Minute)
	}
}

func hog(how string, mb int) string { return fmt.Sprintf("HOG='%s %d' %s", how, mb, self) }

var self, _ = os.Executable()

func (m am) startSized(mb int64, command string) yarn.ContainerID {
	grant := m.grant()
	grant.Size = yarn.Size(mb, 1)
	ok(m.c.t, m.try(grant, shell(command)))
	return grant.ID
}

// settled waits until a container has taken its memory, and fails if it has ended instead.
func (c *cluster) settled(id yarn.ContainerID) yarn.ContainerID {
	c.t.Helper()
	c.await(c.t, id.String()+" has its memory", func() bool {
		if status, ended := c.ended[id]; ended {
			c.t.Fatalf("ended early: %+v", status)
		}
		return exists(filepath.Join(c.dir, id.String()))
	})
	return id
}

// survives shows that a container lives through several measurements, by starting another that takes as many to be
// killed.
func (m am) survives(id yarn.ContainerID) {
	m.c.t.Helper()
	m.c.settled(id)
	if status := m.c.awaitEnd(m.c.t, m.startSized(64, hog("touch", 100))); status.ExitStatus != yarn.ExitPhysicalMemory {
		m.c.t.Errorf("the greedy one ended with %+v", status)
	}
	m.c.respond(m.c.t, yarn.NodeHeartbeatResponse{ContainersToCleanup: []yarn.ContainerID{id}})
	wantEnd(m.c.t, m.c.awaitEnd(m.c.t, id), yarn.ExitKilledByRM, "")
}

// cgroupCluster has its cgroup below the test's own, and removes it. Only the kernel is quick enough to enforce anything.
func cgroupCluster(t testing.TB, more map[string]string) *cluster {
	if cgroups.IsCgroup2UnifiedMode() {
		t.Skip("in cgroup v2, the test would have to leave the cgroup that it shares with its caller")
	}
	values := map[string]string{"heddle.nodemanager.own-cgroup": "true", prefix + "container-monitor.interval-ms": "3600000"}
	maps.Copy(values, more)
	c := startCluster(t, values)
	if log := c.log.String(); !strings.Contains(log, "limited by cgroups") {
		if !strings.Contains(log, "cannot use cgroups") {
			t.Fatalf("no word of cgroups in %s", log)
		}
		t.Skip("this user may not make cgroups")
	}
	return c
}

func bothWays(t *testing.T, test func(*testing.T, *cluster)) {
	t.Run("watched", func(t *testing.T) { test(t, watchedCluster(t, nil)) })
	t.Run("cgroup", func(t *testing.T) { test(t, cgroupCluster(t, nil)) })
}

func TestAContainerOverItsMemoryDiesAndItsNeighbourLives(t *testing.T) {
	bothWays(t, func(t *testing.T, c *cluster) {
		m := c.am(1)
		neighbour := c.settled(m.startSized(256, hog("touch", 100)))
		status := c.awaitEnd(t, m.startSized(128, hog("touch", 200)))
		wantEnd(t, status, yarn.ExitPhysicalMemory, "beyond the 'PHYSICAL' memory limit")
		asSparkReads := regexp.MustCompile(`[0-9.]+ [KMG]B of 128 MB physical memory used`)
		if !asSparkReads.MatchString(status.Diagnostics) || status.PeakMemoryMB < 128 || !isAlive(t, c, neighbour) {
			t.Errorf("%+v; the neighbour lives: %v", status, isAlive(t, c, neighbour))
		}
	})
}

func TestTheMemoryOfADaemonCounts(t *testing.T) {
	c := watchedCluster(t, nil)
	id := c.am(1).startSized(64, "(HOG='touch 100' setsid "+self+" &); sleep 60")
	wantEnd(t, c.awaitEnd(t, id), yarn.ExitPhysicalMemory, `"nm.test", holds`)
}

func TestSharedReservedAndCachedMemoryIsNoReasonToKill(t *testing.T) {
	const forks = `printf -v big %20000000s; for i in {1..12}; do (sleep 60; :) & done; touch $DIR/$CONTAINER_ID; wait`
	bothWays(t, func(t *testing.T, c *cluster) {
		m := c.am(1)
		m.survives(m.startSized(160, forks))
		m.survives(m.startSized(128, hog("reserve", 1024)))
		var disk unix.Statfs_t
		ok(t, unix.Statfs(c.dir, &disk))
		if disk.Type != unix.TMPFS_MAGIC { // whose files are memory
			m.survives(m.startSized(128, hog("file", 200)))
		}
	})
}

func TestTheChecksThatSettingsSwitch(t *testing.T) {
	c := watchedCluster(t, map[string]string{
		prefix + "pmem-check-enabled": "false", prefix + "vmem-check-enabled": "true", prefix + "vmem-pmem-ratio": "32",
	})
	m := c.am(1)
	over := m.startSized(16, `printf -v big %20000000s; sleep 60; :`)
	c.await(t, "it is seen over its limit", func() bool { return c.peakOf(over) > 16 })
	wantEnd(t, c.awaitEnd(t, m.startSized(16, hog("reserve", 1024))), yarn.ExitVirtualMemory, "of 512 MB virtual memory used")
	c.respond(t, yarn.NodeHeartbeatResponse{ContainersToCleanup: []yarn.ContainerID{over}})
	wantEnd(t, c.awaitEnd(t, over), yarn.ExitKilledByRM, "")
}

func TestHeartbeatsCarryRealUse(t *testing.T) {
	c := watchedCluster(t, map[string]string{prefix + "container-monitor.interval-ms": "50"})
	m := c.am(1)
	ids := []yarn.ContainerID{m.startSized(256, hog("touch", 100)), m.start(shell("while :; do :; done"))}
	c.await(t, "the use shows", func() bool {
		node, containers := c.lastRequest().NodeUse, c.lastRequest().ContainersUse
		return containers.MemoryMB >= 100 && containers.MemoryMB < 200 && containers.CPU > 0 && node.MemoryMB >= 100 && node.CPU > 0
	})
	c.respond(t, yarn.NodeHeartbeatResponse{ContainersToCleanup: ids})
	if peak := c.awaitEnd(t, ids[0]).PeakMemoryMB; peak < 90 || peak > 200 {
		t.Errorf("the peak is %d MB, want a little over 100", peak)
	}
	c.await(t, "the use has gone", func() bool { return c.lastRequest().ContainersUse == yarn.Utilization{} })
}

func TestHeartbeatsCarryEachContainersUse(t *testing.T) {
	c := watchedCluster(t, map[string]string{prefix + "container-monitor.interval-ms": "50"})
	m := c.am(1)
	ids := []yarn.ContainerID{m.startSized(256, hog("touch", 100)), m.start(shell("while :; do :; done"))}
	use := map[yarn.ContainerID]yarn.ContainerUse{}
	c.await(t, "the use of running containers shows", func() bool {
		for _, request := range c.requests {
			for _, status := range request.Containers {
				if status.Use != nil {
					use[status.ID] = *status.Use
				}
			}
		}
		large := use[ids[0]]
		return large.MemoryMBMillis > 50*large.Millis && use[ids[1]].CPUMillis > 0
	})
	c.respond(t, yarn.NodeHeartbeatResponse{ContainersToCleanup: ids})
	large, busy := c.awaitEnd(t, ids[0]).Use, c.awaitEnd(t, ids[1]).Use
	if large.Millis < use[ids[0]].Millis || large.MemoryMBMillis > 200*large.Millis || busy.CPUMillis > busy.Millis+100 {
		t.Errorf("100 MB have come to %+v, and one busy process to %+v", large, busy)
	}
}

func TestThePeakOfAContainerThatWasNeverMeasured(t *testing.T) {
	var own syscall.Rusage
	ok(t, syscall.Getrusage(syscall.RUSAGE_SELF, &own))
	c, size := watchedCluster(t, map[string]string{prefix + "container-monitor.interval-ms": "3600000"}), own.Maxrss>>10+50
	m := c.am(1)
	large, small := c.awaitEnd(t, m.start(shell(hog("briefly", int(size))))), c.awaitEnd(t, m.start(shell("true")))
	if large.PeakMemoryMB < size || large.PeakMemoryMB > size+100 || small.PeakMemoryMB > 5 {
		t.Errorf("peaks of %d and %d MB, want about %d and 0", large.PeakMemoryMB, small.PeakMemoryMB, size)
	}
}

func TestAPeakBetweenMeasurementsIsNotMissed(t *testing.T) {
	var own syscall.Rusage
	ok(t, syscall.Getrusage(syscall.RUSAGE_SELF, &own))
	c, size := watchedCluster(t, map[string]string{prefix + "container-monitor.interval-ms": "500"}), own.Maxrss>>10+50
	if peak := c.awaitEnd(t, c.am(1).start(shell("sleep 1.1; "+hog("briefly", int(size))))).PeakMemoryMB; peak < size {
		t.Errorf("the peak is %d MB, want %d or more", peak, size)
	}
}

func resized(id yarn.ContainerID, mb int64, version int32) yarn.NodeHeartbeatResponse {
	return yarn.NodeHeartbeatResponse{Resized: []yarn.Container{{ID: id, Size: yarn.Size(mb, 2), Version: version}}}
}

func TestAResizeMovesTheLimit(t *testing.T) {
	c := watchedCluster(t, nil)
	m := c.am(1)
	id := m.startSized(64, "until test -e $DIR/go; do sleep 0.01; done; "+hog("touch", 100))
	c.respond(t, resized(id, 256, 2))
	c.respond(t, resized(id, 32, 1)) // late
	ok(t, os.WriteFile(c.dir+"/go", nil, 0o600))
	c.settled(id)
	c.await(t, "it is seen over its first limit", func() bool { return c.peakOf(id) >= 100 })
	c.respond(t, resized(id, 80, 3))
	status := c.awaitEnd(t, id)
	wantEnd(t, status, yarn.ExitPhysicalMemory, "of 80 MB")
	if status.Size != yarn.Size(80, 2) {
		t.Errorf("its size is %v", status.Size)
	}
}

func TestACgroupFromLaunchToRemoval(t *testing.T) {
	c := cgroupCluster(t, map[string]string{prefix + "linux-container-executor.cgroups.strict-resource-usage": "true", keyVCores: "1000"})
	// This child drops both the session and the mark.
	id := c.settled(c.am(1).startSized(128, "(ulimit -S -x unlimited; HOG='touch 1' setsid "+self+" &); sleep 60"))
	var pid string
	eventually(t, "the pid is written", func() bool { pid = read(t, c.dir+"/"+id.String()); return pid != "" })
	paths, err := cgroups.ParseCgroupFile("/proc/" + pid + "/cgroup")
	ok(t, err)
	dir := func(controller string) string {
		own, err := cgroups.GetOwnCgroupPath(controller)
		ok(t, err)
		return filepath.Join(own, filepath.Base(filepath.Dir(paths[controller])), id.String())
	}
	limits := func() string {
		return read(t, dir("memory")+"/memory.limit_in_bytes") + " " + read(t, dir("cpu")+"/cpu.shares")
	}
	if got, quota := limits(), read(t, dir("cpu")+"/cpu.cfs_quota_us"); got != "134217728 1024" || quota == "-1" {
		t.Errorf("limits %s, quota %s", got, quota)
	}
	c.respond(t, resized(id, 256, 1))
	eventually(t, "the limits move", func() bool { return limits() == "268435456 2048" })

	c.respond(t, yarn.NodeHeartbeatResponse{ContainersToCleanup: []yarn.ContainerID{id}})
	c.awaitEnd(t, id)
	if exists(dir("memory")) || exists(dir("cpu")) { // which only an empty cgroup allows
		t.Errorf("the cgroup is left:\n%s", &c.log)
	}
	ok(t, c.stop())
	if exists(filepath.Dir(dir("memory"))) || exists(filepath.Dir(dir("cpu"))) {
		t.Error("the node's cgroup is left")
	}
}

// BenchmarkContainersInCgroups is BenchmarkContainers with a cgroup for each, if this user may make them.
func BenchmarkContainersInCgroups(b *testing.B) { runMany(b, cgroupCluster(b, nil)) }
