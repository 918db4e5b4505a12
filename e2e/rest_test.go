//go:build e2e

package e2e

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"heddle/e2e/harness"
)

// Every field of Hadoop's must be in Heddle's answer. These patterns of "request > path" say which need not be equal.
var (
	// These must be of the same type. They are times, measurements, prose and ports.
	restUndetermined = fieldPattern(
		`(start|started|launch|finished|finish|elapsed|creation|assignment|lastNodeUpdate|nmStartup)Time`, `remainingTimeInSeconds`,
		`startedOn`, `lastHealthUpdate`, `timestamp`, `(memory|vcore)Seconds`, `\w+(BuiltOn|BuildVersion)`, `(resource|cpu|mem)Utilization`,
		`\w*(Address|Link|Logs|Url|[nN]odeId)`,
		`(clusterInfo|node\[0\]|nodeInfo)\.id`, `clusterId`, `rmStateStoreName`, `resourceSecondsMap`, `utilized\w+`, `diagnostics\w*`, `message`,
		`(min|max)imumAllocation$`, `containerLogFiles`, `allocationRequestId`, `logAggregationStatus`,
		`(rmS|s)chedulerBusy\w*`, `containerAssignedPerSecond`, `\w+EventQueueSize`,
		`health\.(\S+\.)?(lastrun|count|containerId|queue|resources)`,
		`isActive`, `user\[0\]\.resources\.\S+\.pending`, `queue\[1\]\.\S+\.userAmLimit`) // stale or unkept in Hadoop
	// So must these, in one answer each. They are equal in the others.
	restUndeterminedOnce = regexp.MustCompile(strings.Join([]string{
		`^GET cluster/scheduler  > \S+queue\[1\]\.maxApplications`,              // in Hadoop, a label that the cluster lacks raises it
		`^GET cluster/scheduler\?labelled  > \S+queue\[0\]\.\S+\.userAmLimit\.`, // stale in Hadoop, once the queue is idle
	}, "|"))
	// Heddle may have these where Hadoop leaves them out.
	restExtra = fieldPattern(`containerLogFiles`, `preemptedResourceSecondsMap`, `diagnosticsInfo`, `nodeToLabels`, `labelsToNodes`,
		`implementation\w*`, `amUsed`, `amLimit`, `userAmLimit`)
)

func fieldPattern(names ...string) *regexp.Regexp {
	return regexp.MustCompile(`[ .](` + strings.Join(names, "|") + `)($|[.\[])`)
}

// A restProbe calls routes, and notes each field of each answer under "request > path".
type restProbe struct {
	*cluster
	fields map[string]any
	stamp  string // the timestamp in its ids
}

// call takes a line such as "GET apps", in which STAMP stands for the cluster's timestamp.
func (v *restProbe) call(host, line, body, accept string) (status int, answer []byte) {
	v.t.Helper()
	method, path, _ := strings.Cut(strings.ReplaceAll(line, "STAMP", v.stamp), " ")
	request, err := http.NewRequestWithContext(v.t.Context(), method, "http://"+host+"/ws/v1/"+path,
		strings.NewReader(strings.ReplaceAll(body, "STAMP", v.stamp)))
	check(v.t, err)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", accept)
	reply, err := http.DefaultClient.Do(request)
	check(v.t, err)
	defer reply.Body.Close()
	answer, err = io.ReadAll(reply.Body)
	check(v.t, err)
	return reply.StatusCode, answer
}

func (v *restProbe) peek(host, path string) string {
	_, answer := v.call(host, "GET "+path, "", "application/json")
	return string(answer)
}

// note compares a change in JSON, and a reading in XML too.
func (v *restProbe) note(host, line, body string) {
	v.t.Helper()
	status, answer := v.call(host, line, body, "application/json")
	label := fmt.Sprintf("%s %.40s > ", line, body)
	v.fields[label+"status"] = status
	var document any
	v.fields[label+"is JSON"] = json.Unmarshal(answer, &document) == nil
	v.flatten(strings.TrimSpace(label), " ", document)
	if strings.HasPrefix(line, "GET") {
		v.noteXML(host, line)
	}
}

