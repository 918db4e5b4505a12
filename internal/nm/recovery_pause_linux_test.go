package nm

import (
	"strconv"
	"strings"
	"syscall"
	"testing"

	"heddle/internal/yarn"
)

func TestARestartedNodeResumesAContainerThatItLeftPaused(t *testing.T) {
	c := recoveringCluster(t, nil)
	id, release := c.am(1).waiter(yarn.ContainerLaunchContext{}, "exit 7")
	c.restart(func() {
		wrapper := strings.TrimSpace(read(t, c.record(id, ".pid")))
		group, err := strconv.Atoi(wrapper)
		ok(t, err)
		ok(t, syscall.Kill(-group, syscall.SIGSTOP))
		eventually(t, "it is paused", func() bool { return isStopped(wrapper) })
	})
	release()
	wantEnd(t, c.awaitEnd(t, id), 7, "")
}
