package nm

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"heddle/internal/logagg"
	"heddle/internal/yarn"
)

func aggregatingCluster(t *testing.T, root string) *cluster {
	return startCluster(t, map[string]string{"yarn.log-aggregation-enable": "true", prefix + "remote-app-log-dir": root})
}

// logReports are all that the node has sent, once each: a node that stops in the middle of a heartbeat rightly
// repeats what that one carried. Call it under the lock.
func (rm *fakeRM) logReports() (reports []yarn.LogReport) {
	for _, request := range rm.requests {
		for _, report := range request.Logs {
			if !slices.Contains(reports, report) {
				reports = append(reports, report)
			}
		}
	}
	return reports
}

func aggregatedOutput(t *testing.T, root string, app yarn.AppID) (output string) {
	paths, err := filepath.Glob(filepath.Join(root, "alice/*/*", app.String(), "*"))
	ok(t, err)
	if len(paths) != 1 {
		t.Fatalf("the files of %s are %v, want one", app, paths)
	}
	file, err := os.Open(paths[0])
	ok(t, err)
	defer file.Close()
	ok(t, logagg.Read(file, func(_ logagg.Header, log logagg.Log) error {
		text, err := io.ReadAll(log.Content)
		output += string(text)
		return err
	}))
	return output
}

func TestLogsAreAggregatedWhenTheirApplicationOrTheNodeEnds(t *testing.T) {
	root := t.TempDir()
	c := aggregatingCluster(t, root)
	ended := c.am(1).start(shell("echo first ><LOG_DIR>/stdout"))
	outliving := c.am(2).start(shell("echo second ><LOG_DIR>/stdout"))
	c.awaitEnd(t, ended)
	c.awaitEnd(t, outliving)
	c.respond(t, yarn.NodeHeartbeatResponse{ApplicationsToCleanup: []yarn.AppID{ended.Attempt.App}})
	c.await(t, "the upload is reported", func() bool { return len(c.logReports()) > 0 })
	if got := aggregatedOutput(t, root, ended.Attempt.App); got != "first\n" || exists(c.logDir(ended)) || !exists(c.logDir(outliving)) {
		t.Errorf("aggregated %q; local logs left: %v and %v", got, exists(c.logDir(ended)), exists(c.logDir(outliving)))
	}

	c.await(t, "the report is dropped once it is answered", func() bool { return len(c.requests[len(c.requests)-1].Logs) == 0 })
	ok(t, c.stop())
	got, reports := aggregatedOutput(t, root, outliving.Attempt.App), c.logReports()
	if got != "second\n" || len(reports) != 2 || reports[1] != (yarn.LogReport{App: outliving.Attempt.App, Status: yarn.LogsSucceeded}) {
		t.Errorf("aggregated %q, and reported %+v", got, reports)
	}
}

func (rm *fakeRM) awaitLogStatus(t *testing.T, status yarn.LogStatus) (report yarn.LogReport) {
	t.Helper()
	rm.await(t, fmt.Sprint("the logs have the status ", status), func() bool {
		reports := rm.logReports()
		if len(reports) > 0 {
			report = reports[len(reports)-1]
		}
		return report.Status == status
	})
	return report
}

func TestLogsStayUntilTheyAreAggregated(t *testing.T) {
	for name, recovery := range map[string]bool{"with recovery": true, "without": false} {
		t.Run(name, func(t *testing.T) {
			root := t.TempDir() + "/file"
			spoil(t, root)
			values := map[string]string{
				"yarn.log-aggregation-enable": "true", prefix + "remote-app-log-dir": root, prefix + "log.retain-seconds": "0",
			}
			if recovery {
				values = recoverable(t, values)
			}
			c := startCluster(t, values)
			id := c.am(1).start(shell("echo kept ><LOG_DIR>/stdout"))
			c.awaitEnd(t, id)
			c.respond(t, yarn.NodeHeartbeatResponse{ApplicationsToCleanup: []yarn.AppID{id.Attempt.App}})
			if report := c.awaitLogStatus(t, yarn.LogsRunningWithFailure); !strings.Contains(report.Diagnostics, root) {
				t.Errorf("reported %+v", report)
			}

			ok(t, c.stop())
			stranger := filepath.Join(c.dir, "logs", attemptOf(2).App.String()) // it has no record, and expires
			ok(t, os.Mkdir(stranger, 0o700))
			c.with(func() { c.requests = nil })
			c.join()
			c.awaitLogStatus(t, yarn.LogsRunningWithFailure)
			eventually(t, "other logs have expired", func() bool { return !exists(stranger) })

			ok(t, os.Remove(root))
			c.awaitLogStatus(t, yarn.LogsSucceeded)
			if got := aggregatedOutput(t, root, id.Attempt.App); got != "kept\n" {
				t.Errorf("aggregated %q", got)
			}
			eventually(t, "the folder is deleted", func() bool { return !exists(filepath.Dir(c.logDir(id))) })
		})
	}
}

