package rm

import (
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"heddle/internal/auth/httpauth"
	"heddle/internal/yarn"
)

// sample is the value of one series in a scrape.
func (r *rig) sample(scrape *httptest.ResponseRecorder, series string) float64 {
	r.t.Helper()
	for line := range strings.Lines(scrape.Body.String()) {
		if text, isIt := strings.CutPrefix(line, series+" "); isIt {
			value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
			ok(r.t, err)
			return value
		}
	}
	r.t.Fatalf("no %s in\n%s", series, scrape.Body)
	return 0
}

func (r *rig) wantSamples(want map[string]float64) {
	r.t.Helper()
	scrape := r.ask("GET /metrics", "")
	for series, value := range want {
		if got := r.sample(scrape, series); got != value {
			r.t.Errorf("%s is %v, want %v", series, got, value)
		}
	}
}

func TestAWaitShowsInTheMetricsWhileItLastsAndAfterwards(t *testing.T) {
	withRig(t, nil, func(r *rig) {
		r.leadershipLost.Store(true) // so that the AM's launch fails before it opens a connection
		submission := r.submission("default")
		submission.Unmanaged = false
		submission.MaxAttempts = 1
		submission.AMAsks = asking(1).Asks
		submission.AM.Command = []string{"true"}
		ok(t, r.clients.Submit(as("ann"), submission))
		time.Sleep(20 * time.Second)
		synctest.Wait()
		const waited = `heddle_queue_waited_seconds_total{queue="root.default",reason="NO_USABLE_NODES"}`
		r.wantSamples(map[string]float64{
			`heddle_queue_longest_am_wait_seconds{queue="root.default"}`: 20,
			`heddle_queue_am_wait_seconds_count{queue="root.default"}`:   0,
			waited: 20,
		})

		r.node(1).heartbeat()
		r.wantSamples(map[string]float64{
			`heddle_queue_longest_am_wait_seconds{queue="root.default"}`:        0,
			`heddle_queue_am_wait_seconds_bucket{queue="root.default",le="15"}`: 0,
			`heddle_queue_am_wait_seconds_bucket{queue="root.default",le="60"}`: 1,
			`heddle_queue_am_wait_seconds_sum{queue="root.default"}`:            20,
			"heddle_am_launch_failures_total":                                   1,
			"heddle_store_commit_failures_total":                                0,
			"heddle_resourcemanager_active":                                     1,
			waited:                                                              20,
		})
		if state := r.report(submission.ID).State; state != yarn.AppFailed {
			t.Errorf("the application is %v, so the counts may be of a live one", state)
		}
		scrape := r.ask("GET /metrics", "")
		r.want(scrape, 200, `!am_wait_seconds_count{queue="root"}`)
		for _, series := range []string{"heddle_scheduler_turn_duration_seconds_count", "heddle_store_commit_duration_seconds_count"} {
			if r.sample(scrape, series) == 0 {
				t.Errorf("%s is 0", series)
			}
		}
	})
}

func TestAStandbyHasMetricsOfItself(t *testing.T) {
	withRig(t, nil, func(r *rig) {
		filter, err := httpauth.New(r.settings.web.Auth, r.log)
		ok(t, err)
		r.site = (&haService{settings: r.settings, log: r.log, webFilter: filter}).standbyRoutes()
		r.want(r.ask("GET /metrics", ""), 200,
			"heddle_resourcemanager_active 0", `heddle_build_info{daemon="resourcemanager"`, "heddle_rpc_rejected_total", "!heddle_nodes")
	})
}

func TestSilentNodesAreCountedAndLoggedAtABoundedRate(t *testing.T) {
	withRig(t, nil, func(r *rig) {
		const message = "missed their heartbeats"
		var nodes []*fakeNode
		for port := range int32(25) {
			nodes = append(nodes, r.node(port+1))
		}
		r.wantSamples(map[string]float64{"heddle_nodes_stale": 0})
		time.Sleep(5 * time.Second)
		r.wantSamples(map[string]float64{"heddle_nodes_stale": 25})
		line := r.logged.line(message)
		if !strings.Contains(line, "count=25") || strings.Count(line, "127.0.0.1:") != staleLogNames {
			t.Errorf("the log has %q, want a count of 25 and %d names", line, staleLogNames)
		}

		const flaps = 12
		for range flaps {
			nodes[24].heartbeat()
			r.wantSamples(map[string]float64{"heddle_nodes_stale": 24})
			time.Sleep(5 * time.Second)
		}
		time.Sleep(staleLogInterval)
		r.stop()
		log := r.logged.text.String()
		if lines := strings.Count(log, message); lines > 8 {
			t.Errorf("%d lines in 75 s, want at most 8:\n%s", lines, log)
		}
		if named := strings.Count(strings.Join(found(message+`(.*)`, log), ""), "127.0.0.1:25"); named != flaps {
			t.Errorf("the node that fell silent %d more times is named %d times:\n%s", flaps, named, log)
		}
	})
}
