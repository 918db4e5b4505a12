package rm

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"heddle/internal/auth/httpauth"
	"heddle/internal/auth/identity"
	"heddle/internal/conf"
	"heddle/internal/protocol"
	"heddle/internal/rm/core"
	"heddle/internal/rpc"
	"heddle/internal/yarn"
)

func pairValues(extra map[string]string) map[string]string {
	values := map[string]string{
		protocol.FailoverKey:               "true",
		protocol.RMIDsKey:                  "a,b",
		prefix + "cluster-id":              "c",
		"hadoop.zk.address":                "localhost",
		"heddle.security.trusted-networks": "203.0.113.0/24",
		prefix + "hostname.a":              "203.0.113.77", // an address reserved for documentation; it is never dialled
		prefix + "hostname.b":              "127.0.0.1",
	}
	maps.Copy(values, extra)
	return values
}

func TestFindsItsOwnHAID(t *testing.T) {
	for _, c := range []struct{ key, value, want string }{
		{idKey, "", "b 127.0.0.1:8032  <nil>"},
		{idKey, "a", "a 203.0.113.77:8032  <nil>"},
		{bindHostKey + ".a", "0.0.0.0", "b 127.0.0.1:8032  <nil>"},
		{bindHostKey + ".b", "0.0.0.0", "b 127.0.0.1:8032 0.0.0.0 <nil>"},
		{idKey, "c", `ha.id: "c" is not in`},
		{prefix + "hostname.a", "127.0.0.2", "2 of the ResourceManagers have an address on this machine"},
	} {
		config := conf.FromMap(pairValues(map[string]string{c.key: c.value}))
		s, _, err := ParseSettings(config)
		err = errors.Join(err, New(s, nil).Init())
		unread, _ := conf.Audit(config, conf.ResourceManager)
		if got := fmt.Sprintln(s.addresses.ID, s.addresses.Client, s.bindHost, err); !strings.Contains(got, c.want) || unread != nil {
			t.Errorf("%s=%s: %s%v", c.key, c.value, got, unread)
		}
	}
}

func TestOnlyAdministratorsMoveTheActiveRole(t *testing.T) {
	settings := configure(t, t.TempDir(), pairValues(map[string]string{"yarn.acl.enable": "true", "yarn.admin.acl": "ann"}))
	p := &haService{settings: settings, log: slog.New(slog.DiscardHandler)}
	ok(t, p.BecomeStandby(as("ann"), protocol.ByUserForced))
	_, stateErr := p.State(as("bob"))
	for i, err := range []error{
		stateErr, p.CheckHealth(as("bob")), p.BecomeStandby(as("bob"), protocol.ByUserForced), p.BecomeActive(as("bob"), protocol.ByUserForced),
		p.BecomeStandby(as("ann"), protocol.ByUser),
	} {
		if yarn.KindOf(err) != yarn.ErrAccessDenied {
			t.Errorf("call %d: %v", i, err)
		}
	}
}

func TestAStandbysWebPortGoesByTheCurrentAdministrators(t *testing.T) {
	values := map[string]string{
		"yarn.acl.enable": "true", "yarn.admin.acl": "ann", httpauth.AdminOnlyKey: "true", identity.AuthorizationKey: "true",
	}
	withRig(t, values, func(r *rig) {
		filter, err := httpauth.New(r.settings.web.Auth, r.log)
		ok(t, err)
		r.site = (&haService{settings: r.settings, log: r.log, webFilter: filter}).standbyRoutes()
		values["yarn.admin.acl"] = "bob"
		ok(t, conf.Write(filepath.Join(r.dir, "yarn-site.xml"), values))
		for user, want := range map[string]int{"ann": http.StatusForbidden, "bob": http.StatusOK} {
			if got := r.ask("GET /conf?user.name="+user, "").Code; got != want {
				t.Errorf("%s gets %d, want %d", user, got, want)
			}
		}
	})
}

func TestOnlyAStandbyReadsServiceACLsWithoutARefresh(t *testing.T) {
	r := newRig(t, map[string]string{identity.AuthorizationKey: "true"})
	h := &haService{settings: r.settings, log: r.log}
	connect := func() error {
		return h.authorize(t.Context(), rpc.Caller{User: "bob"}, "org.apache.hadoop.ha.HAServiceProtocol")
	}
	ok(t, connect())
	ok(t, conf.Write(filepath.Join(r.dir, "hadoop-policy.xml"), map[string]string{"security.ha.service.protocol.acl": "ann"}))
	wantError(t, connect(), "is not authorized")
	h.active.Store(&activeTerm{services: r.activeServices})
	ok(t, connect())
	r.serviceACLs.Refresh(h.currentAccess().policy)
	wantError(t, connect(), "is not authorized")
}

func TestWithoutLeadershipItNeitherLaunchesAMsNorDeletesLogs(t *testing.T) {
	r := newRig(t, nil)
	unknown := yarn.AppID{Cluster: 1, Seq: 1}
	if !mayDeleteLogs(r.loop, r.isLeader, unknown) {
		t.Error("the logs of an application that nobody knows are kept")
	}
	r.leadershipLost.Store(true)
	if mayDeleteLogs(r.loop, r.isLeader, unknown) {
		t.Error("it would delete the logs of its successor's application")
	}
	err := r.launcher.launch(t.Context(), core.Launch{Submission: &yarn.Submission{}})
	if err == nil || !strings.Contains(err.Error(), "is not Active") {
		t.Errorf("a launch: %v", err)
	}
}

func TestFailoverDoesNotStartOverLiveApplications(t *testing.T) {
	r := newRig(t, nil)
	ok(t, r.clients.Submit(as("ann"), r.submission(yarn.DefaultQueue)))
	r.stop()
	err := New(configure(t, r.dir, pairValues(nil)), nil).Init()
	if err == nil || !strings.Contains(err.Error(), "would lose the live applications") {
		t.Errorf("got %v", err)
	}
}
