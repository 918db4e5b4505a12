//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"heddle/e2e/harness"
	"heddle/internal/auth"
	"heddle/internal/protocol"
	"heddle/internal/yarn"
)

func TestKerberosKeepsTwoUsersApart(t *testing.T) {
	needsRoot(t)
	c := newSecureCluster(t, harness.Options{UnixUsers: true, CoreSite: map[string]string{"hadoop.rpc.protection": "privacy"}})
	c.start(harness.Heddle, harness.Heddle)
	for user, other := range map[string]string{harness.Ann: harness.Bob, harness.Bob: harness.Ann} {
		wantMatch(t, c.heddleAs(user, 0, "run", "--queue", user, "-n", "2", "--then", "uniq -c", "--", "id", "-un"), `^\s+2 `+user+`$`)
		c.heddleAs(user, 0, "run", "--detach", "--queue", user, "--", "sh", "-c", "echo private to $USER | tee file; exec sleep 900")
		var task string
		await(t, "the task to start", func() bool {
			found := glob(c.Dir, "node1/local/usercache", user, "appcache/*/container_*/file")
			task = strings.Join(found, "")
			return len(found) == 1
		})
		container, err := yarn.ParseContainerID(filepath.Base(filepath.Dir(task)))
		check(t, err)
		app := container.Attempt.App
		await(t, "the task's log", func() bool {
			return strings.Contains(c.heddleAs(user, 0, "logs", "-applicationId", app.String()), "\nprivate to "+user)
		})
		wantMatch(t, c.heddleAs(user, 0, "run", "--queue", user, "--", "cat", task), "^private to "+user)
		wantMatch(t, c.heddleAs(other, 1, "run", "--queue", other, "--", "cat", task), "Permission denied")
		c.wantOnlyForItsOwner(container, user, other)
		c.heddleAs(user, 0, "application", "-kill", app.String())
	}
}

// A task has its application's token of the ResourceManager, and not the AM's own.
func TestATaskCallsTheClusterWithItsTokens(t *testing.T) {
	needsRoot(t)
	c := newSecureCluster(t, harness.Options{UnixUsers: true})
	c.start(harness.Heddle, harness.Heddle)
	script := `grep -a -o -E '[A-Z_]+_TOKEN' "$HADOOP_TOKEN_FILE_LOCATION"; HADOOP_CONF_DIR=$1 "$0" run --queue ann -- id -un`
	output := c.heddleAs(harness.Ann, 0, "run", "--queue", harness.Ann, "--rack", "/default-rack", "--",
		"sh", "-c", script, c.Binary, c.ConfDir)
	wantMatch(t, output, auth.DelegationTokenKind, `^ann$`)
	wantNoMatch(t, output, auth.AMRMTokenKind)
}

// wantOnlyForItsOwner checks that another user cannot read the logs of a running container, end its application, or use its queue.
func (c *secureCluster) wantOnlyForItsOwner(container yarn.ContainerID, owner, other string) {
	t := c.t
	app := container.Attempt.App
	nodes, err := c.client.Nodes(t.Context(), nil)
	check(t, err)
	log := fmt.Sprintf("http://%s/ws/v1/node/containers/%v/logs/stderr", nodes[0].HTTPAddress, container)
	c.wantStatus(http.StatusOK, owner, log)
	c.wantStatus(http.StatusForbidden, other, log+"?user.name="+owner)
	wantMatch(t, c.heddleAs(other, 1, "logs", "-applicationId", app.String()), `\A.*may not view.*\n\z`)

	wantMatch(t, c.heddleAs(other, 1, "application", "-kill", app.String()), other+`.*(cannot|may not)`)
	sendJSON := []string{"--header", "Content-Type: application/json", "--data"}
	c.wantStatus(http.StatusForbidden, other, c.restURL(fmt.Sprintf("apps/%v/state", app)), append(sendJSON, `{"state":"KILLED"}`, "-XPUT")...)

	wantMatch(t, c.heddleAs(other, 1, "run", "--queue", owner, "--", "true"), `(?i)`+other+`.*submit|permission`)
	fresh, err := c.clientOf(other).NewApplication(t.Context())
	check(t, err)
	submission := fmt.Sprintf(`{"application-id":"%v", "queue":%q, "resource":{"memory":512,"vCores":1},
		"am-container-spec":{"commands":{"command":"true"}}}`, fresh.ID, owner)
	wantMatch(t, c.wantStatus(http.StatusBadRequest, other, c.restURL("apps"), append(sendJSON, submission)...), `(?i)submit|permission`)
	if report := c.report(app); report.State.Ended() {
		t.Errorf("%s's application has ended: %s", owner, report.Diagnostics)
	}
}