func (v *restProbe) noteXML(host, line string) {
	v.t.Helper()
	var root xmlElement
	_, answer := v.call(host, line, "", "application/xml")
	v.fields[line+" > is XML"] = xml.Unmarshal(answer, &root) == nil
	v.flattenXML("XML "+line+" > ", root)
}

func (v *restProbe) flatten(path, separator string, value any) {
	switch value := value.(type) {
	case map[string]any:
		v.fields[path] = "an object"
		for key, child := range value {
			v.flatten(path+separator+key, ".", child)
		}
	case []any:
		v.fields[path] = len(value)
		if strings.HasSuffix(path, "containerLogFiles") { // Hadoop adds files of its own, such as the launch script
			value = value[:min(len(value), 1)]
		}
		for i, child := range value {
			v.flatten(fmt.Sprintf("%s[%d]", path, i), ".", child)
		}
	case string:
		v.fields[path] = strings.ReplaceAll(value, v.stamp, "STAMP")
	default:
		v.fields[path] = value
	}
}

type xmlElement struct {
	XMLName  xml.Name
	Class    string       `xml:"type,attr"`
	Children []xmlElement `xml:",any"`
}

// flattenXML notes only the structure, since the values are those of the JSON.
func (v *restProbe) flattenXML(prefix string, e xmlElement) {
	path := prefix + e.XMLName.Local
	if len(e.Children) > 0 || e.Class != "" || e.XMLName.Local != "attributes" {
		v.fields[path] = e.Class
	}
	for _, child := range e.Children {
		v.flattenXML(path+".", child)
	}
}

func newRESTProbe(c *cluster) *restProbe {
	v := &restProbe{cluster: c, fields: map[string]any{}}
	rm := v.Settings[harness.WebAddress]
	v.stamp = regexp.MustCompile(`\d{13}`).FindString(v.peek(rm, "cluster/info"))
	v.submit(rm, 1, 1024)
	await(c.t, "the ApplicationMaster's launch", func() bool { return strings.Contains(v.peek(rm, restApp+"/appattempts"), "LAUNCHED") })
	return v
}

// probeREST calls every route of a new cluster with the Capacity Scheduler. It leaves three ended applications, and the label gpu.
func probeREST(c *cluster) map[string]any {
	v := newRESTProbe(c)
	rm := v.Settings[harness.WebAddress]
	v.submit(rm, 2, 2048) // it waits at the limit on AMs
	await(c.t, "the second application", func() bool { return strings.Contains(v.peek(rm, "cluster/metrics"), `"containersPending":1`) })
	v.read(rm)
	v.readNode(regexp.MustCompile(`"nodeHTTPAddress":"([^"]+)"`).FindStringSubmatch(v.peek(rm, "cluster/nodes"))[1])
	v.change(rm)
	v.label(rm)
	return v.fields
}

// probeScheduler calls only the routes that depend on the scheduler.
func probeScheduler(c *cluster) map[string]any {
	v := newRESTProbe(c)
	rm := v.Settings[harness.WebAddress]
	await(c.t, "the shares", func() bool { return !strings.Contains(v.peek(rm, "cluster/scheduler"), `"fairResources":{"memory":0`) })
	v.note(rm, "GET cluster/scheduler", "")
	v.note(rm, "GET cluster/scheduler-overview", "")
	return v.fields
}

const (
	restApp       = "cluster/apps/application_STAMP_0001"
	restAttempt   = restApp + "/appattempts/appattempt_STAMP_0001_000001"
	restContainer = "/containers/container_STAMP_0001_01_000001"
)

