package renewal

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"heddle/internal/auth"
	"heddle/internal/conf"
	"heddle/internal/dfs"
	"heddle/internal/dfs/hdfs"
	"heddle/internal/dfs/storage"
	"heddle/internal/rm/delegation"
	"heddle/internal/yarn"
)

const (
	day = 24 * time.Hour

	nameNode = "10.0.0.1:8020"
	remote   = "10.0.0.2:8020"
)

// A rig is a Renewer, and the servers that issue its tokens. Like a NameNode, they check no password when they cancel.
type rig struct {
	*Renewer
	t    *testing.T
	quit func()

	mu      sync.Mutex
	issued  []*issuedToken
	faults  map[string]error // by service; errHang never answers
	called  map[string]int   // by service
	notices map[yarn.AppID]string
	lastApp int32
}

type issuedToken struct {
	yarn.Token
	expires, maxDate time.Time
	cancelled        bool
}

var errHang = errors.New("no answer")

type noStore struct{}

func (noStore) SaveDelegations(delegation.Change) error { return nil }

// story runs a test in fake time.
func story(t *testing.T, values map[string]string, test func(r *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, faults: map[string]error{}, called: map[string]int{}, notices: map[yarn.AppID]string{}}
		r.start(values)
		defer func() { r.quit() }()
		test(r)
	})
}

func (r *rig) start(values map[string]string) {
	site := map[string]string{"fs.defaultFS": "hdfs://nn.example", serversKey: "remote.example:8020, standby.example:8020"}
	maps.Copy(site, values)
	c := conf.FromMap(site)
	reader := c.Reader()
	settings := ReadSettings(reader, 10*time.Minute)
	settings.AddSiteServers(c, dfs.ReadSettings(reader))
	r.ok(reader.Err())
	log := slog.New(slog.DiscardHandler)
	r.Renewer = New(settings, Daemon{
		Issuers:   r,
		Own:       delegation.New(delegation.ReadSettings(reader), true, delegation.State{}, noStore{}, log),
		ShortName: func(name string) string { return strings.TrimSuffix(name, "@R") },
		IsLeader:  func() bool { return true },
		Notify:    r.notify,
		Cluster:   time.Now().UnixMilli(),
		Log:       log,
	})
	r.lookUp = lookUp
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	renewer := r.Renewer
	running.Go(func() { _ = renewer.Run(ctx) })
	r.quit = func() {
		cancel()
		running.Wait()
	}
}

func lookUp(_ context.Context, _, host string) ([]netip.Addr, error) {
	ip, known := map[string]string{"nn.example": "10.0.0.1", "remote.example": "10.0.0.2", "alias.evil": "10.0.0.1"}[host]
	if !known {
		return nil, &net.DNSError{Name: host, IsNotFound: true}
	}
	return []netip.Addr{netip.MustParseAddr(ip)}, nil
}

func (r *rig) notify(_ context.Context, app yarn.AppID, notice string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.notices[app] += notice
}

func (r *rig) issue(kind, service, owner, renewer, realUser string) yarn.Token {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	identifier := auth.AppendText(auth.AppendText(auth.AppendText([]byte{0}, owner), renewer), realUser)
	for _, n := range []int64{now.UnixMilli(), now.Add(7 * day).UnixMilli(), int64(len(r.issued)), 1} {
		identifier = auth.AppendVInt(identifier, n)
	}
	token := yarn.Token{Identifier: identifier, Password: fmt.Append(nil, "secret", len(r.issued)), Kind: kind, Service: service}
	r.issued = append(r.issued, &issuedToken{Token: token, expires: now.Add(day), maxDate: now.Add(7 * day)})
	return token
}

func (r *rig) annsToken(service string) yarn.Token {
	return r.issue(hdfs.TokenKind, service, "ann@R", "rm", "")
}

// record must be called under the lock.
func (r *rig) record(token yarn.Token) *issuedToken {
	id, _ := storage.ParseDelegation(token)
	return r.issued[id.Sequence]
}

func (r *rig) reach(ctx context.Context, service string) error {
	r.mu.Lock()
	r.called[service]++
	fault := r.faults[service]
	r.mu.Unlock()
	if errors.Is(fault, errHang) {
		<-ctx.Done()
	}
	return fault
}

