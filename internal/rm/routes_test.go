package rm

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"heddle/internal/auth/httpauth"
	"heddle/internal/rm/core"
	"heddle/internal/rm/rest"
	"heddle/internal/service"
	"heddle/internal/webapp"
	"heddle/internal/yarn"
)

// web is all that the web port serves.
func (r *rig) web() *webapp.Mux {
	if r.site == nil {
		filter, err := httpauth.New(r.settings.web.Auth, r.log)
		ok(r.t, err)
		r.site = r.addWebRoutes(new(service.Group), filter)
	}
	return r.site
}

// ask makes a request such as "GET apps", whose path is under the REST API unless it starts with a slash.
func (r *rig) ask(line, body string, headers ...string) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(line, " ")
	if !strings.HasPrefix(path, "/") {
		path = rest.Root + "/" + path
	}
	request := httptest.NewRequest(method, path, strings.NewReader(body))
	request.RemoteAddr = "127.0.0.1:40000"
	request.Header.Set("Content-Type", "application/json")
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	answer := httptest.NewRecorder()
	r.web().ServeHTTP(answer, request)
	synctest.Wait()
	return answer
}

func (r *rig) want(answer *httptest.ResponseRecorder, status int, parts ...string) {
	r.t.Helper()
	if answer.Code != status {
		r.t.Errorf("got status %d, want %d: %.300s", answer.Code, status, answer.Body)
	}
	for _, part := range parts {
		if absent, negated := strings.CutPrefix(part, "!"); strings.Contains(answer.Body.String(), absent) == negated {
			r.t.Errorf("want %s in %.3000s", part, answer.Body)
		}
	}
}

// post submits an application over HTTP, and returns its path.
func (r *rig) post(query, fields string) string {
	r.t.Helper()
	var app map[string]any
	ok(r.t, json.Unmarshal(r.ask("POST apps/new-application", "").Body.Bytes(), &app))
	body := fmt.Sprintf(`{"application-id": %q, "resource": {"memory": "1024", "vCores": 1}, %s}`, app["application-id"], fields)
	r.want(r.ask("POST apps?"+query, body), 202)
	return fmt.Sprint("apps/", app["application-id"])
}

func withRig(t *testing.T, values map[string]string, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, values)
		synctest.Wait() // so that the test may put parts of its own in the daemon
		test(r)
	})
}

var twoQueues = map[string]string{
	"yarn.scheduler.capacity.root.queues": "default,etl", "yarn.scheduler.capacity.root.default.capacity": "25",
	"yarn.scheduler.capacity.root.etl.capacity": "75", "yarn.cluster.max-application-priority": "10",
}

func TestAnApplicationsLifeOverHTTP(t *testing.T) {
	withRig(t, twoQueues, func(r *rig) {
		app := r.post("user.name=ann",
			`"application-name": "<b>&", "unmanaged-AM": "false", "am-container-spec": {"commands": {"command": "true"}}`)
		r.want(r.ask("GET "+app, ""), 200, `"user":"ann"`, `"state":"ACCEPTED"`, `"numContainers":1`, "!amHostHttpAddress")
		r.want(r.ask("GET "+app, "", "Accept: application/xml"), 200, "<app>", "<name>&lt;b&gt;&amp;</name>")
		r.want(r.ask("GET scheduler/app-activities/"+app[5:], ""), 200, "NO_USABLE_NODES: There is no usable node")
		r.want(r.ask("GET scheduler/activities", ""), 200, app[5:], "NO_USABLE_NODES")

		r.want(r.ask("PUT "+app+"/queue", `{"queue": "etl"}`), 200, `{"queue":"root.etl"}`)
		const priority = "<applicationpriority><priority>99</priority></applicationpriority>"
		r.want(r.ask("PUT "+app+"/priority", priority, "Content-Type: application/xml"), 200, `{"priority":10}`)
		const timeout = "\uFEFF" + `{"timeout": {"type": "LIFETIME", "expiryTime": "2000-01-01T02:00:00.000+0100"}}`
		r.want(r.ask("PUT "+app+"/timeout", timeout), 200, `"remainingTimeInSeconds":3600`)
		r.want(r.ask("PUT "+app+"/state?user.name=bob", `{"state": "KILLED", "diagnostics": "too slow"}`), 200, `{"state":"KILLED"}`)
		r.want(r.ask("GET "+app, ""), 200, "killed by user bob at 127.0.0.1 with diagnostic message: too slow", `"allocatedMB":-1`)
		r.want(r.ask("GET "+app+"/appattempts/", ""), 200, `"appAttemptState":"KILLED"`)
		r.want(r.ask("PUT "+app+"/queue", `{"queue": "default"}`), 400, "not accepted or running")
		for _, line := range []string{
			"action=submit user=ann from=127.0.0.1", "action=move user=dr.who", "action=kill user=bob", "queue=default refused=",
		} {
			if r.logged.line(line) == "" {
				r.t.Errorf("no audit line has %q", line)
			}
		}
	})
}