func (v *restProbe) submit(rm string, number, memoryMB int) {
	v.note(rm, "POST cluster/apps/new-application?user.name=ann", "")
	v.note(rm, "POST cluster/apps?user.name=ann", fmt.Sprintf(`{"application-id": "application_STAMP_%04d", "application-name": "a <b>",
		"application-type": "SHELL", "queue": "default", "priority": 0, "application-tags": {"tag": ["Tag%[1]d"]}, "max-app-attempts": 1,
		"resource": {"memory": %d, "vCores": 1}, "am-container-spec": {"commands": {"command": "sleep 900 ><LOG_DIR>/stdout"}}}`,
		number, memoryMB))
}

func (v *restProbe) read(rm string) {
	for _, path := range []string{restAttempt, "cluster/queues/default/access?user=bob&user.name=ann"} {
		v.noteXML(rm, "GET "+path) // Hadoop fails to give these as JSON
	}
	for _, path := range []string{
		"cluster/scheduler", "cluster/scheduler-overview", "cluster/userinfo?user.name=ann", "cluster/get-rm-node-labels",
		"cluster/queues/default/access?user=bob&queue-acl-type=ALL&user.name=ann", "cluster/queues/nowhere/access?user=bob&user.name=ann",
		"cluster/info", "cluster/metrics", "cluster/nodes", "cluster/nodes?states=LOST", "cluster/nodes/nowhere:1",
		restApp, restApp + "/appattempts", restAttempt + "/containers", restAttempt + restContainer,
		restApp + "/state", restApp + "/queue", restApp + "/priority", restApp + "/timeouts", restApp + "/timeouts/LIFETIME",
		"cluster/apps?applicationTags=tag2&states=ACCEPTED&applicationTypes=shell&user=ann&queue=default", "cluster/apps?user=bob",
		"cluster/appstatistics?states=accepted&applicationTypes=shell",
		"cluster/apps/nonsense", "cluster/apps/application_1_0001", "cluster/apps?states=DONE", "cluster/apps?limit=0",
		"cluster/apps?queue=nowhere", "cluster/apps?deSelects=name", "cluster/apps?startedTimeBegin=5&startedTimeEnd=1",
	} {
		v.note(rm, "GET "+path, "")
	}
}

func (v *restProbe) readNode(node string) {
	await(v.t, "the container to run", func() bool {
		containers := v.peek(node, "node/containers")
		return strings.Contains(containers, `"RUNNING"`) && strings.Contains(containers, `"stdout"`)
	})
	for _, path := range []string{
		"/info", "/apps", "/apps?user=bob", "/apps/application_STAMP_0001", "/apps/application_1_0001", "/apps/nonsense",
		"/containers", restContainer, "/containers/nonsense", "/containers/container_1_0001_01_000001", "/resources/other",
	} {
		v.note(node, "GET node"+path, "")
	}
}

func (v *restProbe) change(rm string) {
	v.note(rm, "PUT "+restApp+"/queue?user.name=ann", `{"queue": "root.etl"}`)
	v.note(rm, "PUT "+restApp+"/priority?user.name=ann", `{"priority": 5}`)
	v.note(rm, "PUT "+restApp+"/timeout?user.name=ann", `{"timeout": {"type": "LIFETIME", "expiryTime": "2090-01-01T00:00:00.000+0000"}}`)
	v.note(rm, "PUT "+restApp+"/state?user.name=ann", `{"state": "RUNNING"}`)
	await(v.t, "the kill", func() bool { // Hadoop answers 202 until it is done
		status, _ := v.call(rm, "PUT "+restApp+"/state?user.name=ann", `{"state": "KILLED"}`, "application/json")
		return status == http.StatusOK
	})
	v.note(rm, "GET cluster/apps?finalStatus=KILLED", "")
}

