package capacity

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"heddle/internal/auth/acl"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// A benchCluster is a full cluster of 1,000 nodes and 200 leaves, in which 1,000 applications always want more.
type benchCluster struct {
	s       *sched.Scheduler
	now     time.Time
	running []*sched.Container
	ofApp   map[*sched.App][]*sched.Container
	onNode  map[*sched.Node][]*sched.Container
}

func newBenchCluster(b *testing.B, settings string) *benchCluster {
	var names []string
	for i := range 200 {
		names, settings = append(names, fmt.Sprint("q", i)), settings+fmt.Sprintf(";root.q%d.capacity=1w", i)
	}
	settings += ";user-limit-factor=2;minimum-user-limit-percent=25;maximum-am-resource-percent=1"
	config, _, errs := loadLines(b, settings+";root.queues="+strings.Join(names, ","))
	if errs != "" {
		b.Fatal(errs)
	}
	c := &benchCluster{
		s: sched.New(config.settings, config, 0), now: time.Unix(1, 0),
		ofApp: map[*sched.App][]*sched.Container{}, onNode: map[*sched.Node][]*sched.Container{},
	}
	for i := range 1000 {
		c.s.AddNode(yarn.NodeID{Host: fmt.Sprint("n", i)}, fmt.Sprint("/r", i/40), "", yarn.Size(65536, 32))
	}
	for i := range 1000 {
		id := yarn.AppID{Seq: int32(i + 1)}
		app, _, err := c.s.AddApp(sched.AppSubmission{ID: id, User: acl.User{Name: fmt.Sprint("user", i%3)}, Queue: names[i/5], Unmanaged: true})
		if err != nil {
			b.Fatal(err)
		}
		c.s.StartAttempt(app, yarn.AttemptID{App: id, Number: 1}, nil)
		request := yarn.ResourceRequest{ResourceName: yarn.Anywhere, Size: yarn.Size(2048<<(i%7%3), 1), Count: 1 << 22}
		c.s.Apply(app, sched.Update{Asks: []yarn.ResourceRequest{request}})
	}
	c.schedule()
	return c
}

func (c *benchCluster) schedule() {
	for more := true; more; {
		grants, wake := c.s.Schedule(c.now, 1000)
		c.AddGrants(grants)
		more = wake.Equal(c.now)
	}
}

func (c *benchCluster) Of(app *sched.App) []*sched.Container { return slices.Clone(c.ofApp[app]) }
func (c *benchCluster) On(n *sched.Node) []*sched.Container  { return slices.Clone(c.onNode[n]) }

func (c *benchCluster) AddGrants(grants []sched.Grant) {
	for _, g := range grants {
		k := g.Container
		c.running = append(c.running, k)
		c.ofApp[k.App] = append(c.ofApp[k.App], k)
		c.onNode[k.Node] = append(c.onNode[k.Node], k)
		c.s.Fetched(k.App)
	}
}

func (c *benchCluster) Evict(k *sched.Container, _ sched.Eviction) { c.end(slices.Index(c.running, k)) }

func (c *benchCluster) end(i int) {
	k, last := c.running[i], len(c.running)-1
	same := func(o *sched.Container) bool { return o == k }
	c.running[i] = c.running[last]
	c.running = c.running[:last]
	c.ofApp[k.App] = slices.DeleteFunc(c.ofApp[k.App], same)
	c.onNode[k.Node] = slices.DeleteFunc(c.onNode[k.Node], same)
	c.s.Release(k)
}

// BenchmarkPreemption times a release and the scheduling that follows it, at 5,000 a second on the cluster's clock.
func BenchmarkPreemption(b *testing.B) {
	on := monitorKey + "=true"
	for _, variant := range [][2]string{
		{"off", monitorKey + "=false"}, {"on", on},
		{"everything", on + ";" + preemptionPrefix + balancePrefix + "enabled=true;" + preemptionPrefix + intraQueuePrefix + "enabled=true"},
	} {
		b.Run(variant[0], func(b *testing.B) {
			c, r := newBenchCluster(b, variant[1]), rand.New(rand.NewPCG(1, 0))
			var due time.Time
			var inRounds time.Duration
			for b.Loop() {
				c.now = c.now.Add(200 * time.Microsecond)
				c.end(r.IntN(len(c.running)))
				c.schedule()
				if variant[0] != "off" && !c.now.Before(due) {
					start := time.Now()
					_, due = c.s.Preempt(c.now, c)
					inRounds += time.Since(start)
				}
			}
			b.ReportMetric(100*inRounds.Seconds()/b.Elapsed().Seconds(), "%in-rounds")
		})
	}
}
