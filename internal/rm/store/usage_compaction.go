package store

import (
	"errors"
	"slices"
	"time"

	"heddle/internal/pb/storepb"
	"heddle/internal/rm/core"
)

const (
	// The journal is folded every foldInterval, and sooner once it has the charges of foldCharges writes. That bounds what a
	// takeover reads of it.
	foldInterval = 10 * time.Minute
	foldCharges  = 2000

	// A day's small segments are merged once there are mergeCount of them, and when the day is over. Medium ones are merged
	// once there are mediumCount. Large ones are left alone, which bounds the memory and the time of a merge.
	mergeCount  = 12
	mediumCount = 4
	smallBytes  = 512 << 10
	largeBytes  = 2 << 20

	// One day's usage is deleted for its age in each expiryInterval at most, so that a clock that is far ahead costs little.
	expiryInterval = time.Hour

	keepReplaced = 5 * time.Minute
)

// compactUsage takes one step of compaction if one is due, and says how long to wait for the next.
func (w *writer) compactUsage() time.Duration {
	now := time.Now()
	// A commit that has failed will be written again under its key, which must not have been folded by then.
	if w.outage != nil || w.fatal != nil {
		return pruneInterval
	}
	var err error
	switch {
	case w.journaled >= foldCharges || !now.Before(w.nextFold):
		err = w.foldJournal(now)
	case w.compacting:
		w.compacting, err = w.compactSegments(now)
		if w.compacting && err == nil {
			return 0
		}
	}
	if err == nil {
		return pruneInterval
	}
	w.compacting = false
	if w.db.shared != nil { // ZooKeeper may have an index that the copy lacks
		w.fail(err)
	} else {
		w.log.Error("cannot compact the records of usage", "file", w.path, "cause", err)
	}
	return pruneInterval
}

// foldJournal moves the journal's charges into new segments.
func (w *writer) foldJournal(now time.Time) error {
	end := journalKey(w.epoch, w.usageReads.lastFoldable()+1).key
	w.journaled = 0
	w.nextFold = now.Add(foldInterval)
	w.compacting = true

	var index *storepb.UsageIndex
	var folded []recordKey
	sums := rowSums{}
	err := w.db.view(func(t txn) (err error) {
		index, err = t.usageIndex()
		if err != nil {
			return err
		}
		for key, app := range w.journal(t, index) {
			if key >= end {
				break
			}
			sums.addCharges(app)
		}
		for _, r := range t.all(kindUsageJournal) {
			if r.key < end {
				folded = append(folded, r.recordKey)
			}
		}
		return nil
	})
	if err != nil || len(folded) == 0 {
		return err
	}
	index.FoldedThrough = max(index.FoldedThrough, folded[len(folded)-1].key)
	if err := w.update(func(t txn) error { return errors.Join(t.addDays(index, sums), t.putUsageIndex(index)) }); err != nil {
		return err
	}
	return w.deleteRecords(folded) // in a commit of its own, so that ZooKeeper has the index first
}

func (w *writer) deleteRecords(keys []recordKey) error {
	return w.update(func(t txn) error {
		for _, rk := range keys {
			if err := t.delete(rk); err != nil {
				return err
			}
		}
		return nil
	})
}

// compactSegments makes one change to the segments, if any is due.
func (w *writer) compactSegments(now time.Time) (changed bool, err error) {
	var index *storepb.UsageIndex
	err = w.db.view(func(t txn) (err error) {
		index, err = t.usageIndex()
		return err
	})
	if err != nil {
		return false, err
	}
	if len(index.Replaced) > 0 && now.Sub(time.UnixMilli(index.Replaced[0].ReplacedAt)).Abs() >= keepReplaced {
		return true, w.deleteReplaced(index)
	}
	if expired := firstExpired(index.Segments, w.settings.UsageMaxAge, now); len(expired) > 0 && !now.Before(w.nextExpiry) {
		w.nextExpiry = now.Add(expiryInterval)
		return true, w.replaceSegments(index, compaction{inputs: expired}, now)
	}
	c := planCompaction(index.Segments, w.settings, now)
	if len(c.inputs) == 0 {
		return false, nil
	}
	if c.overSize {
		w.log.Error("the usage does not fit in its size limit even by the month, so its oldest part is deleted; raise the limit",
			"from", hourAt(c.inputs[0].StartHour), "setting", keyUsageMaxSize)
	}
	return true, w.replaceSegments(index, c, now)
}

// deleteReplaced deletes the segment that was replaced first. The index forgets it in the same commit, which ZooKeeper gets last.
func (w *writer) deleteReplaced(index *storepb.UsageIndex) error {
	segment := index.Replaced[0]
	index.Replaced = index.Replaced[1:]
	return w.update(func(t txn) error {
		for n := range segment.Chunks {
			if err := t.delete(chunkKey(segment.FirstChunk + n)); err != nil {
				return err
			}
		}
		return t.putUsageIndex(index)
	})
}

