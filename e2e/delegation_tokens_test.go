//go:build e2e

package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"heddle/e2e/harness"
	"heddle/internal/auth"
	"heddle/internal/dfs/storage"
	"heddle/internal/protocol"
	"heddle/internal/yarn"
)

func TestDelegationTokensSurviveAFailover(t *testing.T) {
	inLongSet(t)
	c := newPair(t, nil)
	c.start(harness.Heddle)
	kept, err := c.client.GetDelegationToken(t.Context(), "alice")
	check(t, err)
	cancelled, err := c.client.GetDelegationToken(t.Context(), "alice")
	check(t, err)
	check(t, c.client.CancelDelegationToken(t.Context(), cancelled))
	c.killActive()

	callWith := func(token yarn.Token) error {
		options := c.options(harness.ClientAddress)
		options.Token = func() yarn.Token { return token }
		client := protocol.NewApplicationsClient(options)
		defer client.Close()
		_, err := client.Metrics(t.Context())
		return err
	}
	check(t, callWith(kept))
	wantFailure(t, callWith(cancelled), yarn.ErrInvalidToken)
	_, err = c.client.RenewDelegationToken(t.Context(), kept)
	check(t, err)
}

func TestDelegationTokensOfApplications(t *testing.T) {
	inLongSet(t)
	c := startSecureHDFS(t, harness.Options{
		CoreSite: map[string]string{"hadoop.proxyuser.yarn.hosts": "127.0.0.1", "hadoop.proxyuser.yarn.users": harness.Ann},
		Settings: map[string]string{
			"yarn.resourcemanager.proxy-user-privileges.enabled": "true", "yarn.nm.liveness-monitor.expiry-interval-ms": "15000",
			"yarn.nodemanager.remote-app-log-dir": "/tmp/logs",
		},
	})
	c.start(harness.Heddle, harness.Heddle)
	files := c.filesOf(harness.Ann)
	check(t, files.MkdirAll("/user/ann", 0o700))
	check(t, writeInTwo(files, "/user/ann/private", []byte("for ann\n"), 0, func() {}))
	private, err := files.Stat("/user/ann/private")
	check(t, err)

	// finish runs an AM that shows the private file, and whether it has an HDFS token.
	finish := func(user string, tokens ...yarn.Token) (report yarn.AppReport, output string) {
		client := c.clientOf(user)
		app, err := client.NewApplication(t.Context())
		check(t, err)
		name := app.ID.String()
		s := c.shellApp(app.ID, `(cat private; grep -c HDFS_DELEGATION "$HADOOP_TOKEN_FILE_LOCATION") | tee "$OUT/`+name+`" ><LOG_DIR>/stdout`)
		s.Queue = user
		s.MaxAttempts = 1
		s.AM.Credentials = auth.NewCredentials(tokens...).Bytes()
		s.AM.Resources = map[string]yarn.LocalResource{"private": {
			URL:  yarn.URL{Scheme: "hdfs", Port: -1, Path: "/user/ann/private"},
			Type: yarn.ResourceFile, Visibility: yarn.VisibilityApplication, TimestampMS: private.ModTime().UnixMilli(),
		}}
		check(t, client.Submit(t.Context(), s))
		c.awaitEnd(app.ID)
		text, _ := os.ReadFile(filepath.Join(c.Dir, name)) // there is none if the AM has not run
		return c.report(app.ID), string(text)
	}

	report, output := finish(harness.Ann)
	wantMatch(t, output+report.Diagnostics, `\Afor ann\n0\n`) // by system credentials, which the container does not see
	c.awaitLogs(report.ID)
	report, _ = finish(harness.Bob)
	wantMatch(t, report.Diagnostics, "cannot get one as bob", "not allowed to impersonate")
	report, _ = finish(harness.Ann, c.annsHDFSToken(harness.Bob))
	wantMatch(t, report.Diagnostics, "cannot renew the HDFS_DELEGATION_TOKEN", "non-matching renewer")

	token := c.annsHDFSToken(harness.YarnUser)
	use := func() error {
		holder := c.open(storage.Credentials{User: harness.Ann, Tokens: []yarn.Token{token}})
		defer holder.Close()
		_, err := holder.Stat("/user/ann/private")
		return err
	}
	check(t, use())
	report, output = finish(harness.Ann, token)
	wantMatch(t, output+report.Diagnostics, `\Afor ann\n1\n`)
	c.awaitLogs(report.ID)
	await(t, "the token to be cancelled", func() bool { return use() != nil })
	wantFailure(t, use(), fs.ErrPermission)
}
