package harness

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
)

// NameNodeAddress is the setting that holds HDFS's address, in a cluster that has it.
const NameNodeAddress = "dfs.namenode.rpc-address"

const (
	hdfsPackage   = "org.apache.hadoop.hdfs.server."
	nameNodeClass = hdfsPackage + "namenode.NameNode"
)

// NameNode formats a new HDFS, and returns its NameNode, not yet started.
func (c *Cluster) NameNode(ctx context.Context) (*Daemon, error) {
	if err := c.formatHDFS(ctx); err != nil {
		return nil, err
	}
	return c.nameNode("NameNode", c.Settings[NameNodeAddress])
}

func (c *Cluster) formatHDFS(ctx context.Context, settings ...string) error {
	for _, app := range []string{"hdfs", "datanode", "static"} { // its web servers insist on these, and its jar has none
		if err := os.MkdirAll(filepath.Join(c.ConfDir, "webapps", app), 0o755); err != nil {
			return err
		}
	}
	format, err := c.Java(ctx, FullHadoop, nameNodeClass, append(settings, "-format")...)
	if err != nil {
		return err
	}
	if output, err := format.CombinedOutput(); err != nil {
		return fmt.Errorf("formatting HDFS: %w\n%s", err, output)
	}
	return nil
}

func (c *Cluster) nameNode(name, address string, settings ...string) (*Daemon, error) {
	return c.hdfsDaemon(name, nameNodeClass, address, append(settings,
		"-Ddfs.namenode.http-address=127.0.0.1:0", "-Ddfs.namenode.datanode.registration.ip-hostname-check=false",
		fmt.Sprint("-Ddfs.permissions.enabled=", c.HDFSPermissions))...)
}

// DataNode returns the one that bears the name of node i, not yet started. The first is 1.
func (c *Cluster) DataNode(i int) (*Daemon, error) {
	address, err := FreeAddress("127.0.0.1") // the NameNode sends clients to the address that it was called from
	if err != nil {
		return nil, err
	}
	name := fmt.Sprint("DataNode", i)
	return c.hdfsDaemon(name, hdfsPackage+"datanode.DataNode", address,
		"-Ddfs.datanode.hostname="+nodeHost(i), "-Ddfs.datanode.data.dir="+filepath.Join(c.Dir, name), "-Ddfs.datanode.address="+address,
		"-Ddfs.datanode.http.address=127.0.0.1:0", "-Ddfs.datanode.ipc.address=127.0.0.1:0")
}

func nodeHost(i int) string { return fmt.Sprintf("127.0.0.%d", i+1) }

func (c *Cluster) hdfsDaemon(name, class, address string, settings ...string) (*Daemon, error) {
	line, err := c.javaLine(FullHadoop, c.ConfDir, class, c.JavaOptions)
	if err != nil {
		return nil, err
	}
	d := &Daemon{
		Name: name, Addresses: []string{address}, Log: filepath.Join(c.Dir, name+".log"),
		line: append(line, settings...), env: environment(c.ConfDir),
	}
	c.Daemons = append(c.Daemons, d)
	return d, nil
}
