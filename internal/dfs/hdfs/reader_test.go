package hdfs

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"heddle/internal/pb/hdfspb"
)

// withFile runs a test on three DataNodes that each hold /f. It has more blocks than are located at once.
func withFile(t *testing.T, settings []string, test func(t *testing.T, c *fakeCluster, content []byte)) {
	onFakeCluster(t, 3, settings, func(t *testing.T, c *fakeCluster) {
		content := randomBytes((blocksPerLookup+2)*fakeBlockSize + 777)
		c.check(c.publish("/f", content))
		test(t, c, content)
	})
}

// readWith calls midway within the first block.
func (c *fakeCluster) readWith(midway func()) ([]byte, error) {
	file := must(c.files.Open("/f"))
	defer file.Close()
	start := make([]byte, 1000)
	must(io.ReadFull(file, start))
	midway()
	rest, err := io.ReadAll(file)
	return append(start, rest...), err
}

func TestReadsAtAnyOffset(t *testing.T) {
	withFile(t, nil, func(t *testing.T, c *fakeCluster, content []byte) {
		file := must(c.files.Open("/f"))
		defer file.Close()
		random := rand.New(rand.NewPCG(1, 2))
		offset := 0
		for range 200 {
			reach := 1 << random.IntN(23)
			offset = min(max(offset+random.IntN(2*reach)-reach, 0), len(content))
			must(file.Seek(int64(offset), io.SeekStart))
			got := must(io.ReadAll(io.LimitReader(file, 70_000)))
			if !bytes.Equal(got, content[offset:min(offset+70_000, len(content))]) {
				t.Fatalf("the %d bytes at %d differ", len(got), offset)
			}
			offset += len(got)
		}
	})
}

func TestAReadWaitsOnceForADataNodeThatIsDown(t *testing.T) {
	for state, wait := range map[health]time.Duration{dead: 0, frozen: 3 * time.Second, unreachable: 3 * time.Second} {
		withFile(t, []string{"dfs.client.socket-timeout=3000"}, func(t *testing.T, c *fakeCluster, content []byte) {
			c.set("dn1", state)
			start := time.Now()
			c.wantContent("/f", content)
			c.wantContent("/f", content)
			wantElapsed(t, start, wait, wait)
		})
	}
}

func TestAReadGoesOnFromAnotherReplicaInMidBlock(t *testing.T) {
	for state, wait := range map[health]time.Duration{dead: 0, frozen: time.Minute} {
		withFile(t, nil, func(t *testing.T, c *fakeCluster, content []byte) {
			start := time.Now()
			got, err := c.readWith(func() { c.set("dn1", state) })
			if err != nil || !bytes.Equal(got, content) {
				t.Errorf("read %d bytes that differ: %v", len(got), err)
			}
			wantElapsed(t, start, wait, wait)
		})
	}
}

func TestASlowReaderConnectsAgainToTheSameDataNode(t *testing.T) {
	withFile(t, nil, func(t *testing.T, c *fakeCluster, content []byte) {
		got, err := c.readWith(func() { time.Sleep(time.Hour) })
		if err != nil || !bytes.Equal(got, content) || c.dials["dn2:9866"] > 0 {
			t.Errorf("read %d bytes, with the connections %v: %v", len(got), c.dials, err)
		}
	})
}

func TestCorruptDataIsNeverReturned(t *testing.T) {
	withFile(t, nil, func(t *testing.T, c *fakeCluster, content []byte) {
		c.with(func() { c.node("dn1").corrupt = true })
		c.wantContent("/f", content)
		if got := slices.Compact(c.badReplicas); !slices.Equal(got, []string{"dn1"}) {
			t.Errorf("the NameNode was told of %v", got)
		}
		c.with(func() {
			c.node("dn2").corrupt = true
			c.node("dn3").corrupt = true
		})
		got, err := c.read("/f")
		wantError(t, err, "read /f: blk_", "DataNode dn3:9866: its replica does not match its checksums")
		if !bytes.Equal(got, content[:packetDataSize]) {
			t.Errorf("got %d bytes before the error", len(got))
		}
	})
}

func TestAReadWaitsForReplicasToReturn(t *testing.T) {
	withFile(t, nil, func(t *testing.T, c *fakeCluster, content []byte) {
		killAll := func() {
			for _, node := range c.nodes {
				c.set(node.host, dead)
			}
		}
		killAll()
		time.AfterFunc(8*time.Second, func() { c.set("dn3", healthy) })
		c.wantContent("/f", content)

		start := time.Now()
		_, err := c.readWith(killAll)
		wantError(t, err, "dn1:9866: connection refused", "dn2:9866", "dn3:9866")
		wantElapsed(t, start, 9*time.Second, 27*time.Second)
	})
}

func TestTheBlocksOfTwoFilesAreNeverMixed(t *testing.T) {
	withFile(t, nil, func(t *testing.T, c *fakeCluster, content []byte) {
		got, err := c.readWith(func() { c.check(c.publish("/f", randomBytes(len(content)+1))) })
		if !errors.Is(err, errReplaced) || !bytes.HasPrefix(content, got) {
			t.Errorf("read %d bytes, and then %v", len(got), err)
		}
	})
}

