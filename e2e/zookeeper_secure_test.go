//go:build e2e

package e2e

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"heddle/e2e/harness"
)

// newKerberizedPair has two ResourceManagers whose principals differ by host. Only ZooKeeper is reached by Kerberos.
func newKerberizedPair(t *testing.T) (*cluster, harness.SecureZooKeeperOptions) {
	c := newPair(t, nil)
	kdc, err := harness.NewKDC(filepath.Join(c.Dir, "kdc"))
	check(t, err)
	c.Daemons = append(c.Daemons, c.launch(kdc.Daemon, nil))
	for _, dir := range []string{c.ConfDir, filepath.Join(c.Dir, "rm1", "conf"), filepath.Join(c.Dir, "rm2", "conf")} {
		check(t, os.MkdirAll(dir, 0o755))
		check(t, os.Symlink(kdc.ConfigFile(), filepath.Join(dir, "krb5.conf")))
	}
	clients, err := kdc.Keytab("clients", "rm/localhost", "rm/127.0.0.2", "eve")
	check(t, err)
	server, err := kdc.Keytab("zookeeper", "zookeeper/localhost")
	check(t, err)
	c.Settings["hadoop.zk.kerberos.principal"] = "rm/_HOST"
	c.Settings["hadoop.zk.kerberos.keytab"] = clients
	_, port, _ := net.SplitHostPort(c.PeerAddress("rm2", harness.ClientAddress))
	c.Settings[harness.ClientAddress+".rm2"] = "127.0.0.2:" + port
	return c, harness.SecureZooKeeperOptions{Krb5Conf: kdc.ConfigFile(), Keytab: server}
}

// wantRefusedByZooKeeper runs rm2 until it gives up.
func (c *cluster) wantRefusedByZooKeeper(settings map[string]string, cause string) {
	c.t.Helper()
	_, err := c.Peer(harness.Heddle, "rm2", settings)
	check(c.t, err)
	cmd := c.Command(c.t.Context(), c.Binary, "resourcemanager", "--conf", filepath.Join(c.Dir, "rm2", "conf"))
	wantMatch(c.t, run(c.t, cmd, 1), "ZooKeeper refuses this ResourceManager.*"+cause)
}

func TestFailoverOnASecureZooKeeper(t *testing.T) {
	inLongSet(t)
	for name, options := range map[string]harness.SecureZooKeeperOptions{
		"WholePrincipalsByTLS": {TLS: true},
		"ShortNames":           {Config: []string{"kerberos.removeHostFromPrincipal=true", "kerberos.removeRealmFromPrincipal=true"}},
	} {
		t.Run(name, func(t *testing.T) { failOverSecurely(t, options) })
	}
}

func failOverSecurely(t *testing.T, options harness.SecureZooKeeperOptions) {
	const rewriting = "applying a changed ACL"
	c, secure := newKerberizedPair(t)
	secure.TLS = options.TLS
	secure.Config = options.Config
	zooKeeper := c.launch(c.SecureZooKeeper(secure))

	// State that was open becomes private.
	open := c.launch(c.Peer(harness.Heddle, "rm1", map[string]string{"hadoop.zk.acl": "world:anyone:rwcda"}))
	c.awaitActive("rm1")
	app, err := c.client.NewApplication(t.Context())
	check(t, err)
	check(t, c.client.Submit(t.Context(), c.shellApp(app.ID, "true")))
	check(t, open.Stop())
	first := c.launch(c.Peer(harness.Heddle, "rm1", nil))
	c.awaitActive("rm1")
	wantMatch(t, textOf(t, first.Log), rewriting)
	c.wantRefusedByZooKeeper(map[string]string{"hadoop.zk.kerberos.principal": "eve"}, "gives rwcda to eve@")

	// Both log in again after ZooKeeper's restart, and the second may use what the first has written.
	second := c.launch(c.Peer(harness.Heddle, "rm2", nil))
	await(t, "rm2 to stand by", func() bool { return strings.Contains(textOf(t, second.Log), "standing by") })
	check(t, zooKeeper.Kill())
	check(t, zooKeeper.Start(t.Context()))
	check(t, first.Kill())
	c.awaitActive("rm2")
	wantMatch(t, c.peek("rm2", "/ws/v1/cluster/apps"), app.ID.String())
	c.wantBulkReads(second)
	if strings.Contains(textOf(t, second.Log), rewriting) {
		t.Error("the two do not agree on the ACL")
	}
}

func TestAZooKeeperWithoutSASLIsNoDowngrade(t *testing.T) {
	inLongSet(t)
	c, _ := newKerberizedPair(t)
	c.launch(c.ZooKeeper(c.JavaOptions...))
	c.wantRefusedByZooKeeper(nil, "without authenticating us")
	if found, _, err := c.zooKeeper().Exists("/heddle"); found || err != nil {
		t.Errorf("it has written to ZooKeeper: %v, %v", found, err)
	}
}
