package core_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"heddle/internal/auth/acl"
	"heddle/internal/conf"
	"heddle/internal/rm/core"
	"heddle/internal/sched"
	"heddle/internal/sched/fair"
	"heddle/internal/sched/fifo"
	"heddle/internal/yarn"
)

// A largeCluster has too many nodes for a reader to search.
type largeCluster struct {
	*core.Core
	now   time.Time
	hosts []string
}

var largeSettings = core.Settings{
	Sched:    sched.Settings{MinSize: yarn.Size(1024, 1), MaxSize: yarn.Size(8192, 8), Heartbeat: time.Second},
	AMExpiry: time.Hour, ContainerExpiry: time.Hour,
}

func newLargeCluster(queues sched.Config) *largeCluster {
	now := time.Unix(1_700_000_000, 0)
	c := &largeCluster{Core: core.New(largeSettings, acl.Rules{}, queues, core.Stored{}, now), now: now}
	for i := range 100 {
		id := yarn.NodeID{Host: fmt.Sprint("n", i)}
		c.hosts = append(c.hosts, id.Host)
		node := &yarn.RegisterNodeManagerRequest{ID: id, Size: yarn.Size(8192, 8), Health: yarn.Health{Healthy: true}}
		c.apply(core.NodeRegistered{Session: core.Session{Node: id}, Registration: node, Rack: "/r"})
	}
	return c
}

// apply also takes the turns in which its writes are done.
func (c *largeCluster) apply(input core.Input) {
	written := core.Written{Seq: 1 << 60}
	for _, input := range []core.Input{input, written, written} {
		c.Turn(c.now, []core.Event{{Input: input}})
	}
}

func (c *largeCluster) tick() {
	c.now = c.now.Add(time.Second)
	c.Turn(c.now, nil)
}

func (c *largeCluster) start(seq int32, queue string) yarn.AttemptID {
	attempt := yarn.AttemptID{App: yarn.AppID{Cluster: 1, Seq: seq}, Number: 1}
	c.apply(core.Submit{Submission: &yarn.Submission{ID: attempt.App, Queue: queue, Unmanaged: true}, By: reader})
	c.apply(core.Register{Attempt: attempt})
	return attempt
}

func TestAReaderLeavesALongSearchToTheTick(t *testing.T) {
	c := newLargeCluster(fifo.Config{MinSize: largeSettings.Sched.MinSize})
	attempt := c.start(1, "default")
	asks := []yarn.ResourceRequest{{ResourceName: yarn.Anywhere, Size: yarn.Size(1024, 1), Count: 1}}
	c.apply(core.Allocate{Attempt: attempt, Request: &yarn.AllocateRequest{Asks: asks, Blacklist: c.hosts}})
	wait := func() sched.Wait {
		explanation, err := c.Explain(attempt.App, reader, c.now, sched.NoLock)
		if err != nil {
			t.Fatal(err)
		}
		return explanation.Wait
	}
	if w := wait(); w.Reason != sched.BehindOthers {
		t.Errorf("before any tick, got %+v", w)
	}
	c.tick()
	if w := wait(); w.Reason != sched.Blacklisted || !w.Hopeless || fmt.Sprint(w.Locations) != "[n0 n1 n10 n11 n12]" {
		t.Errorf("after a tick, got %+v", w)
	}
}

func TestAReaderLeavesSharesAmongManyQueuesToTheTick(t *testing.T) {
	allocations := "<allocations>"
	for i := range 100 {
		allocations += fmt.Sprintf(`<queue name="q%d"><maxAMShare>-1</maxAMShare></queue>`, i)
	}
	file := filepath.Join(t.TempDir(), "fair-scheduler.xml")
	if err := os.WriteFile(file, []byte(allocations+"</allocations>"), 0o600); err != nil {
		t.Fatal(err)
	}
	queues, _, err := fair.Load(conf.FromMap(map[string]string{"yarn.scheduler.fair.allocation.file": file}), largeSettings.Sched)
	if err != nil {
		t.Fatal(err)
	}
	c := newLargeCluster(queues)
	wantShare := func(when string, want float32) {
		if got := c.Queue(yarn.QueueQuery{Name: "q0"}, sched.NoLock).Capacity; got != want {
			t.Errorf("%s, the share is %v, want %v", when, got, want)
		}
	}
	c.start(1, "q0")
	c.tick()
	wantShare("alone", 1)
	c.start(2, "q1")
	wantShare("before the next tick", 1)
	c.tick()
	wantShare("after it", 0.5)
}
