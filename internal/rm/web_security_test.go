package rm

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"heddle/internal/auth"
	"heddle/internal/auth/httpauth"
	"heddle/internal/auth/kerberos/kerberostest"
	"heddle/internal/rm/core"
	"heddle/internal/rm/internalapi"
	"heddle/internal/webapp"
	"heddle/internal/yarn"
)

const cookieSecret = "a secret that is long enough"

// withSPNEGO runs a test against a Kerberized ResourceManager, whose administrator is boss.
func withSPNEGO(t *testing.T, values map[string]string, test func(*rig)) {
	kdc := kerberostest.Start(t)
	kdc.Setenv()
	secret := filepath.Join(t.TempDir(), "secret")
	ok(t, os.WriteFile(secret, []byte(cookieSecret), 0o600))
	site := map[string]string{
		"hadoop.security.authentication": "kerberos", prefix + "principal": "rm/localhost", prefix + "keytab": kdc.Keytab("rm/localhost"),
		"yarn.nodemanager.principal": "nm/localhost", "hadoop.http.authentication.type": "kerberos",
		"hadoop.http.authentication.kerberos.keytab": kdc.Keytab("HTTP/localhost"), "hadoop.http.authentication.signature.secret.file": secret,
		"yarn.acl.enable": "true", "yarn.admin.acl": "boss", "yarn.scheduler.capacity.root.acl_administer_queue": " ",
	}
	maps.Copy(site, values)
	withRig(t, site, test)
}

// signedIn is the header of a user who has shown a ticket.
func signedIn(user string) string {
	text := fmt.Sprintf("u=%s&p=%[1]s@%s&t=kerberos-dt&e=%d", user, kerberostest.Realm, time.Now().Add(time.Hour).UnixMilli())
	mac := hmac.New(sha256.New, []byte(cookieSecret))
	mac.Write([]byte(text))
	return `Cookie: hadoop.auth="` + text + "&s=" + base64.StdEncoding.EncodeToString(mac.Sum(nil)) + `"`
}

// everyRoute gives a request for each route, about the application.
func everyRoute(routes *webapp.Mux, id yarn.AppID) (lines []string) {
	for _, pattern := range routes.Patterns() {
		path := strings.NewReplacer("{$}", "", "{app}", id.String(), "{id}", id.String(), "{rest...}", id.String()+"/").Replace(pattern)
		path = regexp.MustCompile(`\{.*?\}`).ReplaceAllString(path, "x")
		if strings.HasPrefix(path, "/") {
			lines = append(lines, "GET "+path, "POST "+path, "PUT "+path)
		} else {
			lines = append(lines, path)
		}
	}
	return lines
}

func TestNoRouteIsLeftOpen(t *testing.T) {
	always := []string{"GET /health", "GET /isActive", "GET /sandbox/storage.js"}
	totals := []string{"GET /ws/v1/cluster", "GET /ws/v1/cluster/info", "GET /ws/v1/cluster/metrics", "GET /jmx", "GET /metrics", "GET /prom"}
	for httpType, open := range map[string][]string{"kerberos": always, "simple": slices.Concat(always, totals)} {
		withSPNEGO(t, map[string]string{"hadoop.http.authentication.type": httpType}, func(r *rig) {
			r.node(1)
			id := r.submit("default").register().id
			lines := everyRoute(r.web(), id)
			for _, known := range []string{"DELETE /ws/v1/cluster/delegation-token", "GET /cluster/nodes", "GET " + internalapi.PendingRoute} {
				if !slices.Contains(lines, known) {
					t.Errorf("the walk misses %s", known)
				}
			}
			for _, line := range lines {
				want := 401
				switch {
				case slices.Contains(open, line):
					want = 200
				case strings.Contains(line, " /sandbox/"):
					want = 303 // to /proxy/
				}
				answer := r.ask(line+"?user.name=boss", "{}", `Cookie: hadoop.auth="u=boss&p=boss&t=kerberos-dt&e=9999999999999"`)
				if answer.Code != want || regexp.MustCompile(`\bann\b|application_`).Match(answer.Body.Bytes()) {
					t.Errorf("with the type %s, %s got %d %.200s", httpType, line, answer.Code, answer.Body)
				}
			}
		})
	}
}

