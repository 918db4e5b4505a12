package core

import (
	"fmt"
	"testing"
	"time"

	"heddle/internal/auth/acl"
	"heddle/internal/conf"
	"heddle/internal/sched/fifo"
	"heddle/internal/yarn"
)

// A harness drives a core through more inputs than a story could list. Its writes finish at once.
type harness struct {
	*Core
	t         *testing.T
	clock     time.Time
	writes    []Write
	responses []HeartbeatResponsePart
	sessions  uint64
}

func newHarness(t *testing.T, stored Stored) *harness {
	settings := ParseSettings(conf.FromMap(map[string]string{"yarn.log-aggregation-enable": "true"}).Reader(), nil)
	now := time.Unix(1_700_000_000, 0)
	return &harness{Core: New(settings, acl.Rules{}, fifo.Config{MinSize: settings.Sched.MinSize}, stored, now), t: t, clock: now}
}

// do returns the last reply.
func (h *harness) do(inputs ...Input) (last Reply) {
	var events []Event
	for _, input := range inputs {
		events = append(events, Event{Input: input})
	}
	for {
		effects := h.Turn(h.clock, events)
		h.writes = append(h.writes, effects.Writes...)
		h.responses = append(h.responses, effects.HeartbeatResponseParts...)
		for _, reply := range effects.Replies {
			if reply.Err != nil {
				h.t.Fatal(reply.Err)
			}
			last = reply
		}
		if len(effects.Writes) == 0 {
			return last
		}
		events = []Event{{Input: Written{effects.Writes[len(effects.Writes)-1].Seq}}}
	}
}

func (h *harness) registerNode(gb int64, containers ...yarn.NodeContainer) Session {
	h.sessions++
	s := Session{yarn.NodeID{Host: fmt.Sprint("n", h.sessions), Port: 1}, h.sessions}
	h.do(NodeRegistered{Session: s, Rack: yarn.DefaultRack, Registration: &yarn.RegisterNodeManagerRequest{
		ID: s.Node, Size: yarn.Size(gb*1024, gb), Health: yarn.Health{Healthy: true}, Containers: containers,
	}})
	return s
}

// startApp gives an unmanaged AM that has registered.
func (h *harness) startApp(seq int) yarn.AttemptID {
	id := yarn.AttemptID{App: yarn.AppID{Cluster: 1, Seq: int32(seq)}, Number: 1}
	h.do(Submit{Submission: &yarn.Submission{ID: id.App, Queue: yarn.DefaultQueue, Unmanaged: true}, By: acl.User{Name: "ann"}})
	h.do(Register{Attempt: id})
	return id
}

func (h *harness) allocateOne(id yarn.AttemptID) *yarn.AllocateResponse {
	asks := []yarn.ResourceRequest{{ResourceName: yarn.Anywhere, Size: yarn.Size(1024, 1), Count: 1}}
	call := Allocate{Attempt: id, Request: &yarn.AllocateRequest{Asks: asks}}
	response, err := Result(call, h.do(call))
	if err != nil {
		h.t.Fatal(err)
	}
	return response
}

func TestNodesThatComeAndGoCostAnApplicationNoMemory(t *testing.T) {
	h := newHarness(t, Stored{})
	id := h.startApp(1)
	for range 1000 {
		node := h.registerNode(1)
		answer := h.allocateOne(id)
		if len(answer.NMTokens) != 1 {
			t.Fatalf("the first container on %v came with the tokens %v", node.Node, answer.NMTokens)
		}
		exited := yarn.ContainerStatus{ID: answer.Allocated[0].ID, State: yarn.ContainerComplete}
		h.do(NodeHeartbeat{node, &yarn.NodeHeartbeatRequest{Health: yarn.Health{Healthy: true}, Containers: []yarn.ContainerStatus{exited}}})
		h.do(NodeRemoved{Session: node})
	}
	a := h.apps[id.App]
	if words := len(a.nodesWithFiles) + len(a.nodesWithLogs) + len(a.forAM.nmTokenSent); words > 6 {
		t.Errorf("with one node at a time, the application's bitsets take %d words", words)
	}

	for len(h.nodes.serials.retired) > 0 {
		h.do(NodeRemoved{Session: h.registerNode(1)})
		h.registerNode(1)
	}
	h.responses = nil
	h.do(Unregister{Attempt: id})
	if len(h.responses) > 0 {
		t.Errorf("nodes that never had the application get the responses %+v", h.responses)
	}
	if status := h.writes[len(h.writes)-1].Ended.Report.LogStatus; status != yarn.LogsFailed {
		t.Errorf("the logs went with their nodes, and their status is %v", status)
	}
}

func TestUsageIsSavedAtABoundedRateAndInTurn(t *testing.T) {
	const apps = 10_000
	h := newHarness(t, Stored{})
	h.registerNode(apps)
	for seq := range apps {
		h.allocateOne(h.startApp(seq))
	}
	lastSaved := map[yarn.AppID]time.Time{}
	for range 120 {
		h.clock = h.clock.Add(time.Second)
		h.writes = nil
		h.do()
		if len(h.writes) > usageSavesPerTick {
			t.Fatalf("%d writes in one second", len(h.writes))
		}
		for _, w := range h.writes {
			lastSaved[w.App.ID] = w.App.UsageUntil
		}
	}
	for id := range h.apps {
		if age := h.clock.Sub(lastSaved[id]); age > apps/usageSavesPerTick*time.Second {
			t.Fatalf("the stored usage of %v is %v old", id, age)
		}
	}
}

func TestAnApplicationThatHoldsNothingIsNotSavedAgain(t *testing.T) {
	h := newHarness(t, Stored{})
	h.registerNode(1)
	id := h.startApp(1)
	granted := h.allocateOne(id).Allocated[0].ID
	h.do(Allocate{Attempt: id, Request: &yarn.AllocateRequest{Releases: []yarn.ContainerID{granted}}})
	h.writes = nil
	for range 60 {
		h.clock = h.clock.Add(time.Second)
		h.do()
	}
	if len(h.writes) != 1 {
		t.Errorf("%d writes in an idle minute, want the one for its last container", len(h.writes))
	}
}

func TestUsageStoredWithoutItsMomentIsNotCountedTwice(t *testing.T) {
	id := yarn.AttemptID{App: yarn.AppID{Cluster: 1, Seq: 1}, Number: 1}
	longAgo := time.Unix(1_600_000_000, 0)
	h := newHarness(t, Stored{Epoch: 1, Apps: []StoredApp{{
		Submission: yarn.Submission{ID: id.App, Unmanaged: true},
		AppRecord: AppRecord{
			ID: id.App, Queue: yarn.DefaultQueue, Submitted: longAgo, Usage: ResourceTime{MemorySeconds: 5000, VCoreSeconds: 5},
			Attempts: []AttemptRecord{{Number: 1, State: yarn.AttemptRunning}},
		},
	}}})
	h.clock = h.clock.Add(time.Second)
	status := yarn.ContainerStatus{ID: yarn.NewContainerID(id, 0, 1), State: yarn.ContainerRunning, Size: yarn.Size(1024, 1)}
	h.registerNode(1, yarn.NodeContainer{ContainerStatus: status, Created: longAgo})
	if got, want := h.apps[id.App].usage(h.clock), (ResourceTime{MemorySeconds: 6024, VCoreSeconds: 6}); got != want {
		t.Errorf("got %+v, want %+v: what was stored, and the second since the restart", got, want)
	}
}
