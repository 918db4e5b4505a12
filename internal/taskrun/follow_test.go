package taskrun

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"heddle/client"
	"heddle/internal/yarnclient"
)

// serveLogs returns the URL of an AM's logs, on a node that breaks off its first answers after half of the contents.
func serveLogs(t *testing.T, logs map[string]string, broken int32) string {
	var answers atomic.Int32
	node := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		text, found := logs[path.Base(r.URL.Path)]
		if !found {
			http.NotFound(w, r)
			return
		}
		fmt.Fprintf(w, "LogLength:%d\nLogContents:\n", len(text))
		if last, err := strconv.Atoi(r.FormValue("size")); err == nil {
			text = text[max(0, len(text)+last):]
		}
		if answers.Add(1) <= broken {
			fmt.Fprint(w, text[:len(text)/2])
			_ = http.NewResponseController(w).Flush()
			panic(http.ErrAbortHandler)
		}
		fmt.Fprint(w, text, "End of LogType:log.\n")
	}))
	t.Cleanup(node.Close)
	return node.URL + "/ws/v1/node/containers/container_1_0001_01_000001/logs/"
}

// followEnded reads the output of two tasks from the logs of an AM that has ended.
func followEnded(t *testing.T, state client.State, logsURL string) (stdout string, err error) {
	var printed strings.Builder
	r := &run{spec: jobSpec{Tasks: 2}, cluster: yarnclient.New(yarnclient.Settings{})}
	defer r.cluster.Close()
	r.out = Output{Stdout: &printed, Stderr: io.Discard, Progress: func(Progress) {}}
	f := newFollower(r)
	f.spool, err = newSpool(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer f.spool.Close()
	f.status = client.Status{State: state, Attempt: 1, TrackingURL: logsURL + batchesInLogsSuffix}
	if err = f.catchUp(t.Context()); err == nil {
		err = f.outcome("the application")
	}
	return printed.String(), err
}

func TestOutputAmongTheAMsLogs(t *testing.T) {
	const (
		first  = `{"task":1,"stdoutBytes":4}` + "\none\n"
		second = `{"task":2,"stdoutBytes":4}` + "\ntwo\n"
		failed = `{"task":2,"stdoutBytes":4,"exitStatus":1}` + "\ntwo\n"
	)
	for name, test := range map[string]struct {
		state        client.State
		batch        string
		broken       int32
		stdout, says string
	}{
		"node restarts":             {client.Succeeded, first + second, 2, "one\ntwo\n", "<nil>"},
		"node restarts, task fails": {client.Failed, first + failed, 1, "one\ntwo\n", "1 of 2 tasks failed"},
		"cut between results":       {client.Succeeded, first, 0, "one\n", "its output is lost after 1 of 2 tasks"},
		"cut in the output":         {client.Succeeded, first + second[:len(second)-1], 0, "one\ntwo", "cut short"},
		"emptied":                   {client.Succeeded, "", 0, "", "its output is lost after 0 of 2 tasks"},
	} {
		stdout, err := followEnded(t, test.state, serveLogs(t, map[string]string{batchName(1, 0): test.batch}, test.broken))
		if stdout != test.stdout || !strings.Contains(fmt.Sprint(err), test.says) {
			t.Errorf("%s: got %q, %v; want %q, %s", name, stdout, err, test.stdout, test.says)
		}
	}
}

func TestTheFeedResumesWhereItsNodeBrokeOff(t *testing.T) {
	var numbers, got strings.Builder
	for i := range 100_000 {
		fmt.Fprintln(&numbers, i)
	}
	want := numbers.String()
	input := thenInput{Size: int64(len(want)), Log: yarnclient.LogURL(serveLogs(t, map[string]string{"stdin": want}, 2) + "stdin")}
	if err := input.copyTo(t.Context(), &got); err != nil || got.String() != "\n"+want { // after the line that starts the command
		t.Errorf("got %d of %d bytes, and %v", got.Len(), len(want), err)
	}
}

func TestAnUnexplainedWaitIsNotBlamedOnTheQueue(t *testing.T) {
	f := newFollower(&run{spec: jobSpec{Tasks: 1}})
	f.status = client.Status{State: client.Running, Queue: "etl"}
	f.lastActivity = time.Now().Add(-time.Minute)
	if got := f.reason(1); got != "no task is running, and the ResourceManager gives no reason" {
		t.Errorf("with a task waiting: %q", got)
	}
	if got := f.reason(0); got != "" {
		t.Errorf("with none waiting: %q", got)
	}
}
