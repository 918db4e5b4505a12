package session

import (
	"errors"
	"math"
	"slices"
	"testing"
	"time"

	"heddle/internal/rm/core"
	"heddle/internal/yarn"
)

var (
	settings = NodeSettings{HeartbeatInterval: time.Second, StaleAfter: 2 * time.Second, Expiry: time.Minute}
	nodeID   = yarn.NodeID{Host: "n1", Port: 1}
	attempt  = yarn.AttemptID{App: yarn.AppID{Cluster: 1, Seq: 1}, Number: 1}
	first    = yarn.NewContainerID(attempt, 0, 1)
	second   = yarn.NewContainerID(attempt, 0, 2)
)

func TestResponseIDsWrapAround(t *testing.T) {
	for _, c := range []struct {
		request, last int32
		want          sequence
	}{
		{0, 0, inOrder},
		{4, 5, repeated},
		{math.MaxInt32, 0, repeated},
		{3, 5, outOfStep},
		{6, 5, outOfStep},
	} {
		if got := sequenceOf(c.request, c.last); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}

func TestOnlyAHeartbeatThatSaysSomethingNewIsReported(t *testing.T) {
	type request = yarn.NodeHeartbeatRequest
	for name, c := range map[string]struct {
		change   func(*request)
		reported bool
	}{
		"nothing":               {func(*request) {}, false},
		"the containers' order": {func(r *request) { slices.Reverse(r.Containers) }, false},
		"utilization":           {func(r *request) { r.NodeUse.MemoryMB++ }, false},
		"a peak, a little":      {func(r *request) { r.Containers[0].PeakMemoryMB++ }, false},
		"a peak, a lot":         {func(r *request) { r.Containers[0].PeakMemoryMB += 1000 }, true},
		"an exit":               {func(r *request) { r.Containers[0].State = yarn.ContainerComplete }, true},
		"a container is gone":   {func(r *request) { r.Containers = r.Containers[1:] }, true},
		"health":                {func(r *request) { r.Health.Healthy = false }, true},
		"the health report":     {func(r *request) { r.Health.Report = "a disk has failed" }, true},
		"log aggregation":       {func(r *request) { r.Logs = []yarn.LogReport{{}} }, true},
		"a label":               {func(r *request) { r.Label = new("gpu") }, true},
	} {
		s := NewNodes(settings, nil).Open(0, &yarn.RegisterNodeManagerRequest{ID: nodeID})
		r := request{ID: nodeID, Health: yarn.Health{Healthy: true}, Containers: []yarn.ContainerStatus{
			{ID: first, State: yarn.ContainerRunning, PeakMemoryMB: 1},
			{ID: second, State: yarn.ContainerRunning},
		}}
		digest, needed := s.NeedsReport(&r)
		if !needed {
			t.Fatal("the first heartbeat is not reported")
		}
		s.MarkReported(digest)
		c.change(&r)
		if _, needed := s.NeedsReport(&r); needed != c.reported {
			t.Errorf("after a change of %s: reported is %t", name, needed)
		}
	}
}

func TestAHeartbeatResponseHasAllThatIsPendingForItsOwnSession(t *testing.T) {
	nodes := NewNodes(settings, nil)
	replaced := nodes.Open(0, &yarn.RegisterNodeManagerRequest{ID: nodeID})
	s := nodes.Open(0, &yarn.RegisterNodeManagerRequest{ID: nodeID})
	nodes.Deliver([]core.HeartbeatResponsePart{{Session: s.ID, ContainersToCleanup: []yarn.ContainerID{first}}})
	nodes.Deliver([]core.HeartbeatResponsePart{
		{Session: replaced.ID, Shutdown: true},
		{Session: s.ID, ContainersToCleanup: []yarn.ContainerID{second}},
	})
	response := *s.Respond(&yarn.NodeHeartbeatRequest{ID: nodeID}, &Extras{})
	if !slices.Equal(response.ContainersToCleanup, []yarn.ContainerID{first, second}) || response.Action != yarn.NodeActionNormal {
		t.Errorf("the first response is %+v", response)
	}
	if next := s.Respond(&yarn.NodeHeartbeatRequest{ID: nodeID, ResponseID: response.ResponseID}, &Extras{}); next.ContainersToCleanup != nil {
		t.Errorf("the next response is %+v", next)
	}
}

func TestAHeartbeatAfterTheSearchSavesAnOverdueNode(t *testing.T) {
	nodes := NewNodes(settings, nil)
	s := nodes.Open(0, &yarn.RegisterNodeManagerRequest{ID: nodeID})
	now := 2 * settings.Expiry
	if overdue := nodes.Overdue(now); len(overdue) != 1 {
		t.Fatalf("%d nodes are overdue", len(overdue))
	}
	nodes.Heard(now, nodeID)
	if input := s.Expire(now); input != nil {
		t.Errorf("the core is sent %#v", input)
	}
}

func TestAnAMExpiresUntilItsSessionIsClosed(t *testing.T) {
	ams := NewAMs(time.Minute)
	ams.Apply(time.Hour, core.AMChange{Attempt: attempt, Open: true})
	if expired := ams.Expired(time.Hour + time.Minute); expired != nil {
		t.Errorf("a minute after the opening: %v", expired)
	}
	late := time.Hour + 2*time.Minute
	if expired := ams.Expired(late); !slices.Equal(expired, []core.AMExpired{{Attempt: attempt}}) {
		t.Errorf("two minutes after the opening: %v", expired)
	}
	ams.Apply(late, core.AMChange{Attempt: attempt})
	_, err := ams.Heard(late, attempt)
	if expired := ams.Expired(late); expired != nil || !errors.Is(err, yarn.ErrAttemptNotFound) {
		t.Errorf("after the closing: %v, and a call gets %v", expired, err)
	}
}
