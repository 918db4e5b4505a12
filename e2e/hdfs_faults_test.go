//go:build e2e

package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"heddle/e2e/harness"
	"heddle/internal/dfs"
	"heddle/internal/dfs/storage"
	"heddle/internal/dfs/storage/storagetest"
	"heddle/internal/yarn"
)

// TestHDFSFaults has one cluster for all of its cases. Each case starts with three DataNodes and nn1 active, but for those
// after DataNodeReplaced.
func TestHDFSFaults(t *testing.T) {
	inLongSet(t)
	c := startHDFSPair(t)
	c.start(harness.Heddle, harness.Heddle)

	// Leases end after 40 seconds, and idle pipelines after 3. This writer pauses while the first cases run.
	var idle errgroup.Group
	name, content := c.newContent(1 << 20)
	files := c.open("alice")
	idle.Go(func() error { return writeInTwo(files, name, content, 1<<19, func() { time.Sleep(45 * time.Second) }) })
	c.run("Contract", (*hdfsPair).contract)
	c.run("Permissions", (*hdfsPair).permissions)
	c.run("LongListing", (*hdfsPair).longListing)
	c.run("EncryptionZone", (*hdfsPair).encryptionZone)
	c.run("CorruptReplicas", (*hdfsPair).corruptReplicas)
	c.run("LostReplies", (*hdfsPair).lostReplies)
	c.run("IdleWriter", func(c *hdfsPair) { check(c.t, idle.Wait()) })

	c.run("DataNodeDeadBefore", (*hdfsPair).dataNodeDeadBefore)
	c.run("DataNodeFrozenBefore", (*hdfsPair).dataNodeFrozenBefore)
	for name, fail := range map[string]dataNodeFault{"Dead": (*hdfsPair).kill, "Frozen": (*hdfsPair).freeze} {
		c.run("Replica"+name+"InMidRead", func(c *hdfsPair) { c.failInMidRead(fail) })
		c.run("FirstOfPipeline"+name, func(c *hdfsPair) { c.failInMidWrite(fail, 0, 4<<20) })
		c.run("LaterOfPipeline"+name, func(c *hdfsPair) { c.failInMidWrite(fail, 1, 4<<20) })
	}
	c.run("DataNodeFrozenAtClose", func(c *hdfsPair) { c.failInMidWrite((*hdfsPair).freeze, 1, 0) })
	c.run("DataNodeReplaced", (*hdfsPair).dataNodeReplaced)
	c.run("FirstNameNodeIsNotActive", (*hdfsPair).firstNameNodeIsNotActive)
	c.run("FailoverOfAMinute", (*hdfsPair).failoverOfAMinute)
	c.run("HadoopReadsAll", (*hdfsPair).wantHadoopToReadAll)
}

type dataNodeFault func(*hdfsPair, *harness.Daemon) (undo func())

func (c *hdfsPair) contract() {
	storagetest.Run(c.t, c.open("alice"), "/user/alice/contract", storagetest.Features{Modes: true, Directories: true})
	byName := c.open("alice", "dfs.client.use.datanode.hostname=true")
	err := writeInTwo(byName, "/user/alice/by-name", []byte("x"), 0, func() {})
	wantMatch(c.t, fmt.Sprint(err), `DataNode 127\.0\.0\.[234]:\d+: `) // their names, at which they do not listen
}

func (c *hdfsPair) permissions() {
	alice, bob := c.open("alice"), c.open("bob")
	empty := func(io.Writer) error { return nil }
	check(c.t, alice.MkdirAll("/user/alice/shared/inner", fs.ModeSticky|0o777))
	check(c.t, alice.Publish("/user/alice/shared/private", 0o600, empty))
	check(c.t, bob.Publish("/user/alice/shared/bobs", 0o600, empty))
	_, openErr := bob.Open("/user/alice/shared/private")
	_, throughFileErr := alice.Stat("/user/alice/shared/private/x")
	_, openDirErr := alice.Open("/user/alice/shared")
	_, listFileErr := alice.ReadDir("/user/alice/shared/private")
	for i, test := range []struct{ got, want error }{
		{openErr, fs.ErrPermission},
		{bob.Publish("/user/alice/bobs", 0o644, empty), fs.ErrPermission},
		{bob.MkdirAll("/user/alice/a/b", 0o755), fs.ErrPermission},
		{bob.Remove("/user/alice/shared/private"), fs.ErrPermission}, // by the sticky bit
		{alice.MkdirAll("/user/alice/shared/private", 0o755), fs.ErrExist},
		{alice.Remove("/user/alice/shared"), syscall.ENOTEMPTY},
		{throughFileErr, syscall.ENOTDIR},
		{listFileErr, syscall.ENOTDIR},
		{openDirErr, syscall.EISDIR},
	} {
		if !errors.Is(test.got, test.want) {
			c.t.Errorf("case %d: got %v, want %v", i, test.got, test.want)
		}
	}
}

