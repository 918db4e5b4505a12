package nm

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/opencontainers/cgroups"
	"golang.org/x/sys/unix"

	"heddle/internal/conf"
	"heddle/internal/nm/limits"
	"heddle/internal/yarn"
)

// needsController skips a test if the node has warned that it lacks a controller.
func (c *cluster) needsController(warning string) {
	if strings.Contains(c.log.String(), warning) {
		c.t.Skip("here " + warning)
	}
}

// cgroupDirs are those of the node, as it has recorded them.
func (c *cluster) cgroupDirs() []string {
	return strings.Fields(read(c.t.(*testing.T), c.dir+"/local/nmPrivate/cgroups"))
}

func TestAContainerCannotExceedItsProcessLimit(t *testing.T) {
	c := cgroupCluster(t, map[string]string{"heddle.nodemanager.container-max-processes": "20"})
	c.needsController("no limit of its own on processes")
	m := c.am(1)
	neighbour := m.sleeper()
	forks := func(n int) yarn.ContainerStatus {
		return c.awaitEnd(t, m.start(shell("sh -c '"+strings.Repeat("sleep 60 & ", n)+"' 2>/dev/null")))
	}
	if status := forks(30); status.ExitStatus == 0 || !strings.Contains(status.Diagnostics, "container-max-processes allows it 20") {
		t.Errorf("over the limit: %+v", status)
	}
	wantEnd(t, forks(15), 0, "")
	if status := c.awaitEnd(t, m.start(shell("false"))); strings.Contains(status.Diagnostics, "max-processes") || !isAlive(t, c, neighbour) {
		t.Errorf("%+v; the neighbour lives: %v", status, isAlive(t, c, neighbour))
	}
}

// The node takes no measurements here.
func TestTheKernelsPeakHasEveryProcessAndNoCache(t *testing.T) {
	c := cgroupCluster(t, nil)
	m := c.am(1)
	spike := c.awaitEnd(t, m.start(shell("dd if=/dev/zero bs=200M count=1 | dd of=/dev/null bs=200M iflag=fullblock")))
	if spike.PeakMemoryMB < 390 || spike.PeakMemoryMB > 420 {
		t.Errorf("two processes of 200 MB: %+v", spike)
	}
	var disk unix.Statfs_t
	ok(t, unix.Statfs(c.dir, &disk))
	if disk.Type == unix.TMPFS_MAGIC { // whose files are memory
		return
	}
	if writer := c.awaitEnd(t, m.start(shell("dd if=/dev/zero of=data bs=1M count=100"))); writer.ExitStatus != 0 || writer.PeakMemoryMB > 20 {
		t.Errorf("a file of 100 MB: %+v", writer)
	}
}

// The devices are stand-ins, under a major number that has no driver. An open that the cgroup allows fails for want of one.
func TestAContainerOpensOnlyItsOwnGPUs(t *testing.T) {
	devices := t.TempDir()
	for minor := range uint32(3) {
		file := fmt.Sprint(devices, "/", minor)
		err := unix.Mknod(file, unix.S_IFCHR|0o600, int(unix.Mkdev(195, minor)))
		if _, openErr := os.Open(file); err != nil || !strings.Contains(fmt.Sprint(openErr), unix.ENXIO.Error()) {
			t.Skipf("it needs root, and no real GPU: %v, %v", err, openErr)
		}
	}
	c := cgroupCluster(t, map[string]string{
		"yarn.resource-types": "yarn.io/gpu", prefix + "resource-plugins": "yarn.io/gpu",
		prefix + "resource-plugins.gpu.allowed-gpu-devices": "4:2,5:0",
	})
	c.needsController("each other's GPUs")
	m := c.am(1)
	for _, tc := range []struct {
		gpus int64
		want string
	}{{1, "[0: 2]"}, {1, "[0: 0]"}, {0, "[:]"}} {
		grant := m.grant()
		grant.Size = yarn.Resource{128, 1, tc.gpus}
		launch := shell(`bash ` + c.dir + `/probe >seen; mv seen $DIR/$CONTAINER_ID; exec sleep 60`)
		ok(t, os.WriteFile(c.dir+"/probe", []byte(`cd `+devices+`; printf [$CUDA_VISIBLE_DEVICES:
			for minor in *; do cat $minor 2>&1 | grep -q 'not permitted' || printf ' %s' $minor; done; echo ]`), 0o600), m.try(grant, launch))
		c.settled(grant.ID)
		if got := read(t, filepath.Join(c.dir, grant.ID.String())); got != tc.want {
			t.Errorf("with %d GPUs it can open %s, want %s", tc.gpus, got, tc.want)
		}
	}
}

func TestANodeThatMustIsolateGPUsDoesNotStartWithoutTheRight(t *testing.T) {
	c := newCluster(t, map[string]string{
		"yarn.resource-types": "yarn.io/gpu", prefix + "resource-plugins": "yarn.io/gpu",
		prefix + "resource-plugins.gpu.allowed-gpu-devices":   "0:0",
		prefix + "linux-container-executor.cgroups.hierarchy": "/no/such/cgroup",
	})
	ok(t, conf.Write(c.dir+"/yarn-site.xml", c.values))
	ok(t, os.WriteFile(c.dir+"/container-executor.cfg", []byte("[gpu]\nmodule.enabled=true\n"), 0o644))
	config, err := conf.Load(c.dir, nil)
	ok(t, err)
	settings, err := ParseSettings(config)
	ok(t, err)
	foreseen := settings.CheckStart(t.Context(), true).Err
	err = New(settings, c.newNode().log).Run(t.Context(), func() { t.Fatal("the node has started") })
	for _, err := range []error{foreseen, err} {
		if err == nil || !strings.Contains(err.Error(), "asks for GPUs to be isolated") {
			t.Errorf("got %v", err)
		}
	}
}

func TestTheCgroupsOfAKilledNodeAreRemoved(t *testing.T) {
	c := cgroupCluster(t, nil)
	dirs := c.cgroupDirs()
	leaveChild := func() {
		for _, dir := range dirs {
			ok(t, os.MkdirAll(dir+"/container_left", 0o755))
		}
	}
	t.Cleanup(func() {
		for _, dir := range dirs {
			ok(t, cgroups.RemovePath(dir))
		}
	})
	ok(t, c.stop())
	leaveChild()
	c.join()
	for _, dir := range dirs {
		if exists(dir + "/container_left") {
			t.Errorf("the next run has left a child in %s", dir)
		}
	}
	leaveChild()
	ok(t, limits.RemoveCgroups(c.dir+"/local"))
	for _, dir := range dirs {
		if exists(dir) {
			t.Errorf("%s is left", dir)
		}
	}
}
