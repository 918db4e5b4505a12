package proxy

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"heddle/internal/auth"
	"heddle/internal/listen"
	"heddle/internal/rpc"
	"heddle/internal/webapp"
	"heddle/internal/yarn"
)

const (
	id   = "application_1_0001"
	base = Root + id
)

type oneApp yarn.AppReport

func (a oneApp) App(_ context.Context, wanted yarn.AppID) (yarn.AppReport, error) {
	a.ID = wanted
	if wanted.String() != id {
		return yarn.AppReport{}, yarn.ErrAppNotFound
	}
	return yarn.AppReport(a), nil
}

// A site is the proxy's part of a web port, at which every visitor is ann.
type site struct{ http.Handler }

func newSite(app Daemon, s Settings) site {
	p := New(app, s, slog.New(slog.DiscardHandler))
	routes := new(webapp.Mux)
	routes.HandleFunc(Root, func(w http.ResponseWriter, r *http.Request) {
		caller := rpc.Caller{User: "ann"}
		if r.Header.Get(auth.TokenHeader) != "" {
			caller.Auth = rpc.AuthToken
		}
		p.ServeHTTP(w, r.WithContext(rpc.WithCaller(r.Context(), caller)))
	})
	p.AddSandbox(routes)
	return site{routes}
}

// send makes a request such as "GET /proxy/", with credentials that no AM may see.
func (s site) send(line string, headers ...string) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(line, " ")
	request := httptest.NewRequest(method, path, nil)
	for _, header := range append([]string{"Cookie: session=private", "Authorization: Basic private"}, headers...) {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	answer := httptest.NewRecorder()
	s.ServeHTTP(answer, request)
	return answer
}

func get(app oneApp, path string) *httptest.ResponseRecorder {
	return newSite(app, Settings{}).send("GET " + path)
}

// am echoes a request, or redirects to its parameter "to", in which SELF is its own address.
func am(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Set-Cookie", "planted=1")
		w.Header().Set("Service-Worker-Allowed", "/")
		if to := r.URL.Query().Get("to"); to != "" {
			http.Redirect(w, r, strings.Replace(to, "SELF", r.Host, 1), http.StatusFound)
			return
		}
		fmt.Fprint(w, r.RequestURI, " ", r.Header.Get("Cookie"), r.Header.Get("Authorization"))
	}))
	t.Cleanup(server.Close)
	return strings.TrimPrefix(server.URL, "http://")
}

func TestARunningAM(t *testing.T) {
	app := oneApp{State: yarn.AppRunning, OriginalTrackingURL: am(t) + "/ui"}
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("the proxy has called a server other than the ApplicationMaster")
	}))
	defer other.Close()
	for _, c := range []struct {
		path   string
		status int
		want   string // the Location, or else the body
	}{
		{base + "/", 200, "/ui proxy-user=ann"},
		{base + "/a%2Fb/c/?x=1", 200, "/ui/a%2Fb/c/?x=1 proxy-user=ann"},
		{Root + "redirect/" + id + "/jobs", 200, "/ui/jobs proxy-user=ann"},
		{base + "/@" + other.Listener.Addr().String(), 200, "/ui/@" + other.Listener.Addr().String() + " proxy-user=ann"},
		{base + "?x=1", 302, base + "/?x=1"},
		{base + "/?to=http://SELF/ui/jobs/", 302, base + "/jobs/"},
		{base + "/?to=" + base + "/jobs/", 302, base + "/jobs/"},
		{base + "/?to=" + other.URL, 302, other.URL},
		{base + "/?to=" + base + "/%252e%252e/%252e%252e/conf", 502, "a path with .."},
		{base + "/?to=javascript://x", 502, "neither http nor https"},
		{base + "/?to=/proxy/redirect/" + id, 502, "yarn.resourcemanager.webapp.address"},
		{base + "/%2e%2e/secret", 400, "may not have .."},
		{base + "/..;/secret", 400, "may not have .."},
		{Root + "nonsense/", 400, "not an application id"},
		{Root + "application_1_0002/", 404, "not found"},
	} {
		answer := get(app, c.path)
		got := answer.Header().Get("Location")
		if got == "" {
			got = answer.Body.String()
		}
		if answer.Code != c.status || got != c.want && (c.status < 400 || !strings.Contains(got, c.want)) {
			t.Errorf("%s: got %d %q, want %d %q", c.path, answer.Code, got, c.status, c.want)
		}
		if leaked := answer.Header().Get("Set-Cookie") + answer.Header().Get("Service-Worker-Allowed"); leaked != "" {
			t.Errorf("%s: the ApplicationMaster has set %q on the proxy's origin", c.path, leaked)
		}
	}
}

