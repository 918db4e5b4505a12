//go:build e2e

package e2e

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"os/user"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/shirou/gopsutil/v4/net"

	"heddle/e2e/harness"
	"heddle/internal/conf"
	"heddle/internal/dfs/hdfs"
	"heddle/internal/dfs/storage"
	"heddle/internal/yarn"
)

const (
	// pairBlockSize is more than sockets buffer, so that a fault in mid-block is felt.
	pairBlockSize = 16 << 20
	// checkedDir holds the files that Hadoop's client reads back in the end.
	checkedDir = "/user/alice/checked"
)

// An hdfsPair is an HDFS with two NameNodes, three DataNodes, permissions, block tokens and a store of keys.
type hdfsPair struct {
	*hdfsCluster
	nameNodes [2]*harness.Daemon
	digests   *sync.Map // by name, of the files in checkedDir
}

func startHDFSPair(t *testing.T) *hdfsPair {
	t.Helper()
	keys := "jceks://file" + filepath.Join(t.TempDir(), "keys.jceks")
	c := &hdfsPair{digests: new(sync.Map), hdfsCluster: &hdfsCluster{cluster: newCluster(t, harness.Options{
		HDFS: true, HDFSFailover: true, HDFSPermissions: true,
		Settings: map[string]string{"yarn.log-aggregation-enable": "true"},
		HDFSSite: map[string]string{
			"dfs.blocksize":                        fmt.Sprint(pairBlockSize),
			"dfs.client.socket-timeout":            "3000", // which DataNodes use among themselves too
			"dfs.block.access.token.enable":        "true",
			"dfs.heartbeat.interval":               "1",
			"dfs.namenode.lease-hard-limit-sec":    "40",
			"dfs.namenode.redundancy.considerLoad": "false",
			"dfs.namenode.state.context.enabled":   "true", // for observers
			"hadoop.security.key.provider.path":    keys,
		},
	})}}
	c.prepareJVMs()
	c.hadoop("org.apache.hadoop.crypto.key.KeyShell", "create", "key", "-size", "256", "-provider", keys)
	var err error
	c.nameNodes, err = c.NameNodePair(t.Context())
	for _, nameNode := range c.nameNodes {
		c.launch(nameNode, err)
	}
	for i := range 3 {
		c.addDataNode(i + 1)
	}
	c.haAdmin("-transitionToActive", "nn1")
	self, err := user.Current()
	check(t, err)
	superuser := c.open(self.Username)
	check(t, superuser.MkdirAll("/user", os.ModeSticky|0o777))
	check(t, superuser.MkdirAll("/tmp", os.ModeSticky|0o777))
	check(t, c.open("alice").MkdirAll(checkedDir, 0o755))
	return c
}

func (c *hdfsPair) run(name string, test func(*hdfsPair)) {
	c.t.Run(name, func(t *testing.T) { test(&hdfsPair{c.in(t), c.nameNodes, c.digests}) })
}

func (c *hdfsPair) haAdmin(args ...string) {
	c.t.Helper()
	c.hadoop("org.apache.hadoop.hdfs.tools.DFSHAAdmin", args...)
}

func (c *hdfsPair) addDataNode(i int) {
	node, err := c.DataNode(i)
	check(c.t, err)
	c.dataNodes = append(c.dataNodes, node)
	c.startDataNode(node)
}

// startDataNode returns once both NameNodes know its blocks.
func (c *hdfsPair) startDataNode(node *harness.Daemon) {
	const reported = "Successfully sent block report"
	before := countInLog(node, reported)
	c.launch(node, nil)
	await(c.t, node.Name+" to report its blocks", func() bool { return countInLog(node, reported) >= before+len(c.nameNodes) })
}

func (c *hdfsPair) kill(node *harness.Daemon) (revive func()) {
	check(c.t, node.Kill())
	return func() { c.startDataNode(node) }
}

func (c *hdfsPair) freeze(d *harness.Daemon) (thaw func()) {
	check(c.t, d.Freeze())
	return func() { check(c.t, d.Thaw()) }
}