func (r *rig) Renew(ctx context.Context, token yarn.Token) (time.Time, error) {
	if err := r.reach(ctx, token.Service); err != nil {
		return time.Time{}, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	record := r.record(token)
	if record.cancelled || string(token.Password) != string(record.Password) || !time.Now().Before(record.expires) {
		return time.Time{}, fmt.Errorf("it is not valid: %w", fs.ErrPermission)
	}
	record.expires = time.Now().Add(min(day, time.Until(record.maxDate)))
	return record.expires, nil
}

func (r *rig) Cancel(ctx context.Context, token yarn.Token) error {
	if err := r.reach(ctx, token.Service); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.record(token).cancelled = true
	return nil
}

func (r *rig) GetAs(ctx context.Context, user string) ([]yarn.Token, error) {
	if err := r.reach(ctx, nameNode); err != nil {
		return nil, err
	}
	return []yarn.Token{r.issue(hdfs.TokenKind, nameNode, user, "rm", "rm@R")}, nil
}

func (r *rig) setFault(service string, fault error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.faults[service] = fault
}

func (r *rig) calls(service string) int {
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.called[service]
}

func (r *rig) ok(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) fails(err error, words ...string) {
	r.t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) || strings.Contains(err.Error(), "secret") {
			r.t.Fatalf("got %v, want an error with %q and no password", err, word)
		}
	}
}

// wantToken checks that a token is valid, expired or cancelled.
func (r *rig) wantToken(token yarn.Token, want string) {
	r.t.Helper()
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	got := "valid"
	if record := r.record(token); record.cancelled {
		got = "cancelled"
	} else if !time.Now().Before(record.expires) {
		got = "expired"
	}
	if got != want {
		r.t.Fatalf("the token is %s, want %s", got, want)
	}
}

func (r *rig) wantNotice(app yarn.AppID, words string) {
	r.t.Helper()
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	if got := r.notices[app]; !strings.Contains(got, words) || words == "" && got != "" || strings.Contains(got, "secret") {
		r.t.Fatalf("the user is told %q, want %q", got, words)
	}
}

func (r *rig) submission(tokens ...yarn.Token) *yarn.Submission {
	r.lastApp++
	var credentials auth.Credentials
	for i, token := range tokens {
		credentials.SetToken(fmt.Sprint(i), token)
	}
	return &yarn.Submission{ID: yarn.AppID{Seq: r.lastApp}, AM: yarn.ContainerLaunchContext{Credentials: credentials.Bytes()}}
}

// submit does what the daemon does with a submission.
func (r *rig) submit(user string, submission *yarn.Submission) error {
	parsed, err := r.Parse(user, submission)
	if err != nil {
		return err
	}
	release, err := r.Prepare(context.Background(), parsed)
	defer release()
	if err == nil {
		r.Add(user, submission)
	}
	return err
}

func (r *rig) run(user string, tokens ...yarn.Token) yarn.AppID {
	r.t.Helper()
	submission := r.submission(tokens...)
	r.ok(r.submit(user, submission))
	return submission.ID
}

func TestATokenIsRenewedUntilItsApplicationEnds(t *testing.T) {
	story(t, nil, func(r *rig) {
		token := r.annsToken(nameNode)
		app := r.run("ann", token)
		for _, step := range []struct {
			wait  time.Duration
			calls int
		}{{0, 1}, {day*9/10 - time.Second, 1}, {time.Second, 2}, {3 * day, 5}} {
			time.Sleep(step.wait)
			if got := r.calls(nameNode); got != step.calls {
				r.t.Fatalf("%+v: got %d renewals", step, got)
			}
		}
		r.wantToken(token, "valid")
		r.Finish(app)
		r.wantToken(token, "cancelled")
		r.wantNotice(app, "")
		if len(r.apps)+len(r.tokens) > 0 {
			r.t.Errorf("it still has %v and %v", r.apps, r.tokens)
		}
	})
}

func TestTheUserIsToldOfATokensMaximumLifetime(t *testing.T) {
	story(t, nil, func(r *rig) {
		app := r.run("ann", r.annsToken(nameNode))
		time.Sleep(7*day - time.Second)
		r.wantNotice(app, "")
		time.Sleep(time.Second)
		r.wantNotice(app, "reached its maximum lifetime")
		if calls := r.calls(nameNode); calls != 8 {
			r.t.Errorf("got %d renewals", calls)
		}
	})
}

