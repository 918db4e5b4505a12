//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"heddle/e2e/harness"
	"heddle/internal/yarn"
)

func TestSparkBarrierJobsTakeTurns(t *testing.T) {
	inLongSet(t)
	queues := capacityQueues(map[string]int{"default": 100})
	queues["yarn.scheduler.capacity.root.default.ordering-policy"] = "fair"
	c := newCluster(t, harness.Options{Queues: queues})
	c.start(harness.Heddle, harness.Heddle)
	c.raceTwoBarrierJobs()
}

// raceTwoBarrierJobs gives the one node of 8 GB two AMs of 1 GB, which each need three executors of 2 GB. A third
// application holds the other 6 GB until both wait, so without the tag fair ordering would give each a part.
func (c *cluster) raceTwoBarrierJobs() {
	t := c.t
	useSpark(t)
	app, err := c.client.NewApplication(t.Context())
	check(t, err)
	blocker := c.shellApp(app.ID, "sleep 900")
	blocker.AMAsks[0].Size = yarn.Size(6144, 1)
	check(t, c.client.Submit(t.Context(), blocker))

	ends := map[string]func(int) string{}
	for i := range 2 {
		answer := filepath.Join(c.Dir, fmt.Sprint("answer", i))
		ends[answer] = begin(t, c.Command(t.Context(), "spark-submit",
			"--master", "yarn", "--num-executors", "3", "--executor-memory", "1500m", "--conf", "spark.yarn.am.memory=600m",
			"--conf", "spark.yarn.tags=heddle.gang=3", "--conf", "spark.ui.enabled=false",
			"--conf", "spark.scheduler.barrier.maxConcurrentTasksCheck.interval=1s",
			"--conf", "spark.scheduler.barrier.maxConcurrentTasksCheck.maxFailures=600",
			job(t, "barrier.py"), answer))
	}
	sparks := func() []yarn.AppReport {
		apps := c.apps(yarn.AppFilter{Tags: []string{"heddle.gang=3"}})
		return apps
	}
	asksForItsGang := func(r yarn.AppReport) bool { return strings.Contains(r.Diagnostics, "gang of 3") }
	await(t, "one job to ask for its executors, and the other to wait too", func() bool {
		apps := sparks()
		notWaiting := func(r yarn.AppReport) bool { return !strings.Contains(r.Diagnostics, "saved up") }
		return len(apps) == 2 && slices.ContainsFunc(apps, asksForItsGang) && !slices.ContainsFunc(apps, notWaiting)
	})
	for _, r := range sparks() {
		why := c.heddle(0, "why", r.ID.String())
		t.Log(why)
		wantMatch(t, why, `no expected start`, `What will end the wait:\n  - `, `[Ww]ait (for|until) `)
	}
	c.killApp(app.ID)

	for range 2 {
		waiting := slices.DeleteFunc(sparks(), func(r yarn.AppReport) bool { return r.State.Ended() })
		await(t, "a job to finish", func() bool {
			return len(waiting) == 0 || slices.ContainsFunc(waiting, func(r yarn.AppReport) bool { return c.report(r.ID).State.Ended() })
		})
	}
	for answer, end := range ends {
		end(0)
		text, err := os.ReadFile(answer)
		check(t, err)
		var seen [][]string
		check(t, json.Unmarshal(text, &seen))
		if len(seen) != 3 || len(slices.Compact(slices.Sorted(slices.Values(seen[0])))) != 3 || !slices.Equal(seen[0], seen[2]) {
			t.Errorf("the tasks saw %v, want the same three containers in each of three", seen)
		}
	}
}
