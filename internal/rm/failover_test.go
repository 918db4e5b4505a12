package rm

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"strings"
	"testing"

	"heddle/internal/conf"
	"heddle/internal/protocol"
	"heddle/internal/yarn"
)

func pairValues(extra map[string]string) map[string]string {
	values := map[string]string{
		protocol.FailoverKey: "true", protocol.PeersKey: "a,b", prefix + "cluster-id": "c", "hadoop.zk.address": "zk",
		prefix + "hostname.a": "192.0.2.1", prefix + "hostname.b": "127.0.0.1", // the first is kept for documentation, and never dialled
	}
	maps.Copy(values, extra)
	return values
}

func TestFindsItselfAmongThePeers(t *testing.T) {
	for _, c := range []struct{ key, value, want string }{
		{idKey, "", "b 127.0.0.1:8032  <nil>"},
		{idKey, "a", "a 192.0.2.1:8032  <nil>"},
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
	p := &peer{settings: settings, log: slog.New(slog.DiscardHandler)}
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
