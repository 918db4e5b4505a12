package nm

import (
	"os"
	"testing"

	"heddle/internal/yarn"
)

func TestAContainerThatLogsTooMuchIsEnded(t *testing.T) {
	const monitor = prefix + "container-log-monitor."
	c := startCluster(t, map[string]string{
		monitor + "enable": "true", monitor + "interval-ms": "10", keyLogDirs: t.TempDir() + "," + t.TempDir(),
		monitor + "dir-size-limit-bytes": "1000", monitor + "total-size-limit-bytes": "1500",
	})
	m := c.am(1)
	silent := m.sleeper()
	oneLog := m.start(shell("printf %1001s ><LOG_DIR>/stdout; sleep 60"))
	wantEnd(t, c.awaitEnd(t, oneLog), yarn.ExitExcessLogs, "dir-size-limit-bytes allows 1000")
	spread := m.start(shell(`printf %800s >${LOG_DIRS%,*}/out; printf %800s >${LOG_DIRS#*,}/out; sleep 60`))
	wantEnd(t, c.awaitEnd(t, spread), yarn.ExitExcessLogs, "hold 1600 bytes")
	if !isAlive(t, c, silent) {
		t.Error("the container that logs nothing has died")
	}
}

func TestAvailableMemoryFollowsTheSizesOfTheNodeAndOfItsContainers(t *testing.T) {
	c := startCluster(t, map[string]string{keyMemory: "1024"})
	m := c.am(1)
	first := m.sleeper()
	for _, response := range []yarn.NodeHeartbeatResponse{
		{Size: yarn.Size(2048, 8)},
		{Resized: []yarn.Container{{ID: first, Size: yarn.Size(512, 1), Version: 1}}, Size: yarn.Size(1536, 8)},
	} {
		c.respond(t, yarn.NodeHeartbeatResponse{Size: yarn.Size(1536, 8)})
		held := m.start(shell("test -e $DIR/fits"))
		c.respond(t, yarn.NodeHeartbeatResponse{})
		ok(t, os.WriteFile(c.dir+"/fits", nil, 0o600))
		c.respond(t, response)
		wantEnd(t, c.awaitEnd(t, held), 0, "")
		ok(t, os.Remove(c.dir+"/fits"))
	}
}

func TestANewResourceManagerDoesNotKnowOfAResize(t *testing.T) {
	c := startCluster(t, nil)
	m := c.am(1)
	m.sleeper()
	c.respond(t, yarn.NodeHeartbeatResponse{Size: yarn.Size(1024, 1)})
	c.respond(t, yarn.NodeHeartbeatResponse{Action: yarn.NodeActionResync})
	m.sleeper() // which fits only in the registered size
}
