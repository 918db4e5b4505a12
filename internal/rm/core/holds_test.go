package core_test

import (
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"heddle/internal/auth/acl"
	"heddle/internal/conf"
	"heddle/internal/rm/core"
	"heddle/internal/sched"
	"heddle/internal/sched/capacity"
	"heddle/internal/yarn"
)

// A stopwatch is a sched.ReadLock that lets go as the daemon's does, and notes how long each hold was.
type stopwatch struct {
	since  time.Time
	yields int
	holds  []time.Duration
}

func (s *stopwatch) Yield() {
	s.yields++
	if s.yields == sched.YieldsPerHold {
		s.Without(func() {})
	}
}

func (s *stopwatch) Without(f func()) {
	s.holds = append(s.holds, time.Since(s.since))
	f()
	s.since, s.yields = time.Now(), 0
}

var (
	reader   = acl.User{Name: "user0"}
	firstApp = yarn.AppID{Cluster: 1, Seq: 1}
)

// fullCluster has, for each unit of scale, 200 leaves, 200 nodes, a label, and 1,000 applications that wait. Half of those are
// of different users in one leaf, and the first has 1,600 containers.
func fullCluster(b *testing.B, scale int) (*core.Core, sched.Config) {
	const prefix = "yarn.scheduler.capacity."
	values := map[string]string{prefix + "maximum-applications": "100000000", prefix + "maximum-am-resource-percent": "1"}
	var leaves []string
	for i := range 200 * scale {
		leaves = append(leaves, fmt.Sprint("q", i))
		values[prefix+"root."+leaves[i]+".capacity"] = "1w"
		values[prefix+"root."+leaves[i]+".user-limit-factor"] = "-1"
	}
	values[prefix+"root.queues"] = strings.Join(leaves, ",")
	settings := core.Settings{
		Sched:    sched.Settings{MinSize: yarn.Size(1024, 1), MaxSize: yarn.Size(8192, 8), Heartbeat: time.Second, Labels: true},
		AMExpiry: time.Hour, ContainerExpiry: time.Hour,
	}
	queues, _, err := capacity.Load(conf.FromMap(values), settings.Sched)
	if err != nil {
		b.Fatal(err)
	}
	var stored core.Stored
	for i := range scale {
		stored.Labelling.Labels = append(stored.Labelling.Labels, yarn.Label{Name: fmt.Sprint("label", i)})
	}
	now := time.Now()
	c := core.New(settings, acl.Rules{}, queues, stored, now)
	var first, second []core.Event
	for i := range 200 * scale {
		id := yarn.NodeID{Host: fmt.Sprint("n", i)}
		node := &yarn.RegisterNodeManagerRequest{ID: id, Size: yarn.Size(8192, 8), Health: yarn.Health{Healthy: true}}
		first = append(first, core.Event{Input: core.NodeRegistered{Session: core.Session{Node: node.ID}, Registration: node, Rack: "/r"}})
	}
	request := &yarn.AllocateRequest{Asks: []yarn.ResourceRequest{{ResourceName: yarn.Anywhere, Size: yarn.Size(1024, 1), Count: 100_000}}}
	for i := range 1000 * scale {
		id := yarn.AppID{Cluster: 1, Seq: int32(i + 1)}
		submission := &yarn.Submission{ID: id, Queue: leaves[i%2*i%len(leaves)], Unmanaged: true}
		first = append(first, core.Event{Input: core.Submit{Submission: submission, By: acl.User{Name: fmt.Sprint("user", i)}}})
		attempt := yarn.AttemptID{App: id, Number: 1}
		second = append(second, core.Event{Input: core.Register{Attempt: attempt}})
		second = append(second, core.Event{Input: core.Allocate{Attempt: attempt, Request: request}})
	}
	c.Turn(now, first)
	for _, events := range [][]core.Event{nil, nil, second[:2], nil, nil, nil, nil, second[2:]} { // a turn's grants are limited
		c.Turn(now, append([]core.Event{{Input: core.Written{Seq: 1 << 60}}}, events...))
	}
	if got := c.CountObjects(firstApp).Containers; got != 1600*scale {
		b.Fatalf("the first application has %d containers", got)
	}
	return c, queues
}

// BenchmarkHolds gives the longest that each read keeps a turn waiting, on one cluster and on one ten times as large. For
// each hold it takes the best of the runs, since the machine only ever adds to one.
func BenchmarkHolds(b *testing.B) {
	defer debug.SetGCPercent(debug.SetGCPercent(1000))
	for _, scale := range []int{1, 10} {
		c, queues := fullCluster(b, scale)
		all := sched.ViewScope{
			Stats: true, TotalCapacity: true, Children: true, AMLimits: true, Users: true, ChildDetails: true,
			Labels: core.LabelsOf(c.Partitions(sched.NoLock)),
		}
		var view sched.QueueView
		reads := map[string]func(sched.ReadLock){
			"root":    func(l sched.ReadLock) { c.ViewQueue("root", all, &view, l) },
			"leaf":    func(l sched.ReadLock) { c.ViewQueue("root.q0", all, &view, l) },
			"tree":    func(l sched.ReadLock) { c.Queue(yarn.QueueQuery{Name: "root", Children: true, Recursive: true}, l) },
			"rights":  func(l sched.ReadLock) { c.QueueRights(reader, l) },
			"dry-run": func(l sched.ReadLock) { _ = c.Compatible(queues, l) },
			"ids":     func(l sched.ReadLock) { c.AppIDs(&yarn.AppFilter{}, l) },
			"waiters": func(l sched.ReadLock) { c.WaitingApps(reader, yarn.NodeID{}, time.Now(), l) },
			"summary": func(l sched.ReadLock) { c.Summary(l) },
			"queues":  func(l sched.ReadLock) { c.QueueTree("", time.Now(), l) },
			"detail":  func(l sched.ReadLock) { _, _ = c.AppDetail(firstApp, yarn.ContainerID{}, reader, time.Now(), l) },
			"labels":  func(l sched.ReadLock) { c.NodeLabels(l) },
			"nodes":   func(l sched.ReadLock) { c.Nodes(nil, l)(func([]yarn.NodeReport) bool { return true }) },
			"attempt": func(l sched.ReadLock) {
				pages, _ := c.Containers(yarn.AttemptID{App: firstApp, Number: 1}, reader, l)
				pages(func([]yarn.ContainerReport) bool { return true })
			},
		}
		for _, name := range slices.Sorted(maps.Keys(reads)) {
			b.Run(fmt.Sprintf("%s/%dx", name, scale), func(b *testing.B) {
				var best []time.Duration
				for b.Loop() {
					watch := &stopwatch{since: time.Now()}
					reads[name](watch)
					watch.Without(func() {})
					for i := range min(len(best), len(watch.holds)) {
						watch.holds[i] = min(watch.holds[i], best[i])
					}
					best = watch.holds
				}
				b.ReportMetric(slices.Max(best).Seconds()*1e6, "µs/hold")
			})
		}
	}
}
