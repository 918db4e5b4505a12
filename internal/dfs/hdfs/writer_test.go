package hdfs

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"
)

// wantPipelines compares the DataNodes that the NameNode has for each block, such as "dn1+dn2 dn1".
func (c *fakeCluster) wantPipelines(want string) {
	c.t.Helper()
	var blocks []string
	for _, b := range c.inodes["/f"].blocks {
		var hosts []string
		for _, node := range b.nodes {
			hosts = append(hosts, node.host)
		}
		blocks = append(blocks, strings.Join(hosts, "+"))
	}
	if got := strings.Join(blocks, " "); got != want {
		c.t.Errorf("the blocks are on %s, want %s", got, want)
	}
}

func (c *fakeCluster) wantNoFiles() {
	c.t.Helper()
	for _, entry := range must(c.open(c.ctx, "ha").ReadDir("/")) {
		c.t.Errorf("%s is left", entry.Name())
	}
}

func TestFilesOfEverySizeAreWrittenAndSynced(t *testing.T) {
	onFakeCluster(t, 3, nil, func(t *testing.T, c *fakeCluster) {
		for _, size := range []int{0, 1, 512, packetDataSize, packetDataSize + 1, fakeBlockSize, 2*fakeBlockSize + 1} {
			c.check(c.publish("/f", randomBytes(size)))
			c.wantContent("/f", randomBytes(size))
			if got, want := len(c.inodes["/f"].blocks), (size+fakeBlockSize-1)/fakeBlockSize; got != want {
				t.Errorf("%d bytes are in %d blocks, want %d", size, got, want)
			}
		}
		for id, held := range c.node("dn3").replicas {
			if !held.synced {
				t.Errorf("block %d was not synced", id)
			}
		}
	})
}

// forEachFailure runs a test with each DataNode of three dead, and then frozen. others names the other two.
func forEachFailure(t *testing.T, test func(t *testing.T, c *fakeCluster, fail func(), others string)) {
	for host, others := range map[string]string{"dn1": "dn2+dn3", "dn2": "dn1+dn3", "dn3": "dn1+dn2"} {
		for name, state := range map[string]health{"dead": dead, "frozen": frozen} {
			t.Run(fmt.Sprint(host, " ", name), func(t *testing.T) {
				onFakeCluster(t, 3, nil, func(t *testing.T, c *fakeCluster) { test(t, c, func() { c.set(host, state) }, others) })
			})
		}
	}
}

func TestAWriteExcludesADataNodeThatIsDown(t *testing.T) {
	forEachFailure(t, func(t *testing.T, c *fakeCluster, fail func(), others string) {
		fail()
		start := time.Now()
		content := randomBytes(2 * fakeBlockSize)
		c.check(c.publish("/f", content))
		wantElapsed(t, start, 0, 75*time.Second)
		c.wantPipelines(others + " " + others)
		c.wantContent("/f", content)
	})
}

func TestAWriteDropsADataNodeThatFailsInMidBlock(t *testing.T) {
	forEachFailure(t, func(t *testing.T, c *fakeCluster, fail func(), others string) {
		content := randomBytes(3 * fakeBlockSize)
		c.check(c.publishWith("/f", content, fail))
		c.wantPipelines("dn1+dn2+dn3 " + others + " " + others)
		c.wantContent("/f", content)
	})
}

func TestAWriteDropsADataNodeThatDiesAtTheEndOfABlock(t *testing.T) {
	for host, others := range map[string]string{"dn1": "dn2+dn3", "dn3": "dn1+dn2"} {
		onFakeCluster(t, 3, nil, func(t *testing.T, c *fakeCluster) {
			c.node(host).diesAtClose = true
			content := randomBytes(1000)
			c.check(c.publish("/f", content))
			c.wantPipelines(others)
			c.wantContent("/f", content)
		})
	}
}