func TestFilters(t *testing.T) {
	withRig(t, twoQueues, func(r *rig) {
		a := r.post("user.name=ann", `"application-name": "a", "application-type": "SPARK", "application-tags": {"tag": "Nightly"}`)
		time.Sleep(time.Second)
		between := time.Now().UnixMilli()
		r.post("user.name=bob", `"application-name": "b", "queue": "etl"`)
		r.ask("PUT "+a+"/state", `{"state": "KILLED"}`)
		for query, want := range map[string]string{
			"": "ba", "limit=1": "b", "user=ann": "a", "queue=etl": "b", "queue=root.default": "a", "name=b": "b",
			"state=killed": "a", "states=ACCEPTED,KILLED": "ba", "states=RUNNING&states=KILLED": "a", "finalStatus=KILLED&limit=1": "a",
			"applicationTypes=spark,tez": "a", "applicationTags=Nightly": "a", "applicationTags=weekly": "",
			fmt.Sprint("startedTimeBegin=", between): "b", fmt.Sprint("startedTimeEnd=", between-1): "a",
			"finishedTimeBegin=1&finishedTimeEnd=9223372036854775807": "a",
		} {
			var answer struct {
				Apps struct{ App []struct{ Name string } }
			}
			ok(r.t, json.Unmarshal(r.ask("GET apps?"+query, "").Body.Bytes(), &answer))
			got := ""
			for _, app := range answer.Apps.App {
				got += app.Name
			}
			if got != want {
				r.t.Errorf("%s: got %q, want %q", query, got, want)
			}
		}
		r.want(r.ask("GET apps?deSelects=resourceRequests,timeouts", ""), 200, "resourceInfo", "!resourceRequests", "!timeouts")
		r.want(r.ask("GET appstatistics?states=killed&applicationTypes=SPARK", ""), 200, `[{"count":1,"state":"KILLED","type":"spark"}]`)
		r.want(r.ask("GET appstatistics?states=killed&applicationTypes=*", ""), 200, `[{"count":1,"state":"KILLED","type":"*"}]`)
	})
}