func (w *writer) replaceSegments(index *storepb.UsageIndex, c compaction, now time.Time) (err error) {
	sums := rowSums{}
	if c.output != nil {
		sums, err = w.mergedRows(c)
	}
	if err != nil {
		return err
	}
	index.Segments = slices.DeleteFunc(index.Segments, func(s *storepb.UsageSegment) bool { return slices.Contains(c.inputs, s) })
	for _, segment := range c.inputs {
		segment.ReplacedAt = now.UnixMilli()
		index.Replaced = append(index.Replaced, segment)
	}
	return w.update(func(t txn) error {
		if len(sums) > 0 {
			if err := t.addSegment(index, c.output, sums); err != nil {
				return err
			}
		}
		return t.putUsageIndex(index)
	})
}

func (s *Store) mergedRows(c compaction) (sums rowSums, err error) {
	sums = rowSums{}
	var rows []core.UsageRow
	for _, segment := range c.inputs {
		for n := range segment.Chunks {
			rows, err = s.readChunk(segment, n, rows[:0])
			if err != nil {
				return nil, err
			}
			for i := range rows {
				if c.output.Merged {
					rows[i].Start = hourAt(c.output.StartHour)
					rows[i].Span = time.Duration(c.output.Hours) * time.Hour
				}
				sums.add(&rows[i])
			}
		}
	}
	return sums, nil
}

// A compaction replaces segments by one, or deletes them if there is no output.
type compaction struct {
	inputs   []*storepb.UsageSegment
	output   *storepb.UsageSegment
	overSize bool // they are deleted before their time
}

func segmentsHaving(segments []*storepb.UsageSegment, wanted func(*storepb.UsageSegment) bool) []*storepb.UsageSegment {
	return slices.DeleteFunc(slices.Clone(segments), func(s *storepb.UsageSegment) bool { return !wanted(s) })
}

// firstExpired gives the segments of the earliest day or month that is too old.
func firstExpired(segments []*storepb.UsageSegment, maxAge time.Duration, now time.Time) []*storepb.UsageSegment {
	expired := segmentsHaving(segments, func(s *storepb.UsageSegment) bool {
		return maxAge > 0 && now.Sub(hourAt(s.StartHour+s.Hours)) >= maxAge
	})
	return segmentsHaving(expired, func(s *storepb.UsageSegment) bool { return s.StartHour == expired[0].StartHour })
}

// planCompaction chooses the next step. It has no inputs if there is none. The segments are in order of time.
func planCompaction(segments []*storepb.UsageSegment, settings Settings, now time.Time) compaction {
	today := dayOf(hourNumber(now))
	small := map[int64][]*storepb.UsageSegment{}
	medium := map[int64][]*storepb.UsageSegment{}
	var size int64
	for _, s := range segments {
		size += s.Bytes
		switch {
		case s.Merged:
		case s.Bytes < smallBytes:
			small[s.StartHour] = append(small[s.StartHour], s)
		case s.Bytes < largeBytes:
			medium[s.StartHour] = append(medium[s.StartHour], s)
		}
	}
	for _, s := range segments {
		if day := small[s.StartHour]; len(day) >= mergeCount || len(day) > 1 && s.StartHour < today {
			return compaction{inputs: day[:min(len(day), mergeCount)], output: &storepb.UsageSegment{StartHour: s.StartHour, Hours: hoursPerDay}}
		}
		if day := medium[s.StartHour]; len(day) >= mediumCount {
			return compaction{inputs: day[:mediumCount], output: &storepb.UsageSegment{StartHour: s.StartHour, Hours: hoursPerDay}}
		}
	}
	if settings.UsageMaxBytes == 0 || size <= settings.UsageMaxBytes {
		return compaction{}
	}

	// Space is saved by giving up detail, oldest first: hours become days, and when no hours are left, days become months.
	merge := func(start, end int64) compaction {
		inputs := segmentsHaving(segments, func(s *storepb.UsageSegment) bool { return s.StartHour >= start && s.StartHour+s.Hours <= end })
		return compaction{inputs: inputs, output: &storepb.UsageSegment{StartHour: start, Hours: end - start, Merged: true}}
	}
	for _, s := range segments {
		if !s.Merged && s.StartHour < today {
			return merge(s.StartHour, s.StartHour+hoursPerDay)
		}
	}
	for _, s := range segments {
		year, month, _ := hourAt(s.StartHour).Date()
		start := time.Date(year, month, 1, 0, 0, 0, 0, time.UTC)
		if end := hourNumber(start.AddDate(0, 1, 0)); s.Hours == hoursPerDay && end <= today {
			return merge(hourNumber(start), end)
		}
	}
	return compaction{inputs: []*storepb.UsageSegment{segments[0]}, overSize: true}
}
