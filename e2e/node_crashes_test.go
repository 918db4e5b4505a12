//go:build e2e

package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"heddle/e2e/harness"
	"heddle/internal/protocol"
	"heddle/internal/yarn"
)

// Each AM notes that it ran, and holds a folder named for its GPU, which a second holder could not make.
const briefAM = `echo $CONTAINER_ID >>$OUT/ran$APPLICATION_WEB_PROXY_BASE; mkdir $OUT/gpu$CUDA_VISIBLE_DEVICES || exit 9; ` +
	`sleep 0.0$((RANDOM % 10)); rmdir $OUT/gpu$CUDA_VISIBLE_DEVICES; exit 7`

func TestANodeMayCrashAtAnyMoment(t *testing.T) {
	inLongSet(t)
	c := newCluster(t, harness.Options{Settings: map[string]string{
		nodeRecovery: "true", "yarn.resource-types": "yarn.io/gpu", "yarn.nodemanager.resource-type.yarn.io/gpu": "4",
		"yarn.scheduler.capacity.maximum-am-resource-percent": "1",
		"yarn.scheduler.capacity.resource-calculator":         "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator",
	}})
	c.start(harness.Heddle, harness.Heddle)
	check(t, os.MkdirAll(filepath.Join(c.Dir, "ran/proxy"), 0o755))

	var lanes sync.WaitGroup
	var over atomic.Bool
	var ran atomic.Int32
	for range 6 {
		lanes.Go(func() {
			for !over.Load() && !t.Failed() {
				if err := c.failTwice(); err != nil {
					t.Error(err)
				}
				ran.Add(1)
			}
		})
	}
	func() {
		defer lanes.Wait()
		defer over.Store(true)
		for crashes := 0; crashes < 150 && !t.Failed(); crashes++ {
			time.Sleep(rand.N(300 * time.Millisecond))
			c.crashAndReturn(func() {}, c.lastNode())
		}
	}()
	t.Logf("%d applications ran", ran.Load())
	await(t, "no process, folder or record to be left", func() bool {
		return len(processesOf(c.Dir)) == len(c.Daemons) &&
			len(glob(c.Dir, "node1/local/usercache/*/appcache/*"))+len(glob(c.Dir, "node1/local/nmPrivate/*")) == 0
	})
}

// failTwice checks that an application's command runs once for each of its two attempts, and that the exit code is reported.
func (c *cluster) failTwice() error {
	ctx := c.t.Context()
	options := c.options(harness.ClientAddress)
	options.Types = yarn.ResourceTypes{"yarn.io/gpu"}
	client := protocol.NewApplicationsClient(options)
	defer client.Close()
	app, err := client.NewApplication(ctx)
	if err != nil {
		return err
	}
	s := c.shellApp(app.ID, briefAM)
	s.MaxAttempts, s.AMAsks[0].Size = 2, yarn.Resource{512, 1, 1} // one that was never launched is not counted
	if err := client.Submit(ctx, s); err != nil {
		return err
	}
	var report yarn.AppReport
	for start := time.Now(); err == nil && !report.State.Ended() && time.Since(start) < waitTimeout; time.Sleep(20 * time.Millisecond) {
		report, err = client.App(ctx, app.ID)
	}
	runs, _ := os.ReadFile(filepath.Join(c.Dir, "ran/proxy", app.ID.String()))
	if err == nil && (len(strings.Fields(string(runs))) != 2 || !strings.Contains(report.Diagnostics, "exit code 7")) {
		return fmt.Errorf("%v ran in %q, and is %v: %s", app.ID, runs, report.State, report.Diagnostics)
	}
	return err
}
