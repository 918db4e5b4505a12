package rm

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"heddle/internal/webapp"
	"heddle/internal/yarn"
)

func TestTheSchedulerRepeatsItsSettings(t *testing.T) {
	const root = "yarn.scheduler.capacity.root."
	withRig(t, map[string]string{
		"yarn.node-labels.enabled": "true", root + "queues": "default,team",
		root + "default.capacity": "12.5", root + "default.acl_submit_applications": "bob,ann dev",
		root + "default.acl_application_max_priority":        "[user=ann max_priority=3]",
		root + "default.accessible-node-labels.gpu.capacity": "100",
		root + "team.capacity":                               "87.5", root + "team.auto-queue-creation-v2.enabled": "true",
		root + "*.auto-queue-creation-v2.leaf-template.capacity": "2w", root + "team.auto-queue-creation-v2.leaf-template.capacity": "3w",
	}, func(r *rig) {
		r.want(r.ask("GET scheduler", ""), 200,
			`"configuredCapacityVector":"[memory-mb=12.5%,vcores=12.5%]"`,
			`{"accessControlList":"ann,bob dev","accessType":"SUBMIT_APP"}`, `"accessControlList":"[user=ann max_priority=3]"`,
			`"autoQueueLeafTemplateProperties":{"property":[{"name":"capacity","value":"3w"}]}`,
			`"partitionName":"gpu"`) // which the cluster lacks
	})
}

func TestTheSchedulersWorkIsCounted(t *testing.T) {
	withRig(t, nil, func(r *rig) {
		r.want(r.ask("GET scheduler", ""), 200, `{"containerId":"N/A","nodeId":"N/A","operation":"last-allocation","queue":"N/A"}`)
		n := r.node(1)
		m := r.submit("default").register()
		granted := m.allocate(asking(3)).Allocated
		last := func(c yarn.Container, operation string) string {
			return `{"containerId":"` + c.ID.String() + `","nodeId":"127.0.0.1:1","operation":"` + operation + `","queue":"root.default"}`
		}
		r.want(r.ask("GET scheduler", ""), 200, `{"count":3,"operation":"allocations","resources":{"memory":3072`,
			last(granted[2], "last-allocation"))
		time.Sleep(time.Second)
		r.want(r.ask("GET metrics", ""), 200, `"containerAssignedPerSecond":3`)
		n.heartbeatFor(2 * time.Second)
		r.want(r.ask("GET metrics", ""), 200, `"containerAssignedPerSecond":0`)

		m.allocate(yarn.AllocateRequest{Releases: []yarn.ContainerID{granted[0].ID}})
		r.want(r.ask("GET scheduler", ""), 200, last(granted[0], "last-release"))

		start := time.Now()
		time.Sleep(15 * time.Second)
		r.loop.busy.add(start)
		r.want(r.ask("GET metrics", ""), 200, `"rmSchedulerBusyPercent":25`)
		r.want(r.ask("GET scheduler-overview", ""), 200, `"schedulerBusy":25`, `"schedulerType":"Capacity Scheduler"`)
		time.Sleep(time.Minute)
		r.want(r.ask("GET metrics", ""), 200, `"rmSchedulerBusyPercent":0`)
	})
}

func TestTheLastReservationIsShown(t *testing.T) {
	withRig(t, nil, func(r *rig) {
		r.node(1)
		r.node(2)
		m := r.submit("default").register()
		m.allocate(asking(4)) // two on each node
		large := asking(1)
		large.Asks[0].Size = yarn.Size(3072, 1)
		large.Asks[0].Priority = 7
		m.allocate(large)
		r.want(r.ask("GET scheduler", ""), 200, `{"count":1,"operation":"reservations","resources":{"memory":3072`,
			`"operation":"last-reservation","queue":"root.default"`)
	})
}

