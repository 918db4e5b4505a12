package core

import (
	"testing"
	"time"

	"heddle/internal/yarn"
)

// runOneContainer gives an application that has had a container on a node.
func (h *harness) runOneContainer() (yarn.AttemptID, Session) {
	node := h.registerNode(1)
	id := h.startApp(1)
	exited := yarn.ContainerStatus{ID: h.allocateOne(id).Allocated[0].ID, State: yarn.ContainerComplete}
	h.do(NodeHeartbeat{node, &yarn.NodeHeartbeatRequest{Health: yarn.Health{Healthy: true}, Containers: []yarn.ContainerStatus{exited}}})
	return id, node
}

func (h *harness) reportLogs(node Session, id yarn.AttemptID, status yarn.LogStatus) {
	h.do(NodeHeartbeat{node, &yarn.NodeHeartbeatRequest{
		Health: yarn.Health{Healthy: true}, Logs: []yarn.LogReport{{App: id.App, Status: status}},
	}})
}

func (h *harness) wantLogStatus(id yarn.AttemptID, when string, want yarn.LogStatus) {
	h.t.Helper()
	var got yarn.LogStatus
	for _, w := range h.writes {
		if w.Ended != nil {
			got = w.Ended.Report.LogStatus
		}
	}
	if a := h.apps[id.App]; a != nil {
		got = a.logStatus()
	}
	if got != want {
		h.t.Errorf("%s the status is %v, want %v", when, got, want)
	}
}

func TestTheLogStatusFollowsANodeThatTriesAgain(t *testing.T) {
	h := newHarness(t, Stored{})
	id, node := h.runOneContainer()
	h.wantLogStatus(id, "before any roll", yarn.LogsNotStarted)
	h.reportLogs(node, id, yarn.LogsRunningWithFailure)
	h.wantLogStatus(id, "after a failed roll", yarn.LogsRunningWithFailure)
	h.reportLogs(node, id, yarn.LogsRunning)
	h.wantLogStatus(id, "after a good roll", yarn.LogsRunning)

	h.do(Unregister{Attempt: id})
	for range 4 {
		h.reportLogs(node, id, yarn.LogsRunningWithFailure)
		h.pass(5 * time.Minute)
		h.wantLogStatus(id, "while the node tries again", yarn.LogsRunningWithFailure)
	}
	h.pass(6 * time.Minute)
	h.wantLogStatus(id, "when the node is silent", yarn.LogsTimedOut)
	h.reportLogs(node, id, yarn.LogsFailed)
	h.wantLogStatus(id, "with an unreadable log", yarn.LogsFailed)
	h.reportLogs(node, id, yarn.LogsSucceeded)
	h.wantLogStatus(id, "at last", yarn.LogsSucceeded)
	if len(h.logAggregations)+len(h.failedLogAggregations) > 0 {
		t.Error("the application is still in memory")
	}
}

func TestTheLogsOfAnAMThatNoHeartbeatHasReportedAreAwaited(t *testing.T) {
	h := newHarness(t, Stored{})
	node := h.registerNode(1)
	id := yarn.AttemptID{App: yarn.AppID{Cluster: 1, Seq: 1}, Number: 1}
	ask := yarn.ResourceRequest{ResourceName: yarn.Anywhere, Size: yarn.Size(1024, 1), Count: 1}
	h.do(Submit{Submission: &yarn.Submission{ID: id.App, Queue: "default", AMAsks: []yarn.ResourceRequest{ask}}})
	h.pass(time.Second)
	h.do(Launched{Attempt: id})
	h.do(Kill{App: id.App})
	h.wantLogStatus(id, "after the kill", yarn.LogsRunning)
	h.reportLogs(node, id, yarn.LogsSucceeded)
	h.wantLogStatus(id, "after the upload", yarn.LogsSucceeded)
}

func TestANodeThatUploadsAsItStopsLosesNoLogs(t *testing.T) {
	h := newHarness(t, Stored{})
	id, node := h.runOneContainer()
	h.reportLogs(node, id, yarn.LogsSucceeded)
	h.do(NodeRemoved{Session: node})
	h.do(Unregister{Attempt: id})
	h.wantLogStatus(id, "at the end", yarn.LogsSucceeded)
}

func TestANodeThatReturnsOnAnotherPortCorrectsTheLogStatus(t *testing.T) {
	h := newHarness(t, Stored{})
	id, node := h.runOneContainer()
	h.do(NodeRemoved{Session: node})
	h.wantLogStatus(id, "without the node", yarn.LogsRunningWithFailure)
	h.do(Unregister{Attempt: id})
	h.wantLogStatus(id, "at the end", yarn.LogsFailed)
	h.reportLogs(h.registerNode(1), id, yarn.LogsSucceeded)
	h.wantLogStatus(id, "after another node's report", yarn.LogsFailed)

	back := Session{yarn.NodeID{Host: node.Node.Host, Port: 2}, 99}
	h.do(NodeRegistered{Session: back, Rack: yarn.DefaultRack, Registration: &yarn.RegisterNodeManagerRequest{
		ID: back.Node, Size: yarn.Size(1024, 1), Health: yarn.Health{Healthy: true},
	}})
	h.reportLogs(back, id, yarn.LogsSucceeded)
	h.wantLogStatus(id, "after its return", yarn.LogsSucceeded)
}
