package rm

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"heddle/internal/rm/core"
	"heddle/internal/rm/store"
	"heddle/internal/yarn"
)

// withPastUsage gives each "user queue" a row for two hours ago. The first has 1 MB-second, and each further one twice as many.
func withPastUsage(t *testing.T, values map[string]string, owners []string, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		state, _, err := store.Open(configure(t, dir, values).store, nil, slog.New(slog.DiscardHandler))
		ok(t, err)
		var rows []core.UsageRow
		for i, owner := range owners {
			user, queue, _ := strings.Cut(owner, " ")
			key := core.UsageKey{Start: time.Now().Add(-2 * time.Hour).UTC(), Span: time.Hour, User: user, Queue: queue, Type: "SPARK"}
			allocated := core.ResourceTime{MemorySeconds: float64(int(1) << i)}
			rows = append(rows, core.UsageRow{UsageKey: key, Figures: core.Figures{Allocated: allocated}})
		}
		ok(t, state.AddUsage(rows))
		ok(t, state.Close())
		test(startRig(t, dir, values))
	})
}

// memoryBy gives the rows of a report as "name:memorySeconds".
func (r *rig) memoryBy(key, viewer string) (rows string, restricted bool) {
	r.t.Helper()
	var answer struct {
		Usage struct {
			Row        []map[string]any
			Restricted bool
		}
	}
	ok(r.t, json.Unmarshal(r.ask("GET usage?by="+key+"&user.name="+viewer, "").Body.Bytes(), &answer))
	for _, row := range answer.Usage.Row {
		rows += fmt.Sprintf("%v:%v ", row[key], row["memorySeconds"])
	}
	return strings.TrimSpace(rows), answer.Usage.Restricted
}

var guardedQueues = map[string]string{
	"yarn.acl.enable": "true", "yarn.admin.acl": "boss", "yarn.scheduler.capacity.root.default.user-limit-factor": "2",
	"yarn.scheduler.capacity.maximum-am-resource-percent": "1",
	"yarn.scheduler.capacity.root.queues":                 "default,prod", "yarn.scheduler.capacity.root.acl_administer_queue": " ",
	"yarn.scheduler.capacity.root.default.capacity": "50", "yarn.scheduler.capacity.root.prod.capacity": "50",
	"yarn.scheduler.capacity.root.prod.queues": "etl", "yarn.scheduler.capacity.root.prod.etl.capacity": "100",
	"yarn.scheduler.capacity.root.prod.acl_administer_queue": "lead", "yarn.scheduler.capacity.root.prod.etl.acl_administer_queue": "eve",
}

func TestUsageIsAddedUpOnlyFromWhatTheCallerMaySee(t *testing.T) {
	owners := []string{"ann root.default", "bob root.default", "bob root.prod.etl", "bob root.prod.gone", "bob root.gone"}
	withPastUsage(t, guardedQueues, owners, func(r *rig) {
		for viewer, want := range map[string]string{
			"boss": "SPARK:31", "bob": "SPARK:30", "ann": "SPARK:1", "lead": "SPARK:12", "eve": "SPARK:4", "stranger": "",
		} {
			if got, restricted := r.memoryBy("type", viewer); got != want || restricted != (viewer != "boss") {
				t.Errorf("%s sees %q, restricted: %t; want %q", viewer, got, restricted, want)
			}
		}
		r.want(r.ask("GET usage.csv?by=user,queue&user.name=ann", ""), 200, "user,queue,memorySeconds,", "ann,root.default,1,", "!bob")
		r.want(r.ask("GET usage?user=bob&user.name=ann", ""), 200, "!bob")
		r.want(r.ask("GET /cluster/usage?by=queue&user.name=ann", ""), 200, "root.default", "Only your own usage", "!root.prod")
		r.want(r.ask("GET /cluster/usage?user.name=stranger", ""), 200, "No usage in this range", "!<svg viewBox")
	})
	withPastUsage(t, nil, owners, func(r *rig) {
		if got, restricted := r.memoryBy("user", "stranger"); got != "bob:30 ann:1" || restricted {
			t.Errorf("without ACLs a stranger sees %q, restricted: %t", got, restricted)
		}
	})
}

func TestUsageRoutes(t *testing.T) {
	withPastUsage(t, nil, []string{"=<script>x root.default"}, func(r *rig) {
		r.node(1)
		r.submit("default").register().allocate(asking(2))
		time.Sleep(30 * time.Second)
		r.want(r.ask("GET usage?since=30m&by=day,queue&zone=UTC", ""), 200, `"since":"1999-12-31T23:00:00Z","zone":"UTC"`,
			`[{"day":"2000-01-01","queue":"root.default","memorySeconds":61440,"vcoreSeconds":60,"gpuSeconds":0,"usedMemorySeconds":null,`)
		r.want(r.ask("GET usage", "", "Accept: application/xml"), 200, "<row><user>ann</user><memorySeconds>61440<", "=&lt;script&gt;x")
		r.want(r.ask("GET usage.csv", ""), 200, "\n'=<script>x,1,0,0,,,,0,")
		r.want(r.ask("GET /cluster/usage", ""), 200, ">ann</a>", "=&lt;script&gt;x", "!<script>x", `class="over" d="M`)
		r.want(r.ask("GET /cluster/usage?by=day&zone=UTC&sort=-name&since=1y", ""), 200, ">2000-01-01</a>", ">1999-12-31</a>")
		for _, path := range []string{"usage", "usage.csv", "/cluster/usage"} {
			r.want(r.ask("GET "+path+"?until=2000-02-30", ""), http.StatusBadRequest, "2000-02-30", "no such date")
		}
	})
}

func TestThePageRanksWasteThatTheViewerMaySee(t *testing.T) {
	withRig(t, guardedQueues, func(r *rig) {
		node := r.node(1)
		var apps []yarn.AppID
		var statuses []yarn.ContainerStatus
		for _, usedMB := range []int64{1000, 100, 0} {
			m := r.submit("default").register()
			granted := m.allocate(asking(1)).Allocated
			if len(granted) != 1 {
				t.Fatal(r.report(m.id).Diagnostics)
			}
			status := running(granted[0])
			if usedMB > 0 { // the last is on a node that does not measure
				status.Use = &yarn.ContainerUse{Millis: 60_000, MemoryMBMillis: usedMB * 60_000}
			}
			apps = append(apps, m.id)
			statuses = append(statuses, status)
		}
		time.Sleep(time.Minute)
		node.heartbeat(statuses...)
		r.end(apps[1], "")
		page := r.page("/cluster/usage?user.name=ann", http.StatusOK, ">10%<", ">98%<")
		if strings.Index(page, apps[1].String()) > strings.Index(page, apps[0].String()) || strings.Contains(page, apps[2].String()) {
			t.Errorf("want %v and then %v:\n%s", apps[1], apps[0], page)
		}
		r.want(r.ask("GET /cluster/usage?user.name=bob", ""), 200, "!application_")
		r.want(r.ask("GET /cluster/usage?user.name=ann&queue=prod", ""), 200, "!application_")
	})
}