func TestAFileThatIsBeingWrittenIsReadAsFarAsItsDataNodesHaveIt(t *testing.T) {
	onFakeCluster(t, 3, nil, func(t *testing.T, c *fakeCluster) {
		content := randomBytes(3 * fakeBlockSize)
		c.check(c.publishWith("/f", content, func() {
			c.set("dn1", dead)
			c.wantContent("/"+must(c.files.ReadDir("/"))[0].Name(), content[:len(content)/2])
		}))
	})
}

// reopen makes /f look as if its writer had not closed it, and returns its last block.
func (c *fakeCluster) reopen() (last *fakeBlock) {
	c.with(func() {
		c.inodes["/f"].open = true
		last = c.inodes["/f"].last()
		last.committed = false
	})
	return last
}

func TestAReplicaThatAwaitsRecoveryDoesNotShortenAFile(t *testing.T) {
	withFile(t, nil, func(t *testing.T, c *fakeCluster, content []byte) {
		last := c.reopen()
		c.with(func() { c.node("dn1").replicas[last.id].awaitsRecovery = true })
		c.wantContent("/f", content)

		c.with(func() {
			for _, node := range c.nodes {
				node.replicas[last.id].awaitsRecovery = true
			}
		})
		_, err := c.read("/f")
		wantError(t, err, "open /f: ", "dn3:9866: its replica awaits recovery", "recoverLease")
	})
}

func TestALastBlockWithoutReplicasIsEmptyOnlyIfTheNameNodeAgrees(t *testing.T) {
	withFile(t, nil, func(t *testing.T, c *fakeCluster, content []byte) {
		last := c.reopen()
		c.with(func() {
			for _, node := range c.nodes {
				delete(node.replicas, last.id)
			}
		})
		_, err := c.read("/f")
		wantError(t, err, "open /f: ", "Replica not found")

		before := content[:len(content)-int(last.size)]
		c.with(func() { last.size = 0 })
		c.wantContent("/f", before)
	})
}

func TestAnAnswerWithoutLocationsIsNotAnEmptyFile(t *testing.T) {
	withFile(t, nil, func(t *testing.T, c *fakeCluster, _ []byte) {
		c.with(func() { c.inodes["/f"].unlocated = true })
		_, err := c.read("/f")
		wantError(t, err, "open /f: ", "no block locations")
	})
}

func TestDataNodesByName(t *testing.T) {
	withFile(t, []string{"dfs.client.use.datanode.hostname=true"}, func(t *testing.T, c *fakeCluster, content []byte) {
		c.wantContent("/f", content)
		if c.dials["dn1:9866"] > 0 || c.dials["dn1.example:9866"] == 0 {
			t.Errorf("the connections were %v", c.dials)
		}
	})
}

func TestTheEndOfTheContextEndsARead(t *testing.T) {
	withFile(t, nil, func(t *testing.T, c *fakeCluster, _ []byte) {
		start := time.Now()
		_, err := c.readWith(func() {
			synctest.Wait()
			c.set("dn1", frozen)
			time.AfterFunc(time.Second, c.files.Close)
		})
		if !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
		wantElapsed(t, start, time.Second, time.Second)
	})
}

func TestHoldersAreThoseWithTheMostBytes(t *testing.T) {
	var blocks []*hdfspb.LocatedBlockProto
	for size, hosts := range map[uint64][]string{128: {"a", "b"}, 127: {"b", "c"}, 1: {"d", "c"}, 2: {"c", "e"}} {
		block := &hdfspb.LocatedBlockProto{B: &hdfspb.ExtendedBlockProto{NumBytes: &size}}
		for _, host := range hosts {
			block.Locs = append(block.Locs, &dataNode{Id: &hdfspb.DatanodeIDProto{HostName: &host}, Location: new("/r")})
		}
		blocks = append(blocks, block)
	}
	if got, want := bestHolders(blocks), []Holder{{"b", "/r"}, {"c", "/r"}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// FuzzPacket checks that whatever is accepted as a packet has the length and checksums that it claims.
func FuzzPacket(f *testing.F) {
	header := &hdfspb.PacketHeaderProto{OffsetInBlock: new(int64(0)), Seqno: new(int64(0)), LastPacketInBlock: new(false)}
	f.Add(appendPacket(nil, header, fakeChecksum, randomBytes(600)))
	f.Add([]byte{0xff, 0xff, 0xff, 0xff, 0, 0})
	f.Fuzz(func(t *testing.T, frame []byte) {
		r := packetReader{in: bytes.NewReader(frame), checksum: fakeChecksum}
		data, err := r.next()
		if err == nil && (len(data) != int(r.header.GetDataLen()) || !bytes.Contains(frame, append(fakeChecksum.append(nil, data), data...))) {
			t.Errorf("%x was accepted", frame)
		}
	})
}
