package nm

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	rt "heddle/internal/registry/registrytest"
	"heddle/internal/yarn"
)

func TestAnOwnersContainerIsLaunchedAgainAsItsOwner(t *testing.T) {
	c := tidyAtEnd(ownersCluster(t, recoverable(t, nil)))
	launch := version(t, "a")
	launch.Command = []string{"/usr/bin/id -G >><LOG_DIR>/launches; exec sleep 60"}
	id := c.am(1).start(launch)
	const groups = "61005 61006"
	c.am(1).awaitLaunches(id, groups)
	c.restart(func() {})
	m := c.am(1)
	resources := resourceNamed(t, "lib/late")
	resources["private"] = fileResource(t, c.dir+"/roots", "secret")["bin/tool"]
	ok(t, m.localize(id, resources))
	m.awaitResources(id, "bin/tool:COMPLETED lib/late:COMPLETED private:FAILED")
	if dir, copied := ownerOf(t, c.workDir(id)+"/lib"), ownerOf(t, c.workDir(id)+"/lib/late"); dir != 61001 || copied != 61001 {
		t.Errorf("the link's directory is %d's, and the copy %d's", dir, copied)
	}
	ok(t, m.Restart(t.Context(), id))
	m.awaitLaunches(id, groups+" "+groups)
}

func TestAContainerIsLaunchedAgainInItsCgroup(t *testing.T) {
	c := cgroupCluster(t, map[string]string{keyMinRetryInterval: "0"})
	launch := shell("cat /proc/self/cgroup ><LOG_DIR>/stderr; exit 1")
	id := c.am(1).start(withRetry(launch, yarn.ContainerRetryContext{Policy: yarn.RetryOnAllErrors, MaxRetries: 2}))
	end := c.awaitEnd(t, id)
	wantEnd(t, end, 1, "Retry 2")
	wantEnd(t, end, 1, "/"+id.String())
	ok(t, c.stop())
	if strings.Contains(c.log.String(), "cannot remove a cgroup") {
		t.Error(c.log.String())
	}
}

func TestAContainerChangesItsImage(t *testing.T) {
	withEachRuntime(t, func(t *testing.T, program string) {
		c := newImageCluster(t, program, recoverable(t, nil))
		c.join()
		tidyAtEnd(c.cluster)
		c.push("app:2", rt.File("version", "2"))
		const command = "echo $(cat /version) >><LOG_DIR>/launches; until cp late /shared; do sleep 0.02; done; exec sleep 60"
		m := c.am(1)
		id := m.start(c.inImage(command))
		m.awaitLaunches(id, "1")
		late := resourceNamed(t, "late")["late"]
		late.Visibility = yarn.VisibilityPrivate
		ok(t, m.localize(id, map[string]yarn.LocalResource{"late": late}))
		eventually(t, "the container reads its late resource", func() bool { return exists(filepath.Join(c.shared, "late")) })

		ok(t, m.reinitialize(id, c.inImage(command, "IMAGE="+c.registry.Host+"/app:3"), true))
		m.awaitDiagnostics(id, "cannot use the image")
		ok(t, m.reinitialize(id, c.inImage(command, "IMAGE="+c.registry.Host+"/app:2"), false))
		m.awaitLaunches(id, "1 2")
		ok(t, m.Restart(t.Context(), id))
		m.awaitLaunches(id, "1 2 2")
		c.restart(func() { c.push("app:1", rt.File("version", "changed")) })
		m = c.am(1)
		ok(t, m.Rollback(t.Context(), id))
		m.awaitLaunches(id, "1 2 2 1")

		ok(t, m.reinitialize(id, c.inImage("touch /shared/$CONTAINER_ID; exec sleep 60", "CONTAINER_NETWORK=none"), true))
		ok(t, os.Remove(c.awaitStart(id)))
		if _, address := m.status(id); address.IPs != nil {
			t.Errorf("without a network it has the address %+v", address)
		}
		_, err := m.Stop(t.Context(), []yarn.ContainerID{id})
		ok(t, err)
		wantEnd(t, c.awaitEnd(t, id), yarn.ExitKilledByAM, "")
		c.wantNothingLeft()
	})
}