func TestRenewalAndCancellationOutlastAnOutage(t *testing.T) {
	story(t, nil, func(r *rig) {
		token := r.annsToken(nameNode)
		app := r.run("ann", token)
		r.setFault(nameNode, errors.New("connection refused"))
		time.Sleep(day - 5*time.Minute)
		if calls := r.calls(nameNode); calls < 130 || calls > 150 {
			r.t.Errorf("got %d calls in 139 minutes, want about one a minute", calls)
		}
		r.setFault(nameNode, nil)
		time.Sleep(time.Hour)
		r.wantToken(token, "valid")

		r.setFault(nameNode, errHang)
		r.Finish(app)
		time.Sleep(90 * time.Second)
		r.setFault(nameNode, nil)
		time.Sleep(time.Minute)
		r.wantToken(token, "cancelled")
	})
}

func TestAFailedFirstRenewalCancelsNothing(t *testing.T) {
	story(t, nil, func(r *rig) {
		good, bad := r.annsToken(nameNode), r.annsToken(remote)
		forged := bad
		forged.Password = []byte("guess")
		r.fails(r.submit("ann", r.submission(good, forged)), "HDFS_DELEGATION_TOKEN 1", remote, "it is not valid", "submit with a new token")
		r.wantToken(good, "valid")
		r.wantToken(bad, "valid")
		time.Sleep(day)
		r.wantToken(good, "expired")
	})
}

func TestASubmissionWaitsOutAShortOutage(t *testing.T) {
	story(t, nil, func(r *rig) {
		r.setFault(nameNode, errors.New("standby"))
		time.AfterFunc(10*time.Second, func() { r.setFault(nameNode, nil) })
		r.run("ann", r.annsToken(nameNode))
	})
}

func TestASlowServerHoldsUpOnlyItsOwnTokens(t *testing.T) {
	story(t, map[string]string{prefix + "delegation-token-renewer.thread-count": "2"}, func(r *rig) {
		start := time.Now()
		r.setFault(remote, errHang)
		failures := make(chan error)
		for range 5 {
			submission := r.submission(r.annsToken(remote))
			go func() { failures <- r.submit("ann", submission) }()
		}
		if calls := r.calls(remote); calls != 2 {
			r.t.Errorf("%d calls are under way, want 2", calls)
		}
		r.run("ann", r.annsToken(nameNode))
		if waited := time.Since(start); waited != 0 {
			r.t.Errorf("another application waited for %v", waited)
		}
		for range 5 {
			r.fails(<-failures, remote, "answered")
		}
		if waited := time.Since(start); waited != time.Minute {
			r.t.Errorf("the submissions waited for %v", waited)
		}
	})
}

func TestASharedTokenIsCancelledAsItsFirstApplicationAsks(t *testing.T) {
	for _, c := range []struct {
		firstKeeps, secondKeeps bool
		alwaysCancel, want      string
	}{
		{false, true, "false", "cancelled"}, {true, false, "false", "valid"}, {true, true, "true", "cancelled"},
	} {
		story(t, map[string]string{prefix + "delegation-token.always-cancel": c.alwaysCancel}, func(r *rig) {
			token := r.annsToken(nameNode)
			byName := token
			byName.Service = "nn.example:8020"
			first, second := r.submission(token, token), r.submission(byName)
			first.KeepTokens = c.firstKeeps
			second.KeepTokens = c.secondKeeps
			r.ok(r.submit("ann", first))
			r.ok(r.submit("ann", second))
			r.Finish(first.ID)
			time.Sleep(2 * day)
			r.wantToken(token, "valid")
			r.Finish(second.ID)
			r.wantToken(token, c.want)
			if calls := r.calls(byName.Service); calls != 0 {
				r.t.Errorf("the second application caused %d calls", calls)
			}
		})
	}
}

func TestNodesKeepAnEndedApplicationsTokensAlive(t *testing.T) {
	story(t, map[string]string{"yarn.log-aggregation-enable": "true"}, func(r *rig) {
		token := r.annsToken(nameNode)
		app := r.run("ann", token)
		r.KeepAlive([]yarn.AppID{app, {Seq: 99}}) // too early to count
		time.Sleep(time.Hour)
		r.Finish(app)
		for range 200 { // for longer than a token lasts without a renewal
			time.Sleep(9 * time.Minute)
			r.KeepAlive([]yarn.AppID{app})
		}
		time.Sleep(10*time.Minute - time.Second)
		r.wantToken(token, "valid")
		time.Sleep(time.Second)
		r.wantToken(token, "cancelled")
	})
}

