package listen

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"testing"

	"heddle/internal/conf"
	"heddle/internal/listen/peer"
)

func readAccess(networks string) (Access, error) {
	c := conf.FromMap(map[string]string{TrustedNetworksKey: networks})
	r := c.Reader()
	return ReadAccess(c, r), r.Err()
}

func TestWhoIsAdmitted(t *testing.T) {
	const self, other, root, unknown = 1000, 1001, 0, -1
	for _, c := range []struct {
		trusted, from string
		owner         int
		refusal       string // empty if admitted
	}{
		{"", "127.0.0.1", self, ""},
		{"", "127.0.0.1", root, ""},
		{"", "10.1.0.5", self, ""}, // by this machine's own address
		{"", "127.0.0.1", other, "uid 1001"},
		{"", "127.0.0.1", unknown, "user is unknown"},
		{"", "10.1.0.7", unknown, "refused 10.1.0.7"},
		{"10.1.0.0/16", "10.1.0.7", unknown, ""},
		{"10.1.0.0/16", "::ffff:10.1.0.7", unknown, ""},
		{"10.1.0.0/16", "10.2.0.7", unknown, "refused 10.2.0.7"},
		{"10.1.0.0/16", "127.0.0.1", other, "add 127.0.0.0/8"},
		{"fe80::/10", "fe80::7%eth0", unknown, ""},
		{"127.0.0.0/8", "127.0.0.1", other, ""},
		{"127.0.0.0/8", "::1", other, ""},
		{"127.0.0.0/8", "10.1.0.5", other, ""},
		{"127.0.0.0/8", "10.1.0.7", unknown, "refused 10.1.0.7"},
		{"127.0.0.0/24", "127.0.1.1", other, "uid 1001"},
		{" 10.1.2.3/16 ,\n 203.0.113.1 203.0.113.2", "203.0.113.2", unknown, ""},
		{"10.1.2.3/16", "10.1.0.7", unknown, ""},
		{"203.0.113.1", "203.0.113.2", unknown, "refused 203.0.113.2"},
	} {
		err := must(readAccess(c.trusted)).decide(netip.MustParseAddr(c.from), self, func() (int, error) {
			if c.owner == unknown {
				return 0, peer.ErrNotFound
			}
			return c.owner, nil
		})
		said := fmt.Sprint(err)
		explained := strings.Contains(said, c.refusal) && strings.Contains(said, TrustedNetworksKey)
		if (err == nil) != (c.refusal == "") || err != nil && !explained {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestWhatIsNotANetworkIsNamed(t *testing.T) {
	for _, text := range []string{"*", "10.0.0.0/33", "10.0/8", "rm.example.com", "10.0.0.0/8;192.168.0.0/16", "::ffff:10.0.0.0/104"} {
		if _, err := readAccess(text); !strings.Contains(fmt.Sprint(err), fmt.Sprintf("%s: %q is not a network", TrustedNetworksKey, text)) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestARefusedPeerIsToldWhyAndNotServed(t *testing.T) {
	listener := &restricted{
		Listener: must(net.Listen("tcp", "127.0.0.1:0")),
		admit:    func(*net.TCPConn) error { return errors.New("the reason") },
		refusal:  HTTPForbidden,
		log:      slog.New(slog.DiscardHandler),
	}
	server := &http.Server{Handler: http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("it was served") })}
	go func() { _ = server.Serve(listener) }()
	defer server.Close()

	answer := must(http.Post("http://"+listener.Addr().String(), "text/plain", strings.NewReader("a body")))
	defer answer.Body.Close()
	if body := string(must(io.ReadAll(answer.Body))); answer.StatusCode != http.StatusForbidden || body != "the reason\n" {
		t.Errorf("got %s %q", answer.Status, body)
	}
}

func TestListeningBeyondLoopbackNeedsTrustedNetworks(t *testing.T) {
	check := func(trusted, host string) error {
		ports := []Planned{{Host: Loopback, Number: "1"}, {Host: host, Number: "2"}}
		return must(readAccess(trusted)).CheckExposure(t.Context(), "daemon", "the.bind-host", ports)
	}
	for _, host := range []string{"127.0.0.2", "::1", "localhost"} {
		if err := check("", host); err != nil {
			t.Errorf("%s: %v", host, err)
		}
	}
	for _, host := range []string{Wildcard, "::", "203.0.113.1"} {
		if err := check("", host); !strings.Contains(fmt.Sprint(err), "would listen on "+net.JoinHostPort(host, "2")) {
			t.Errorf("%s: got %v", host, err)
		}
		if err := check("203.0.113.0/24", host); err != nil {
			t.Errorf("%s, with a trusted network: %v", host, err)
		}
	}
}

func TestTheLineToAddHasThePrivateSubnets(t *testing.T) {
	var addresses []net.Addr
	for _, text := range []string{"127.0.0.1/8", "10.1.2.3/16", "10.1.9.9/16", "100.64.3.4/24", "11.0.0.4/24", "fd00:1::5/64", "fe80::1/64"} {
		ip, network, _ := net.ParseCIDR(text)
		addresses = append(addresses, &net.IPNet{IP: ip, Mask: network.Mask})
	}
	said := Access{}.exposed("daemon", "the.bind-host", Planned{}, privateAmong(addresses)).Error()
	for _, want := range []string{
		"<property><name>heddle.security.trusted-networks</name><value>10.1.0.0/16,100.64.3.0/24,fd00:1::/64</value></property>",
		"published port", "can then run commands",
	} {
		if !strings.Contains(said, want) {
			t.Errorf("%q is not in:\n%s", want, said)
		}
	}
}