func TestBadRequestsAreExplained(t *testing.T) {
	withRig(t, nil, func(r *rig) {
		app := r.post("", `"application-name": "a"`)
		with := func(fields string) string { return `{"application-id": "application_1_0007", ` + fields + "}" }
		for _, c := range []struct {
			line, body string
			status     int
			message    string
		}{
			{"GET apps/nonsense", "", 400, "is not an application id"},
			{"GET apps/application_1_0001", "", 404, "NotFoundException"},
			{"GET apps?states=DONE", "", 400, "one of NEW, NEW_SAVING"},
			{"GET apps?limit=0", "", 400, "1 or more"},
			{"GET apps?queue=nowhere", "", 400, "no queue"},
			{"GET apps?startedTimeBegin=5&startedTimeEnd=4", "", 400, "must be greater"},
			{"GET apps?user.name=a%0Ab", "", 400, "user.name"},
			{"GET nodes/x:1", "", 404, "is not found"},
			{"GET " + app + "/appattempts/appattempt_1_0001_000009", "", 404, "has no attempt"},
			{"GET reservation/list", "", 404, "the reservation system"},
			{"GET nonsense", "", 404, "no route"},
			{"DELETE " + app, "", 405, "takes GET"},
			{"PUT " + app + "/state", `{"state": "RUNNING"}`, 400, "only KILLED"},
			{"PUT " + app + "/state", `{"state"`, 400, "cannot read the body"},
			{"PUT " + app + "/state", "", 400, "no body"},
			{"PUT " + app + "/state", strings.Repeat(" ", 9<<20), 413, "longer than"},
			{"PUT " + app + "/priority", "{}", 400, "give the priority"},
			{"PUT " + app + "/timeout", `{"expiryTime": "soon"}`, 400, "write it like"},
			{"POST apps", "{}", 400, "new-application gives one"},
			{"POST apps", with(`"resource": {"memory": -1}`), 400, "memory-mb is -1"},
			{"POST apps", with(`"application-tags": {"tag": ["é"]}`), 400, "printable ASCII"},
			{"POST apps", with(`"am-container-spec": {"local-resources": {"entry": {"key": "f", "value": {"resource": "file:/f"}}}}`),
				400, "FILE, ARCHIVE"},
		} {
			r.want(r.ask(c.line, c.body), c.status, "RemoteException", c.message)
		}
		r.want(r.ask("PUT "+app+"/state", `{"state": "KILLED"}`, "Content-Type: text/plain"), 415)
	})
}

func TestACLsHoldOverHTTP(t *testing.T) {
	withRig(t, map[string]string{
		"yarn.acl.enable": "true", "yarn.admin.acl": "boss", "yarn.scheduler.capacity.root.acl_administer_queue": " ",
		"hadoop.proxyuser.hue.hosts": "127.0.0.1", "hadoop.proxyuser.hue.users": "ann",
	}, func(r *rig) {
		const kill = `{"state": "KILLED"}`
		app := r.post("user.name=hue&doAs=ann", `"am-container-spec": {"application-acls": {"entry": [{"key": "VIEW_APP", "value": "cy"}]}}`)
		r.want(r.ask("GET "+app+"?user.name=bob", ""), 200, `"user":"ann"`, `"diagnostics":"N/A"`, "!resourceRequests")
		r.want(r.ask("GET "+app+"/appattempts?user.name=cy", ""), 200, "SCHEDULED")
		cookie := r.ask("GET info?user.name=cy", "").Header().Get("Set-Cookie")
		r.want(r.ask("GET "+app+"/appattempts", "", "Cookie: "+cookie), 200)
		r.want(r.ask("GET "+app+"/appattempts", ""), 403, "dr.who may not view")
		r.want(r.ask("GET scheduler/app-activities/"+app[5:], ""), 403)
		r.want(r.ask("GET scheduler/activities", ""), 200, "!"+app[5:])
		r.want(r.ask("PUT "+app+"/state?user.name=cy", kill), 403)
		r.want(r.ask("PUT "+app+"/state?user.name=bob&doAs=ann", kill), 403)
		for _, page := range []string{"Origin: https://example.com", "Origin: http://example.com", "Sec-Fetch-Site: same-origin"} {
			r.want(r.ask("PUT "+app+"/state?user.name=ann", kill, page), 403, "web page")
		}
		r.want(r.ask("GET "+app+"/state", ""), 200, "ACCEPTED")
		r.want(r.ask("PUT "+app+"/state?user.name=boss", kill), 200, "KILLED")
		r.want(r.ask("PUT "+app+"/queue?user.name=cy", `{"queue": "etl"}`), 403, "MODIFY_APP")
		r.want(r.ask("PUT "+app+"/queue?user.name=ann", `{"queue": "etl"}`), 400, "not accepted or running")

		r.node(1)
		const size = `{"resource": {"memory": 2048, "vCores": 2}}`
		r.want(r.ask("POST nodes/127.0.0.1:1/resource", size), 403, "yarn.admin.acl")
		r.want(r.ask("POST nodes/127.0.0.1:1/resource?user.name=boss", size), 200)
		r.want(r.ask("GET metrics", ""), 200, `"totalMB":2048`)
	})
}