func TestAStandbyKeepsItsOwnRoutesToThoseWhoAuthenticate(t *testing.T) {
	withSPNEGO(t, nil, func(r *rig) {
		filter, err := httpauth.New(r.settings.web.Auth, r.log)
		ok(t, err)
		r.site = (&haService{settings: r.settings, log: r.log, webFilter: filter}).standbyRoutes()
		token := auth.TokenText(yarn.Token{Identifier: []byte("a"), Password: []byte("b"), Kind: "c"})
		for _, line := range everyRoute(r.site, yarn.AppID{}) {
			switch _, path, _ := strings.Cut(line, " "); path {
			case "/health", "/isActive":
			case "/":
				r.want(r.ask(line+"?delegation="+token, ""), 307, "standby", "!"+token)
			default:
				r.want(r.ask(line+"?user.name=boss", ""), 401)
				r.want(r.ask(line+"?delegation="+token, ""), 503, "standby")
				want := 200
				if path == webapp.LogLevelPath { // she is no administrator
					want = 403
				}
				r.want(r.ask(line, "", signedIn("ann")), want)
			}
		}
	})
}

func (r *rig) decode(answer *httptest.ResponseRecorder, into any) {
	r.t.Helper()
	r.want(answer, 200)
	ok(r.t, json.Unmarshal(answer.Body.Bytes(), into))
}

func TestDelegationTokensByREST(t *testing.T) {
	withSPNEGO(t, nil, func(r *rig) {
		var got struct {
			Token, Renewer, Owner, Kind string
			Expires                     int64 `json:"expiration-time"`
			MaxDate                     int64 `json:"max-validity"`
		}
		const request = `{"renewer": "bob"}`
		r.decode(r.ask("POST delegation-token", request, signedIn("ann")), &got)
		day := 24 * time.Hour
		if got.Owner != "ann@"+kerberostest.Realm || got.Renewer != "bob" || got.Kind != "RM_DELEGATION_TOKEN" ||
			got.Expires != time.Now().Add(day).UnixMilli() || got.MaxDate != time.Now().Add(7*day).UnixMilli() {
			t.Errorf("got %+v", got)
		}
		holds := auth.TokenHeader + ": " + got.Token
		names := "Hadoop-YARN-RM-Delegation-Token: " + got.Token
		id := r.submit("default").id
		r.want(r.ask(fmt.Sprintf("GET apps/%v/appattempts", id), "", holds), 200)
		r.want(r.ask("GET /cluster/apps?delegation="+got.Token, ""), 200, "ann@", "!"+got.Token)
		r.want(r.ask("POST delegation-token", request, holds), 403, "Kerberos ticket")
		r.want(r.ask("POST delegation-token/expiration", "", names), 401)
		r.want(r.ask("POST delegation-token/expiration", "", signedIn("bob")), 400, "give the token")
		r.want(r.ask("POST delegation-token/expiration", "", names, signedIn("ann")), 403, "renewer")
		time.Sleep(time.Minute)
		r.want(r.ask("POST delegation-token/expiration", "", names, signedIn("bob")), 200, fmt.Sprint(got.Expires+60_000))
		r.want(r.ask("DELETE delegation-token", "", names, signedIn("eve")), 403)
		r.want(r.ask("DELETE delegation-token", "", names, signedIn("ann")), 200)
		r.want(r.ask("GET apps", "", holds), 403, "token is refused")
		if line := r.logged.line(got.Token); line != "" {
			t.Errorf("logged %s", line)
		}
	})
}

func TestDelegationTokensByOp(t *testing.T) {
	withSPNEGO(t, nil, func(r *rig) {
		const get = "GET /any/path?op=getdelegationtoken&renewer=bob&service=rm:8032"
		var got struct{ Token struct{ URLString string } }
		r.decode(r.ask(get, "", signedIn("ann"), "Accept: application/xml"), &got)
		text := got.Token.URLString
		if token, err := auth.ParseTokenText(text); err != nil || token.Service != "rm:8032" {
			t.Errorf("got the service %q, %v", token.Service, err)
		}
		r.want(r.ask(get+"&delegation="+text, ""), 403, "Kerberos ticket")
		r.want(r.ask(get, "", signedIn("ann"), "Sec-Fetch-Site: cross-site"), 403, "browser")
		r.want(r.ask("GET info?op=RENEWDELEGATIONTOKEN&token="+text, "", signedIn("bob")), 400, "PUT")
		r.want(r.ask("PUT info?op=RENEWDELEGATIONTOKEN&token="+text, "", signedIn("bob")), 200, `{"long":`)
		r.want(r.ask("PUT info?op=CANCELDELEGATIONTOKEN&token="+text, "", signedIn("bob")), 200)
		r.want(r.ask("GET apps?delegation="+text, ""), 403)
	})
}