func TestWithoutAnAMTheLinkStillLeadsSomewhere(t *testing.T) {
	const container = "container_1_0001_01_000001"
	const page, history = "/cluster/app/" + id, "http://history.example.com/jobhistory/job/job_1_0001"
	for _, c := range []struct {
		state     yarn.AppState
		url, want string
	}{
		{yarn.AppAccepted, "N/A", page},
		{yarn.AppRunning, "", page},
		{yarn.AppRunning, "file:///notes.txt", page},
		{yarn.AppKilled, "http://am.example.com:4040", page},
		{yarn.AppFinished, "N/A", page},
		{yarn.AppFinished, "javascript://x/" + id, page},
		{yarn.AppFinished, history, history},
		{yarn.AppRunning, "n1:8042/ws/v1/node/containers/" + container + "/logs/stdout", "/cluster/container/" + container + "?file=stdout"},
	} {
		if got := get(oneApp{State: c.state, OriginalTrackingURL: c.url}, base+"/jobs/").Header().Get("Location"); got != c.want {
			t.Errorf("%v with %q leads to %q, want %q", c.state, c.url, got, c.want)
		}
	}
}

func TestARunsTrackingLinkLeadsToItsTasksUnderTheSameName(t *testing.T) {
	tracking := "n1:8042/ws/v1/node/containers/container_1_0001_01_000001/logs/stdout?batches=staging"
	for state, want := range map[yarn.AppState]string{yarn.AppRunning: "/tasks", yarn.AppFinished: "/tasks", yarn.AppKilled: ""} {
		got := get(oneApp{Type: "HEDDLE", State: state, OriginalTrackingURL: tracking}, base+"/?user.name=ann").Header().Get("Location")
		if got != "/cluster/app/"+id+want+"?user.name=ann" {
			t.Errorf("%v leads to %q", state, got)
		}
	}
}

func TestTheProxyDoesNotReachADaemonsPort(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	routes := http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the daemon has answered the proxy") })
	go func(ctx context.Context) {
		_ = listen.ServeHTTP(ctx, listener, routes, listen.WebPolicy{Access: listen.Access{Kerberos: true}}, slog.New(slog.DiscardHandler))
	}(t.Context())
	app := oneApp{State: yarn.AppRunning, OriginalTrackingURL: listener.Addr().String()}
	wantAnswer(t, get(app, base+"/conf?user.name=yarn"), http.StatusForbidden, "own port")
}

func TestNoClientIsLedAwayWithItsCredentials(t *testing.T) {
	const elsewhere = "http://node.example.com:4040/"
	running := oneApp{State: yarn.AppRunning, OriginalTrackingURL: am(t)}
	finished := oneApp{State: yarn.AppFinished, OriginalTrackingURL: elsewhere}
	for _, app := range []oneApp{running, finished} {
		wantAnswer(t, newSite(app, Settings{}).send("PUT "+base+"/?to="+elsewhere), http.StatusBadGateway, "redirects no PUT")
		answer := newSite(app, Settings{Kerberos: true}).send("GET " + base + "/?to=" + elsewhere)
		wantAnswer(t, answer, http.StatusMultipleChoices, `href="`+elsewhere)
		if answer.Header().Get("Location") != "" {
			t.Errorf("an application that is %v has redirected", app.State)
		}
	}
	wantAnswer(t, get(running, base+"/?to=http://example.com/conf"), http.StatusMultipleChoices, "/conf") // the port's own name
}

func TestATrackingURLThatIsAnActionGetsNobodysRights(t *testing.T) {
	for _, action := range []string{"/jobs/job/kill/", "/stop?id=1"} {
		wantAnswer(t, get(oneApp{State: yarn.AppRunning, OriginalTrackingURL: am(t) + action}, base+"/"), 200, "proxy-user=dr.who")
	}
}

func TestAnAMCannotTakeTheVisitorsConnection(t *testing.T) {
	switching := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Connection", "Upgrade")
		w.Header().Set("Upgrade", "other")
		w.WriteHeader(http.StatusSwitchingProtocols)
	}))
	defer switching.Close()
	port := httptest.NewServer(newSite(oneApp{State: yarn.AppRunning, OriginalTrackingURL: switching.URL}, Settings{}))
	defer port.Close()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, port.URL+base+"/", nil)
	if err != nil {
		t.Fatal(err)
	}
	answer, err := port.Client().Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer answer.Body.Close()
	if answer.StatusCode != http.StatusBadGateway {
		t.Errorf("got %s", answer.Status)
	}
}

// Whatever an AM writes in Location, the visitor is not redirected out of its pages.
func FuzzLocation(f *testing.F) {
	for _, location := range []string{
		"/ui../conf", "/ui/jobs?a#b", base + "/%2e%2e/conf", "//am:1/ui//other/", `..\..\conf`, "http://other/",
	} {
		f.Add(location)
	}
	app, _ := yarn.ParseAppID(id)
	m := mapping{id: app, target: &url.URL{Scheme: "http", Host: "am:1", Path: "/ui"}, address: "am:1"}
	f.Fuzz(func(t *testing.T, location string) {
		answer := &http.Response{StatusCode: http.StatusFound, Header: http.Header{"Location": {location}}, Request: &http.Request{URL: m.target}}
		_ = m.rewriteLocation(answer) // with an error, the answer is not passed on
		got := answer.Header.Get("Location")
		to, err := url.Parse(got)
		if got != "" && (!strings.HasPrefix(got, base+"/") || err == nil && hasSegment(to.Path, "..")) {
			t.Errorf("%q leads to %q", location, got)
		}
	})
}
