package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"os"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"heddle/internal/rm/zookeeper"
)

// Each kind of record has a bucket. These are the other buckets.
const (
	bucketByTerm  kind = "by-term" // see index.go
	bucketByEnd   kind = "by-end"
	bucketDamaged kind = "damaged" // records that were set aside, as they were found
	bucketProbe   kind = "probe"   // exists only for a moment, to find whether a full disk has free space again
)

var buckets = append([]kind{kindMeta, kindSubmission, kindLive, kindNode, kindEnded, bucketByTerm, bucketByEnd, bucketDamaged}, optional...)

// optional are the buckets that format 1 does not require. A start creates them.
var optional = []kind{kindDelegation, kindUsageJournal, kindArchive}

// errDamaged is damage to the file as a whole, as opposed to one record.
var errDamaged = errors.New("the file is damaged")

// A database wraps bbolt, and turns its crashes into errors. bbolt maps its file into memory and trusts it, so a short
// file is a SIGBUS and a garbled page is a panic.
type database struct {
	switching sync.RWMutex // held for reading by each transaction; see switchTo

	bolt *bolt.DB
	file *os.File
	used atomic.Int64 // bytes of the file that are known to hold data

	resident atomic.Int64 // at most so many bytes have been mapped in for readers of the history; see noteRead

	lastWrite lastWrite // guarded by Store.updateMu

	shared Shared // nil unless the file is a copy of the records in ZooKeeper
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

// openDatabase takes ownership of the file. A fresh one is empty, and one that is not durable is never synced.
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
			mapped = 256 << 20 // this costs only address space; each time that bbolt maps more, it copies all of the transaction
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

// checkNotTruncated compares the file's size with the one in its header. Opening the file read-only reads nothing else.
func (d *database) checkNotTruncated() error {
	const least = 4 * 4096 // bbolt would take an empty file for a new one
	d.used.Store(least)
	if err := d.checkSize(); err != nil {
		return err
	}
	header, err := bolt.Open(d.file.Name(), 0, &bolt.Options{ReadOnly: true, Timeout: time.Nanosecond})
	if _, system := errors.AsType[syscall.Errno](err); system || errors.Is(err, bolterrors.ErrTimeout) {
		return err
	}
	if err != nil {
		return fmt.Errorf("%w: %w", errDamaged, err)
	}
	defer header.Close()
	return header.View(func(tx *bolt.Tx) error {
		d.used.Store(tx.Size())
		return d.checkSize()
	})
}

// checkSize fails if the file is shorter than its data. It also runs before each transaction, since a fault as one
// begins would leave bbolt's locks held.
func (d *database) checkSize() error {
	used := d.used.Load()
	info, err := d.file.Stat()
	if err == nil && info.Size() < used {
		err = fmt.Errorf("%w: it is cut short, at %d bytes of %d or more", errDamaged, info.Size(), used)
	}
	return err
}

// headersIntact checks bbolt's two meta pages, which its commits write alternately. If the newer is damaged, bbolt goes
// back one commit and does not say so. Each has 56 bytes at offset 16, and then their FNV-1a.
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

// transact runs f in a transaction. With failover, a write transaction commits its changes to ZooKeeper before it
// commits to the file.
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
