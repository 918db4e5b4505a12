package store

import (
	"encoding/binary"
	"fmt"
	"strconv"

	"google.golang.org/protobuf/proto"

	"heddle/internal/record"
	"heddle/internal/rm/zookeeper"
	"heddle/internal/yarn"
)

const format record.Format = 1

// A kind is a collection of records.
type kind string

const (
	kindMeta       kind = "meta"
	kindSubmission kind = "submissions"
	kindLive       kind = "live"
	kindNode       kind = "nodes"
	kindEnded      kind = "ended"
	kindDelegation kind = "delegation"

	kindUsageJournal kind = "usage-journal"
	kindArchive      kind = zookeeper.ArchiveFolder // the chunks of usage; with failover, the local copy lacks them
)

// A recordKey identifies a record, or an index entry: its bucket, and its key there.
type recordKey struct {
	kind kind
	key  string
}

var (
	// Without the epoch, container ids could be given out twice, so this one record is kept twice.
	startKeys      = []recordKey{{kindMeta, "start"}, {kindMeta, "start-copy"}}
	amrmKeysKey    = recordKey{kindMeta, "amrm-keys"}
	labelsKey      = recordKey{kindMeta, "labels"}
	attributesKey  = recordKey{kindMeta, "node-attributes"}
	historySizeKey = recordKey{kindMeta, "history-size"}
)

func appRecordKey(k kind, id yarn.AppID) recordKey {
	return recordKey{k, string(appendAppKey(nil, id))}
}

func nodeRecordKey(id yarn.NodeID) recordKey { return recordKey{kindNode, id.String()} }

func (rk recordKey) String() string {
	if rk.kind != kindMeta && rk.kind != kindNode && rk.kind != kindDelegation && rk.kind != kindArchive && len(rk.key) == appKeySize {
		return fmt.Sprintf("%s/%v", rk.kind, rk.app())
	}
	quoted := strconv.Quote(rk.key[:min(len(rk.key), 600)])
	return fmt.Sprintf("%s/%s", rk.kind, quoted[1:len(quoted)-1])
}

const appKeySize = 12

// appendAppKey makes keys sort as AppID.Compare does.
func appendAppKey(key []byte, id yarn.AppID) []byte {
	return binary.BigEndian.AppendUint32(appendOrdered(key, id.Cluster), uint32(id.Seq)^1<<31)
}

func appendOrdered(key []byte, n int64) []byte {
	return binary.BigEndian.AppendUint64(key, uint64(n)^1<<63)
}

func (rk recordKey) app() yarn.AppID {
	var key [appKeySize]byte
	copy(key[:], rk.key)
	return yarn.AppID{
		Cluster: int64(binary.BigEndian.Uint64(key[:]) ^ 1<<63),
		Seq:     int32(binary.BigEndian.Uint32(key[8:]) ^ 1<<31),
	}
}

// seal encodes the record that belongs at rk, with its checksum.
func (rk recordKey) seal(body proto.Message) ([]byte, error) {
	sealed, err := format.Seal(string(rk.kind)+rk.key, body)
	if err != nil {
		return nil, fmt.Errorf("encoding %v: %w", rk, err)
	}
	return sealed, nil
}

// unseal checks a record that was found at rk and reads it into body.
func (rk recordKey) unseal(sealed []byte, body proto.Message) error {
	return format.Unseal(string(rk.kind)+rk.key, sealed, body)
}