// A NameNode lists 1,000 entries at a time.
func (c *hdfsPair) longListing() {
	const count = 1100
	files := c.open("alice")
	var group errgroup.Group
	group.SetLimit(16)
	for i := range count {
		group.Go(func() error { return files.MkdirAll(fmt.Sprintf("/user/alice/many/%04d", i), 0o755) })
	}
	check(c.t, group.Wait())
	entries, err := files.ReadDir("/user/alice/many")
	if err != nil || len(entries) != count || entries[count-1].Name() != "1099" {
		c.t.Errorf("listed %d entries: %v", len(entries), err)
	}
}

func (c *hdfsPair) encryptionZone() {
	const zone = "/user/alice/zone"
	files := c.open("alice")
	check(c.t, files.MkdirAll(zone, 0o755))
	c.hadoop("org.apache.hadoop.hdfs.tools.CryptoAdmin", "-createZone", "-keyName", "key", "-path", zone)
	c.hadoop("org.apache.hadoop.fs.FsShell", "-put", c.HostsFile(), zone+"/hadoops")
	_, openErr := files.Open(zone + "/hadoops")
	publishErr := files.Publish(zone+"/ours", 0o644, func(io.Writer) error { return errors.New("write was called") })
	for _, err := range []error{openErr, publishErr} {
		if !errors.Is(err, storage.ErrNeedsHadoopClient) || !strings.Contains(err.Error(), "encryption zone "+zone) {
			c.t.Errorf("got %v", err)
		}
	}
}

func (c *hdfsPair) corruptReplicas() {
	const size = 345_678 // of no other block
	files := c.open("alice")
	name, content := c.write(files, size)
	changed := bytes.Clone(content)
	changed[size/2]++
	corrupted := 0
	for _, block := range glob(c.Dir, "DataNode[12]/current/BP-*/current/finalized/*/*/blk_*") {
		if info, err := os.Stat(block); err == nil && info.Size() == size {
			check(c.t, os.WriteFile(block, changed, 0o644))
			corrupted++
		}
	}
	if corrupted != 2 {
		c.t.Fatalf("found %d of the two replicas", corrupted)
	}
	await(c.t, "a reader to meet a corrupt replica, and report it", func() bool {
		check(c.t, readWhole(files, name, content))
		return countInLog(c.nameNodes[0], "reportBadBlocks") > 0
	})
}

// lostReplies goes through a proxy that hangs up in the place of the first reply to each method.
func (c *hdfsPair) lostReplies() {
	methods := []string{"create", "addBlock", "complete", "rename2", "getBlockLocations", "delete"}
	var pending sync.Map
	for _, method := range methods {
		pending.Store(method, true)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(c.t, err)
	defer listener.Close()
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go relayUntilReply(client, c.nameNodes[0].Addresses[0], &pending)
		}
	}()
	port := netip.MustParseAddrPort(listener.Addr().String()).Port()
	files := c.openURL(yarn.URL{Host: "127.0.0.1", Port: int32(port)}, "alice")
	name, content := c.write(files, pairBlockSize+1)
	check(c.t, readWhole(files, name, content))
	check(c.t, files.MkdirAll("/user/alice/brief", 0o755))
	check(c.t, files.Remove("/user/alice/brief")) // it would be missing if the repeat were carried out
	for method := range pending.Range {
		c.t.Errorf("no reply to %s was lost", method)
	}
}

func relayUntilReply(client net.Conn, address string, pending *sync.Map) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	var lose atomic.Bool
	go func() {
		defer server.Close()
		_, _ = io.Copy(writerFunc(func(request []byte) (int, error) {
			for method := range pending.Range {
				if bytes.Contains(request, []byte(method.(string))) {
					pending.Delete(method)
					lose.Store(true)
				}
			}
			return server.Write(request)
		}), client)
	}()
	_, _ = io.Copy(writerFunc(func(reply []byte) (int, error) {
		if lose.Load() {
			return 0, net.ErrClosed
		}
		return client.Write(reply)
	}), server)
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

// The NameNode goes on offering a dead DataNode for ten minutes.
func (c *hdfsPair) dataNodeDeadBefore() {
	old, oldContent := c.write(c.open("alice"), 2*pairBlockSize+1)
	defer c.kill(c.dataNodes[1])()
	for range 5 {
		files := c.open("alice")
		name, content := c.write(files, 1<<20)
		check(c.t, readWhole(files, name, content))
		check(c.t, readWhole(files, old, oldContent))
	}
	for i := range 3 {
		c.runAndAggregate(i + 1)
	}
}

