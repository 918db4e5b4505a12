package nm

import (
	"testing"

	"heddle/internal/yarn"
)

func signalOrder(id yarn.ContainerID, signal yarn.Signal) yarn.NodeHeartbeatResponse {
	return yarn.NodeHeartbeatResponse{Signals: []yarn.ContainerSignal{{ID: id, Signal: signal}}}
}

func TestAShutdownSignalEndsAContainerThatHasNoProcessYet(t *testing.T) {
	c := startCluster(t, map[string]string{keyMemory: "1024"})
	m := c.am(1)
	first := m.sleeper()
	const mark = "touch $DIR/ran"
	byRM, byAM, notStarted := m.start(shell(mark)), m.start(shell(mark)), m.grant()

	c.respond(t, signalOrder(byRM, yarn.SignalForceful))
	ok(t, m.Signal(t.Context(), yarn.ContainerSignal{ID: byAM, Signal: yarn.SignalGraceful}))
	c.respond(t, signalOrder(notStarted.ID, yarn.SignalForceful))
	c.respond(t, yarn.NodeHeartbeatResponse{ContainersToCleanup: []yarn.ContainerID{first}})
	ok(t, m.try(notStarted, shell(mark)))

	wantEnd(t, c.awaitEnd(t, byRM), 137, "FORCEFUL_SHUTDOWN before its process had started")
	wantEnd(t, c.awaitEnd(t, byAM), 143, "GRACEFUL_SHUTDOWN")
	wantEnd(t, c.awaitEnd(t, notStarted.ID), 137, "FORCEFUL_SHUTDOWN")
	if exists(c.dir + "/ran") {
		t.Error("a container ran after its signal")
	}
}

func TestAThreadDumpOfAContainerThatHasNoProcessIsRefusedAndHarmsNothing(t *testing.T) {
	c := startCluster(t, map[string]string{keyMemory: "1024"})
	m := c.am(1)
	first, waiting := m.sleeper(), m.start(shell("true"))
	wantError(t, m.Signal(t.Context(), yarn.ContainerSignal{ID: waiting, Signal: yarn.SignalThreadDump}), "no process yet")
	c.respond(t, signalOrder(waiting, yarn.SignalThreadDump))
	c.awaitLog("a signal was not delivered")
	c.respond(t, yarn.NodeHeartbeatResponse{ContainersToCleanup: []yarn.ContainerID{first}})
	wantEnd(t, c.awaitEnd(t, waiting), 0, "")
}
