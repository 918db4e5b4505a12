package rest

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"heddle/internal/auth/httpauth"
	"heddle/internal/rpc"
	"heddle/internal/yarn"
)

func TestStatusAndLinks(t *testing.T) {
	id, err := yarn.ParseContainerID(running)
	root := t.TempDir()
	logs := root + "/application_1_0002/" + running
	ok(t, err, os.MkdirAll(logs, 0o700), os.WriteFile(logs+"/<b>", []byte("x"), 0o600))
	n := Node{
		ID: yarn.NodeID{Host: "n1", Port: 7}, LogDirs: []string{root}, ResourceManager: "rm.example.com:8088",
		Running: func(c yarn.ContainerID) bool { return c == id },
		Rolled:  noRolledLogs,
		MayView: func(caller rpc.Caller, _ yarn.AppID) bool { return caller.User != "bob" },
		Filter:  new(httpauth.Filter),
		Status: func() Status {
			status := yarn.ContainerStatus{ID: id, State: yarn.ContainerRunning, Size: yarn.Size(1024, 1), Diagnostics: "private"}
			return Status{
				Size: yarn.Size(4096, 4), Services: []string{"mapreduce_shuffle"},
				Apps: []App{{ID: id.Attempt.App, User: "ann"}}, Containers: []Container{{status, "RUNNING", "ann"}},
			}
		},
	}
	routes := n.routes()
	for _, c := range []struct {
		path   string
		status int
		want   string // in the Location or the body
	}{
		{"/?user.name=ann", 302, "/node?user.name=ann"},
		{"/node", 200, "http://rm.example.com:8088/cluster/nodes?node=n1%3A7"},
		{"/node/allContainers", 200, "http://rm.example.com:8088/cluster/container/" + running},
		{"/ws/v1/node/info", 200, `"totalPmemAllocatedContainersMB":4096`},
		{"/ws/v1/node/apps?user=ann&state=RUNNING", 200, `"containerids":["` + running},
		{"/ws/v1/node/apps?state=FINISHED", 200, `{"apps":{}}`},
		{"/ws/v1/node/apps?state=DONE", 400, "one of NEW"},
		{"/ws/v1/node/apps/application_1_0003", 404, "nothing on this node"},
		{"/ws/v1/node/containers/" + running, 200, `"diagnostics":"private"`},
		{"/ws/v1/node/containers?user.name=bob", 200, `"diagnostics":""`},
		{"/ws/v1/node/containers/" + ended, 404, "NotFoundException"},
		{"/ws/v1/node/auxiliaryservices", 200, "mapreduce_shuffle"},
		{"/jmx?qry=Hadoop:service=NodeManager,name=NodeManagerMetrics", 200, `"AvailableGB":3`},
		{"/metrics", 200, `heddle_node_vcores{state="allocated"} 1`},
		{logPages + running + "/ann", 200, `/ann/%3Cb%3E/?start=-4096">&lt;b&gt;</a>`},
		{logPages + running + "/ann?user.name=bob", 403, "may not view"},
		{logPages + running + "/ann/%3Cb%3E?start=-4096", 200, "<pre>x</pre>"},
		{logPages + ended + "/ann/stderr", 302, "http://rm.example.com:8088/cluster/container/" + ended + "?file=stderr"},
		{logPages + ended + "/ann?user.name=bob", 302, "/cluster/container/" + ended + "?file=&node=n1%3A7&user.name=bob"},
	} {
		answer := httptest.NewRecorder()
		routes.ServeHTTP(withDeadline{answer}, httptest.NewRequest(http.MethodGet, c.path, nil))
		if got := answer.Header().Get("Location") + answer.Body.String(); answer.Code != c.status || !strings.Contains(got, c.want) {
			t.Errorf("%s: got %d %s, want %d %s", c.path, answer.Code, got, c.status, c.want)
		}
	}
}
