package rm

import (
	"heddle/internal/protocol/wire"
	"heddle/internal/rm/core"
	"heddle/internal/yarn"
)

// The decoder takes a heartbeat's list of containers from a pool, since those lists would be most of a heartbeat's garbage.
// The list's last reader returns it: resourceTrackerService.Heartbeat if the core need not hear of the heartbeat, and
// otherwise the event loop, after the turn. One that is not returned is left to the garbage collector.
// The memory of allocate responses is reused too: see package replybuf.

func recycleHeartbeat(request *yarn.NodeHeartbeatRequest) { wire.Recycle(request.Containers) }

// recycleHeartbeats takes the events of a turn that has ended.
func recycleHeartbeats(events []core.Event) {
	for _, e := range events {
		if report, ok := e.Input.(core.NodeHeartbeat); ok {
			recycleHeartbeat(report.Heartbeat)
		}
	}
}
