package hdfs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync/atomic"

	"heddle/internal/pb/field"
	"heddle/internal/rpc"
	"heddle/internal/yarn"
)

// A Locator says where the blocks of files on one HDFS are. The HDFS library does not expose that, so this asks the
// NameNode directly. It is safe for concurrent use, and must be closed.
type Locator struct {
	nameNodes []*rpc.Client
	active    atomic.Int32
}

// A Holder is a DataNode that holds blocks of a file.
type Holder struct{ Host, Rack string }

// NewLocator is for the HDFS that holds u. It connects to nothing yet.
func NewLocator(s Settings, u yarn.URL, user string) (*Locator, error) {
	addresses, err := s.nameNodes(u)
	l := &Locator{}
	for _, address := range addresses {
		l.nameNodes = append(l.nameNodes, rpc.NewClient(rpc.ClientConfig{
			Address: address, Protocol: "org.apache.hadoop.hdfs.protocol.ClientProtocol", User: user, Timeout: s.socketTimeout,
		}))
	}
	return l, err
}

// Close drops the connections.
func (l *Locator) Close() {
	for _, n := range l.nameNodes {
		n.Close()
	}
}

// Holders returns the DataNodes that hold most of a file, best first: as many as it has replicas.
// A directory, or a name that does not exist, has none.
func (l *Locator) Holders(ctx context.Context, name string) (holders []Holder, err error) {
	request := field.Int(field.Int(field.Text(nil, 1, name), 2, int64(0)), 3, int64(math.MaxInt64)) // src, offset, length
	first := int(l.active.Load())
	for n := range l.nameNodes {
		i := (first + n) % len(l.nameNodes)
		err = l.nameNodes[i].CallBytes(ctx, "getBlockLocations", request, func(reply []byte) error {
			holders = bestHolders(reply)
			return nil
		})
		refusal, refused := errors.AsType[*rpc.Error](err)
		if err == nil || refused && refusal.Class == "java.io.FileNotFoundException" {
			l.active.Store(int32(i))
			return holders, nil
		}
		if refused && refusal.Class != "org.apache.hadoop.ipc.StandbyException" {
			break
		}
	}
	return nil, fmt.Errorf("cannot locate the blocks of %q: %w", name, err)
}

// bestHolders reads a GetBlockLocationsResponseProto.
func bestHolders(reply []byte) []Holder {
	held := map[Holder]uint64{}
	replicas := 0
	for _, block := range nested(last(reply, 1), 2) { // locations.blocks
		var size uint64
		for r := field.Read(last(block, 1)); r.Next(); { // b.numBytes
			if r.Tag == 4<<3|field.Varint {
				size = r.Number
			}
		}
		nodes := nested(block, 3) // locs
		replicas = max(replicas, len(nodes))
		for _, node := range nodes {
			held[Holder{Host: string(last(last(node, 1), 2)), Rack: string(last(node, 8))}] += size // id.hostName, location
		}
	}
	holders := slices.SortedFunc(maps.Keys(held), func(a, b Holder) int {
		return cmp.Or(cmp.Compare(held[b], held[a]), cmp.Compare(a.Host, b.Host))
	})
	return holders[:min(replicas, len(holders))]
}

// nested returns each value of a field that is a message or text.
func nested(message []byte, number uint64) (values [][]byte) {
	for r := field.Read(message); r.Next(); {
		if r.Tag == number<<3|field.Nested {
			values = append(values, r.Bytes)
		}
	}
	return values
}

func last(message []byte, number uint64) []byte {
	if values := nested(message, number); values != nil {
		return values[len(values)-1]
	}
	return nil
}