func TestAfterARestartTokensAreRenewedAtOnce(t *testing.T) {
	story(t, nil, func(r *rig) {
		token, victim := r.annsToken(nameNode), r.annsToken(remote)
		submission := r.submission(token)
		r.ok(r.submit("ann", submission))
		r.quit()
		time.Sleep(day - time.Minute)
		r.start(nil)
		r.Add("ann", submission)

		// This one was stored without a first renewal, as under simple authentication.
		forged := victim
		forged.Password = []byte("guess")
		unchecked := r.submission(forged)
		r.setFault(remote, errHang)
		r.Add("ann", unchecked)
		synctest.Wait()
		r.setFault(remote, nil)
		r.Finish(unchecked.ID)
		r.wantToken(victim, "valid")

		time.Sleep(time.Hour)
		r.wantToken(token, "valid")
	})
}

func TestATokenThatIsCancelledElsewhereIsGivenUp(t *testing.T) {
	story(t, nil, func(r *rig) {
		token := r.annsToken(nameNode)
		app := r.run("ann", token)
		r.ok(r.Cancel(context.Background(), token))
		time.Sleep(3 * day)
		r.wantNotice(app, "it is not valid")
		r.fails(r.submit("ann", r.submission(token)), "it is not valid")
		r.Finish(app)
		if calls := r.calls(nameNode); calls != 4 {
			r.t.Errorf("got %d calls", calls)
		}
	})
}

func TestWhichTokensAreRenewed(t *testing.T) {
	const kms, unnamed = "kms://https@kms1;kms2:9600/kms", "does not name its server"
	site := map[string]string{
		"hadoop.security.key.provider.path": kms, "mapreduce.jobhistory.address": "remote.example",
		"dfs.nameservices": "ns", "dfs.namenode.rpc-address.ns": "nn.example:9000", "dfs.namenode.http-address": "0.0.0.0:9870",
	}
	for _, c := range []struct {
		kind, service, owner, renewer, realUser string
		calls, notice                           string // the service that is called, and what the user is told
	}{
		{hdfs.TokenKind, "NN.example:8020", "ann@R", "rm", "", "nn.example:8020", ""},
		{hdfs.TokenKind, "ha-hdfs:ns", "ann@R", "rm", "", "ha-hdfs:ns", ""},
		{hdfs.TokenKind, nameNode, "bob@R", "rm", "ann@R", nameNode, ""},
		{kmsKind, kms, "ann@R", "rm", "", kms, ""},
		{kmsKind, "10.6.6.6:9600", "ann@R", "rm", "", kms, ""},
		{"MR_DELEGATION_TOKEN", "10.0.0.2:10020", "ann@R", "rm", "", "10.0.0.2:10020", ""},

		{hdfs.TokenKind, nameNode, "ann@R", "", "", "", ""},
		{"HIVE_DELEGATION_TOKEN", nameNode, "ann@R", "rm", "", "", ""},
		{hdfs.TokenKind, nameNode, "bob@R", "rm", "", "", `belongs to "bob@R"`},
		{hdfs.TokenKind, "10.6.6.6:8020", "ann@R", "rm", "", "", serversKey},
		{hdfs.TokenKind, "10.0.0.1:8021", "ann@R", "rm", "", "", unnamed},
		{hdfs.TokenKind, "alias.evil:8020", "ann@R", "rm", "", "", unnamed},
		{hdfs.TokenKind, "ha-hdfs:alias.evil", "ann@R", "rm", "", "", unnamed},
		{hdfs.TokenKind, "", "ann@R", "rm", "", "", unnamed},
		{"WEBHDFS delegation", "0.0.0.0:9870", "ann@R", "rm", "", "", unnamed},
		{kmsKind, "kms://http@kms1;kms2:9600/kms", "ann@R", "rm", "", "", unnamed},
		{timelineKind, nameNode, "ann@R", "rm", "", "", "cannot tell whose it is"},
	} {
		t.Run(c.kind+" "+c.service, func(t *testing.T) {
			story(t, site, func(r *rig) {
				token := r.issue(c.kind, c.service, c.owner, c.renewer, c.realUser)
				app := r.run("ann", token)
				r.wantNotice(app, c.notice)
				r.Finish(app)
				synctest.Wait()
				want := map[string]int{c.calls: 2}
				delete(want, "")
				if !maps.Equal(r.called, want) {
					r.t.Errorf("called %v, want %v", r.called, want)
				}
			})
		})
	}
}

