package harness

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"
)

// Settings of a cluster with Options.Failover.
const (
	ZooKeeperAddress = "hadoop.zk.address"
	ZooKeeperTimeout = "hadoop.zk.timeout-ms" // of a session, which is how long a dead active goes unnoticed; at least 200
)

// Peers are the ids of the two ResourceManagers of a cluster with Options.Failover.
var Peers = []string{"rm1", "rm2"}

// addFailover returns the settings that need a port.
func addFailover(settings map[string]string) (addresses []string) {
	maps.Copy(settings, map[string]string{
		"yarn.resourcemanager.ha.enabled":       "true",
		"yarn.resourcemanager.ha.rm-ids":        "rm1,rm2",
		"yarn.resourcemanager.zk-address":       "${" + ZooKeeperAddress + "}", // the only name that Hadoop's election reads
		"yarn.resourcemanager.cluster-id":       "pair",
		"yarn.resourcemanager.recovery.enabled": "true",
		"yarn.resourcemanager.store.class":      "org.apache.hadoop.yarn.server.resourcemanager.recovery.ZKRMStateStore",
	})
	delete(settings, "yarn.resourcemanager.hostname")
	for _, id := range Peers {
		settings["yarn.resourcemanager.hostname."+id] = "127.0.0.1"
		for _, key := range resourceManagerAddresses {
			addresses = append(addresses, key+"."+id)
		}
	}
	return append(addresses, ZooKeeperAddress)
}

// PeerAddress is an address of one of the Peers, such as its ClientAddress.
func (c *Cluster) PeerAddress(id, key string) string { return c.Settings[key+"."+id] }

// ZooKeeper returns the cluster's ZooKeeper, not yet started. It is the one among Hadoop's jars, and keeps its files in
// Dir/zookeeper. The options are for its JVM.
func (c *Cluster) ZooKeeper(options ...string) (*Daemon, error) {
	address := c.Settings[ZooKeeperAddress]
	dir := filepath.Join(c.Dir, "zookeeper")
	host, port, _ := net.SplitHostPort(address)
	file := filepath.Join(dir, "zoo.cfg")
	config := fmt.Appendf(nil, "clientPortAddress=%s\nclientPort=%s\ndataDir=%s\ntickTime=100\nmaxSessionTimeout=120000\n", host, port, dir)
	line, err := c.javaLine(HadoopVersion, c.ConfDir, "org.apache.zookeeper.server.ZooKeeperServerMain",
		append([]string{"-Dzookeeper.admin.enableServer=false"}, options...))
	if err := errors.Join(err, os.MkdirAll(dir, 0o755), os.WriteFile(file, config, 0o644)); err != nil {
		return nil, err
	}
	d := &Daemon{
		Name: "ZooKeeper", Addresses: []string{address}, Log: filepath.Join(dir, "zookeeper.log"),
		line: append(line, file), env: environment(c.ConfDir),
	}
	c.Daemons = append(c.Daemons, d)
	return d, nil
}

// Peer returns one of the Peers, not yet started, with settings of its own on top of the cluster's. It keeps its files in
// Dir/id. It is ready once it answers as a standby; see AwaitActive.
func (c *Cluster) Peer(kind Kind, id string, settings map[string]string) (*Daemon, error) {
	dir := filepath.Join(c.Dir, id)
	own := map[string]string{"yarn.resourcemanager.ha.id": id}
	maps.Copy(own, settings)
	if err := c.configure(dir, own); err != nil {
		return nil, err
	}
	return c.daemon(kind, "ResourceManager", dir, []string{c.PeerAddress(id, AdminAddress), c.PeerAddress(id, WebAddress)})
}

// AwaitActive returns the first of ids, or else of the Peers, whose /isActive says so and whose client port is open.
func (c *Cluster) AwaitActive(ctx context.Context, ids ...string) (string, error) {
	if len(ids) == 0 {
		ids = Peers
	}
	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
		for _, id := range ids {
			if c.isActive(ctx, id) {
				return id, nil
			}
		}
	}
	return "", fmt.Errorf("none of %v became active: %w\n%s", ids, ctx.Err(), Tail(filepath.Join(c.Dir, ids[0], "resourcemanager.log")))
}

func (c *Cluster) isActive(ctx context.Context, id string) bool {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", c.PeerAddress(id, ClientAddress))
	if err != nil {
		return false
	}
	_ = conn.Close()
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+c.PeerAddress(id, WebAddress)+"/isActive", nil)
	response, err := http.DefaultTransport.RoundTrip(request) // which follows no redirect
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}