// connectedDataNode returns the index of the one DataNode that this process is connected to.
func (c *hdfsPair) connectedDataNode() int {
	c.t.Helper()
	var found []int
	await(c.t, "a connection to just one DataNode", func() bool {
		connections, err := net.ConnectionsPid("tcp", int32(os.Getpid()))
		check(c.t, err)
		found = nil
		for i, node := range c.dataNodes {
			if slices.ContainsFunc(connections, func(conn net.ConnectionStat) bool {
				return fmt.Sprint(conn.Raddr.IP, ":", conn.Raddr.Port) == node.Addresses[0]
			}) {
				found = append(found, i)
			}
		}
		return len(found) == 1
	})
	return found[0]
}

// open returns a new native client, which remembers no failure. Its settings are the site's, and more as key=value.
func (c *hdfsPair) open(user string, settings ...string) storage.FS {
	return c.openURL(yarn.URL{Host: harness.Nameservice}, user, settings...)
}

func (c *hdfsPair) openURL(u yarn.URL, user string, settings ...string) storage.FS {
	c.t.Helper()
	site := maps.Clone(c.HDFSSite)
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		site[key] = value
	}
	r := conf.FromMap(site).Reader()
	files, err := hdfs.New(hdfs.ReadSettings(r)).Open(c.t.Context(), u, storage.Credentials{User: user})
	check(c.t, err)
	check(c.t, r.Err())
	return files
}

// newContent makes up what a file in checkedDir must hold in the end.
func (c *hdfsPair) newContent(size int) (name string, content []byte) {
	content = make([]byte, size)
	_, _ = rand.Read(content) // it never fails
	name = path.Join(checkedDir, path.Base(c.t.Name())+"-"+rand.Text())
	c.digests.Store(name, sha256.Sum256(content))
	return name, content
}

// writeInTwo calls between after so many bytes.
func writeInTwo(files storage.FS, name string, content []byte, first int, between func()) error {
	return files.Publish(name, 0o644, func(w io.Writer) error {
		if _, err := w.Write(content[:first]); err != nil {
			return err
		}
		between()
		_, err := w.Write(content[first:])
		return err
	})
}

func (c *hdfsPair) write(files storage.FS, size int) (name string, content []byte) {
	c.t.Helper()
	name, content = c.newContent(size)
	check(c.t, writeInTwo(files, name, content, 0, func() {}))
	return name, content
}

// readInTwo calls between after the first byte, and fails unless the file holds want.
func readInTwo(files storage.FS, name string, want []byte, between func()) error {
	file, err := files.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	var got bytes.Buffer
	if _, err := io.CopyN(&got, file, 1); err != nil {
		return err
	}
	between()
	if _, err := io.Copy(&got, file); err != nil {
		return err
	}
	if !bytes.Equal(got.Bytes(), want) {
		return fmt.Errorf("%s has %d bytes that are not the %d that were written", name, got.Len(), len(want))
	}
	return nil
}

func readWhole(files storage.FS, name string, want []byte) error {
	return readInTwo(files, name, want, func() {})
}

// awaitAcknowledged reads the temporary file of name until its DataNodes show all that has been written.
func (c *hdfsPair) awaitAcknowledged(name string, written []byte) {
	c.t.Helper()
	files := c.open("alice")
	entries, err := files.ReadDir(checkedDir)
	check(c.t, err)
	i := slices.IndexFunc(entries, func(e os.FileInfo) bool { return strings.HasPrefix(e.Name(), "."+path.Base(name)) })
	if !poll(func() bool {
		err = readWhole(files, path.Join(checkedDir, entries[i].Name()), written)
		return err == nil
	}) {
		c.t.Fatal(err)
	}
}

// wantHadoopToReadAll has Hadoop's client, which verifies checksums, fetch checkedDir.
func (c *hdfsPair) wantHadoopToReadAll() {
	local := filepath.Join(c.t.TempDir(), "checked")
	c.hadoop("org.apache.hadoop.fs.FsShell", "-get", checkedDir, local)
	count := 0
	for name, want := range c.digests.Range {
		count++
		content, err := os.ReadFile(filepath.Join(local, path.Base(name.(string))))
		if err != nil || sha256.Sum256(content) != want {
			c.t.Errorf("Hadoop reads %d other bytes from %s: %v", len(content), name, err)
		}
	}
	if found := glob(local, "*"); len(found) != count {
		c.t.Errorf("%d files were written, but there are %v", count, found)
	}
}
