package yarnclient

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"heddle/internal/logagg"
	"heddle/internal/protocol"
	"heddle/internal/yarn"
)

func TestARolledLogIsJoinedWithItsNodesPart(t *testing.T) {
	const whole = "0123456789"
	for name, c := range map[string]struct {
		storedFrom, storedTo int
		localOffset          int // -1 if the node fails after the listing
		want, missing        string
	}{
		"they overlap":        {0, 7, 4, whole, ""},
		"all is on the node":  {0, 7, 0, whole, ""},
		"the start is pruned": {2, 7, 4, whole[2:], "missing: 2 bytes of"},
		"the store has none":  {0, 0, 4, whole[4:], "missing: 4 bytes of"},
		"the node fails":      {0, 7, -1, whole[:7], "500 Internal Server Error"},
	} {
		node := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.URL.Query().Get(protocol.LocalLogsParameter) != "true":
				t.Errorf("the node is asked to read the store: %v", r.URL)
			case strings.HasSuffix(r.URL.Path, "/logs"):
				fmt.Fprint(w, `{"containerLogInfo": {"fileName": "out", "fileSize": "10", "rolled": true}}`)
			case c.localOffset < 0:
				w.WriteHeader(http.StatusInternalServerError)
			default:
				w.Header().Set(protocol.LocalOffsetHeader, fmt.Sprint(c.localOffset))
				fmt.Fprintf(w, "LogLength:10\nLogContents:\n%sEnd of LogType:out.\n", whole[c.localOffset:])
			}
		}))
		t.Cleanup(node.Close)
		app := yarn.AppID{Cluster: 1, Seq: 1}
		id := yarn.NewContainerID(yarn.AttemptID{App: app, Number: 1}, 0, 1)
		report := yarn.ContainerReport{ID: id, Node: yarn.NodeID{Host: "n1", Port: 2}, State: yarn.ContainerComplete, NodeHTTP: node.URL}
		client, site := connectTo(t, endedApp{only: report},
			map[string]string{"yarn.log-aggregation-enable": "true", "yarn.nodemanager.remote-app-log-dir": t.TempDir()})
		dir, err := site.Logs.AppDir("ann", app)
		err = errors.Join(err, os.MkdirAll(dir, 0o755))
		for offset := c.storedFrom; offset < c.storedTo; offset++ {
			var file bytes.Buffer
			w := logagg.NewWriter(&file, logagg.Header{Owner: "ann"}, false)
			segment := logagg.Log{Container: id, Name: "out", Offset: int64(offset), Size: 1, Content: strings.NewReader(whole[offset:])}
			err = errors.Join(err, w.Add(segment), w.Close())
			err = errors.Join(err, os.WriteFile(filepath.Join(dir, logagg.TimedFileName("n1_1", int64(1e6+offset))), file.Bytes(), 0o644))
		}
		if err != nil {
			t.Fatal(err)
		}

		var got strings.Builder
		reader := client.NewLogReader(site.Logs, LogQuery{App: app, Container: id, Wants: func(string) bool { return true }})
		outcome, err := reader.Read(t.Context(), func(f LogFile) error {
			_, err := f.Copy(&got, 0, f.Size)
			return err
		})
		missing := fmt.Sprint(outcome.Missing)
		if err != nil || got.String() != c.want || !strings.Contains(missing, c.missing) || c.missing == "" && len(outcome.Missing) > 0 {
			t.Errorf("%s: got %q, with %s and %v", name, &got, missing, err)
		}
	}
}