func TestNodesShowWhatTheyRunAndTheirTags(t *testing.T) {
	withRig(t, map[string]string{prefix + "placement-constraints.handler": "scheduler"}, func(r *rig) {
		r.register(yarn.RegisterNodeManagerRequest{ID: yarn.NodeID{Host: "127.0.0.1", Port: 1}, Version: "3.4.1"})
		r.submit("default").register().allocate(yarn.AllocateRequest{
			SchedulingRequests: []yarn.SchedulingRequest{{RequestID: 1, Count: 2, Size: yarn.Size(1024, 1), Tags: []string{"db"}}},
		})
		r.register(yarn.RegisterNodeManagerRequest{
			ID: yarn.NodeID{Host: "127.0.0.1", Port: 2}, Version: "3.5.0", Recovery: new(false), HeddleVersion: "v1.2<b>",
		})
		r.want(r.ask("GET nodes/127.0.0.1:1", ""), 200, `"implementation":"Hadoop","implementationVersion":"3.4.1"`, `"version":"3.4.1"`,
			`"allocationTagInfo":[{"allocationTag":"db","allocationsCount":2}]`)
		r.want(r.ask("GET nodes/127.0.0.1:2", ""), 200, `"implementation":"Heddle","implementationVersion":"v1.2`, `"version":"3.5.0"`,
			`"allocationTags":{}`)
		r.want(r.ask("GET /cluster/nodes?q=heddle", ""), 200, "v1.2&lt;b&gt;", "!3.4.1")
		r.want(r.ask("GET /cluster/nodes?q=hadoop", ""), 200, "3.4.1", "!v1.2")
		r.want(r.ask("GET get-rm-node-labels", ""), 200, `"activeNMs":2`, `"memory":8192`)
	})
}

func TestOnlyAQueuesAdministratorsAskWhoHasAccess(t *testing.T) {
	const root = "yarn.scheduler.capacity.root."
	withRig(t, map[string]string{
		"yarn.acl.enable": "true", "yarn.admin.acl": "boss", "hadoop.user.group.static.mapping.overrides": "cy=dev;bob=;ann=",
		root + "acl_administer_queue": " ", root + "acl_submit_applications": " ",
		root + "default.acl_administer_queue": "ann", root + "default.acl_submit_applications": " dev",
	}, func(r *rig) {
		const route = "GET queues/default/access?"
		r.want(r.ask(route+"user.name=ann&user=cy", ""), 200, `"allowed":true`, `"user":"cy"`)
		r.want(r.ask(route+"user.name=boss&user=cy&queue-acl-type=ADMINISTER_QUEUE", ""), 200, `"allowed":false`, "ADMINISTER_QUEUE")
		r.want(r.ask(route+"user.name=ann&user=bob", ""), 200, `"allowed":false`)
		r.want(r.ask(route+"user.name=bob&user=cy", ""), 403)
		r.want(r.ask(route+"user.name=ann", ""), 400, "name the user")
		r.want(r.ask("GET queues/nowhere/access?user.name=boss&user=cy", ""), 403, "no queue")
		r.want(r.ask("GET userinfo?user.name=ann", ""), 200, `"requestedUser":"ann"`, `!"rmLoginUser":""`)
	})
}

func TestOnlyAnAdministratorsCommandSetsTheLogLevel(t *testing.T) {
	withRig(t, map[string]string{"yarn.admin.acl": "boss"}, func(r *rig) {
		r.log = webapp.NewLog(&r.logged, slog.LevelInfo).With("daemon", "rm")
		const route = "GET /logLevel?log=<a>&user.name="
		r.want(r.ask(route+"ann&level=DEBUG", ""), 403, "yarn.admin.acl")
		r.want(r.ask(route+"boss&level=DEBUG", "", "Sec-Fetch-Site: cross-site"), 403, "browser")
		r.want(r.ask(route+"boss&level=LOUD", ""), 400, "DEBUG, INFO")
		r.want(r.ask(route+"boss", ""), 200, "<b>INFO</b>", "&lt;a&gt;")
		r.log.Debug("hidden")
		r.want(r.ask(route+"boss&level=debug", ""), 200, "<b>DEBUG</b>")
		r.log.Debug("shown")
		if r.logged.line("hidden") != "" || r.logged.line("shown") == "" || !strings.Contains(r.logged.line("setLogLevel"), "user=boss") {
			r.t.Error("the log does not follow its level, or does not say who has set it")
		}
		r.want(r.ask("GET /stacks", ""), 200, "goroutine profile", "eventLoop")
	})
}

func TestAbsentRoutesSayWhatToUse(t *testing.T) {
	withRig(t, nil, func(r *rig) {
		for line, words := range map[string]string{
			"POST scheduler/logs": "heddle why", "POST reservation/submit": "reservation system",
			"GET /logs/rm.log": "stderr", "POST /app/v1/services": `{"diagnostics":"Heddle has no API server`,
		} {
			r.want(r.ask(line, ""), 404, words)
		}
		if to := r.ask("GET /ui2/index.html", "").Header().Get("Location"); to != "/cluster" {
			r.t.Errorf("/ui2/ leads to %q", to)
		}
	})
}
