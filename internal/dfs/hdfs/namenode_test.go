package hdfs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"heddle/internal/dfs/storage"
	"heddle/internal/pb/hdfspb"
	"heddle/internal/rpc"
	"heddle/internal/yarn"
)

func TestOnlyTheFirstCallersWaitForANameNodeThatIsDown(t *testing.T) {
	for state, wait := range map[health]time.Duration{dead: 0, standby: 0, frozen: 2 * time.Minute, unreachable: 20 * time.Second} {
		onFakeCluster(t, 0, nil, func(t *testing.T, c *fakeCluster) {
			c.set("nn1", state)
			c.set("nn2", healthy)
			start := time.Now()
			var callers sync.WaitGroup
			for range 5 {
				callers.Go(func() { must(c.files.Stat("/")) })
			}
			callers.Wait()
			c.files.Close()
			synctest.Wait()
			must(c.open(c.ctx, "ha").Stat("/"))
			wantElapsed(t, start, wait, wait)
		})
	}
}

func TestAFailoverThatTakesAMinute(t *testing.T) {
	onFakeCluster(t, 0, nil, func(t *testing.T, c *fakeCluster) {
		c.set("nn1", dead)
		time.AfterFunc(time.Minute, func() { c.set("nn2", healthy) })
		_, err := c.files.Stat("/")
		c.check(err)
	})
}

func TestWithoutAnActiveNameNodeTheErrorNamesEach(t *testing.T) {
	settings := []string{
		"dfs.client.failover.max.attempts=4", "dfs.client.failover.sleep.base.millis=1000", "dfs.client.failover.sleep.max.millis=4000",
	}
	onFakeCluster(t, 0, settings, func(t *testing.T, c *fakeCluster) {
		c.set("nn1", dead)
		start := time.Now()
		_, err := c.files.Stat("/")
		wantError(t, err, "no active NameNode answers at nn1:8020,nn2:8020", "nn1:8020: connection refused", "nn2:8020 says: Operation")
		wantElapsed(t, start, 5*time.Second, 15*time.Second) // 0, 2, 4 and 4 seconds, each with jitter
		if got := c.dials["nn1:8020"]; got != 3 {
			t.Errorf("nn1 got %d of the 5 tries, want 3", got)
		}
	})
}

func TestTheOnlyNameNode(t *testing.T) {
	const policy = "dfs.client.retry.policy.enabled=true"
	for name, test := range map[string]struct {
		settings    []string
		state       health
		least, most time.Duration
	}{
		"refuses":             {nil, dead, 10 * time.Second, 10 * time.Second},
		"refuses for longer":  {[]string{"ipc.client.connect.max.retries=40"}, dead, 40 * time.Second, 40 * time.Second},
		"is frozen":           {[]string{"ipc.client.rpc-timeout.ms=7000"}, frozen, 7 * time.Second, 7 * time.Second},
		"has no timeout":      {[]string{"ipc.client.rpc-timeout.ms=0"}, frozen, 2 * time.Minute, 2 * time.Minute},
		"is unreachable":      {[]string{"ipc.client.connect.max.retries.on.timeouts=2"}, unreachable, time.Minute, time.Minute},
		"has a retry policy":  {[]string{policy}, dead, 330 * time.Second, 990 * time.Second},
		"has one of its own":  {[]string{policy, "dfs.client.retry.policy.spec=500,2,1000,1"}, dead, time.Second, 3 * time.Second},
		"has a malformed one": {[]string{policy, "dfs.client.retry.policy.spec=100"}, dead, 10 * time.Second, 10 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			onFakeCluster(t, 0, test.settings, func(t *testing.T, c *fakeCluster) {
				c.set("nn1", test.state)
				start := time.Now()
				_, err := c.open(c.ctx, "nn1").Stat("/")
				wantError(t, err, "no active NameNode answers at nn1:8020")
				wantElapsed(t, start, test.least, test.most)
			})
		})
	}
}

func TestAnActiveNameNodeThatIsNotReadyIsAskedAgain(t *testing.T) {
	onFakeCluster(t, 3, nil, func(t *testing.T, c *fakeCluster) {
		left := map[string]int{"create": 8, "addBlock": 8}
		classes := map[string]string{"create": classRetriable, "addBlock": classNotReplicated}
		c.before = func(_, method string) error {
			if left[method] == 0 {
				return nil
			}
			left[method]--
			return exception(classes[method], "not yet")
		}
		c.check(c.publish("/f", randomBytes(1000)))
		if c.dials["nn2:8020"] > 0 {
			t.Error("the client failed over")
		}
		c.with(func() { left["addBlock"] = 1000 })
		wantError(t, c.publish("/f", randomBytes(1000)), "within 1m0s", "locateFollowingBlock.retries")
	})
}

func TestACallWhoseReplyIsLostIsRepeatedUnderItsID(t *testing.T) {
	for _, method := range []string{"create", "addBlock", "updatePipeline", "complete", "rename2", "getBlockLocations"} {
		onFakeCluster(t, 3, nil, func(t *testing.T, c *fakeCluster) {
			c.loseReply = method
			var repeat []byte
			c.before = func(host, _ string) error {
				if host == "nn2" && repeat == nil {
					repeat = c.heard[host]
				}
				return nil
			}
			content := randomBytes(3 * fakeBlockSize)
			c.check(c.publishWith("/f", content, func() { c.set("dn2", dead) }))
			c.wantContent("/f", content)
			if !bytes.Contains(repeat, []byte(method)) || !bytes.Equal(repeat, c.heard["nn1"]) {
				t.Errorf("%s was sent as %q, and then as %q", method, c.heard["nn1"], repeat)
			}
		})
	}
}