func TestWhenAFailedDataNodeIsReplaced(t *testing.T) {
	for name, test := range map[string]struct {
		setting   string
		dataNodes int
		killed    string
		want      string // the pipeline, or part of the error
	}{
		"not while two are left":     {"", 4, "dn2", "dn1+dn3"},
		"when one is left":           {"", 4, "dn1 dn2", "dn3+dn4"},
		"by the second that is free": {"", 5, "dn1 dn2 dn4", "dn3+dn5"},
		"always":                     {"policy=always", 4, "dn2", "dn1+dn3+dn4"},
		"never":                      {"policy=NEVER", 4, "dn1 dn2", "dn3"},
		"switched off":               {"enable=false", 4, "dn1 dn2", "dn3"},
		"if one can be had":          {"best-effort=true", 3, "dn1 dn2", "dn3"},
		"unless enough are left":     {"min-replication=1", 3, "dn1 dn2", "dn3"},
		"or the write fails":         {"", 3, "dn1 dn2", "the NameNode has no other; to go on with fewer replicas, set " + keyReplace},
		"or all have failed":         {"policy=NEVER", 3, "dn1 dn2 dn3", "all of its DataNodes have failed: DataNode dn1:9866: "},
	} {
		t.Run(name, func(t *testing.T) {
			onFakeCluster(t, test.dataNodes, []string{keyReplace + test.setting}, func(t *testing.T, c *fakeCluster) {
				content := randomBytes(fakeBlockSize)
				err := c.publishWith("/f", content, func() {
					for host := range strings.FieldsSeq(test.killed) {
						c.set(host, dead)
					}
				})
				if !strings.HasPrefix(test.want, "dn") {
					wantError(t, err, test.want)
					c.wantNoFiles()
					return
				}
				c.check(err)
				c.wantPipelines(test.want)
				c.wantContent("/f", content)
			})
		})
	}
}

func TestAWriteWithoutDataNodesNamesThem(t *testing.T) {
	for dataNodes, want := range map[int]string{2: "could only be written to 0", 9: "dfs.client.block.write.retries"} {
		onFakeCluster(t, dataNodes, nil, func(t *testing.T, c *fakeCluster) {
			for _, node := range c.nodes {
				c.set(node.host, dead)
			}
			wantError(t, c.publish("/f", randomBytes(1000)), "write /f: ", "dn1:9866: connection refused", "dn2:9866", want)
			c.wantNoFiles()
		})
	}
}

func TestAWriteWaitsForItsOnlyDataNodeToRestart(t *testing.T) {
	for timeout, succeeds := range map[string]bool{"30": true, "30s": true, "10s": false} {
		onFakeCluster(t, 1, []string{"dfs.client.datanode-restart.timeout=" + timeout}, func(t *testing.T, c *fakeCluster) {
			content := randomBytes(fakeBlockSize)
			err := c.publishWith("/f", content, func() { c.set("dn1", restarting) })
			if !succeeds {
				wantError(t, err, "all of its DataNodes have failed")
				return
			}
			c.check(err)
			c.wantContent("/f", content)
		})
	}
}

func TestAnIdleWriterKeepsItsPipelineAndItsLease(t *testing.T) {
	onFakeCluster(t, 3, nil, func(t *testing.T, c *fakeCluster) {
		content := randomBytes(fakeBlockSize)
		c.check(c.publishWith("/f", content, func() { time.Sleep(time.Hour) }))
		c.wantPipelines("dn1+dn2+dn3")
		c.wantContent("/f", content)
	})
}

func TestTheEndOfTheContextEndsAWriteAndRemovesItsFile(t *testing.T) {
	onFakeCluster(t, 3, nil, func(t *testing.T, c *fakeCluster) {
		start := time.Now()
		err := c.publishWith("/f", randomBytes(fakeBlockSize), func() {
			c.set("dn1", frozen)
			time.AfterFunc(time.Second, c.files.Close)
		})
		if !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
		wantElapsed(t, start, time.Second, time.Second)
		c.wantNoFiles()
	})
}
