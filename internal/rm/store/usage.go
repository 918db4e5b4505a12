package store

import (
	"errors"
	"iter"
	"slices"
	"sync"
	"time"

	"heddle/internal/pb/storepb"
	"heddle/internal/record"
	"heddle/internal/rm/core"
	"heddle/internal/yarn"
)

// Usage is stored as in a log-structured merge tree. Each commit appends its charges to a journal (usage_journal.go). Now and
// then the journal is folded into segments, which never change, and which one record indexes (usage_segments.go). Compaction
// merges segments, and keeps them within their limits of age and size (usage_compaction.go). None of it stays in memory, and
// a start reads no segment.

// Usage yields the rows that start at or after since, and before until unless that is zero. A row of a day or a month that
// includes since is among them too. They come in no order, and a key may come more than once. A page is valid only until the
// next, and no transaction is open while the caller has it.
//
// unsaved, unless it is nil, gives what the store does not have yet. The writes that it names should be durable when it returns.
func (s *Store) Usage(since, until time.Time, unsaved func() core.UnsavedUsage) iter.Seq2[[]core.UsageRow, error] {
	outside := func(row core.UsageRow) bool {
		lastHour := row.Start.Add(row.Span - time.Hour)
		return lastHour.Before(since) || !until.IsZero() && !row.Start.Before(until)
	}
	return func(yield func([]core.UsageRow, error) bool) {
		fail := func(err error) { yield(nil, yarn.ErrInternal.Errorf("cannot read the usage in %s: %v", s.path, err)) }
		index, page, err := s.recentUsage(unsaved)
		if err != nil {
			fail(err)
			return
		}
		if !yield(slices.DeleteFunc(page, outside), nil) {
			return
		}
		for _, segment := range slices.Backward(index.Segments) { // the latest are the likeliest to be replaced meanwhile
			if !hourAt(segment.StartHour+segment.Hours).After(since) || !until.IsZero() && !hourAt(segment.StartHour).Before(until) {
				continue
			}
			for n := range segment.Chunks {
				page, err = s.readChunk(segment, n, page[:0])
				if err != nil {
					fail(err)
					return
				}
				if !yield(slices.DeleteFunc(page, outside), nil) {
					return
				}
			}
		}
	}
}

// recentUsage gives the index, and the rows that none of its segments has.
func (s *Store) recentUsage(unsaved func() core.UnsavedUsage) (index *storepb.UsageIndex, rows []core.UsageRow, err error) {
	end := s.usageReads.begin()
	defer end()
	var live core.UnsavedUsage
	if unsaved != nil {
		live = unsaved()
	}
	sums := rowSums{}
	sums.addAll(live.Rows)
	err = s.db.view(func(t txn) (err error) {
		index, err = t.usageIndex()
		if err != nil {
			return err
		}
		for key, app := range s.journal(t, index) {
			lastWrite, isLive := live.LastWrites[chargedApp(app)]
			if !isLive || key < journalKey(s.epoch, 0).key || app.Write <= lastWrite {
				sums.addCharges(app)
			}
		}
		return nil
	})
	return index, sums.rows(), err
}

// usageReads are the reads that are comparing the journal with the core. What is written meanwhile may repeat what they
// have from the core, so it must stay in the journal, where they can tell.
type usageReads struct {
	mu      sync.Mutex
	written uint64   // the last write that is durable
	began   []uint64 // written, as each read began
}

func (u *usageReads) noteWritten(write uint64) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.written = write
}

func (u *usageReads) begin() (end func()) {
	u.mu.Lock()
	defer u.mu.Unlock()
	written := u.written
	u.began = append(u.began, written)
	return func() {
		u.mu.Lock()
		defer u.mu.Unlock()
		i := slices.Index(u.began, written)
		u.began = slices.Delete(u.began, i, i+1)
	}
}

// lastFoldable is the last write that may leave the journal.
func (u *usageReads) lastFoldable() uint64 {
	u.mu.Lock()
	defer u.mu.Unlock()
	if len(u.began) > 0 {
		return u.began[0]
	}
	return u.written
}

// AddUsage stores hourly rows that come from no application, for benchmarks and tests. Run must not be running.
func (s *Store) AddUsage(rows []core.UsageRow) error {
	sums := rowSums{}
	sums.addAll(rows)
	return s.update(func(t txn) error {
		index, err := t.usageIndex()
		if err != nil {
			return err
		}
		return errors.Join(t.addDays(index, sums), t.putUsageIndex(index))
	})
}

// Without the index no segment could be found, so it is kept twice.
var usageIndexKeys = []recordKey{{kindMeta, "usage"}, {kindMeta, "usage-copy"}}

// usageIndex is empty until the first fold.
func (t txn) usageIndex() (index *storepb.UsageIndex, err error) {
	for _, rk := range usageIndexKeys {
		index = new(storepb.UsageIndex)
		cause := t.get(rk, index)
		if cause == nil {
			return index, nil
		}
		if !errors.Is(cause, record.ErrMissing) {
			err = cause
		}
	}
	return index, err
}

func (t txn) putUsageIndex(index *storepb.UsageIndex) error {
	return errors.Join(t.put(usageIndexKeys[0], index), t.put(usageIndexKeys[1], index))
}

// startUsage is the part of a start that concerns usage. It sets damaged records aside, and completes the last commit.
func (s *Store) startUsage(t txn, apps []core.StoredApp) error {
	for _, rk := range usageIndexKeys {
		if cause := t.get(rk, new(storepb.UsageIndex)); cause != nil && !errors.Is(cause, record.ErrMissing) {
			if err := s.setAside(t, rk, cause); err != nil {
				return err
			}
		}
	}
	if s.db.shared == nil { // a commit to the file is atomic
		return nil
	}
	return s.catchUpWithJournal(t, apps)
}

// rowSums adds up rows by their keys.
type rowSums map[core.UsageKey]*core.Figures

func (r rowSums) add(row *core.UsageRow) {
	if sum := r[row.UsageKey]; sum != nil {
		sum.Add(&row.Figures)
	} else {
		r[row.UsageKey] = new(row.Figures)
	}
}

func (r rowSums) addAll(rows []core.UsageRow) {
	for i := range rows {
		r.add(&rows[i])
	}
}

func (r rowSums) rows() []core.UsageRow {
	rows := make([]core.UsageRow, 0, len(r))
	for key, figures := range r {
		rows = append(rows, core.UsageRow{UsageKey: key, Figures: *figures})
	}
	return rows
}

func hourNumber(t time.Time) int64  { return t.Unix() / 3600 }
func hourAt(number int64) time.Time { return time.Unix(number*3600, 0).UTC() }

func encodeFigures(f *core.Figures) []float64 {
	values := make([]float64, 0, core.FigureCount)
	length := 0
	for i, figure := range f.Fields() {
		values = append(values, *figure)
		if *figure != 0 {
			length = i + 1
		}
	}
	return values[:length]
}

func decodeFigures(values []float64) (f core.Figures) {
	fields := f.Fields()
	for i := range min(len(values), len(fields)) {
		*fields[i] = values[i]
	}
	return f
}