func TestAKindWithoutAClientIsOnlyANotice(t *testing.T) {
	story(t, nil, func(r *rig) {
		r.setFault(remote, fmt.Errorf("%w without the Hadoop client", storage.ErrNotRenewable))
		r.wantNotice(r.run("ann", r.issue("MR_DELEGATION_TOKEN", remote, "ann@R", "rm", "")), "without the Hadoop client")
	})
}

func TestTheResourceManagersOwnTokensAreRenewedInProcess(t *testing.T) {
	story(t, nil, func(r *rig) {
		token, err := r.Own.Grant(context.Background(), delegation.Caller{Name: "ann@R"}, "oozie")
		r.ok(err)
		app := r.run("ann", token)
		time.Sleep(3 * day)
		_, err = r.Own.Verify(token)
		r.ok(err)
		r.Finish(app)
		synctest.Wait()
		_, err = r.Own.Verify(token)
		r.fails(err, "cancelled")
		r.wantNotice(r.run("ann", token), "another ResourceManager's")
	})
}

// writable is a Configuration as Java writes it. Each setting has one source.
func writable(values map[string]string) []byte {
	b := auth.AppendVInt(nil, int64(len(values)))
	for _, key := range slices.Sorted(maps.Keys(values)) {
		b = auth.AppendText(auth.AppendText(b, key), values[key])
		b = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(b, 1), 4)
		b = append(b, "gzip"...)
	}
	return b
}

var farAway = map[string]string{
	"dfs.nameservices": "far", "dfs.ha.namenodes.far": "a,b,c",
	"dfs.namenode.rpc-address.far.a": "alias.evil:8020",
	"dfs.namenode.rpc-address.far.b": "standby.example:8020",
	"dfs.namenode.rpc-address.far.c": "remote.example:8020",
}

func TestTokensConfLeadsOnlyToTheSitesServers(t *testing.T) {
	story(t, nil, func(r *rig) {
		token := r.annsToken("ha-hdfs:far")
		submission := r.submission(token)
		submission.AM.TokensConf = writable(farAway)
		r.setFault("standby.example:8020", errHang)
		r.ok(r.submit("ann", submission))
		r.mu.Lock()
		called := maps.Clone(r.called)
		r.mu.Unlock()
		if want := map[string]int{"standby.example:8020": 1, "remote.example:8020": 1}; !maps.Equal(called, want) {
			r.t.Errorf("called %v, want %v", called, want)
		}
		time.Sleep(2 * day)
		r.wantToken(token, "valid")
	})
}

func TestOversizedOrMalformedInputIsRefused(t *testing.T) {
	story(t, nil, func(r *rig) {
		submission := r.submission()
		submission.AM.TokensConf = make([]byte, 12801)
		r.fails(r.submit("ann", submission), maxConfSizeKey)
		submission.AM.TokensConf = writable(farAway)[:30]
		r.fails(r.submit("ann", submission), "tokens_conf cannot be read")
		r.fails(r.submit("ann", r.submission(slices.Repeat([]yarn.Token{r.annsToken(nameNode)}, maxTokens+1)...)), "the limit is 100")

		reader := conf.FromMap(map[string]string{serversKey: "nn.example"}).Reader()
		ReadSettings(reader, time.Minute)
		r.fails(reader.Err(), serversKey, "write host:port")
	})
}

func FuzzTokensConf(f *testing.F) {
	f.Add(writable(farAway))
	f.Fuzz(func(t *testing.T, data []byte) {
		values, err := parseTokensConf(data)
		if err != nil {
			return
		}
		again, err := parseTokensConf(writable(values))
		if err != nil || !maps.Equal(again, values) || len(values.nameNodes("far")) > maxNameNodes {
			t.Errorf("%v came back as %v, %v", values, again, err)
		}
	})
}
