//go:build e2e

package e2e

import (
	"io"
	"maps"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"heddle/e2e/harness"
	"heddle/internal/protocol"
)

// withFailover gives the settings of a pair that notices a dead active within seconds.
func withFailover(extra map[string]string) map[string]string {
	settings := map[string]string{
		protocol.FailoverKey: "true", harness.ZooKeeperTimeout: "5000", "hadoop.zk.retry-interval-ms": "300",
		"yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms": "1000",
	}
	maps.Copy(settings, extra)
	return settings
}

func newPair(t *testing.T, extra map[string]string) *cluster {
	t.Helper()
	return newCluster(t, harness.Options{Settings: withFailover(extra)})
}

// startPair leaves rm1 active and rm2 standing by.
func (c *cluster) startPair(kind harness.Kind) {
	c.t.Helper()
	c.launch(c.ZooKeeper(c.JavaOptions...))
	c.startPeers(kind, nil)
}

func (c *cluster) startPeers(kind harness.Kind, onlyFirst map[string]string) {
	c.t.Helper()
	c.peers = map[string]*harness.Daemon{"rm1": c.launch(c.Peer(kind, "rm1", onlyFirst))}
	if c.Settings[protocol.AutomaticKey] == "false" {
		// ZooKeeper opens its port before it serves, and a transition is tried only once.
		await(c.t, "rm1 to take over", func() bool {
			return c.Command(c.t.Context(), c.Binary, "rmadmin", "-transitionToActive", "--forceactive", "rm1").Run() == nil
		})
	}
	c.awaitActive("rm1")
	c.peers["rm2"] = c.launch(c.Peer(kind, "rm2", nil))
}

func (c *cluster) awaitActive(ids ...string) string {
	c.t.Helper()
	id, err := c.AwaitActive(c.t.Context(), ids...)
	check(c.t, err)
	return id
}

// killActive returns once the other has taken over.
func (c *cluster) killActive() {
	c.t.Helper()
	check(c.t, c.peers[c.awaitActive()].Kill())
	c.awaitActive()
}

// wantBulkReads fails if a takeover fell back on reading a znode at a time.
func (c *cluster) wantBulkReads(d *harness.Daemon) {
	c.t.Helper()
	if text := textOf(c.t, d.Log); strings.Contains(text, "a znode at a time") {
		c.t.Errorf("the takeover was slow:\n%s", text)
	}
}

// rmadmin is ours, and says yes if it is asked.
func (c *cluster) rmadmin(status int, args ...string) string {
	c.t.Helper()
	cmd := c.Command(c.t.Context(), c.Binary, append([]string{"rmadmin"}, args...)...)
	cmd.Stdin = strings.NewReader("y\n")
	return run(c.t, cmd, status)
}

func (c *cluster) hadoopRmadmin(status int, args ...string) string {
	c.t.Helper()
	cmd, err := c.Yarn(c.t.Context(), harness.HadoopVersion, "rmadmin", args...)
	check(c.t, err)
	return run(c.t, cmd, status)
}

// only is for calling one of the pair, once.
func (c *cluster) only(id, address string) protocol.Options {
	return protocol.Options{Addresses: []string{c.PeerAddress(id, address)}, User: "alice"}
}

// peek follows no redirect, and returns the status, any Location and the body.
func (c *cluster) peek(id, path string) string {
	c.t.Helper()
	request, err := http.NewRequestWithContext(c.t.Context(), http.MethodGet, "http://"+c.PeerAddress(id, harness.WebAddress)+path, nil)
	check(c.t, err)
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	check(c.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	check(c.t, err)
	return response.Status[:3] + " " + response.Header.Get("Location") + "\n" + string(body)
}

type silentLogger struct{}

func (silentLogger) Printf(string, ...any) {}

// zooKeeper is a client that has not logged in.
func (c *cluster) zooKeeper() *zk.Conn {
	conn, _, err := zk.Connect([]string{c.Settings[harness.ZooKeeperAddress]}, time.Minute, zk.WithLogger(silentLogger{}))
	check(c.t, err)
	c.t.Cleanup(conn.Close)
	return conn
}

// A link passes TCP on to one address. While it is cut, it holds back what is sent, and delivers it afterwards.
type link struct {
	net.Listener
	cut sync.RWMutex
}

func newLink(t *testing.T, to string) *link {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	l := &link{Listener: listener}
	go func() {
		for near, err := l.Accept(); err == nil; near, err = l.Accept() {
			far, err := net.Dial("tcp", to)
			if err != nil {
				_ = near.Close()
				continue
			}
			go l.carry(near, far)
			go l.carry(far, near)
		}
	}()
	return l
}

func (l *link) carry(from, to net.Conn) {
	defer to.Close()
	for chunk := make([]byte, 64<<10); ; {
		n, err := from.Read(chunk)
		l.cut.RLock()
		_, writeErr := to.Write(chunk[:n])
		l.cut.RUnlock()
		if err != nil || writeErr != nil {
			return
		}
	}
}
