// Package engine drives the scheduling engine alone, in virtual time, for the studies that need no daemon. The cluster
// of a Rig is always full: in each step a random container ends, and its room is offered.
package engine

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"heddle/bench/load"
	"heddle/internal/auth/acl"
	"heddle/internal/conf"
	"heddle/internal/parallel"
	"heddle/internal/rm"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

const (
	rack    = "/rack"
	endless = 1 << 22 // containers in an ask
)

var containerSize = yarn.Size(1024, 1)

// A Rig is a scheduler and its running containers.
type Rig struct {
	s       *sched.Scheduler
	nodes   []*sched.Node
	running []*sched.Container
	apps    int32
	now     time.Time
	random  *rand.Rand
}

// newRig reads the settings and queues as a ResourceManager does.
func newRig(site, capacity map[string]string, shape load.Shape) (*Rig, error) {
	dir, err := os.MkdirTemp("", "heddle-bench-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	err = errors.Join(
		conf.Write(filepath.Join(dir, "yarn-site.xml"), site),
		conf.Write(filepath.Join(dir, rm.CapacityFile), capacity),
		os.WriteFile(filepath.Join(dir, "fair-scheduler.xml"), []byte(load.FairQueues(shape.Queues)), 0o600),
	)
	c, loadErr := conf.Load(dir, nil)
	if err := errors.Join(err, loadErr); err != nil {
		return nil, err
	}
	settings, _, err := rm.ParseSettings(c)
	if err != nil {
		return nil, err
	}
	engine := sched.ParseSettings(c.Reader(), nil)
	engine.FirstMatch = new(parallel.Searcher[sched.Node]).First
	scheduler := sched.New(engine, settings.Queues(), 0)
	r := &Rig{s: scheduler, now: time.Unix(1, 0), random: rand.New(rand.NewPCG(1, 0))}
	for i := range shape.Nodes {
		r.nodes = append(r.nodes, r.s.AddNode(yarn.NodeID{Host: host(i)}, rack, "", containerSize.Times(int64(shape.Slots))))
	}
	return r, nil
}

func host(node int) string { return fmt.Sprint("n", node) }

// addApp starts an application that wants so many containers, anywhere.
func (r *Rig) addApp(queue int, count int32) (*sched.App, error) {
	r.apps++
	id := yarn.AppID{Seq: r.apps}
	app, _, err := r.s.AddApp(sched.AppSubmission{
		ID: id, User: acl.User{Name: "bench"}, Queue: load.QueuePath(queue), Unmanaged: true, Rack: yarn.RackRequired,
	})
	if err != nil {
		return nil, err
	}
	r.s.StartAttempt(app, yarn.AttemptID{App: id, Number: 1}, nil)
	r.s.Apply(app, sched.Update{Asks: []yarn.ResourceRequest{{ResourceName: yarn.Anywhere, Size: containerSize, Count: count}}})
	return app, nil
}

func (r *Rig) fill() {
	for _, n := range r.nodes {
		for len(r.offer(n)) > 0 {
		}
	}
}

// offer has a node report, and schedules. It returns the new containers.
func (r *Rig) offer(n *sched.Node) []*sched.Container {
	before := len(r.running)
	r.recordGrants(r.s.Heartbeat(n, r.now))
	for more := true; more; {
		grants, wake := r.s.Schedule(r.now, 1000)
		r.recordGrants(grants)
		more = wake.Equal(r.now)
	}
	return r.running[before:]
}

func (r *Rig) recordGrants(grants []sched.Grant) {
	for _, g := range grants {
		r.running = append(r.running, g.Container)
		r.s.Fetched(g.Container.App)
	}
}

func (r *Rig) step() []*sched.Container {
	r.now = r.now.Add(time.Second / time.Duration(len(r.nodes)))
	i := r.random.IntN(len(r.running))
	last := len(r.running) - 1
	ended := r.running[i]
	r.running[i] = r.running[last]
	r.running = r.running[:last]
	r.s.Release(ended)
	return r.offer(ended.Node)
}

// NewFull makes a cluster in global mode, with the load's queues, and applications that always want more.
func NewFull(fair bool, shape load.Shape) (*Rig, error) {
	site := map[string]string{}
	if fair {
		site[rm.ClassKey] = "FairScheduler"
	}
	r, err := newRig(site, load.CapacityQueues(shape.Queues), shape)
	if err != nil {
		return nil, err
	}
	for i := range shape.AMs {
		if _, err := r.addApp(i%shape.Queues, endless); err != nil {
			return nil, err
		}
	}
	r.fill()
	return r, nil
}

// Cost takes steps for d, and returns this process's CPU time for each grant, the collector's included.
func (r *Rig) Cost(d time.Duration) time.Duration {
	before := cpuTime()
	granted := 0
	for start := time.Now(); granted == 0 || time.Since(start) < d; {
		for range 1000 {
			granted += len(r.step())
		}
	}
	return (cpuTime() - before) / time.Duration(granted)
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only on bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
