package renewal

import (
	"fmt"
	"io/fs"
	"testing"
	"testing/synctest"
	"time"

	"heddle/internal/auth"
	"heddle/internal/dfs/hdfs"
	"heddle/internal/dfs/storage"
	"heddle/internal/yarn"
)

var privileged = map[string]string{privilegesKey: "true"}

// A node keeps what its heartbeats bring.
type node struct {
	*rig
	known  int64
	tokens map[yarn.AppID]yarn.Token
}

// heartbeat reports whether the response had system credentials.
func (n *node) heartbeat() bool {
	synctest.Wait()
	var all []yarn.SystemCredentials
	n.known, all = n.SystemCredentials(n.known)
	if len(all) == 0 {
		return false
	}
	n.tokens = map[yarn.AppID]yarn.Token{}
	for _, entry := range all {
		credentials, err := auth.ParseCredentials(entry.Credentials)
		n.ok(err)
		n.tokens[entry.App], _ = credentials.Token(hdfs.TokenKind)
	}
	return true
}

func (n *node) wantTokenOf(app yarn.AppID, owner string) yarn.Token {
	n.t.Helper()
	n.heartbeat()
	token := n.tokens[app]
	if id, _ := storage.ParseDelegation(token); id.Owner != owner {
		n.t.Fatalf("the node has a token of %q, want one of %q", id.Owner, owner)
	}
	if owner != "" {
		n.wantToken(token, "valid")
	}
	return token
}

func TestAnApplicationWithoutAnHDFSTokenGetsSystemCredentials(t *testing.T) {
	story(t, privileged, func(r *rig) {
		n := &node{rig: r}
		first, bobs, own := r.run("ann"), r.run("bob"), r.run("ann", r.annsToken(nameNode))
		if !r.AwaitsSystemCredentials(first, n.known) || r.AwaitsSystemCredentials(own, n.known) {
			r.t.Error("a launch should wait for a node only if the application has system credentials")
		}
		anns := n.wantTokenOf(first, "ann")
		n.wantTokenOf(bobs, "bob")
		n.wantTokenOf(own, "")
		if n.heartbeat() || r.AwaitsSystemCredentials(first, n.known) {
			r.t.Error("the node should be up to date")
		}

		second := r.run("ann")
		if !r.AwaitsSystemCredentials(second, n.known) || string(n.wantTokenOf(second, "ann").Identifier) != string(anns.Identifier) {
			r.t.Error("a user's second application should share the first's token, once the node has heard of it")
		}
		r.Finish(first)
		time.Sleep(2 * day)
		(&node{rig: r}).wantTokenOf(first, "")
		r.wantToken(anns, "valid")
		r.Finish(second)
		r.wantToken(anns, "cancelled")
	})
}

func TestSystemCredentialsTakeOverBeforeAMaximumLifetime(t *testing.T) {
	story(t, privileged, func(r *rig) {
		n := &node{rig: r}
		app := r.run("ann", r.annsToken(nameNode))
		time.Sleep(7*day - 3*time.Hour - time.Second)
		n.wantTokenOf(app, "")
		time.Sleep(time.Second)
		first := n.wantTokenOf(app, "ann")
		time.Sleep(7*day - 3*time.Hour)
		second := n.wantTokenOf(app, "ann")
		r.wantToken(first, "valid") // a node may be in the middle of an upload
		time.Sleep(day)
		r.wantToken(first, "expired")
		r.wantToken(second, "valid")
	})
}

func TestALostTokenIsReplacedBySystemCredentials(t *testing.T) {
	story(t, privileged, func(r *rig) {
		n := &node{rig: r}
		token := r.annsToken(nameNode)
		app := r.run("ann", token)
		for range 2 { // the application's own, and then the system's
			r.ok(r.Cancel(r.t.Context(), token))
			time.Sleep(day)
			token = n.wantTokenOf(app, "ann")
		}
	})
}

func TestARefusalToImpersonateFailsOnlyANewApplication(t *testing.T) {
	story(t, privileged, func(r *rig) {
		n := &node{rig: r}
		running := r.submission()
		r.ok(r.submit("ann", running))
		n.wantTokenOf(running.ID, "ann")
		r.quit()
		time.Sleep(time.Second)
		r.start(privileged)

		r.setFault(nameNode, fmt.Errorf("rm may not impersonate ann: %w", fs.ErrPermission))
		r.Add("ann", running)
		r.fails(r.submit("ann", r.submission()), "may not impersonate", privilegesKey, "hadoop.proxyuser")
		r.setFault(nameNode, nil)
		time.Sleep(time.Minute)
		if !n.heartbeat() {
			r.t.Error("the node took a sequence number from before the restart for the current one")
		}
		n.wantTokenOf(running.ID, "ann")
	})
}

func TestWithoutPrivilegesHeartbeatsCarryNothing(t *testing.T) {
	story(t, nil, func(r *rig) {
		n := &node{rig: r, known: 7}
		r.run("ann")
		if n.heartbeat() || n.known != 0 || r.calls(nameNode) != 0 {
			r.t.Errorf("got the sequence number %d, and %v", n.known, n.tokens)
		}
	})
}
