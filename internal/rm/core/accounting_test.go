package core

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"heddle/internal/auth/acl"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// The harness starts 800 s after this.
var firstHour = time.Date(2023, 11, 14, 22, 0, 0, 0, time.UTC)

func (h *harness) pass(d time.Duration) {
	for range d / time.Second {
		h.clock = h.clock.Add(time.Second)
		h.do()
	}
}

// wantCharges compares all that has been written, and what is unsaved, with the figures of each hour from firstHour on.
func (h *harness) wantCharges(want ...Figures) {
	h.t.Helper()
	rows := h.UnsavedUsage(h.clock, sched.NoLock).Rows
	for _, w := range h.writes {
		if w.Charges != nil {
			for i := range w.Charges.List {
				rows = append(rows, w.Charges.List[i].Row(w.Charges.User, w.Charges.Type))
			}
		}
	}
	got := make([]Figures, len(want))
	for i := range rows {
		got[rows[i].Start.Sub(firstHour)/time.Hour].Add(&rows[i].Figures)
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(0, 1e-6)); diff != "" {
		h.t.Fatalf("-want +got:\n%s", diff)
	}
}

// oneGB is a container of 1 GB and one vcore that is held for so many seconds.
func oneGB(seconds float64) ResourceTime {
	return ResourceTime{MemorySeconds: 1024 * seconds, VCoreSeconds: seconds}
}

// halfUsed is what a node says that has measured 512 MB and half a processor for so many seconds.
func halfUsed(seconds int64) *yarn.ContainerUse {
	return &yarn.ContainerUse{Millis: 1000 * seconds, MemoryMBMillis: 512_000 * seconds, CPUMillis: 500 * seconds}
}

func (h *harness) reportUse(node Session, id yarn.ContainerID, use *yarn.ContainerUse) {
	status := yarn.ContainerStatus{ID: id, State: yarn.ContainerRunning, Use: use}
	h.do(NodeHeartbeat{node, &yarn.NodeHeartbeatRequest{Health: yarn.Health{Healthy: true}, Containers: []yarn.ContainerStatus{status}}})
}

func TestUsageIsChargedToItsHours(t *testing.T) {
	h := newHarness(t, Stored{})
	node := h.registerNode(1)
	id := h.allocateOne(h.startApp(1)).Allocated[0].ID
	h.reportUse(node, id, nil)
	h.pass(2805 * time.Second)
	h.wantCharges(Figures{Allocated: oneGB(2800)}, Figures{Allocated: oneGB(5)})

	h.clock = h.clock.Add(2 * time.Hour) // the process is paused
	h.do()
	wholeHour := Figures{Allocated: oneGB(3600)}
	h.wantCharges(Figures{Allocated: oneGB(2800)}, wholeHour, wholeHour, Figures{Allocated: oneGB(5)})
}

func TestAWaitIsChargedAndWritten(t *testing.T) {
	h := newHarness(t, Stored{})
	h.registerNode(1)
	id := h.startApp(1)
	h.do(Allocate{Attempt: id, Request: &yarn.AllocateRequest{}})
	h.pass(5 * time.Second)
	h.wantCharges(Figures{})

	h.allocateOne(h.startApp(2))
	h.allocateOne(id)
	h.pass(30 * time.Second)
	h.wantCharges(Figures{Allocated: oneGB(30), WaitSeconds: 30})
	if !slices.ContainsFunc(h.writes, func(w Write) bool { return w.Charges != nil && w.Charges.App == id.App }) {
		t.Error("the wait of an application that holds nothing is not written")
	}
}

func TestUseIsChargedOnceAndOnlyWhereMeasured(t *testing.T) {
	h := newHarness(t, Stored{})
	node := h.registerNode(1)
	id := h.allocateOne(h.startApp(1)).Allocated[0].ID
	h.pass(30 * time.Second)
	h.reportUse(node, id, nil)
	h.wantCharges(Figures{Allocated: oneGB(30)})
	for _, seconds := range []int64{10, 10, 20, 4} { // before the last, the node has restarted
		h.reportUse(node, id, halfUsed(seconds))
	}
	h.wantCharges(Figures{Allocated: oneGB(30), Measured: oneGB(24), Used: oneGB(12)})
}

