package store

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"

	bolt "go.etcd.io/bbolt"
	"google.golang.org/protobuf/proto"

	"heddle/internal/rm/zookeeper"
)

// A txn reads and writes records in one transaction.
type txn struct {
	*bolt.Tx
	changes zookeeper.Records // to commit to ZooKeeper; nil without failover
}

func (t txn) bucket(k kind) *bolt.Bucket {
	b := t.Bucket([]byte(k))
	if b == nil {
		panic("it has no bucket " + k) // for recoverDamage
	}
	b.FillPercent = 0.9 // keys mostly arrive in order
	return b
}

// raw returns a record unchecked, or nil if there is none. It is valid only within the transaction.
func (t txn) raw(rk recordKey) []byte { return t.bucket(rk.kind).Get([]byte(rk.key)) }

func (t txn) get(rk recordKey, body proto.Message) error { return rk.unseal(t.raw(rk), body) }

func (t txn) put(rk recordKey, body proto.Message) error {
	record, err := rk.seal(body)
	if err != nil {
		return err
	}
	return t.putRaw(rk, record)
}

func (t txn) putRaw(rk recordKey, record []byte) error {
	t.shareChange(rk, record)
	if t.changes != nil && rk.kind == kindArchive {
		return nil
	}
	return t.bucket(rk.kind).Put([]byte(rk.key), record)
}

func (t txn) delete(rk recordKey) error {
	t.shareChange(rk, nil)
	return t.bucket(rk.kind).Delete([]byte(rk.key))
}

// setAside moves a record, if it is there, to bucketDamaged, where nothing reads or deletes it.
func (t txn) setAside(rk recordKey) error {
	record := t.raw(rk)
	if record == nil {
		return nil
	}
	name := fmt.Sprintf("%v/%08x", rk, crc32.Checksum(record, crc32.MakeTable(crc32.Castagnoli)))
	return errors.Join(t.putRaw(recordKey{bucketDamaged, name}, bytes.Clone(record)), t.delete(rk))
}

// A rawRecord is as yet unchecked, and valid only within its transaction.
type rawRecord struct {
	recordKey
	bytes []byte
}

func (t txn) all(k kind) (records []rawRecord) {
	c := t.bucket(k).Cursor()
	for key, value := c.First(); key != nil; key, value = c.Next() {
		records = append(records, rawRecord{recordKey{k, string(key)}, value})
	}
	return records
}
