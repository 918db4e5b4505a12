package nm

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"heddle/internal/conf"
	"heddle/internal/yarn"
)

// withGPUs starts a container that shows its devices in a file, and stays.
func (m am) withGPUs(n int64) yarn.ContainerID {
	grant, launch := m.grant(), shell(`echo "[${CUDA_VISIBLE_DEVICES-unset}]" >seen; mv seen $DIR/$CONTAINER_ID; exec sleep 60`)
	grant.Size, launch.Env = yarn.Resource{128, 1, n}, map[string]string{"CUDA_VISIBLE_DEVICES": "mine"}
	ok(m.c.t, m.try(grant, launch))
	return grant.ID
}

func wantDevices(t *testing.T, c *cluster, id yarn.ContainerID, want string) {
	t.Helper()
	path := filepath.Join(c.dir, id.String())
	eventually(t, id.String()+" runs", func() bool { return exists(path) })
	if got := read(t, path); got != "["+want+"]" {
		t.Errorf("%s sees %s, want [%s]", id, got, want)
	}
}

func TestNoTwoLiveContainersHaveTheSameGPU(t *testing.T) {
	c := recoveringCluster(t, map[string]string{
		"yarn.resource-types": "yarn.io/gpu", prefix + "resource-plugins": "yarn.io/gpu",
		prefix + "resource-plugins.gpu.allowed-gpu-devices": "1:0,4:1,6:2",
	})
	two := c.am(1).withGPUs(2)
	wantDevices(t, c, two, "1,4")
	c.restart(func() {})
	m := c.am(1)
	wantDevices(t, c, m.withGPUs(1), "6")
	waiting := m.withGPUs(1)
	wantDevices(t, c, m.withGPUs(0), "")
	wantEnd(t, c.awaitEnd(t, m.withGPUs(4)), exitNotLaunched, "has 3")
	if exists(c.logDir(waiting)) {
		t.Error("a container has started without a free device")
	}
	c.respond(t, yarn.NodeHeartbeatResponse{ContainersToCleanup: []yarn.ContainerID{two}})
	wantDevices(t, c, waiting, "1")
	c.with(func() {
		if size := c.registrations[0].Size; size[yarn.FirstCustom] != 3 {
			t.Errorf("registered %v", size[:])
		}
	})
}

func TestAContainersUseHasItsOwnGPUs(t *testing.T) {
	program := filepath.Join(t.TempDir(), "nvidia-smi")
	ok(t, os.WriteFile(program, []byte(`#!/bin/sh
echo '<nvidia_smi_log>'
printf '<gpu><utilization><gpu_util>%s</gpu_util></utilization></gpu>' '100 %' '50 %' N/A
echo '</nvidia_smi_log>'`), 0o700))
	c := startCluster(t, map[string]string{
		"yarn.resource-types": "yarn.io/gpu", prefix + "resource-plugins": "yarn.io/gpu",
		prefix + "resource-plugins.gpu.path-to-discovery-executables": program, "heddle.nodemanager.gpu-monitor.interval-ms": "100",
	})
	m := c.am(1)
	two := m.withGPUs(2)
	wantDevices(t, c, two, "0,1")
	unmeasured := m.withGPUs(1)
	wantDevices(t, c, unmeasured, "2")
	c.await(t, "the GPUs are measured", func() bool {
		return slices.ContainsFunc(c.requests, func(r yarn.NodeHeartbeatRequest) bool {
			return slices.ContainsFunc(r.Containers, func(s yarn.ContainerStatus) bool { return s.Use != nil && s.Use.GPUMillis > 500 })
		})
	})
	c.respond(t, yarn.NodeHeartbeatResponse{ContainersToCleanup: []yarn.ContainerID{two, unmeasured}})
	if use := c.awaitEnd(t, two).Use; 100*use.GPUBusyMillis/use.GPUMillis < 74 || 100*use.GPUBusyMillis/use.GPUMillis > 75 {
		t.Errorf("a GPU that is always busy and one that is half busy come to %+v", use)
	}
	if use := c.awaitEnd(t, unmeasured).Use; use != nil && use.GPUMillis > 0 {
		t.Errorf("a GPU that does not say comes to %+v", use)
	}
}

func TestANodeWithoutGPUsLeavesTheVariableAlone(t *testing.T) {
	c := startCluster(t, map[string]string{"yarn.resource-types": "yarn.io/gpu"})
	wantDevices(t, c, c.am(1).withGPUs(0), "mine")
}

func TestCustomTypesComeFromTheNodesOwnFile(t *testing.T) {
	dir := t.TempDir()
	ok(t, conf.Write(dir+"/resource-types.xml", map[string]string{"yarn.resource-types": "licences,yarn.io/gpu"}),
		conf.Write(dir+"/node-resources.xml", map[string]string{keyResourceType + "licences": "5", keyResourceType + "yarn.io/gpu": "2"}))
	c, err := conf.Load(dir, nil)
	ok(t, err)
	s, err := ParseSettings(c)
	ok(t, err, s.findGPUs(t.Context(), nil))
	if s.size != (yarn.Resource{8192, 8, 5, 2}) || s.devices.Count != 2 {
		t.Errorf("the size is %v, with %+v", s.size[:], s.devices)
	}
}