// runAndAggregate is `heddle run` by an ordinary user, whose configuration has the old name of fs.defaultFS.
// It must be the cluster's application of that number.
func (c *hdfsPair) runAndAggregate(number int) {
	name := fmt.Sprint("run", number)
	confDir := c.t.TempDir()
	check(c.t, os.CopyFS(confDir, os.DirFS(c.ConfDir)))
	core, err := os.ReadFile(filepath.Join(confDir, "core-site.xml"))
	check(c.t, err)
	core = bytes.ReplaceAll(core, []byte("fs.defaultFS"), []byte("fs.default.name"))
	check(c.t, os.WriteFile(filepath.Join(confDir, "core-site.xml"), core, 0o644))
	cmd := c.Command(c.t.Context(), c.Binary, "run", "--output", "hdfs:///user/alice/"+name, "--", "echo", "said by "+name)
	cmd.Env = append(cmd.Env, "HADOOP_USER_NAME=alice", "HADOOP_CONF_DIR="+confDir)
	run(c.t, cmd, 0)
	wantMatch(c.t, c.hadoop("org.apache.hadoop.fs.FsShell", "-cat", "/user/alice/"+name+"/*"), "said by "+name)

	files := c.open("alice")
	await(c.t, "the logs to be aggregated", func() bool {
		logs, err := dfs.Glob(files, "/tmp/logs/alice/bucket-logs-tfile", fmt.Sprintf("%04d/*/*", number))
		check(c.t, err)
		return slices.ContainsFunc(logs, func(name string) bool { return !strings.HasSuffix(name, storage.TempSuffix) })
	})
}

// Each of 27 blocks is first asked of a DataNode at random, so some are of the frozen one.
func (c *hdfsPair) dataNodeFrozenBefore() {
	name, content := c.write(c.open("alice"), 2*pairBlockSize+1)
	defer c.freeze(c.dataNodes[0])()
	var readers errgroup.Group
	for range 9 {
		files := c.open("alice")
		readers.Go(func() error { return readWhole(files, name, content) })
	}
	c.write(c.open("alice"), 1<<20)
	check(c.t, readers.Wait())
}

func (c *hdfsPair) failInMidRead(fail dataNodeFault) {
	files := c.open("alice")
	name, content := c.write(files, pairBlockSize)
	undo := func() {}
	defer func() { undo() }()
	check(c.t, readInTwo(files, name, content, func() { undo = fail(c, c.dataNodes[c.connectedDataNode()]) }))
}

// failInMidWrite strikes, in a file's second block, the DataNode that the client writes to, or one so many after it.
func (c *hdfsPair) failInMidWrite(fail dataNodeFault, after, bytesLeft int, settings ...string) {
	const first = pairBlockSize + 2<<20
	files := c.open("alice", settings...)
	name, content := c.newContent(first + bytesLeft)
	undo := func() {}
	defer func() { undo() }()
	check(c.t, writeInTwo(files, name, content, first, func() {
		c.awaitAcknowledged(name, content[:first])
		undo = fail(c, c.dataNodes[(c.connectedDataNode()+after)%len(c.dataNodes)])
	}))
	check(c.t, readWhole(files, name, content))
}

// With this policy, the write fails unless the fourth DataNode takes the place of the dead one.
func (c *hdfsPair) dataNodeReplaced() {
	c.addDataNode(4)
	c.failInMidWrite((*hdfsPair).kill, 0, 4<<20, "dfs.client.block.write.replace-datanode-on-failure.policy=ALWAYS")
}

func (c *hdfsPair) firstNameNodeIsNotActive() {
	useHDFS := func() {
		name, content := c.write(c.open("alice", "ipc.client.rpc-timeout.ms=5000"), 1000)
		check(c.t, readWhole(c.open("alice", "ipc.client.rpc-timeout.ms=5000"), name, content)) // which nn1 has not heard of
	}
	c.haAdmin("-transitionToStandby", "nn1")
	c.haAdmin("-transitionToActive", "nn2")
	useHDFS()
	c.haAdmin("-transitionToObserver", "nn1")
	useHDFS()
	c.haAdmin("-transitionToStandby", "nn1")
	defer c.freeze(c.nameNodes[0])()
	useHDFS()
}

// failoverOfAMinute has the default settings. Its callers wait in addBlock, complete and getBlockLocations.
func (c *hdfsPair) failoverOfAMinute() {
	files := c.open("alice")
	old, oldContent := c.write(files, 1000)
	var callers errgroup.Group
	down := make(chan struct{})
	for _, size := range []int{pairBlockSize + 1, 1 << 20} {
		name, content := c.newContent(size)
		started := make(chan struct{})
		callers.Go(func() error {
			return writeInTwo(files, name, content, 1<<19, func() {
				close(started)
				<-down
			})
		})
		<-started
		c.awaitAcknowledged(name, content[:1<<19])
	}
	check(c.t, c.nameNodes[1].Kill())
	close(down)
	callers.Go(func() error { return readWhole(files, old, oldContent) })
	time.Sleep(time.Minute)
	c.haAdmin("-transitionToActive", "--forceactive", "nn1")
	check(c.t, callers.Wait())
}
