package yarnclient

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"heddle/internal/logagg"
	"heddle/internal/protocol"
	"heddle/internal/yarn"
)

// An endedApp has had one container.
type endedApp struct {
	protocol.ApplicationsServer
	only yarn.ContainerReport
}

func (endedApp) App(_ context.Context, id yarn.AppID) (yarn.AppReport, error) {
	return yarn.AppReport{ID: id, User: "ann", State: yarn.AppFinished}, nil
}

func (e endedApp) Attempts(context.Context, yarn.AppID) ([]yarn.AttemptReport, error) {
	return []yarn.AttemptReport{{ID: e.only.ID.Attempt, State: yarn.AttemptFinished, AM: e.only.ID}}, nil
}

func (e endedApp) ContainerPages(context.Context, yarn.AttemptID) iter.Seq2[[]yarn.ContainerReport, error] {
	return func(yield func([]yarn.ContainerReport, error) bool) { yield([]yarn.ContainerReport{e.only}, nil) }
}

func (endedApp) NodePages(context.Context, []yarn.NodeState) iter.Seq2[[]yarn.NodeReport, error] {
	return func(func([]yarn.NodeReport, error) bool) {}
}

func TestWhatANodeHasJustDeletedComesFromTheAggregatedFile(t *testing.T) {
	node := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"containerLogInfo": {"fileName": "stderr"}}`)
	}))
	defer node.Close()
	app := yarn.AppID{Cluster: 1, Seq: 1}
	id := yarn.NewContainerID(yarn.AttemptID{App: app, Number: 1}, 0, 1)
	c, site := connectTo(t, endedApp{only: yarn.ContainerReport{ID: id, State: yarn.ContainerComplete, NodeHTTP: node.URL}},
		map[string]string{"yarn.log-aggregation-enable": "true", "yarn.nodemanager.remote-app-log-dir": t.TempDir()})

	var file bytes.Buffer
	w := logagg.NewWriter(&file, logagg.Header{Owner: "ann"}, false)
	add := func(name string) error {
		return w.Add(logagg.Log{Container: id, Name: name, Content: strings.NewReader("")})
	}
	dir, err := site.Logs.AppDir("ann", app)
	if err := errors.Join(err, add("stderr"), add("stdout"), w.Close(),
		os.MkdirAll(dir, 0o755), os.WriteFile(filepath.Join(dir, "n1_1"), file.Bytes(), 0o644)); err != nil {
		t.Fatal(err)
	}

	var got []string
	reader := c.NewLogReader(site.Logs, LogQuery{App: app, Wants: func(string) bool { return true }})
	outcome, err := reader.Read(t.Context(), func(f LogFile) error {
		got = append(got, fmt.Sprint(f.Name, " aggregated=", f.Aggregated))
		return nil
	})
	want := []string{"stderr aggregated=false", "stdout aggregated=true"}
	if err != nil || len(outcome.Missing) > 0 || !slices.Equal(got, want) {
		t.Errorf("got %q, %v, %v; want %q", got, outcome.Missing, err, want)
	}
}

func TestTheOwnerOfAggregatedLogsIsTakenToBeTheCallersShortName(t *testing.T) {
	t.Setenv("HADOOP_USER_NAME", "ann@EXAMPLE.COM")
	root := t.TempDir()
	c, site := connectTo(t, knownApps{}, map[string]string{
		"yarn.log-aggregation-enable": "true", "yarn.nodemanager.remote-app-log-dir": root,
	})
	outcome, err := c.NewLogReader(site.Logs, LogQuery{App: yarn.AppID{Cluster: 1, Seq: 1}}).Read(t.Context(), nil)
	if got := fmt.Sprint(outcome.Missing); err != nil || !strings.Contains(got, root+"/ann/") {
		t.Errorf("got %s, %v", got, err)
	}
}
