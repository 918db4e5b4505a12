package hadoopstore

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/syndtr/goleveldb/leveldb"
	"github.com/syndtr/goleveldb/leveldb/journal"
	"github.com/syndtr/goleveldb/leveldb/opt"
	"github.com/syndtr/goleveldb/leveldb/storage"

	"heddle/internal/paths"
)

// A levelDBStore is the directory of a database, whose keys are paths that end in the records' names.
// Hadoop: LeveldbRMStateStore.
//
// The library opens a copy in memory. Even for reading, it would lock the directory, and make a lock file if there is none.
type levelDBStore string

func (s levelDBStore) String() string { return "LevelDB at " + string(s) }

func (s levelDBStore) contains(dir, _ string) bool {
	return dir != "" && paths.Within(realPath(dir), realPath(string(s)))
}

func (s levelDBStore) open(context.Context, *slog.Logger) (source, error) { return s, nil }
func (levelDBStore) close()                                               {}

func (s levelDBStore) file(name string) string { return filepath.Join(string(s), name) }

// stamp is the name of the manifest, of which each opening of the database makes a new one.
func (s levelDBStore) stamp() ([]byte, error) {
	current, err := os.ReadFile(s.file("CURRENT"))
	if errors.Is(err, fs.ErrNotExist) {
		if entries, _ := os.ReadDir(string(s)); len(entries) == 0 {
			return nil, ErrAbsent
		}
	}
	return bytes.TrimSpace(current), err
}

// inUse asks who holds LevelDB's lock, without taking it.
func (s levelDBStore) inUse() (bool, error) {
	file, err := os.Open(s.file("LOCK"))
	if err != nil {
		return false, nil // the other files say whether the store can be read
	}
	defer file.Close()
	lock := syscall.Flock_t{Type: syscall.F_RDLCK}
	err = syscall.FcntlFlock(file.Fd(), syscall.F_GETLK, &lock)
	return err == nil && lock.Type != syscall.F_UNLCK, nil
}

func (s levelDBStore) records() ([]record, error) { return s.recordsWith(nil) }

func (s levelDBStore) recordsWith(options *opt.Options) ([]record, error) {
	memory := storage.NewMemStorage()
	defer memory.Close()
	records, err := s.copyTo(memory)
	if err != nil {
		return nil, err
	}
	db, err := leveldb.Open(memory, options)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	entries := db.NewIterator(nil, nil)
	defer entries.Release()
	for entries.Next() {
		key := string(entries.Key())
		records = append(records, record{name: path.Base(key), place: key, data: bytes.Clone(entries.Value())})
	}
	return records, entries.Error()
}

// copyTo returns a record without a name for each journal or manifest that is damaged. The library would pass over such
// damage in silence.
func (s levelDBStore) copyTo(memory storage.Storage) (damaged []record, err error) {
	current, err := s.stamp()
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(string(s))
	if err != nil {
		return nil, err
	}
	hasManifest := false
	for _, entry := range entries {
		desc, known := describeFile(entry.Name())
		if !known || desc.Type == storage.TypeManifest && entry.Name() != string(current) {
			continue
		}
		data, err := os.ReadFile(s.file(entry.Name()))
		if err != nil {
			return nil, err
		}
		if desc.Type != storage.TypeTable {
			if cause := findDamage(data); cause != nil {
				damaged = append(damaged, record{place: s.file(entry.Name()), err: cause})
			}
		}
		file, err := memory.Create(desc)
		if err != nil {
			return nil, err
		}
		_, _ = file.Write(data) // a buffer takes it all
		_ = file.Close()
		if desc.Type == storage.TypeManifest {
			hasManifest = memory.SetMeta(desc) == nil
		}
	}
	if !hasManifest {
		return nil, fmt.Errorf("%s names no manifest that is there", s.file("CURRENT"))
	}
	return damaged, nil
}

var fileTypes = map[string]storage.FileType{".log": storage.TypeJournal, ".sst": storage.TypeTable, ".ldb": storage.TypeTable}

func describeFile(name string) (desc storage.FileDesc, known bool) {
	digits, isManifest := strings.CutPrefix(name, "MANIFEST-")
	desc.Type = storage.TypeManifest
	if !isManifest {
		desc.Type = fileTypes[path.Ext(name)]
		digits = strings.TrimSuffix(name, path.Ext(name))
	}
	number, err := strconv.ParseUint(digits, 10, 63)
	desc.Num = int64(number)
	return desc, err == nil && desc.Type != 0
}

// findDamage reads a file in the format of a journal, and returns the first damage in it.
func findDamage(data []byte) error {
	var found firstDamage
	chunks := journal.NewReader(bytes.NewReader(data), &found, false, true)
	for {
		chunk, err := chunks.Next()
		if err != nil {
			return found.err
		}
		_, _ = io.Copy(io.Discard, chunk) // found hears of any damage
	}
}

// firstDamage is a journal.Dropper.
type firstDamage struct{ err error }

// Drop lets zeros pass, since a ResourceManager that was killed leaves the rest of its mapped file filled with them.
func (f *firstDamage) Drop(cause error) {
	if damage, ok := errors.AsType[*journal.ErrCorrupted](cause); f.err == nil && (!ok || damage.Reason != "zero header") {
		f.err = cause
	}
}
