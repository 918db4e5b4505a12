package rm

import (
	"context"
	"errors"
	"time"

	"heddle/internal/auth/kerberos"
	"heddle/internal/conf"
	"heddle/internal/dfs"
	"heddle/internal/dfs/storage"
	"heddle/internal/rm/core"
	"heddle/internal/rm/renewal"
	"heddle/internal/service"
	"heddle/internal/yarn"
)

// This file connects the daemon to package renewal.

// renewalSettings are those of the renewer, and of the file systems that it calls.
type renewalSettings struct {
	renewal.Settings
	files dfs.Settings
}

// readRenewal reads the files of HDFS and MapReduce only with Kerberos, since there is no renewer without it.
func readRenewal(c *conf.Config, r *conf.Reader, nodeExpiry time.Duration) (renewalSettings, error) {
	s := renewalSettings{Settings: renewal.ReadSettings(r, nodeExpiry)}
	if !r.UsesKerberos() {
		return s, nil
	}
	withHDFS, err := c.With("hdfs-site.xml")
	if err != nil {
		return s, err
	}
	site, err := withHDFS.With("mapred-site.xml")
	if err != nil {
		return s, err
	}
	files := withHDFS.Reader()
	s.files = dfs.ReadSettings(files)
	s.AddSiteServers(site, s.files)
	return s, files.Err()
}

// newRenewer gives nil without Kerberos.
func (a *activeServices) newRenewer(login *kerberos.Login) *renewal.Renewer {
	if login == nil {
		return nil
	}
	s := a.settings
	loop := a.loop
	return renewal.New(s.renewal.Settings, renewal.Daemon{
		Issuers:   tokenIssuers{pool: dfs.NewPool(s.renewal.files), login: login},
		Own:       a.delegations,
		ShortName: s.identity.Names.ShortOrWhole,
		IsLeader:  a.isLeader,
		Notify: func(ctx context.Context, app yarn.AppID, notice string) {
			_ = loop.notify(ctx, core.TokenNotice{App: app, Text: notice}) // it fails only when the daemon is stopping
		},
		Cluster: a.cluster,
		Log:     a.log,
	})
}

// tokenIssuers calls file systems and other services as the ResourceManager's principal.
type tokenIssuers struct {
	pool  *dfs.Pool
	login *kerberos.Login
}

func (i tokenIssuers) Renew(ctx context.Context, token yarn.Token) (time.Time, error) {
	return i.pool.RenewToken(ctx, storage.Credentials{Login: i.login}, token)
}

func (i tokenIssuers) Cancel(ctx context.Context, token yarn.Token) error {
	return i.pool.CancelToken(ctx, storage.Credentials{Login: i.login}, token)
}

func (i tokenIssuers) GetAs(ctx context.Context, user string) ([]yarn.Token, error) {
	return i.pool.GetTokens(ctx, storage.Credentials{User: user, Login: i.login, Proxy: true}, i.login.Principal(), yarn.URL{Path: "/"})
}

// tellRenewer runs in the event loop.
func tellRenewer(renewer *renewal.Renewer, changes []core.AppChange) {
	if renewer == nil {
		return
	}
	for _, change := range changes {
		if change.Submission == nil {
			renewer.Finish(change.ID)
		} else {
			renewer.Add(change.User, change.Submission)
		}
	}
}

// prepareTokens renews a new application's tokens, and sets the submission's Failure if it cannot. Unless it returns an
// error, the caller must call release once the core has answered.
func (c *clientRMService) prepareTokens(ctx context.Context, submit *core.Submit) (release func(), err error) {
	repeated := false
	if c.renewer != nil {
		c.loop.read(func(core *core.Core) { repeated = core.HasApp(submit.Submission.ID) })
	}
	if c.renewer == nil || repeated {
		return func() {}, nil
	}
	// An ended application can leave the history before its logs are uploaded. A new one with its id would end its tokens.
	if owner, held := c.renewer.UserOf(submit.Submission.ID); held {
		if err := core.CheckResubmission(submit.Submission.ID, owner, submit.By); err != nil {
			return nil, err
		}
	}
	tokens, err := c.renewer.Parse(submit.By.Name, submit.Submission)
	if err != nil {
		return nil, err
	}
	release, err = c.renewer.Prepare(ctx, tokens)
	switch {
	case errors.Is(err, renewal.ErrInterrupted):
		release()
		return nil, err
	case err != nil:
		submit.Failure = "The application was not accepted: " + err.Error()
	}
	return release, nil
}

// awaitSystemCredentials delays an AM's launch until its node has the application's system credentials, with which it
// localizes. That takes two heartbeats: one whose response brings them, and the next, which says so. After a few more the
// launch goes ahead regardless.
func (a *activeServices) awaitSystemCredentials() func(context.Context, yarn.AppID, yarn.NodeID) {
	renewer := a.renewer
	nodes := a.nodeSessions
	heartbeat := a.settings.core.Sched.Heartbeat
	return func(ctx context.Context, app yarn.AppID, node yarn.NodeID) {
		const looksPerHeartbeat, maxHeartbeats = 10, 10
		for range looksPerHeartbeat * maxHeartbeats {
			if renewer == nil || !renewer.AwaitsSystemCredentials(app, nodes.TokenSequenceNo(node)) {
				return
			}
			if err := service.Sleep(ctx, heartbeat/looksPerHeartbeat); err != nil {
				return
			}
		}
	}
}
