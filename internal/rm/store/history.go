package store

import (
	"bytes"
	"iter"
	"slices"

	"google.golang.org/protobuf/proto"

	"heddle/internal/pb/storepb"
	"heddle/internal/rm/core"
	"heddle/internal/yarn"
)

// A listing reads one page in each transaction, and none is open while the caller runs: a slow one would keep freed pages
// from reuse, and stall the writer when the file grows. A page ends at whichever of these it reaches first.
const (
	pageApps  = core.PageSize
	pageBytes = 256 << 10
)

// Ended finds an ended application, or gives nil.
func (s *Store) Ended(id yarn.AppID) (app *core.EndedApp, err error) {
	err = s.db.view(func(t txn) error {
		rk := appRecordKey(kindEnded, id)
		var body *storepb.EndedApp
		err := s.readEnded(t, rk, t.raw(rk), func(encoded []byte) error {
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
func (s *Store) readEnded(t txn, rk recordKey, sealed []byte, decode func(body []byte) error) error {
	if sealed == nil {
		return nil
	}
	defer s.db.noteRead(t, len(sealed))
	body, err := format.Body(string(rk.kind)+rk.key, sealed)
	if err == nil {
		err = decode(body)
	}
	if err != nil {
		_, known := s.damagedEnded.LoadOrStore(rk, nil)
		if !known {
			s.logDamage(rk, err)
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
		q := newQuery(filter)
		limit := aboveAll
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

// readPage reads one page of the applications below limit. It also gives the limit for the next page,
// which is nil after the last.
func (s *Store) readPage(t txn, q query, limit []byte, page []core.EndedApp) (_ []core.EndedApp, next []byte) {
	var seen, size int
	for key, sealed := range q.records(t, limit) {
		rk := recordKey{kindEnded, string(key)}
		var app core.EndedApp
		err := s.readEnded(t, rk, sealed, func(body []byte) error { return s.fastDecodeEnded(rk.app(), body, &app) })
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
		rk := appRecordKey(kindEnded, app.Report.ID)
		body := s.encodeEnded(app)
		earlier, err := s.storedIndexEntries(t, rk)
		if err != nil {
			return err
		}
		if entries := indexEntries(rk, body); !slices.Equal(entries, earlier) {
			add = append(add, entries...)
			remove = append(remove, earlier...)
		}
		if err := t.put(rk, body); err != nil {
			return err
		}
	}
	return s.reindex(t, remove, add)
}