// label puts the one node, by then idle, in a partition, and runs an AM there.
func (v *restProbe) label(rm string) {
	await(v.t, "the second ApplicationMaster", func() bool {
		return strings.Contains(v.peek(rm, "cluster/apps/application_STAMP_0002/appattempts"), "LAUNCHED")
	})
	v.call(rm, "PUT cluster/apps/application_STAMP_0002/state?user.name=ann", `{"state": "KILLED"}`, "application/json")
	await(v.t, "the node to be idle", func() bool { return strings.Contains(v.peek(rm, "cluster/nodes"), `"numContainers":0`) })
	for _, call := range [][2]string{
		{"GET cluster/get-node-labels?none"}, {"GET cluster/get-node-to-labels?none"}, {"GET cluster/label-mappings?none"},
		{"POST cluster/add-node-labels?user.name=ann", `{"nodeLabelInfo": [{"name": "gpu", "exclusivity": true}, {"name": "spot"}]}`},
		{"POST cluster/add-node-labels?user.name=ann", `{"nodeLabelInfo": [{"name": "-bad"}]}`},
		{"POST cluster/replace-node-to-labels?user.name=ann", `{"nodeToLabels": [{"nodeId": "elsewhere:1", "labels": ["spot"]}]}`},
		{"GET cluster/get-node-to-labels"}, {"GET cluster/label-mappings"}, {"GET cluster/nodes/elsewhere:1/get-labels"},
		{"POST cluster/remove-node-labels?user.name=ann&labels=spot"}, {"POST cluster/remove-node-labels?user.name=ann&labels=tpu"},
		{"POST cluster/nodes/127.0.0.2/replace-labels?user.name=ann&labels=tpu"},
		{"POST cluster/nodes/127.0.0.2/replace-labels?user.name=ann&labels=gpu"},
		{"GET cluster/nodes/127.0.0.2:0/get-labels"}, {"GET cluster/nodes/nowhere:1/get-labels"},
		{"GET cluster/label-mappings?labels=tpu"}, {"GET cluster/get-node-labels"}, {"GET cluster/get-rm-node-labels?labelled"},
		{"POST cluster/apps/new-application?user.name=ann"},
		{"POST cluster/apps?user.name=ann", `{"app-node-label-expression": "gpu", "application-id": "application_STAMP_0003", "queue": "etl",
			"application-name": "c", "application-type": "SHELL", "priority": 0, "resource": {"memory": 1024, "vCores": 1},
			"am-container-spec": {"commands": {"command": "sleep 900"}}}`},
	} {
		v.note(rm, call[0], call[1])
	}
	const app = "cluster/apps/application_STAMP_0003"
	await(v.t, "the labelled ApplicationMaster", func() bool { return strings.Contains(v.peek(rm, app+"/appattempts"), "LAUNCHED") })
	for _, path := range []string{app, "cluster/nodes?labelled", "cluster/scheduler?labelled", "cluster/metrics?labelled"} {
		v.note(rm, "GET "+path, "")
	}
	v.call(rm, "PUT "+app+"/state?user.name=ann", `{"state": "KILLED"}`, "application/json")
	await(v.t, "the node to be idle again", func() bool { return strings.Contains(v.peek(rm, "cluster/nodes"), `"numContainers":0`) })
	v.note(rm, "POST cluster/nodes/127.0.0.2/replace-labels?user.name=ann", "")
}

func compareFields(t *testing.T, theirs, ours map[string]any) {
	var equal, alike int
	for _, path := range slices.Sorted(maps.Keys(theirs)) {
		_, field, _ := strings.Cut(path, ">")
		want := theirs[path]
		got, found := ours[path]
		switch {
		case !found:
			t.Errorf("%s: Hadoop has %#v, and Heddle lacks it", path, want)
		case got == want:
			equal++
		case (restUndetermined.MatchString(field) || restUndeterminedOnce.MatchString(path)) && fmt.Sprintf("%T", got) == fmt.Sprintf("%T", want):
			alike++
		default:
			t.Errorf("%s: Hadoop has %#v, Heddle %#v", path, want, got)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(ours)) {
		_, field, _ := strings.Cut(path, ">")
		if _, inHadoop := theirs[path]; !inHadoop && !restExtra.MatchString(field) {
			t.Errorf("%s: Hadoop does not have it, Heddle has %#v", path, ours[path])
		}
	}
	if equal == 0 {
		t.Error("nothing was compared")
	}
	t.Logf("%d fields are equal, and %d more of the same type", equal, alike)
}