func TestAResizeNeedsASizeAndTakesMilliseconds(t *testing.T) {
	withRig(t, nil, func(r *rig) {
		const route = "POST nodes/127.0.0.1:1/resource"
		n := r.node(1)
		m := r.submit("default").register()
		m.allocate(asking(3))
		r.want(r.ask(route, `{"memory": 2048, "vCores": 2}`), 400, "give the size")
		r.want(r.ask(route, `{"resource": {"memory": 2048, "vCores": 2}, "overCommitTimeout": 2000}`), 200)
		r.want(r.ask("GET metrics", ""), 200, `"allocatedMB":3072`)
		n.heartbeatFor(4 * time.Second)
		r.want(r.ask("GET metrics", ""), 200, `"allocatedMB":2048`)
	})
}

func TestFiguresUnderEachScheduler(t *testing.T) {
	const class = "org.apache.hadoop.yarn.server.resourcemanager.scheduler."
	for name, shape := range map[string][]string{
		"capacity.CapacityScheduler": {`"type":"capacityScheduler"`, `"absoluteUsedCapacity":50`, `"username":"ann"`},
		"fair.FairScheduler": {
			`"type":"fairScheduler"`, `"usedResources":{"memory":2048`,
			`"steadyFairResources":{"memory":4096`, `!"steadyFairResources":{"memory":0`,
		},
		"fifo.FifoScheduler": {`"type":"fifoScheduler"`, `"usedNodeCapacity":2048`, `"numNodes":1`},
	} {
		withRig(t, map[string]string{ClassKey: class + name}, func(r *rig) {
			r.want(r.ask("GET scheduler", ""), 200, shape[0]) // with no node, every part is of nothing
			r.want(r.ask("GET /jmx", ""), 200, `"NumActiveNMs":0`)
			r.node(1)
			r.submit("default").register().allocate(asking(2))
			r.want(r.ask("GET scheduler", ""), 200, shape...)
			r.want(r.ask("GET scheduler", "", "Accept: application/xml"), 200, `xsi:type="`+strings.Split(shape[0], `"`)[3])
			r.want(r.ask("GET metrics", ""), 200, `"allocatedMB":2048`, `"availableMB":2048`, `"appsRunning":1`, `"activeNodes":1`)
			r.want(r.ask("GET nodes?states=running", ""), 200, `"usedMemoryMB":2048`)
			r.want(r.ask("GET /jmx?qry=Hadoop:service=ResourceManager,name=QueueMetrics,q0=root", ""), 200, `"AllocatedMB":2048`, "!q1=")
			r.want(r.ask("GET /metrics", ""), 200, `heddle_nodes{state="running"} 1`, `heddle_queue_containers{queue="root",state="allocated"} 2`)
		})
	}
}

func TestHealthFailsWhileTheLoopStalls(t *testing.T) {
	withRig(t, nil, func(r *rig) {
		r.want(r.ask("GET /health", ""), 200, "ok")
		resume := make(chan struct{})
		carryOut := r.loop.carryOut
		r.loop.carryOut = func(effects *core.Effects) {
			<-resume
			carryOut(effects)
		}
		r.want(r.ask("GET /health", ""), http.StatusServiceUnavailable, "has not answered")
		close(resume)
		r.want(r.ask("GET /health", ""), 200)
	})
}

func TestAnAttemptIsFoundByItsShortID(t *testing.T) {
	withRig(t, nil, func(r *rig) {
		id := r.submit("default").id
		attempts := fmt.Sprintf("GET apps/%v/appattempts/", id)
		short := fmt.Sprintf("appattempt_%d_%d_1", id.Cluster, id.Seq)
		r.want(r.ask(attempts+short, ""), 200, yarn.AttemptID{App: id, Number: 1}.String())
		r.want(r.ask(attempts+short+"/containers", ""), 200)
		r.want(r.ask(attempts+"appattempt_x", ""), 400, "is not an attempt id")
	})
}
