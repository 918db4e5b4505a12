package rest

import (
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/html"

	"heddle/internal/auth/httpauth"
	"heddle/internal/rpc"
	"heddle/internal/yarn"
)

const hostileLog = "</pre></td><script>alert(1)</script> &amp; é\n"

// withDeadline is a recorder that a deadlineWriter can write to.
type withDeadline struct{ *httptest.ResponseRecorder }

func (withDeadline) SetWriteDeadline(time.Time) error { return nil }

// pagesNode has one running container, which only ann may view, and two GPUs.
func pagesNode(t *testing.T) func(path string) *httptest.ResponseRecorder {
	id, err := yarn.ParseContainerID(running)
	root := t.TempDir()
	logs := root + "/application_1_0002/" + running
	ok(t, err, os.MkdirAll(logs, 0o700), os.WriteFile(logs+"/stderr", []byte(hostileLog), 0o600),
		os.WriteFile(logs+"/syslog", []byte("start"+strings.Repeat(".", 4096)), 0o600))
	routes := Node{
		ID: yarn.NodeID{Host: "n1", Port: 7}, LogDirs: []string{root}, HideApps: true,
		Running: func(c yarn.ContainerID) bool { return c == id },
		Rolled:  noRolledLogs,
		MayView: func(caller rpc.Caller, _ yarn.AppID) bool { return caller.User == "ann" },
		Filter:  new(httpauth.Filter),
		Status: func() Status {
			status := yarn.ContainerStatus{ID: id, State: yarn.ContainerRunning, Size: yarn.Size(1024, 1)}
			return Status{
				Health: yarn.Health{Report: "<disk>"}, GPUs: []GPU{{Index: 0, Minor: 3}, {Index: 1, Minor: 2, Container: &id}},
				Apps: []App{{ID: id.Attempt.App, User: "<ann>"}}, Containers: []Container{{status, "RUNNING", "<ann>"}},
			}
		},
	}.routes()
	return func(path string) *httptest.ResponseRecorder {
		answer := httptest.NewRecorder()
		routes.ServeHTTP(withDeadline{answer}, httptest.NewRequest(http.MethodGet, path, nil))
		return answer
	}
}

// contentCell returns the text and the links of /html/body/table/tbody/tr/td[2].
func contentCell(t *testing.T, answer *httptest.ResponseRecorder) (text string, links []string) {
	t.Helper()
	page := answer.Body.String()
	node, err := html.Parse(answer.Body)
	ok(t, err)
	for _, name := range []string{"html", "body", "table", "tbody", "tr", "td"} {
		children := slices.DeleteFunc(slices.Collect(node.ChildNodes()), func(n *html.Node) bool {
			return n.Type != html.ElementNode || n.Data != name
		})
		if len(children) == 0 || name == "td" && len(children) != 2 {
			t.Fatalf("no %s in %d %s", name, answer.Code, page)
		}
		node = children[len(children)-1]
	}
	for n := range node.Descendants() {
		if n.Type == html.TextNode {
			text += n.Data
		} else if n.Data == "a" {
			links = append(links, n.Attr[0].Val)
		}
	}
	return text, links
}

func TestTheLogPagesAreAsHueReadsThem(t *testing.T) {
	get := pagesNode(t)
	const page = logPages + running + "/ann/"
	var names []string
	_, links := contentCell(t, get(page+"?doAs=ann"))
	for _, link := range links {
		path, _, _ := strings.Cut(link, "?")
		parts := strings.Split(path, "/")
		names = append(names, parts[len(parts)-2])
	}
	if !slices.Equal(names, []string{"stderr", "syslog"}) {
		t.Errorf("the links are %v", links)
	}
	for query, want := range map[string]string{
		"stderr/?doAs=ann&start=-1000000":        hostileLog,
		"syslog/?doAs=ann":                       strings.Repeat(".", 4096),
		"syslog/?doAs=ann&start=0":               "start" + strings.Repeat(".", 4096),
		"syslog?user.name=ann&start=1&end=-4095": "tart.",
		"syslog?user.name=ann&start=9&end=3":     "",
		"syslog?user.name=ann&start=99999":       "",
	} {
		if got, _ := contentCell(t, get(page+query)); got != want {
			t.Errorf("%s shows %.100q, want %.100q", query, got, want)
		}
	}
}

func TestPagesAndRoutes(t *testing.T) {
	get := pagesNode(t)
	for _, c := range []struct {
		path   string
		status int
		want   string
		hides  bool // want must be absent
	}{
		{logPages + running + "/ann/stderr/?doAs=bob", 403, "may not view", false},
		{logPages + running + "/ann/stderr/?doAs=ann&start=x", 400, "start is", false},
		{logPages + running + "/ann/stdout/?doAs=ann", 404, "no log", false},
		{logPages + running + "/ann/..%2Fstderr?doAs=ann", 400, "not the name", false},
		{"/ws/v1/node/containerlogs/" + running + "/stderr?user.name=ann&size=6", 200, "LogContents:\n</pre>End of LogType", false},
		{"/ws/v1/node/containerlogs/" + running + "/stderr?user.name=bob", 403, "may not view", false},
		{"/ws/v1/node/resources/yarn.io%2Fgpu?user.name=ann", 200, `[{"containerId":"` + running + `","index":1,"minorNumber":2}]`, false},
		{"/ws/v1/node/resources/yarn.io/gpu", 200, `"totalGpuDevices":[{"index":0,"minorNumber":3},`, false},
		{"/ws/v1/node/resources/yarn.io/gpu?user.name=bob", 200, running, true},
		{"/ws/v1/node/resources/other", 200, `{"nmResourceInfo":{"resourceValue":0}}`, false},
		{"/node", 200, "&lt;disk&gt;", false},
		{"/node/node", 200, "Unhealthy", false},
		{"/node/allApplications?user.name=ann", 200, "application_1_0002</a></td><td>&lt;ann&gt;", false},
		{"/node/allApplications?user.name=bob", 200, "application_1_0002", true},
		{"/node/allContainers?user.name=ann", 200, running + "/%3Cann%3E?user.name=ann", false},
	} {
		if got := get(c.path); got.Code != c.status || strings.Contains(got.Body.String(), c.want) == c.hides {
			t.Errorf("%s: got %d %s", c.path, got.Code, got.Body)
		}
	}
}