func TestAFullDiskIsFreedByAnEarlyUpload(t *testing.T) {
	root := t.TempDir()
	c := onSmallDisk(t, t.TempDir(), "node", map[string]string{"yarn.log-aggregation-enable": "true", prefix + "remote-app-log-dir": root})
	hog := c.am(1).start(shell(write(17.5, "<LOG_DIR>/stdout")))
	wantEnd(t, c.awaitEnd(t, hog), 0, "")
	c.wantUnharmed(c.am(2).holder(write(1.7, "data")))
	if got := len(aggregatedOutput(t, root, hog.Attempt.App)); got != 17.5*(1<<20) {
		t.Errorf("%d bytes were aggregated", got)
	}
}

func TestAFullDiskGoesOutOfUseBeforeWaitingLogsAreCut(t *testing.T) {
	root, disk := t.TempDir()+"/file", t.TempDir()
	spoil(t, root)
	c := onSmallDisk(t, disk, "node", map[string]string{
		"yarn.log-aggregation-enable": "true", prefix + "remote-app-log-dir": root, diskChecker + "interval-ms": "100",
	})
	hog := c.am(1).start(shell(write(17.5, "<LOG_DIR>/stdout")))
	wantEnd(t, c.awaitEnd(t, hog), 0, "")
	c.am(2).holder(write(1.7, "data"))
	c.awaitHealth(false, "min-free-space-per-disk-mb")
	ok(t, os.Remove(root))
	c.awaitHealth(true, "")
	if got := len(aggregatedOutput(t, root, hog.Attempt.App)); got != 17.5*(1<<20) {
		t.Errorf("%d bytes were aggregated", got)
	}
}

func TestAFailedLogDiskDoesNotStopAggregation(t *testing.T) {
	root, disks := t.TempDir(), t.TempDir()
	spoil(t, disks+"/bad")
	c := startCluster(t, map[string]string{
		"yarn.log-aggregation-enable": "true", prefix + "remote-app-log-dir": root, keyLogDirs: disks + "/bad," + disks + "/good",
	})
	id := c.am(1).start(shell("echo kept ><LOG_DIR>/stdout"))
	c.awaitEnd(t, id)
	ok(t, c.stop())
	if reports := c.logReports(); len(reports) != 1 || reports[0].Status != yarn.LogsSucceeded {
		t.Fatalf("reported %+v", reports)
	}
	if got := aggregatedOutput(t, root, id.Attempt.App); got != "kept\n" {
		t.Errorf("aggregated %q", got)
	}
}

func TestTheSitesPolicyHoldsUnlessAnApplicationHasItsOwn(t *testing.T) {
	root := t.TempDir()
	c := startCluster(t, map[string]string{
		"yarn.log-aggregation-enable": "true", prefix + "remote-app-log-dir": root,
		prefix + "log-aggregation.policy.class": "FailedContainerLogAggregationPolicy",
	})
	for seq, policy := range map[int32]string{1: "", 2: "AllContainerLogAggregationPolicy"} {
		am := c.am(seq)
		for _, line := range []string{"echo good ><LOG_DIR>/stdout", "echo bad ><LOG_DIR>/stdout; exit 3"} {
			grant := am.grant()
			grant.LogAggregation.PolicyClass = policy
			ok(t, am.try(grant, shell(line)))
			c.awaitEnd(t, grant.ID)
		}
		app := am.attempt.App
		c.respond(t, yarn.NodeHeartbeatResponse{ApplicationsToCleanup: []yarn.AppID{app}})
		c.await(t, "the upload is reported", func() bool {
			return slices.Contains(c.logReports(), yarn.LogReport{App: app, Status: yarn.LogsSucceeded})
		})
		if got := aggregatedOutput(t, root, app); !strings.Contains(got, "bad") || strings.Contains(got, "good") != (policy != "") {
			t.Errorf("under the policy %q, the logs are %q", policy, got)
		}
	}
}
