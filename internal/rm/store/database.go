package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"hash/fnv"
	"os"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
	"google.golang.org/protobuf/proto"

	"heddle/internal/rm/zookeeper"
)

// Each kind of record has a bucket, and so have these.
const (
	bucketByTerm  kind = "by-term" // see index.go
	bucketByEnd   kind = "by-end"
	bucketDamaged kind = "damaged" // records that were set aside, as they were found
	bucketProbe   kind = "probe"   // exists only for a moment, to find whether a full disk has room again
)

var buckets = []kind{kindMeta, kindSubmission, kindLive, kindNode, kindEnded, bucketByTerm, bucketByEnd, bucketDamaged}

// errDamaged is damage to the file as a whole, as opposed to one record.
var errDamaged = errors.New("the file is damaged")

// A database is bbolt with its ways of crashing turned into errors. It maps its file into memory and trusts it,
// so a short file is a SIGBUS and a garbled page is a panic.
type database struct {
	switching sync.RWMutex // held for reading by each transaction; see switchTo

	bolt *bolt.DB
	file *os.File
	used atomic.Int64 // bytes of the file that are known to hold data

	resident atomic.Int64 // at most so many bytes have been mapped in for readers of the history; see noteRead

	lastWrite lastWrite // guarded by Store.updateMu

	shared Shared // nil unless the file is a copy of it
}

// recoverDamage runs f, and reports a panic or a memory fault in it as damage.
func recoverDamage(f func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", errDamaged, cause)
		}
	}()
	return f()
}

// openDatabase takes over the file.
func openDatabase(file *os.File, fresh, durable bool) (*database, error) {
	d := &database{file: file}
	err := recoverDamage(func() (err error) {
		if !fresh {
			if err := d.checkNotTruncated(); err != nil {
				return err
			}
		}
		mapped := 0
		if !durable {
			mapped = 256 << 20 // only addresses; each time that bbolt maps more, it copies all of the transaction
		}
		// The free list stays on disk, as it does by default: rebuilding it would read the whole history at each start.
		d.bolt, err = bolt.Open(file.Name(), 0, &bolt.Options{
			OpenFile: func(string, int, os.FileMode) (*os.File, error) { return file, nil },
			Timeout:  time.Nanosecond, NoSync: !durable, NoGrowSync: !durable, NoStatistics: true, InitialMmapSize: mapped,
		})
		return err
	})
	if err != nil {
		// After a panic bbolt's mapping lives on, and would keep its lock. After an error it has closed the file.
		_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN)
		_ = file.Close()
		return nil, err
	}
	return d, nil
}

// checkNotTruncated compares the file with what its header promises. Opening it read-only reads nothing else.
func (d *database) checkNotTruncated() error {
	const least = 4 * 4096 // bbolt would take an empty file for a new one
	d.used.Store(least)
	if err := d.checkSize(); err != nil {
		return err
	}
	header, err := bolt.Open(d.file.Name(), 0, &bolt.Options{ReadOnly: true, Timeout: time.Nanosecond})
	if _, system := errors.AsType[syscall.Errno](err); system || errors.Is(err, bolterrors.ErrTimeout) {
		return err
	} else if err != nil {
		return fmt.Errorf("%w: %w", errDamaged, err)
	}
	defer header.Close()
	return header.View(func(tx *bolt.Tx) error {
		d.used.Store(tx.Size())
		return d.checkSize()
	})
}

// checkSize also comes before each transaction, since a fault as one begins would leave bbolt's locks held.
func (d *database) checkSize() error {
	used := d.used.Load()
	info, err := d.file.Stat()
	if err == nil && info.Size() < used {
		err = fmt.Errorf("%w: it is cut short, at %d bytes of %d or more", errDamaged, info.Size(), used)
	}
	return err
}

// headersIntact checks the two pages in which bbolt's commits take turns to record themselves. If the newer is
// damaged, bbolt goes back one commit and does not say so. Each has 56 bytes at offset 16, and then their FNV-1a.
func (d *database) headersIntact() bool {
	for page := range 2 {
		var header [64]byte
		_, err := d.file.ReadAt(header[:], int64(page*d.bolt.Info().PageSize+16))
		sum := fnv.New64a()
		sum.Write(header[:56])
		if err != nil || sum.Sum64() != binary.NativeEndian.Uint64(header[56:]) {
			return false
		}
	}
	return true
}

func (d *database) view(f func(txn) error) error   { return d.transact((*bolt.DB).View, f) }
func (d *database) update(f func(txn) error) error { return d.transact((*bolt.DB).Update, f) }

func (d *database) transact(run func(*bolt.DB, func(*bolt.Tx) error) error, f func(txn) error) error {
	d.switching.RLock()
	defer d.switching.RUnlock()
	if err := d.checkSize(); err != nil {
		return err
	}
	return recoverDamage(func() error {
		return run(d.bolt, func(tx *bolt.Tx) error {
			if tx.Writable() { // a reader's view may be older
				if err := d.lastWrite.follow(tx); err != nil {
					return err
				}
				d.used.Store(tx.Size())
			}
			if d.shared == nil || !tx.Writable() {
				return f(txn{Tx: tx})
			}
			t := txn{tx, zookeeper.Records{}}
			if err := f(t); err != nil {
				return err
			}
			return d.shared.Commit(t.changes)
		})
	})
}

// A txn reads and writes records in one transaction.
type txn struct {
	*bolt.Tx
	changes zookeeper.Records // nil unless they are shared
}

func (t txn) bucket(k kind) *bolt.Bucket {
	b := t.Bucket([]byte(k))
	if b == nil {
		panic("it has no bucket " + k) // for guard
	}
	b.FillPercent = 0.9 // keys mostly arrive in order
	return b
}

// raw is valid only within the transaction, and nil if there is no record.
func (t txn) raw(p recordKey) []byte { return t.bucket(p.kind).Get([]byte(p.key)) }

func (t txn) get(p recordKey, body proto.Message) error { return p.unseal(t.raw(p), body) }

func (t txn) put(p recordKey, body proto.Message) error {
	record, err := p.seal(body)
	if err != nil {
		return err
	}
	return t.putRaw(p, record)
}

func (t txn) putRaw(p recordKey, record []byte) error {
	t.shareChange(p, record)
	return t.bucket(p.kind).Put([]byte(p.key), record)
}

func (t txn) delete(p recordKey) error {
	t.shareChange(p, nil)
	return t.bucket(p.kind).Delete([]byte(p.key))
}

// setAside moves a record, if it is there, to where nothing reads or deletes it.
func (t txn) setAside(p recordKey) error {
	record := t.raw(p)
	if record == nil {
		return nil
	}
	name := fmt.Sprintf("%v/%08x", p, crc32.Checksum(record, crc32.MakeTable(crc32.Castagnoli)))
	return errors.Join(t.putRaw(recordKey{bucketDamaged, name}, bytes.Clone(record)), t.delete(p))
}
