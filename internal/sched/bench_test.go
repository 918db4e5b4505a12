package sched_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"heddle/internal/auth/acl"
	"heddle/internal/conf"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// The load, for each 1,000 nodes: 200 leaves in a tree three deep, and 1,000 applications that always want more.
const (
	nodesPerLeaf = 5
	appsPerLeaf  = 5
	usersPerLeaf = 3
	endless      = 1 << 22
)

var (
	benchNode  = yarn.Size(64*1024, 32)
	benchSizes = []yarn.Resource{yarn.Size(2048, 1), yarn.Size(4096, 1), yarn.Size(2048, 2), yarn.Size(8192, 4)}
)

// benchConfig has user limits that take effect: the oldest application would take all of its leaf, and may have about a third.
func benchConfig(fair bool, nodes int) *testConfig {
	w := &testConfig{
		fair: fair, dominant: true, root: newRoot(),
		nodeDelay: 40, rackDelay: -1, offSwitch: 100, nodeShare: -1, assignMultiple: true,
	}
	level := []*queue{w.root}
	for _, width := range []int{10, 10, nodes / nodesPerLeaf / 100} {
		var next []*queue
		for _, parent := range level {
			parent.order = "drf"
			for i := range width {
				q := w.addQueue(parent, fmt.Sprint("q", i))
				q.percent = 100 / float32(width)
				q.maxPercent = 100
				q.userPercent = 25
				q.factor = 2
				q.bobWeight = 1
				q.weight = float32(1 + i%2)
				q.order = map[bool]string{true: "drf", false: "fifo"}[fair]
				next = append(next, q)
			}
		}
		level = next
	}
	w.leaves = level
	return w
}

// eachApp deals out the applications.
func (w *testConfig) eachApp(add func(seq int, leaf *queue, user string, size yarn.Resource)) {
	r := rand.New(rand.NewPCG(1, 0))
	for i := range appsPerLeaf * len(w.leaves) {
		add(i+1, w.leaves[i/appsPerLeaf], fmt.Sprint("user", i%usersPerLeaf), pick(r, benchSizes...))
	}
}

// A benchCluster is a full cluster. Its cycle ends a random container and schedules, and says how many were granted.
type benchCluster struct {
	cycle  func() (granted int)
	report func(b *testing.B)
}

// takeAny removes a random item.
func takeAny[T any](r *rand.Rand, items *[]T) T {
	all := *items
	i := r.IntN(len(*items))
	item := all[i]
	all[i] = all[len(all)-1]
	*items = all[:len(all)-1]
	return item
}

func benchScheduler(b *testing.B, w *testConfig, mode string) *sched.Scheduler {
	values := w.settings()
	values["heddle.scheduler.mode"] = mode
	values["yarn.scheduler.fair.allocation.file"] = filepath.Join(b.TempDir(), "fair-scheduler.xml")
	if err := os.WriteFile(values["yarn.scheduler.fair.allocation.file"], []byte(w.allocations()), 0o600); err != nil {
		b.Fatal(err)
	}
	c := conf.FromMap(values)
	settings := sched.ParseSettings(c.Reader(), nil)
	config, _, err := w.load(c, settings)
	if err != nil {
		b.Fatal(err)
	}
	return sched.New(settings, config, 0)
}

