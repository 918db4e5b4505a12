package harness

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
)

// Nameservice is the name of the HDFS of a cluster that has HDFSFailover. Its NameNodes are nn1 and nn2.
const Nameservice = "ha"

// withNameservice returns hdfs-site.xml for two NameNodes that share their edits through a folder.
func withNameservice(dir string, extra map[string]string) (map[string]string, error) {
	site := map[string]string{
		"dfs.nameservices":                                  Nameservice,
		"dfs.ha.namenodes." + Nameservice:                   "nn1,nn2",
		"dfs.client.failover.proxy.provider." + Nameservice: hdfsPackage + "namenode.ha.ConfiguredFailoverProxyProvider",
		"dfs.namenode.shared.edits.dir":                     "file://" + filepath.Join(dir, "edits"),
		"dfs.ha.standby.checkpoints":                        "false",
	}
	var addresses []string
	for _, id := range []string{"nn1", "nn2"} {
		addresses = append(addresses, peerKey(NameNodeAddress, id), peerKey("dfs.namenode.http-address", id))
	}
	err := assignPorts(site, "127.0.0.1", addresses...)
	maps.Copy(site, extra)
	return site, err
}

func peerKey(key, id string) string { return key + "." + Nameservice + "." + id }

// NameNodePair formats a new HDFS, and returns nn1 and nn2, not yet started. Both start as standbys.
func (c *Cluster) NameNodePair(ctx context.Context) (pair [2]*Daemon, err error) {
	own := func(id string) []string {
		return []string{"-Ddfs.ha.namenode.id=" + id, "-Ddfs.namenode.name.dir=" + filepath.Join(c.Dir, id)}
	}
	if err := c.formatHDFS(ctx, own("nn1")...); err != nil {
		return pair, err
	}
	if err := os.CopyFS(filepath.Join(c.Dir, "nn2"), os.DirFS(filepath.Join(c.Dir, "nn1"))); err != nil {
		return pair, err
	}
	for i := range pair {
		id := fmt.Sprint("nn", i+1)
		pair[i], err = c.nameNode("NameNode-"+id, c.HDFSSite[peerKey(NameNodeAddress, id)], own(id)...)
		if err != nil {
			return pair, err
		}
	}
	return pair, nil
}
