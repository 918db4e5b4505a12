package rest

import (
	"io"
	"log/slog"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"heddle/internal/auth"
	"heddle/internal/auth/httpauth"
	"heddle/internal/auth/kerberos/kerberostest"
	"heddle/internal/conf"
	"heddle/internal/protocol"
	"heddle/internal/rpc"
	"heddle/internal/webapp"
	"heddle/internal/yarn"
)

// annsNode has one container of ann's, with the log stdout.
func annsNode(t *testing.T, site map[string]string) Node {
	id, err := yarn.ParseContainerID(running)
	root := t.TempDir()
	logs := root + "/application_1_0002/" + running
	ok(t, err, os.MkdirAll(logs, 0o700), os.WriteFile(logs+"/stdout", []byte("private"), 0o600))
	c := conf.FromMap(site)
	r := c.Reader()
	filter, err := httpauth.New(httpauth.ReadSettings(r, httpauth.NodeManager, "localhost"), slog.New(slog.DiscardHandler))
	ok(t, err, r.Err())
	return Node{
		LogDirs: []string{root}, Filter: filter, Rolled: noRolledLogs, Running: func(c yarn.ContainerID) bool { return c == id },
		MayView: func(caller rpc.Caller, _ yarn.AppID) bool { return caller.User == "ann" },
		IsAdmin: func(caller rpc.Caller) bool { return caller.User == "boss" },
		Status: func() Status {
			return Status{Apps: []App{{ID: id.Attempt.App, User: "ann"}}, Containers: []Container{{yarn.ContainerStatus{ID: id}, "RUNNING", "ann"}}}
		},
	}
}

func kerberizedNode(t *testing.T, httpType string) Node {
	kdc := kerberostest.Start(t)
	kdc.Setenv()
	return annsNode(t, map[string]string{
		"hadoop.security.authentication": "kerberos", "hadoop.http.authentication.type": httpType,
		"hadoop.http.authentication.kerberos.keytab": kdc.Keytab("HTTP/localhost"),
	})
}

func (n Node) ask(line string, token yarn.Token) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(line, " ")
	request := httptest.NewRequest(method, path, nil)
	if !token.IsZero() {
		request.Header.Set(auth.TokenHeader, auth.TokenText(token))
	}
	answer := httptest.NewRecorder()
	n.routes().ServeHTTP(deadlineRecorder{answer}, request)
	return answer
}

// everyRoute gives a request for each of the node's routes, about ann's container.
func (n Node) everyRoute() (lines []string) {
	for _, pattern := range n.routes().Patterns() {
		line := strings.NewReplacer("{$}", "", "apps/{id}", "apps/application_1_0002", protocol.LogContainersRoute+"{id}",
			protocol.LogContainersRoute+"application_1_0002", "{id}", running).Replace(pattern)
		line = regexp.MustCompile(`\{.*?\}`).ReplaceAllString(line, "stdout")
		if strings.HasPrefix(line, "/") {
			line = "POST " + line
		}
		lines = append(lines, line)
	}
	return lines
}

func TestNoRouteIsLeftOpen(t *testing.T) {
	for httpType, open := range map[string][]string{"kerberos": nil, "simple": {"/ws/v1/node", "/ws/v1/node/info", "/jmx", "/metrics"}} {
		n := kerberizedNode(t, httpType)
		for _, line := range n.everyRoute() {
			answer := n.ask(line+"?user.name=ann", yarn.Token{})
			want := 401
			if slices.Contains(open, strings.TrimPrefix(line, "GET ")) || strings.HasPrefix(line, "HEAD ") {
				want = 200
			}
			if answer.Code != want || regexp.MustCompile(`\bann\b|private|_1_0002`).Match(answer.Body.Bytes()) {
				t.Errorf("with the type %s, %s got %d %.200s", httpType, line, answer.Code, answer.Body)
			}
		}
	}
}

func TestALogTokenReadsOnlyItsApplicationsLogs(t *testing.T) {
	n := kerberizedNode(t, "kerberos")
	secrets := auth.NewSecretManager(auth.NewKeys())
	var keys auth.NodeKeys
	keys.Set(secrets.Keys().Current)
	n.VerifyLogToken = keys.VerifyLogToken
	nmToken := func(seq int32) yarn.Token {
		return secrets.NMToken(yarn.AttemptID{App: yarn.AppID{Cluster: 1, Seq: seq}, Number: 1}, yarn.NodeID{Host: "n1", Port: 7}, "ann")
	}
	forged := auth.LogToken(nmToken(3))
	forged.Identifier = nmToken(2).Identifier
	for _, line := range n.everyRoute() {
		if strings.HasPrefix(line, "HEAD ") {
			continue
		}
		want := 403
		isLog := strings.Contains(line, running+"/logs") || strings.Contains(line, "/ws/v1/node/containerlogs/")
		if isLog || strings.Contains(line, protocol.LogContainersRoute) {
			want = 200
		}
		if answer := n.ask(line, auth.LogToken(nmToken(2))); answer.Code != want {
			t.Errorf("%s got %d %s", line, answer.Code, answer.Body)
		}
		for name, token := range map[string]yarn.Token{"another's": auth.LogToken(nmToken(3)), "an NM": nmToken(2), "a forged": forged} {
			if answer := n.ask(line, token); answer.Code != 403 {
				t.Errorf("%s with %s token got %d", line, name, answer.Code)
			}
		}
	}
}

func TestOthersApplicationsCanBeHidden(t *testing.T) {
	n := annsNode(t, nil)
	n.HideApps = true
	for _, path := range []string{"apps", "apps/application_1_0002", "containers", "containers/" + running} {
		for user, shown := range map[string]bool{"ann": true, "bob": false} {
			if body := n.ask("GET /ws/v1/node/"+path+"?user.name="+user, yarn.Token{}).Body.String(); strings.Contains(body, `"ann"`) != shown {
				t.Errorf("%s got %s", user, body)
			}
		}
	}
}

func TestInstrumentationCanBeKeptToAdministrators(t *testing.T) {
	n := annsNode(t, map[string]string{httpauth.AdminOnlyKey: "true", "hadoop.security.authorization": "true"})
	n.log = webapp.NewLog(io.Discard, slog.LevelInfo)
	for line, want := range map[string]int{
		"/jmx?user.name=boss": 200, "/jmx?user.name=ann": 403, "/metrics": 403, "/conf": 403,
		"/stacks?user.name=boss": 200, "/stacks?user.name=ann": 403, "/logLevel?user.name=boss": 200, "/logLevel?user.name=ann": 403,
	} {
		if got := n.ask("GET "+line, yarn.Token{}).Code; got != want {
			t.Errorf("%s got %d", line, got)
		}
	}
}