func TestARefusalIsFinalAndMatchesGosError(t *testing.T) {
	for refusal, want := range map[rpc.Error]error{
		{Class: rpc.ClassAccessControl, Message: "Permission denied: user=alice"}:    fs.ErrPermission,
		{Class: rpc.ClassAccessControl, Message: "/f (is not a directory)"}:          syscall.ENOTDIR,
		{Class: classNotFound, Message: "Parent directory doesn't exist"}:            fs.ErrNotExist,
		{Class: classNotFound, Message: "Path is not a file: /"}:                     syscall.EISDIR,
		{Class: "org.apache.hadoop.fs.PathIsNotEmptyDirectoryException"}:             syscall.ENOTEMPTY,
		{Class: classSafeMode, Message: "Name node is in safe mode"}:                 nil,
		{Class: "x.DSQuotaExceededException", Message: "The quota of / is exceeded"}: nil,
	} {
		onFakeCluster(t, 0, nil, func(t *testing.T, c *fakeCluster) {
			calls := 0
			c.before = func(_, _ string) error {
				calls++
				return exception(refusal.Class, refusal.Message)
			}
			err := c.files.Remove("/f")
			wantError(t, err, "remove /f: ", refusal.Message)
			if want != nil && !errors.Is(err, want) || calls != 1 || firstLine(err.Error()) != err.Error() {
				t.Errorf("got %q after %d calls, want %v", err, calls, want)
			}
		})
	}
}

func TestAListingHasEveryPage(t *testing.T) {
	onFakeCluster(t, 0, nil, func(t *testing.T, c *fakeCluster) {
		want := []string{"a", "b", "c", "d", "e"}
		for _, name := range want {
			c.check(c.publish("/"+name, nil))
		}
		var got []string
		for _, entry := range must(c.files.ReadDir("/")) {
			got = append(got, entry.Name())
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %v", got)
		}
	})
}

func TestAListingWithAPathInPlaceOfANameIsRefused(t *testing.T) {
	for _, name := range []string{".", "..", "a/b"} {
		onFakeCluster(t, 0, nil, func(t *testing.T, c *fakeCluster) {
			c.check(c.publish("/file", nil))
			c.inodes["/"+name] = c.inodes["/file"]
			if _, err := c.files.ReadDir("/"); err == nil || !strings.Contains(err.Error(), "not the name of a file") {
				t.Errorf("%q: got %v", name, err)
			}
		})
	}
}

func TestWhatNeedsHadoopsClient(t *testing.T) {
	for want, change := range map[string]func(*fakeCluster, *inode){
		"policy XOR-2-1-1024k": func(_ *fakeCluster, i *inode) { i.ecPolicy = &hdfspb.ErasureCodingPolicyProto{Id: new(uint32(4))} },
		"policy RS-4-2-64k": func(_ *fakeCluster, i *inode) {
			i.ecPolicy = &hdfspb.ErasureCodingPolicyProto{Id: new(uint32(64)), Name: new("RS-4-2-64k")}
		},
		"zone /the-zone": func(_ *fakeCluster, i *inode) { i.encrypted = true },
		"SM4/CTR/NoPadding": func(c *fakeCluster, _ *inode) {
			c.defaults.EncryptDataTransfer = new(true)
			c.client.settings.transfer = readTransfer(readerOf(keyCipherSuites + "=SM4/CTR/NoPadding"))
		},
	} {
		onFakeCluster(t, 3, nil, func(t *testing.T, c *fakeCluster) {
			c.inodes["/f"] = new(inode)
			change(c, c.inodes["/"])
			change(c, c.inodes["/f"])
			_, openErr := c.files.Open("/f")
			publishErr := c.files.Publish("/g", 0o644, func(io.Writer) error { return errors.New("write was called") })
			for _, err := range []error{openErr, publishErr} {
				wantError(t, err, want)
				if !errors.Is(err, storage.ErrNeedsHadoopClient) {
					t.Errorf("got %v", err)
				}
			}
			if entries := must(c.files.ReadDir("/")); len(entries) != 1 {
				t.Errorf("%d files are left", len(entries))
			}
		})
	}
}

func TestASessionIsSharedByOneUsersCallersUntilTheLastLeaves(t *testing.T) {
	onFakeCluster(t, 0, nil, func(t *testing.T, c *fakeCluster) {
		c.set("nn1", frozen)
		ctx, cancel := context.WithCancel(c.ctx)
		first := c.open(ctx, "ha")
		bob := must(c.client.Open(ctx, yarn.URL{Host: "ha"}, storage.Credentials{User: "bob"}))
		time.AfterFunc(time.Second, cancel)
		var callers sync.WaitGroup
		for _, files := range []storage.FS{first, bob, c.open(ctx, "ha")} {
			callers.Go(func() {
				if _, err := files.Stat("/"); !errors.Is(err, context.Canceled) {
					t.Errorf("got %v", err)
				}
			})
		}
		callers.Wait()
		c.files.Close()
		synctest.Wait()
		if got := fmt.Sprint(c.dials["nn1:8020"], len(c.client.sessions)); got != "2 0" {
			t.Errorf("the counts of connections and of sessions left are %s, want 2 0", got)
		}
	})
}
