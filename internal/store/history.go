package store

import (
	"bytes"
	"cmp"
	"errors"
	"iter"
	"slices"

	"heddle/internal/core"
	"heddle/internal/pb/storepb"
	"heddle/internal/store/record"
	"heddle/internal/yarn"
)

// listPage is how many applications a listing reads in one transaction. None is open while the caller runs:
// a slow one would keep freed pages from reuse, and stall the writer when the file grows.
const listPage = 64

// Ended finds an ended application, or gives nil.
func (s *Store) Ended(id yarn.AppID) (app *core.EndedApp, err error) {
	err = s.db.view(func(t txn) error {
		body, err := s.readEnded(t, appPlace(kindEnded, id))
		if body != nil {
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

func (s *Store) readEnded(t txn, p place) (*storepb.EndedApp, error) {
	var app storepb.EndedApp
	switch err := t.get(p, &app); {
	case errors.Is(err, record.ErrMissing):
		return nil, nil
	case err != nil:
		if _, known := s.damagedEnded.LoadOrStore(p, nil); !known {
			s.logDamage(p, err)
		}
		return nil, err
	}
	return &app, nil
}

// ListEnded yields ended applications, highest id first. It narrows them by the filter's tags, users, states and
// types; the caller applies the whole filter, and the limit. A damaged record is logged and left out.
func (s *Store) ListEnded(filter yarn.AppFilter) iter.Seq2[*core.EndedApp, error] {
	return s.listEnded(filter, aboveAll)
}

// ListEndedBefore is ListEnded for the applications with lower ids than the given one.
func (s *Store) ListEndedBefore(filter yarn.AppFilter, id yarn.AppID) iter.Seq2[*core.EndedApp, error] {
	return s.listEnded(filter, []byte(appPlace(kindEnded, id).key))
}

func (s *Store) listEnded(filter yarn.AppFilter, below []byte) iter.Seq2[*core.EndedApp, error] {
	return func(yield func(*core.EndedApp, error) bool) {
		if len(filter.States) > 0 && !slices.ContainsFunc(filter.States, yarn.AppState.Ended) {
			return
		}
		q := newQuery(filter)
		for limit := below; limit != nil; {
			var page []*core.EndedApp
			err := s.db.view(func(t txn) error {
				page, limit = s.readPage(t, q, limit)
				return nil
			})
			if err != nil {
				yield(nil, yarn.ErrInternal.Errorf("cannot list the ended applications in %s: %v", s.path, err))
				return
			}
			for _, app := range page {
				if !yield(app, nil) {
					return
				}
			}
		}
	}
}

// readPage also gives the limit for the next page, which is nil after the last.
func (s *Store) readPage(t txn, q query, limit []byte) (page []*core.EndedApp, next []byte) {
	for range listPage {
		if limit = q.before(t, limit); limit == nil {
			break
		}
		p := place{kindEnded, string(limit)}
		if body, _ := s.readEnded(t, p); body != nil {
			page = append(page, s.decodeEnded(p.app(), body))
		}
	}
	return page, bytes.Clone(limit)
}

// putEnded stores applications and indexes them. A second write of one mostly leaves the indexes untouched.
func (s *Store) putEnded(t txn, apps []*core.EndedApp) error {
	var add, remove []place
	for _, app := range apps {
		p, body := appPlace(kindEnded, app.Report.ID), s.encodeEnded(app)
		earlier, err := s.entriesOf(t, p)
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

// entriesOf gives the index entries of a stored application. It sets a damaged one aside, and gives none.
func (s *Store) entriesOf(t txn, p place) ([]place, error) {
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
func (s *Store) reindex(t txn, remove, add []place) error {
	if len(remove) == 0 && len(add) == 0 {
		return nil
	}
	size, cause := t.historySize()
	if cause != nil {
		if err := s.setAside(t, historySizePlace, cause); err != nil {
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
	slices.SortFunc(add, func(a, b place) int { return cmp.Compare(a.key, b.key) })
	for _, entry := range add {
		if entry.kind == bucketByEnd && t.raw(entry) == nil {
			size++
		}
		if err := t.bucket(entry.kind).Put([]byte(entry.key), []byte{}); err != nil {
			return err
		}
	}
	return t.put(historySizePlace, &storepb.HistorySize{Applications: size})
}

// historySize counts the keys in by-end. If its record is damaged it counts them the slow way, and says why.
func (t txn) historySize() (size int64, damage error) {
	var stored storepb.HistorySize
	if err := t.get(historySizePlace, &stored); err != nil {
		return int64(len(t.all(bucketByEnd))), err
	}
	return stored.Applications, nil
}