func engineCluster(b *testing.B, w *testConfig, nodes int, mode string) benchCluster {
	s := benchScheduler(b, w, mode)
	now := time.Unix(1, 0)
	r := rand.New(rand.NewPCG(2, 0))
	var all []*sched.Node
	for i := range nodes {
		all = append(all, s.AddNode(yarn.NodeID{Host: fmt.Sprint("n", i)}, fmt.Sprint("/r", i/40), "", benchNode))
	}
	w.eachApp(func(seq int, leaf *queue, user string, size yarn.Resource) {
		id := yarn.AppID{Seq: int32(seq)}
		app, _, err := s.AddApp(sched.AppSubmission{ID: id, User: acl.User{Name: user}, Queue: leaf.path, Unmanaged: true})
		if err != nil {
			b.Fatal(err)
		}
		s.StartAttempt(app, yarn.AttemptID{App: id, Number: 1}, nil)
		s.Apply(app, sched.Update{Asks: []yarn.ResourceRequest{{ResourceName: yarn.Anywhere, Size: size, Count: endless}}})
	})
	var running []*sched.Container
	record := func(grants []sched.Grant) int {
		for _, g := range grants {
			running = append(running, g.Container)
			s.Fetched(g.Container.App)
		}
		return len(grants)
	}
	offer := func(n *sched.Node) (granted int) {
		granted = record(s.Heartbeat(n, now))
		for more := true; more; {
			grants, wake := s.Schedule(now, 1000)
			granted += record(grants)
			more = wake.Equal(now)
		}
		return granted
	}
	for _, n := range all {
		for offer(n) > 0 {
		}
	}
	return benchCluster{
		cycle: func() int {
			c := takeAny(r, &running)
			s.Release(c)
			return offer(c.Node)
		},
		report: func(b *testing.B) {
			if err := s.Check(running); err != nil {
				b.Fatal(err)
			}
			limited := 0
			for app := range s.Root().AllApps() {
				if s.Explain(app, now).Reason == sched.UserLimit {
					limited++
				}
			}
			b.ReportMetric(100*float64(limited)/float64(s.Root().Apps), "%user-limited")
			b.ReportMetric(100*float64(s.Allocated(s.Root().Account())[yarn.VCores])/float64(s.Cluster()[yarn.VCores]), "%vcores")
		},
	}
}

// referenceCluster deals out the first containers in turn, since the reference would take minutes to fill the cluster.
func referenceCluster(w *testConfig, nodes int) benchCluster {
	ref := &reference{testConfig: w}
	r := rand.New(rand.NewPCG(2, 0))
	var asks []*refAsk
	w.eachApp(func(seq int, leaf *queue, user string, size yarn.Resource) {
		a := &refApp{seq: seq, user: user, active: true}
		a.join(leaf)
		ref.ask(a, 0, 0, endless, size, nil, nil)
		asks = append(asks, a.asks[0])
	})
	var running []*refContainer
	for i := range nodes {
		n := ref.addNode(fmt.Sprint("n", i), fmt.Sprint("/r", i/40), benchNode)
		for ref.fits(benchSizes[0], n.free()) {
			if k := asks[r.IntN(len(asks))]; ref.fits(k.size, n.free()) {
				running = append(running, k.grant(n, sched.OffSwitch))
			}
		}
	}
	return benchCluster{
		cycle: func() int {
			c := takeAny(r, &running)
			c.ask.app.release(func(o *refContainer) bool { return o == c })
			granted := ref.heartbeat(c.node)
			running = append(running, granted...)
			return len(granted)
		},
		report: func(*testing.B) {},
	}
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// run reports processor time, the collector's included, so that a busy machine spoils less.
func (g benchCluster) run(b *testing.B) {
	start := cpuTime(b)
	granted := 0
	for b.Loop() {
		granted += g.cycle()
	}
	spent := float64(cpuTime(b) - start)
	b.ReportMetric(spent/float64(b.N), "cpu-ns/op")
	b.ReportMetric(spent/float64(granted), "cpu-ns/grant")
	b.ReportMetric(float64(granted)/float64(b.N), "grants/op")
	g.report(b)
}

// BenchmarkCycle times a release and the scheduling that follows it. Sizes differ, so it takes about one grant to
// use what was freed, on average.
func BenchmarkCycle(b *testing.B) {
	for _, policy := range []string{"capacity", "fair"} {
		for _, by := range []string{"global", "heartbeat", "reference"} {
			for _, nodes := range []int{1000, 10_000} {
				b.Run(fmt.Sprintf("%s/%s/nodes=%d", policy, by, nodes), func(b *testing.B) {
					w := benchConfig(policy == "fair", nodes)
					if by == "reference" {
						referenceCluster(w, nodes).run(b)
						return
					}
					g := engineCluster(b, w, nodes, by)
					for range 40 * nodes { // about twice the containers, so that the first fill's neat packing is gone
						g.cycle()
					}
					g.run(b)
				})
			}
		}
	}
}