func TestTheOutageIsChargedToItsHours(t *testing.T) {
	id := yarn.AttemptID{App: yarn.AppID{Cluster: 1, Seq: 1}, Number: 1}
	saved := firstHour.Add(100 * time.Second)
	created := firstHour.Add(-900 * time.Second)
	running := yarn.NodeContainer{
		ContainerStatus: yarn.ContainerStatus{ID: yarn.NewContainerID(id, 0, 1), State: yarn.ContainerRunning, Size: yarn.Size(1024, 1)},
		Created:         created,
	}
	endedAt := func(finished time.Time) yarn.NodeContainer {
		ended := running
		ended.State = yarn.ContainerComplete
		ended.Finished = finished
		if !finished.IsZero() {
			ended.Use = halfUsed(int64(finished.Sub(created).Seconds()))
		}
		return ended
	}
	measured := func(seconds float64) Figures {
		return Figures{Allocated: oneGB(seconds), Measured: oneGB(seconds), Used: oneGB(seconds / 2)}
	}
	for name, c := range map[string]struct {
		reported yarn.NodeContainer
		want     []Figures
	}{
		"it has run on":                     {running, []Figures{measured(3500), measured(800)}},
		"it ended in the outage":            {endedAt(firstHour.Add(3700 * time.Second)), []Figures{measured(3500), measured(100)}},
		"it ended before the last write":    {endedAt(saved.Add(-time.Second)), []Figures{{}}},
		"its node does not say when":        {endedAt(time.Time{}), []Figures{{}}},
		"its node's clock is ahead of ours": {endedAt(firstHour.Add(9 * time.Hour)), []Figures{measured(3500), measured(800)}},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t, Stored{Epoch: 1, Apps: []StoredApp{{
				Submission: yarn.Submission{ID: id.App, Unmanaged: true},
				AppRecord: AppRecord{
					ID: id.App, Queue: yarn.DefaultQueue, Submitted: created, Usage: oneGB(1000), UsageUntil: saved,
					Attempts: []AttemptRecord{{Number: 1, State: yarn.AttemptRunning}},
				},
			}}})
			h.clock = h.clock.Add(time.Hour)
			node := h.registerNode(1, c.reported)
			if c.reported.State == yarn.ContainerRunning {
				h.reportUse(node, running.ID, halfUsed(5300))
			}
			h.wantCharges(c.want...)
		})
	}
}

func TestALateNodeCountsTowardAnEndedApplication(t *testing.T) {
	id := yarn.AttemptID{App: yarn.AppID{Cluster: 1, Seq: 1}, Number: 1}
	saved := firstHour.Add(100 * time.Second)
	for late, want := range map[time.Duration]float64{time.Minute: 760, lateNodeWait: 0} {
		h := newHarness(t, Stored{Epoch: 1, Nodes: []NodeRecord{{ID: yarn.NodeID{Host: "n2", Port: 1}}}, Apps: []StoredApp{{
			Submission: yarn.Submission{ID: id.App, Unmanaged: true},
			AppRecord: AppRecord{
				ID: id.App, User: "ann", Queue: yarn.DefaultQueue, Submitted: firstHour, Usage: oneGB(100), UsageUntil: saved,
				Attempts: []AttemptRecord{{Number: 1, State: yarn.AttemptRunning}},
			},
		}}})
		early := h.registerNode(1)
		h.reportLogs(early, id, yarn.LogsRunning)
		h.do(Kill{App: id.App, By: acl.User{Name: "ann"}})
		h.pass(late)
		h.registerNode(1, yarn.NodeContainer{
			ContainerStatus: yarn.ContainerStatus{ID: yarn.NewContainerID(id, 0, 1), State: yarn.ContainerRunning, Size: yarn.Size(1024, 1)},
			Created:         firstHour,
		})
		h.reportLogs(early, id, yarn.LogsSucceeded)
		h.wantLogStatus(id, "at last", yarn.LogsSucceeded)
		h.wantCharges(Figures{Allocated: oneGB(want)})
		var last yarn.AppReport
		for _, w := range h.writes {
			if w.Ended != nil {
				last = w.Ended.Report
			}
		}
		if last.State != yarn.AppKilled || last.Usage.VCoreSeconds != int64(100+want) {
			t.Errorf("after %v, it is stored as %v with %d vcore-seconds", late, last.State, last.Usage.VCoreSeconds)
		}
	}
}

func TestGPUsAndPreemptionAreChargedAndLogged(t *testing.T) {
	h := newHarness(t, Stored{})
	h.gpuDimension = yarn.FirstCustom
	h.registerNode(1)
	id := h.startApp(1)
	granted := h.allocateOne(id).Allocated[0].ID
	a := h.apps[id.App]
	h.pass(10 * time.Second)
	victim := &a.containers.get(granted).Container
	containerRegistry{h.Core}.Evict(victim, sched.Eviction{For: a.schedApp})
	h.writes = append(h.writes, h.effects.Writes...)
	h.wantCharges(Figures{Allocated: oneGB(10), Preempted: oneGB(10), PreemptedContainers: 1})
	if got := h.resourceTime(&yarn.Resource{1024, 1, 2}, 10); got.GPUSeconds != 20 {
		t.Errorf("two GPUs for 10 s are %+v", got)
	}

	logged := h.Turn(h.clock, []Event{{Input: Kill{App: id.App, By: acl.User{Name: "ann"}}}}).LogRecords[0]
	want := []any{
		"user", "ann", "queue", a.Queue, "type", "", "memory_seconds", int64(10240), "vcore_seconds", int64(10), "gpu_seconds", int64(0),
		"wait_seconds", int64(0), "preempted_memory_seconds", int64(10240),
	}
	if logged.Event != "application ended" || !slices.Equal(logged.Fields, want) {
		t.Errorf("the log has %+v", logged)
	}
}
