package history

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"
	"time"

	"heddle/internal/sim/workload"
)

const (
	oneNode = `{"nodes": {"node": [{"rack": "/r1", "nodeLabels": ["ssd"], "totalResource": {"memory": 16384, "vCores": 8,
		"resourceInformations": {"resourceInformation": [{"name": "memory-mb", "value": 16384}, {"name": "yarn.io/gpu", "value": 2}]}}}]}}`
	// The application ran for 100 s, with an AM of 1 GB, and two tasks of 2 GB for 60 s and 90 s.
	twoApps = `{"apps": {"app": [
		{"id": "application_1_0002", "startedTime": 9000, "finishedTime": 9500},
		{"id": "application_1_0001", "name": "a \"b\":\n- c # \u0085é", "user": "alice", "queue": "root.etl", "priority": 2,
		 "appNodeLabelExpression": "ssd", "amNodeLabelExpression": "<DEFAULT_PARTITION>",
		 "startedTime": 1000, "launchTime": 5000, "finishedTime": 105000, "memorySeconds": 409600, "vcoreSeconds": 250}]}}`
	am         = `{"allocatedMB": 1024, "allocatedVCores": 1, "startedTime": 5000, "finishedTime": 105000}`
	firstTask  = `{"allocatedMB": 2048, "allocatedVCores": 1, "startedTime": 8000, "finishedTime": 68000}`
	secondTask = `{"allocatedMB": 2048, "allocatedVCores": 1, "startedTime": 9000, "finishedTime": 99000}`
)

func served(path string) bool {
	return strings.HasPrefix(path, "/ws/v1/cluster/") || strings.HasPrefix(path, "/ws/heddle/internal/why/")
}

func read(t *testing.T, answers map[string]string) ([]byte, error) {
	t.Helper()
	return readSince(t, answers, time.Time{})
}

// readSince serves each answer for the paths that end in its key. The list of earlier applications has the key "earlier".
func readSince(t *testing.T, answers map[string]string, since time.Time) ([]byte, error) {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		key := path.Base(r.URL.Path)
		if r.FormValue("startedTimeEnd") != "" {
			key = "earlier"
		}
		switch answer := answers[key]; {
		case answer == "" || !served(r.URL.Path) || r.FormValue("user.name") != "bob":
			http.NotFound(w, r)
		case strings.HasPrefix(answer, "/"):
			http.Redirect(w, r, answer, http.StatusTemporaryRedirect)
		default:
			fmt.Fprint(w, answer)
		}
	}))
	defer server.Close()
	return Read(t.Context(), Source{Address: server.URL + "/cluster/apps", User: "bob", Since: since, Progress: func(int, int) {}})
}

func TestJobsAreRebuiltOrEstimated(t *testing.T) {
	rebuilt := []time.Duration{3 * time.Second, time.Minute, 90 * time.Second}
	estimated := []time.Duration{25 * time.Second, 75 * time.Second, 75 * time.Second} // the same length, and memory-seconds
	waitsUnknown := []time.Duration{0, 80 * time.Second, 80 * time.Second}             // the same memory-seconds
	for name, c := range map[string]struct {
		store, containers string
		times             []time.Duration // of the start-up and each task
	}{
		"Heddle":                    {"heddle", secondTask + "," + am + "," + firstTask, rebuilt},
		"Heddle has forgotten one":  {"heddle", am + "," + secondTask, estimated},
		"two kinds of task at once": {"heddle", am + "," + firstTask + `,{"priority": 1,` + secondTask[1:], estimated},
		"Hadoop":                    {"NullRMStateStore", "", waitsUnknown},
	} {
		t.Run(name, func(t *testing.T) {
			text, err := read(t, map[string]string{
				"info": `{"clusterInfo": {"rmStateStoreName": "` + c.store + `"}}`, "nodes": oneNode, "apps": twoApps,
				"application_1_0001": `{"waited": [{"reason": "AM_LIMIT", "seconds": 4}]}`,
				"containers":         `{"container": [` + c.containers + `]}`,
				"get-node-labels":    `{"nodeLabelInfo": {"name": "ssd", "exclusivity": "false"}}`,
			})
			if err != nil {
				t.Fatal(err)
			}
			w, err := workload.Parse("history", text)
			if err != nil {
				t.Fatalf("%v\n%s", err, text)
			}
			j, n, notes := w.Jobs[0], w.Nodes[0], strings.Join(w.Notes, "\n")
			st := j.Stages[0]
			got := fmt.Sprint([]any{
				w.Labels, n.Rack, n.Label, n.Size.Custom[0].Value, len(w.Jobs),
				j.Name, j.Queue, j.Priority, j.AM.Label, st.Label, st.Tasks, st.Size.MemoryMB,
				[]time.Duration{j.AM.Startup(0, 0), st.Duration(0, 0), st.Duration(0, 1)},
				strings.Contains(notes, "estimated"), strings.Contains(notes, "viewed: 1."),
			})
			want := fmt.Sprint("[[{ssd false}] /r1 ssd 2 1 a \"b\":\n- c # \u0085é root.etl 2  ssd 2 2048 ", c.times, name != "Heddle", " true]")
			if got != want {
				t.Errorf("got  %q\nwant %q\n%s", got, want, text)
			}
		})
	}
}