func TestWithKerberosLogsNeedTheRightToViewEvenWithoutACLs(t *testing.T) {
	withSPNEGO(t, map[string]string{"yarn.acl.enable": "false"}, func(r *rig) {
		node := r.node(1)
		m := r.submit("default").register()
		container := m.allocate(asking(1)).Allocated[0]
		var keys auth.NodeKeys
		keys.Set(node.registration.NMTokenKey)
		backend := &pageBackend{loop: r.loop, reader: r.reader, nmSecrets: r.secrets.nmToken}
		for range 2 {
			report := r.report(m.id)
			for _, user := range []string{"ann", "boss"} {
				token, err := backend.AuthorizeLogs(as(user), &report, &core.ContainerRecord{ID: container.ID, Node: node.id})
				ok(t, err)
				if id, err := keys.VerifyLogToken(token); err != nil || id.Attempt.App != m.id {
					t.Errorf("%s got a token for %v, %v", user, id, err)
				}
			}
			r.want(r.ask("GET /cluster/container/"+container.ID.String(), "", signedIn("bob")), 200, "bob may not view the logs")
			r.end(m.id, "")
			time.Sleep(time.Minute)
			synctest.Wait()
		}
	})
}

func TestWithoutKerberosAQueuesAdministratorMayNotReadLogs(t *testing.T) {
	values := map[string]string{
		"yarn.acl.enable": "true", "yarn.admin.acl": "boss", "yarn.scheduler.capacity.root.acl_administer_queue": "bob",
	}
	withRig(t, values, func(r *rig) {
		r.node(1)
		m := r.submit("default").register()
		page := "/cluster/container/" + m.allocate(asking(1)).Allocated[0].ID.String()
		r.end(m.id, "")
		r.page(page+"?user.name=bob", 200, "bob may not view the logs")
		r.page(page+"/logs/stdout?user.name=bob", 403, "bob may not view the logs")
		report := r.report(m.id)
		_, err := (&pageBackend{loop: r.loop, reader: r.reader}).AuthorizeLogs(as("ann"), &report, &core.ContainerRecord{})
		ok(t, err)
	})
}

func TestInstrumentationCanBeKeptToAdministrators(t *testing.T) {
	withSPNEGO(t, map[string]string{httpauth.AdminOnlyKey: "true", "hadoop.security.authorization": "true"}, func(r *rig) {
		for _, path := range []string{"/conf", "/jmx", "/metrics", "/prom"} {
			r.want(r.ask("GET "+path, "", signedIn("ann")), 403, httpauth.AdminOnlyKey)
			r.want(r.ask("GET "+path, "", signedIn("boss")), 200, "!"+cookieSecret)
		}
	})
}

func TestOthersApplicationsCanBeHidden(t *testing.T) {
	for _, key := range []string{"yarn.webapp.filter-entity-list-by-user", prefix + "display.per-user-apps"} {
		withRig(t, map[string]string{
			key: "true", "yarn.acl.enable": "true", "yarn.admin.acl": "boss", "yarn.scheduler.capacity.root.acl_administer_queue": " ",
		}, func(r *rig) {
			r.node(1)
			ended := r.submit("default").id
			r.end(ended, "")
			live := r.submit("default").register()
			live.allocate(asking(4))
			bobs := strings.TrimPrefix(r.post("user.name=bob", `"application-name": "waits"`), "apps/")

			for user, count := range map[string]int{"ann": 2, "bob": 1, "boss": 3, "eve": 0} {
				listed := 0
				for page, err := range r.clients.AppPages(as(user), yarn.AppFilter{}) {
					ok(t, err)
					listed += len(page)
				}
				if listed != count {
					t.Errorf("%s has %d applications listed by RPC, want %d", user, listed, count)
				}
			}
			for _, path := range []string{"apps", "/cluster", "/cluster/apps", "/cluster/app/" + bobs, internalapi.WhyRoute + bobs} {
				r.want(r.ask("GET "+path+"?user.name=boss", ""), 200, live.id.String())
				r.want(r.ask("GET "+path+"?user.name=bob", ""), 200, bobs, "!"+live.id.String(), "!"+ended.String())
			}
		})
	}
}