// Each refusal follows the same call with good credentials, or is checked for its cause.
func TestStrangersGetNothing(t *testing.T) {
	c := newSecureCluster(t, harness.Options{Settings: map[string]string{"yarn.resourcemanager.delegation.token.renew-interval": "3000"}})
	c.start(harness.Heddle)
	list := []string{"application", "-list"}
	apps := c.restURL("apps")
	c.heddleAs(harness.Ann, 0, list...)
	c.wantStatus(http.StatusOK, harness.Ann, apps)
	in := func(t *testing.T) *secureCluster { return &secureCluster{c.in(t), c.krb5, c.tickets} }

	t.Run("NoTicket", func(t *testing.T) {
		c := in(t)
		wantMatch(t, c.heddleAs("nobody", 1, list...), "kinit")
		wantMatch(t, c.heddleAs("nobody", 1, "application", "-Dhadoop.security.authentication=simple", "-list"), "SIMPLE")
		c.wantStatus(http.StatusUnauthorized, "nobody", apps+"?user.name=ann")
	})
	t.Run("ForgedTicket", func(t *testing.T) { in(t).wantForgedTicketRefused(apps) })
	t.Run("ReplayedTicket", func(t *testing.T) { in(t).wantReplayRefused(apps) })
	t.Run("Tokens", func(t *testing.T) { in(t).wantBadTokensRefused(apps) })
	t.Run("ExpiredTicket", func(t *testing.T) {
		c := in(t)
		_ = c.KDC.Stop() // its status says only that it was told to stop
		behind := c.launch(c.KDC.Offset(-2*time.Hour), nil)
		defer func() { _ = behind.Stop() }()
		c.kinit("late", "-l", "1h")
		wantMatch(t, c.heddleAs("late", 1, list...), "expired")
		// MIT's clients follow the KDC's clock, so curl takes the ticket for a good one, and shows it.
		wantMatch(t, c.wantStatus(http.StatusForbidden, "late", apps), "expired")
	})
}

// wantForgedTicketRefused has another KDC pose as the realm's. It knows the names of the services, but not their keys.
func (c *secureCluster) wantForgedTicketRefused(url string) {
	t := c.t
	forger, err := harness.NewKDC(filepath.Join(c.Dir, "forger"))
	check(t, err)
	c.launch(forger.Daemon, nil)
	defer func() { _ = forger.Stop() }()
	_, err = forger.Keytab("services", "rm/localhost", "HTTP/localhost", "HTTP/127.0.0.1")
	check(t, err)
	cache, err := forger.Login(harness.Ann)
	check(t, err)
	forged := func(status int, program string, args ...string) string {
		cmd := c.Command(t.Context(), program, args...)
		cmd.Env = append(cmd.Env, "KRB5_CONFIG="+forger.ConfigFile(), "KRB5CCNAME="+cache)
		return run(t, cmd, status)
	}
	wantMatch(t, forged(1, c.Binary, "application", "-list"), `ticket.*key`)
	wantMatch(t, forged(0, "curl", "--silent", "--include", "--noproxy", "*", "--negotiate", "--user", ":", url), `^HTTP/1.1 403`)
}

// A recorder keeps what is written to a connection.
type recorder struct {
	net.Conn
	mu      sync.Mutex
	written []byte
}

func (r *recorder) Write(p []byte) (int, error) {
	r.mu.Lock()
	r.written = append(r.written, p...)
	r.mu.Unlock()
	return r.Conn.Write(p)
}

func (c *secureCluster) wantReplayRefused(url string) {
	t := c.t
	_, token, err := c.login(harness.Ann).InitiateSPNEGO(t.Context(), "HTTP/localhost")
	check(t, err)
	header := "Authorization: Negotiate " + base64.StdEncoding.EncodeToString(token)
	c.wantStatus(http.StatusOK, "nobody", url, "--header", header)
	c.wantStatus(http.StatusForbidden, "nobody", url, "--header", header)

	session := new(recorder)
	options := c.optionsOf(harness.Ann)
	options.Dial = func(ctx context.Context, network, address string) (_ net.Conn, err error) {
		session.Conn, err = new(net.Dialer).DialContext(ctx, network, address)
		return session, err
	}
	client := protocol.NewApplicationsClient(options)
	_, err = client.NewApplication(t.Context())
	client.Close()
	check(t, err)
	conn, err := net.Dial("tcp", options.Addresses[0])
	check(t, err)
	defer conn.Close()
	check(t, conn.SetDeadline(time.Now().Add(waitTimeout)))
	_, err = conn.Write(session.written)
	check(t, err)
	answer, err := io.ReadAll(conn)
	if errors.Is(err, os.ErrDeadlineExceeded) || !bytes.Contains(answer, []byte("replay")) {
		t.Errorf("a replayed connection got %q, %v", answer, err)
	}
}

func (c *secureCluster) wantBadTokensRefused(url string) {
	t := c.t
	ann := c.clientOf(harness.Ann)
	newToken := func() yarn.Token {
		token, err := ann.GetDelegationToken(t.Context(), harness.Ann)
		check(t, err)
		token.Service = c.Settings[harness.ClientAddress]
		return token
	}
	header := func(token yarn.Token) string { return "X-Hadoop-Delegation-Token: " + auth.TokenText(token) }
	wantRefused := func(token yarn.Token, why string) {
		t.Helper()
		wantMatch(t, run(t, c.holding(token, "application", "-list"), 1), why)
		c.wantStatus(http.StatusForbidden, "nobody", url, "--header", header(token))
	}
	idle := newToken()
	token := newToken()
	await(t, "a token to work within its short life", func() bool {
		_, err := ann.RenewDelegationToken(t.Context(), token)
		check(t, err)
		status, _ := c.curl("nobody", url, "--header", header(token))
		return status == http.StatusOK && c.holding(token, "application", "-list").Run() == nil
	})
	forged := newToken()
	forged.Password = slices.Clone(forged.Password)
	forged.Password[0]++
	wantRefused(forged, `password|expired`)
	check(t, ann.CancelDelegationToken(t.Context(), token))
	wantRefused(token, `cancel`)
	await(t, "a token that nobody renews to expire", func() bool {
		status, _ := c.curl("nobody", url, "--header", header(idle))
		return status != http.StatusOK
	})
	wantRefused(idle, `expired`)
}