func TestWhatIsNoHistorySaysWhy(t *testing.T) {
	for message, answers := range map[string]map[string]string{
		"404 Not Found": {},
		"does not answer /ws/v1/cluster/info as a ResourceManager does": {"info": "<html>"},
		"give the address of the active":                                {"info": "/elsewhere"},
		"lists no running node":                                         {"info": "{}", "nodes": `{"nodes": null}`, "apps": twoApps},
		"lists no application that runs or has run":                     {"info": "{}", "nodes": oneNode, "apps": `{"apps": {}}`},
	} {
		if _, err := read(t, answers); err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("got %v, want %s", err, message)
		}
	}
}

// shapes gives each job's submission, its start-up, and the length of each of its tasks.
func shapes(t *testing.T, answers map[string]string, since time.Time) string {
	t.Helper()
	answers["nodes"] = `{"nodes": {"node": [{"totalResource": {"memory": 8192, "vCores": 8}}]}}`
	text, err := readSince(t, answers, since)
	if err != nil {
		t.Fatal(err)
	}
	w, err := workload.Parse("history", text)
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	arrivals, err := w.Arrivals(1)
	if err != nil {
		t.Fatal(err)
	}
	var all [][]time.Duration
	for _, a := range arrivals {
		times := []time.Duration{a.At, a.Job.AM.Startup(0, 0)}
		for _, st := range a.Job.Stages {
			for task := range st.Tasks {
				times = append(times, st.Duration(0, task))
			}
		}
		all = append(all, times)
	}
	return fmt.Sprint(all)
}

const heddleInfo = `{"clusterInfo": {"rmStateStoreName": "heddle"}}`

func TestWaitingIsNeverTakenForStartup(t *testing.T) {
	const (
		began  = `{"id": "application_1_0001", "startedTime": 1000, "launchTime": 1000, `
		ended  = began + `"finishedTime": 23000, "memorySeconds": 24576, "vcoreSeconds": 24}`
		asks   = `"resourceRequests": [{"resourceName": "*", "numContainers": 2, "capability": {"memory": 1024, "vCores": 1}}]}`
		asking = began + `"elapsedTime": 22000, "memorySeconds": 22528, "vcoreSeconds": 22, ` + asks
		master = `{"allocatedMB": 1024, "startedTime": 1000, "finishedTime": 23000}`
		task   = `{"allocatedMB": 1024, "startedTime": 21000, "finishedTime": 23000}`
		waited = `{"waited": [{"reason": "CLUSTER_FULL", "seconds": 18}, {"reason": "AM_NOT_REGISTERED", "seconds": 2}]}`
	)
	for name, c := range map[string]struct{ info, app, containers, why, want string }{
		"it did not wait":          {heddleInfo, ended, master + "," + task, `{}`, "[[0s 20s 2s]]"},
		"it waited":                {heddleInfo, ended, master + "," + task, waited, "[[0s 1s 2s]]"},
		"its waits are unknown":    {heddleInfo, ended, master + "," + task, "", "[[0s 0s 2s]]"},
		"it still waits":           {heddleInfo, asking, `{"allocatedMB": 1024, "startedTime": 1000}`, waited, "[[0s 3s 0s 0s]]"},
		"it still waits on Hadoop": {"{}", asking, "", "", "[[0s 0s 0s 0s]]"},
		"it waits for its AM":      {"{}", `{"id": "application_1_0001", "startedTime": 1000, ` + asks, "", "", "[[0s 0s]]"},
	} {
		got := shapes(t, map[string]string{
			"info": c.info, "apps": `{"apps": {"app": [` + c.app + `]}}`,
			"containers": `{"container": [` + c.containers + `]}`, "application_1_0001": c.why,
		}, time.Time{})
		if got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestARunningApplicationCountsFromTheStartOfTheHistory(t *testing.T) {
	const streaming = `{"apps": {"app": [
		{"id": "application_1_0001", "startedTime": 1000, "launchTime": 1000, "elapsedTime": 100000, "memorySeconds": 204800}]}}`
	answers := map[string]string{
		"info": heddleInfo, "apps": streaming, "application_1_0001": "{}",
		"containers": `{"container": [{"allocatedMB": 1024, "startedTime": 1000}, {"allocatedMB": 1024, "startedTime": 3000}]}`,
	}
	if got, want := shapes(t, answers, time.Time{}), "[[0s 2s 1m38s]]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	answers["apps"] = `{"apps": {}}`
	answers["earlier"] = streaming
	if got, want := shapes(t, answers, time.UnixMilli(71000)), "[[0s 0s 30s]]"; got != want {
		t.Errorf("of the last 30 s, got %s, want %s", got, want)
	}
}
