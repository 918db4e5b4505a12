package history

import (
	"fmt"
	"net/http"
	"net/http/httptest"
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
		{"id": "application_1_0002", "startedTime": 9000, "launchTime": 9000, "memorySeconds": 5},
		{"id": "application_1_0001", "name": "a \"b\":\n- c # \u0085é", "user": "alice", "queue": "root.etl", "priority": 2,
		 "appNodeLabelExpression": "ssd", "amNodeLabelExpression": "<DEFAULT_PARTITION>",
		 "startedTime": 1000, "launchTime": 5000, "finishedTime": 105000, "memorySeconds": 409600, "vcoreSeconds": 250}]}}`
	am         = `{"allocatedMB": 1024, "allocatedVCores": 1, "startedTime": 5000, "finishedTime": 105000}`
	firstTask  = `{"allocatedMB": 2048, "allocatedVCores": 1, "startedTime": 8000, "finishedTime": 68000}`
	secondTask = `{"allocatedMB": 2048, "allocatedVCores": 1, "startedTime": 9000, "finishedTime": 99000}`
)

func read(t *testing.T, answers map[string]string) ([]byte, error) {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch answer := answers[r.URL.Path[strings.LastIndex(r.URL.Path, "/")+1:]]; {
		case answer == "" || !strings.HasPrefix(r.URL.Path, "/ws/v1/cluster/") || r.FormValue("user.name") != "bob":
			http.NotFound(w, r)
		case strings.HasPrefix(answer, "/"):
			http.Redirect(w, r, answer, http.StatusTemporaryRedirect)
		default:
			fmt.Fprint(w, answer)
		}
	}))
	defer server.Close()
	return Read(t.Context(), Source{Address: server.URL + "/cluster/apps", User: "bob", Progress: func(int, int) {}})
}

func TestJobsAreRebuiltOrEstimated(t *testing.T) {
	rebuilt := []time.Duration{3 * time.Second, time.Minute, 90 * time.Second}
	estimated := []time.Duration{25 * time.Second, 75 * time.Second, 75 * time.Second} // the same length, and memory-seconds
	for name, c := range map[string]struct {
		store, containers string
		times             []time.Duration // of the start-up and each task
	}{
		"Heddle":                    {"heddle", secondTask + "," + am + "," + firstTask, rebuilt},
		"Heddle has forgotten one":  {"heddle", am + "," + secondTask, estimated},
		"two kinds of task at once": {"heddle", am + "," + firstTask + `,{"priority": 1,` + secondTask[1:], estimated},
		"Hadoop":                    {"NullRMStateStore", "", estimated},
	} {
		t.Run(name, func(t *testing.T) {
			text, err := read(t, map[string]string{
				"info": `{"clusterInfo": {"rmStateStoreName": "` + c.store + `"}}`, "nodes": oneNode, "apps": twoApps,
				"containers": `{"container": [` + c.containers + `]}`, "get-node-labels": `{"nodeLabelInfo": {"name": "ssd", "exclusivity": "false"}}`,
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
		"lists no application that has run and ended":                   {"info": "{}", "nodes": oneNode, "apps": `{"apps": {}}`},
	} {
		if _, err := read(t, answers); err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("got %v, want %s", err, message)
		}
	}
}
