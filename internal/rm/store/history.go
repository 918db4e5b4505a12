package store

import (
	"bytes"
	"cmp"
	"errors"
	"iter"
	"os"
	"path/filepath"
	"slices"

	"google.golang.org/protobuf/proto"

	"heddle/internal/pb/storepb"
	"heddle/internal/record"
	"heddle/internal/rm/core"
	"heddle/internal/yarn"
)

// A listing reads one page in each transaction, and none is open while the caller runs: a slow one would keep freed pages
// from reuse, and stall the writer when the file grows. A page ends at whichever of these it reaches first.
const (
	pageApps  = core.PageSize
	pageBytes = 256 << 10
)

// The history is much larger than the daemon, and what is read of a mapped file counts as the daemon's resident memory.
const (
	maxResident = 32 << 20
	faultAround = 64 << 10 // what Linux maps in at a time
)

// noteRead keeps the part of the file that readers have made resident under maxResident.
func (d *database) noteRead(t txn, recordSize int) {
	if d.resident.Add(int64(recordSize+faultAround)) > maxResident {
		d.resident.Store(0)
		t.dropResident()
	}
}

// Ended finds an ended application, or gives nil.
func (s *Store) Ended(id yarn.AppID) (app *core.EndedApp, err error) {
	err = s.db.view(func(t txn) error {
		p := appRecordKey(kindEnded, id)
		var body *storepb.EndedApp
		err := s.readEnded(t, p, t.raw(p), func(encoded []byte) error {
			body = new(storepb.EndedApp)
			return proto.Unmarshal(encoded, body)
		})
		if body != nil && err == nil {
			app = s.decodeEnded(id, body)
			app.Containers, err = decodeContainers(id, body)
		}
		return err
	})
	if err != nil {
		return nil, yarn.ErrInternal.Errorf("cannot read the record of %v in %s: %v", id, s.path, err)
	}
	return app, nil
}

// readEnded checks a record, if there is one, and has its body decoded. One that is damaged is noted for the writer to set aside.
func (s *Store) readEnded(t txn, p recordKey, sealed []byte, decode func(body []byte) error) error {
	if sealed == nil {
		return nil
	}
	defer s.db.noteRead(t, len(sealed))
	body, err := format.Body(string(p.kind)+p.key, sealed)
	if err == nil {
		err = decode(body)
	}
	if err != nil {
		if _, known := s.damagedEnded.LoadOrStore(p, nil); !known {
			s.logDamage(p, err)
		}
	}
	return err
}

// EndedPages yields ended applications, highest id first, and only those below before unless that is zero. Each has its report,
// its ACLs and its last AM. A page may be empty, and is valid only until the next. The filter's tags, users, states and
// types narrow the search; the caller applies the whole filter, and the limit. A damaged record is logged and left out.
func (s *Store) EndedPages(filter yarn.AppFilter, before yarn.AppID) iter.Seq2[[]core.EndedApp, error] {
	return func(yield func([]core.EndedApp, error) bool) {
		if !MayHaveEnded(&filter) {
			return
		}
		q, limit := newQuery(filter), aboveAll
		if before != (yarn.AppID{}) {
			limit = appendAppKey(nil, before)
		}
		var page []core.EndedApp
		for limit != nil {
			err := s.db.view(func(t txn) error {
				page, limit = s.readPage(t, q, limit, page[:0])
				return nil
			})
			if err != nil {
				yield(nil, yarn.ErrInternal.Errorf("cannot list the ended applications in %s: %v", s.path, err))
				return
			}
			if !yield(page, nil) {
				return
			}
		}
	}
}

// MayHaveEnded reports whether a filter can select an ended application.
func MayHaveEnded(filter *yarn.AppFilter) bool {
	return len(filter.States) == 0 || slices.ContainsFunc(filter.States, yarn.AppState.Ended)
}

// readPage also gives the limit for the next page, which is nil after the last.
func (s *Store) readPage(t txn, q query, limit []byte, page []core.EndedApp) (_ []core.EndedApp, next []byte) {
	seen, size := 0, 0
	for key, sealed := range q.records(t, limit) {
		p := recordKey{kindEnded, string(key)}
		var app core.EndedApp
		err := s.readEnded(t, p, sealed, func(body []byte) error { return s.fastDecodeEnded(p.app(), body, &app) })
		if sealed != nil && err == nil {
			page = append(page, app)
		}
		seen++
		size += len(sealed)
		if seen == pageApps || size >= pageBytes {
			return page, bytes.Clone(key)
		}
	}
	return page, nil
}

// putEnded stores applications and indexes them. A second write of one mostly leaves the indexes untouched.
func (s *Store) putEnded(t txn, apps []*core.EndedApp) error {
	var add, remove []recordKey
	for _, app := range apps {
		p, body := appRecordKey(kindEnded, app.Report.ID), s.encodeEnded(app)
		earlier, err := s.storedIndexEntries(t, p)
		if err != nil {
			return err
		}
		if entries := indexEntries(p, body); !slices.Equal(entries, earlier) {
			add, remove = append(add, entries...), append(remove, earlier...)
		}
		if err := t.put(p, body); err != nil {
			return err
		}
	}
	return s.reindex(t, remove, add)
}

// storedIndexEntries gives the index entries of a stored application. It sets a damaged one aside, and gives none.
func (s *Store) storedIndexEntries(t txn, p recordKey) ([]recordKey, error) {
	var app storepb.EndedApp
	switch cause := t.get(p, &app); {
	case errors.Is(cause, record.ErrMissing):
		return nil, nil
	case cause != nil:
		if _, logged := s.damagedEnded.Load(p); !logged {
			s.logDamage(p, cause)
		}
		return nil, t.setAside(p)
	}
	return indexEntries(p, &app), nil
}

// reindex removes and then adds index entries, and keeps the count of those in by-end.
func (s *Store) reindex(t txn, remove, add []recordKey) error {
	if len(remove) == 0 && len(add) == 0 {
		return nil
	}
	size, cause := t.historySize()
	if cause != nil {
		if err := s.setAside(t, historySizeKey, cause); err != nil {
			return err
		}
	}
	for _, entry := range remove {
		if entry.kind == bucketByEnd && t.raw(entry) != nil {
			size--
		}
		if err := t.delete(entry); err != nil {
			return err
		}
	}
	slices.SortFunc(add, func(a, b recordKey) int { return cmp.Compare(a.key, b.key) })
	for _, entry := range add {
		if entry.kind == bucketByEnd && t.raw(entry) == nil {
			size++
		}
		if err := t.bucket(entry.kind).Put([]byte(entry.key), []byte{}); err != nil {
			return err
		}
	}
	return t.put(historySizeKey, &storepb.HistorySize{Applications: size})
}

// historySize counts the keys in by-end. If its record is damaged it counts them the slow way, and says why.
func (t txn) historySize() (size int64, damage error) {
	var stored storepb.HistorySize
	if err := t.get(historySizeKey, &stored); err != nil {
		return int64(len(t.all(bucketByEnd))), err
	}
	return stored.Applications, nil
}

// ScratchDir is where to put a large temporary file: beside the state, since the usual place may be in memory.
func (s *Store) ScratchDir() string {
	if s.lock == nil { // the state is a temporary file itself
		return os.TempDir()
	}
	return filepath.Dir(s.path)
}
