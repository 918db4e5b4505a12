//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"heddle/e2e/harness"
	"heddle/internal/yarn"
)

func TestUsageAddsUpAcrossAKill(t *testing.T) {
	inLongSet(t)
	c := newCluster(t, harness.Options{Queues: capacityQueues(map[string]int{"batch": 50, "adhoc": 50})})
	c.start(harness.Heddle, harness.Heddle, harness.Heddle)
	c.checkUsageAcross(func() { check(t, c.rm.Kill()) }, func() { check(t, c.rm.Start(t.Context())) })
}

func TestUsageAddsUpAcrossFailovers(t *testing.T) {
	inLongSet(t)
	c := newCluster(t, harness.Options{Settings: withFailover(nil), Queues: capacityQueues(map[string]int{"batch": 50, "adhoc": 50})})
	c.start(harness.Heddle, harness.Heddle, harness.Heddle)
	var killed string
	c.checkUsageAcross(func() {
		killed = c.awaitActive()
		check(t, c.peers[killed].Kill())
	}, func() {
		c.awaitActive()
		check(t, c.peers[killed].Start(t.Context()))
	})
	ensemble := c.zooKeeper()
	await(t, "the journal to be folded", func() bool {
		chunks, _, err := ensemble.Children("/heddle/pair/archive")
		check(t, err)
		return len(chunks) > 0
	})
	c.killActive()
	c.wantUsageOfApplications()
}

// A gatedRun is a `heddle run` whose tasks of 1 GB go on until it is released.
type gatedRun struct {
	c        *cluster
	name     string
	tasks    int
	id       yarn.AppID
	allBegan time.Time
}

func (c *cluster) beginGated(name, user, queue string, tasks int) *gatedRun {
	c.t.Helper()
	r := &gatedRun{c: c, name: name, tasks: tasks}
	line := `touch "$0-began-$$"; while [ ! -e "$0-gate" ]; do sleep 0.1; done; touch "$0-ended-$$"`
	cmd := c.Command(c.t.Context(), c.Binary, "run", "--detach", "--name", name, "--queue", queue, "-n", fmt.Sprint(tasks),
		"--output", filepath.Join(c.Dir, name+"-output"), "--", "sh", "-c", line, filepath.Join(c.Dir, name))
	cmd.Env = append(cmd.Env, "HADOOP_USER_NAME="+user)
	run(c.t, cmd, 0)
	await(c.t, "the tasks to begin", func() bool { return len(glob(c.Dir, name+"-began-*")) == tasks })
	r.allBegan = time.Now()
	apps := c.apps(yarn.AppFilter{})
	r.id = apps[slices.IndexFunc(apps, func(app yarn.AppReport) bool { return app.Name == name })].ID
	return r
}

// release returns the least that the tasks and their AM have held, in MB-seconds.
func (r *gatedRun) release() float64 {
	held := float64(1024*(r.tasks+1)) * time.Since(r.allBegan).Seconds()
	check(r.c.t, os.WriteFile(filepath.Join(r.c.Dir, r.name+"-gate"), nil, 0o644))
	await(r.c.t, "the tasks to end", func() bool { return len(glob(r.c.Dir, r.name+"-ended-*")) == r.tasks })
	return held
}

// checkUsageAcross has applications end before, during and after two outages.
func (c *cluster) checkUsageAcross(crash, resume func()) {
	t := c.t
	early := c.beginGated("early", "ann", "adhoc", 1)
	through := c.beginGated("through", "ann", "batch", 3)
	during := c.beginGated("during", "bob", "adhoc", 2)
	killed := c.beginGated("killed", "cy", "batch", 1)
	await(t, "usage to be measured and saved", func() bool { return time.Since(killed.allBegan) > 12*time.Second })
	least := map[*gatedRun]float64{early: early.release()}

	crash()
	time.Sleep(3 * time.Second) // which would be missed if the tasks' ends were not known
	least[during] = during.release()
	resume()
	c.awaitRecovery(through.id, yarn.AppRunning, 4)
	c.awaitRecovery(killed.id, yarn.AppRunning, 2)
	await(t, "two runs to end", func() bool { return c.report(early.id).State.Ended() && c.report(during.id).State.Ended() })
	c.wantUsageOfApplications()
	c.heddle(0, "application", "-kill", killed.id.String())

	crash()
	resume()
	c.awaitRecovery(through.id, yarn.AppRunning, 4)
	least[through] = through.release()
	await(t, "every container to end", func() bool {
		nodes, err := c.client.Nodes(t.Context(), nil)
		check(t, err)
		return !slices.ContainsFunc(nodes, func(n yarn.NodeReport) bool { return !n.Used.IsZero() })
	})
	c.wantUsageOfApplications()

	for r, least := range least {
		report := c.report(r.id)
		most := float64(1024*(r.tasks+1)) * (report.Finished.Sub(report.Submitted) + time.Second).Seconds()
		if got := float64(report.Usage.MemorySeconds); got < least || got > most {
			t.Errorf("%s has %.0f MB-seconds, and its containers have held from %.0f to %.0f", r.name, got, least, most)
		}
	}
}

// wantUsageOfApplications allows for running applications, by adding up their reports both before and after it asks.
func (c *cluster) wantUsageOfApplications() {
	t := c.t
	t.Helper()
	for _, by := range []string{"user", "queue"} {
		sums := func() map[string]float64 {
			byKey := map[string]float64{}
			for _, app := range c.apps(yarn.AppFilter{}) {
				byKey[map[string]string{"user": app.User, "queue": app.Queue}[by]] += float64(app.Usage.MemorySeconds)
			}
			return byKey
		}
		before := sums()
		cmd := c.Command(t.Context(), c.Binary, "usage", "--by", by, "--json")
		output, err := cmd.Output()
		check(t, err)
		after := sums()
		var rows []struct {
			User, Queue                      string
			MemorySeconds, UsedMemorySeconds float64
		}
		check(t, json.Unmarshal(output, &rows))
		if len(rows) != len(after) {
			t.Fatalf("the applications add up to %v, and the usage is %s", after, output)
		}
		for _, row := range rows {
			key := row.User + row.Queue
			off := math.Max(before[key]-row.MemorySeconds, row.MemorySeconds-after[key])
			t.Logf("%s: %+v; its applications had %.0f before and %.0f after", by, row, before[key], after[key])
			if off > 0.01*after[key] || row.UsedMemorySeconds <= 0 || row.UsedMemorySeconds > row.MemorySeconds {
				t.Errorf("the usage of %s is wrong", key)
			}
		}
	}
}
