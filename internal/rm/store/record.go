package store

import (
	"encoding/binary"
	"fmt"
	"strconv"

	"google.golang.org/protobuf/proto"

	"heddle/internal/record"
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
)

// A recordKey is where a record is kept.
type recordKey struct {
	kind kind
	key  string
}

var (
	// Without the epoch, container ids could be given out twice, so this one record is kept twice.
	startKeys      = []recordKey{{kindMeta, "start"}, {kindMeta, "start-copy"}}
	amrmKeysKey    = recordKey{kindMeta, "amrm-keys"}
	labelsKey      = recordKey{kindMeta, "labels"}
	historySizeKey = recordKey{kindMeta, "history-size"}
)

func appRecordKey(k kind, id yarn.AppID) recordKey {
	return recordKey{k, string(appendAppKey(nil, id))}
}

func nodeRecordKey(id yarn.NodeID) recordKey { return recordKey{kindNode, id.String()} }

func (p recordKey) String() string {
	if p.kind != kindMeta && p.kind != kindNode && len(p.key) == appKeySize {
		return fmt.Sprintf("%s/%v", p.kind, p.app())
	}
	quoted := strconv.Quote(p.key[:min(len(p.key), 600)])
	return fmt.Sprintf("%s/%s", p.kind, quoted[1:len(quoted)-1])
}

const appKeySize = 12

// appendAppKey makes keys sort as AppID.Compare does.
func appendAppKey(key []byte, id yarn.AppID) []byte {
	return binary.BigEndian.AppendUint32(appendOrdered(key, id.Cluster), uint32(id.Seq)^1<<31)
}

func appendOrdered(key []byte, n int64) []byte {
	return binary.BigEndian.AppendUint64(key, uint64(n)^1<<63)
}

func (p recordKey) app() yarn.AppID {
	var key [appKeySize]byte
	copy(key[:], p.key)
	return yarn.AppID{
		Cluster: int64(binary.BigEndian.Uint64(key[:]) ^ 1<<63),
		Seq:     int32(binary.BigEndian.Uint32(key[8:]) ^ 1<<31),
	}
}

// seal makes the record that belongs at p.
func (p recordKey) seal(body proto.Message) ([]byte, error) {
	sealed, err := format.Seal(string(p.kind)+p.key, body)
	if err != nil {
		return nil, fmt.Errorf("encoding %v: %w", p, err)
	}
	return sealed, nil
}

// unseal checks a record that was found at p and reads it into body.
func (p recordKey) unseal(sealed []byte, body proto.Message) error {
	return format.Unseal(string(p.kind)+p.key, sealed, body)
}
