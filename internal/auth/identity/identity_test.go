package identity

import (
	"errors"
	"log/slog"
	"net/netip"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"heddle/internal/conf"
	"heddle/internal/yarn"
)

var quiet = slog.New(slog.DiscardHandler)

func settings(t *testing.T, values map[string]string) Settings {
	t.Helper()
	r := conf.FromMap(values).Reader()
	s := ReadSettings(r)
	if err := r.Err(); err != nil {
		t.Fatal(err)
	}
	return s
}

func TestImpersonation(t *testing.T) {
	s := settings(t, map[string]string{
		"hadoop.user.group.static.mapping.overrides": "ann=etl, bi;\n bob=;cat",
		"hadoop.proxyuser.hive.groups":               "bi",
		"hadoop.proxyuser.hive.users":                "cat",
		"hadoop.proxyuser.hive.hosts":                "10.1.0.0/16, 10.2.0.1,\n gateway",
		"hadoop.proxyuser.a.b.users":                 "*",
		"hadoop.proxyuser.a.b.hosts":                 "*",
		"hadoop.proxyuser.nowhere.users":             "*",
	})
	r := New(s, quiet)
	r.proxies.Store(newProxyRules(s.proxies, func(string) ([]netip.Addr, error) {
		return []netip.Addr{netip.MustParseAddr("::ffff:10.3.0.1")}, nil
	}, quiet))
	for _, tc := range []struct{ name, real, from, refusal string }{
		{"bob", "", "10.9.9.9", ""},
		{"ann", "hive", "10.1.2.3", ""},
		{"cat", "hive", "::ffff:10.2.0.1", ""},
		{"ann", "hive", "10.3.0.1", ""},
		{"bob", "a.b", "10.9.9.9", ""},
		{"bob", "hive", "10.1.2.3", "User: hive is not allowed to impersonate bob; see hadoop.proxyuser.hive.users"},
		{"ann", "bob", "10.1.2.3", "User: bob is not allowed"},
		{"ann", "hive", "10.2.0.2", "super-user: hive from IP 10.2.0.2; see hadoop.proxyuser.hive.hosts"},
		{"ann", "nowhere", "10.1.2.3", "Unauthorized connection"},
	} {
		u, err := r.User(tc.name, tc.real, netip.MustParseAddr(tc.from))
		if tc.refusal == "" && (err != nil || u.Name != tc.name || u.RealUser != tc.real) ||
			tc.refusal != "" && (!errors.Is(err, yarn.ErrAccessDenied) || !strings.Contains(err.Error(), tc.refusal)) {
			t.Errorf("%+v: got %+v, %v", tc, u, err)
		}
	}
	r.RefreshProxyUsers(settings(t, nil))
	if _, err := r.User("bob", "a.b", netip.IPv6Loopback()); err == nil {
		t.Error("a rule outlived the refresh that removed it")
	}
	r.RefreshGroups(settings(t, map[string]string{"hadoop.user.group.static.mapping.overrides": "ann=new"}))
	if got := r.Groups("ann"); !slices.Equal(got, []string{"new"}) {
		t.Errorf("groups after a refresh: %v", got)
	}
}

func TestBadSettings(t *testing.T) {
	for name, value := range map[string]string{
		"hadoop.user.group.static.mapping.overrides": "ann=a,bob=b",
		"hadoop.proxyuser.hive.hosts":                "10.0.0.0/40",
	} {
		r := conf.FromMap(map[string]string{name: value}).Reader()
		ReadSettings(r)
		if r.Err() == nil || !strings.Contains(r.Err().Error(), name) {
			t.Errorf("%s=%s: %v", name, value, r.Err())
		}
	}
}

func TestGroupsExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lookups := map[string]int{}
		m := newGroupMapping(settings(t, nil).groups, func(user string) ([]string, error) {
			lookups[user]++
			return map[string][]string{"ann": {"etl"}}[user], nil
		}, quiet)
		for range 60 {
			m.of("ann")
			m.of("ghost")
			<-time.After(10 * time.Second)
		}
		if lookups["ann"] != 2 || lookups["ghost"] != 20 {
			t.Errorf("lookups in ten minutes: %v, want 2 for ann and 20 for ghost", lookups)
		}
	})
}

func TestSystemGroups(t *testing.T) {
	marker := filepath.Join(t.TempDir(), "ran")
	for _, name := range []string{"--help", "x; touch " + marker, "$(touch " + marker + ")"} {
		if groups, err := systemGroups(name); groups != nil || err != nil {
			t.Errorf("%q: got %v, %v", name, groups, err)
		}
	}
	if _, err := os.Stat(marker); err == nil {
		t.Error("a user name ran as a command")
	}
	root, err := user.LookupGroupId("0")
	if err != nil {
		t.Skip(err)
	}
	if groups, err := systemGroups("root"); err != nil || len(groups) == 0 || groups[0] != root.Name {
		t.Errorf("root: got %v, %v; want %s first", groups, err, root.Name)
	}
}
