package store

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"heddle/internal/pb/storepb"
	"heddle/internal/record"
	"heddle/internal/rm/core"
)

const (
	hoursPerDay = 24
	// A chunk ends once it has chunkBytes, and names are cut at longestName. Any chunk then fits in the smallest request to ZooKeeper.
	chunkBytes  = 20 << 10
	longestName = 1000
)

// chunkKey has digits, so that ZooKeeper gets new chunks before the index that names them. Those that a crash leaves over
// are overwritten by the next segments.
func chunkKey(number int64) recordKey { return recordKey{kindArchive, fmt.Sprintf("%012d", number)} }

func dayOf(hour int64) int64 { return hour - hour%hoursPerDay }

// addDays stores hourly rows, in one new segment for each day.
func (t txn) addDays(index *storepb.UsageIndex, sums rowSums) error {
	days := map[int64]rowSums{}
	for key, figures := range sums {
		day := dayOf(hourNumber(key.Start))
		if days[day] == nil {
			days[day] = rowSums{}
		}
		days[day][key] = figures
	}
	for _, day := range slices.Sorted(maps.Keys(days)) {
		if err := t.addSegment(index, &storepb.UsageSegment{StartHour: day, Hours: hoursPerDay}, days[day]); err != nil {
			return err
		}
	}
	return nil
}

// addSegment stores the chunks of a new segment, and adds it to the index, which stays in order of time.
func (t txn) addSegment(index *storepb.UsageIndex, segment *storepb.UsageSegment, sums rowSums) error {
	sums.limitNames()
	segment.FirstChunk = index.NextChunk
	var chunk storepb.UsageChunk
	size := 0
	all := encodeSeries(segment, sums)
	for i, series := range all {
		chunk.Series = append(chunk.Series, series)
		size += proto.Size(series)
		if size < chunkBytes && i < len(all)-1 {
			continue
		}
		if err := t.put(chunkKey(index.NextChunk), &chunk); err != nil {
			return err
		}
		index.NextChunk++
		segment.Chunks++
		segment.Bytes += int64(proto.Size(&chunk))
		chunk.Series = nil
		size = 0
	}
	index.Segments = append(index.Segments, segment)
	slices.SortStableFunc(index.Segments, func(a, b *storepb.UsageSegment) int { return cmp.Compare(a.StartHour, b.StartHour) })
	return nil
}

func compareOwners(a, b core.UsageKey) int {
	return cmp.Or(cmp.Compare(a.User, b.User), cmp.Compare(a.Queue, b.Queue), cmp.Compare(a.Type, b.Type))
}

func encodeSeries(segment *storepb.UsageSegment, sums rowSums) (all []*storepb.UsageSeries) {
	keys := slices.SortedFunc(maps.Keys(sums), func(a, b core.UsageKey) int { return cmp.Or(compareOwners(a, b), a.Start.Compare(b.Start)) })
	cut := func(name string) string { return name[:min(len(name), longestName)] }
	for len(keys) > 0 {
		first := keys[0]
		length := 0
		width := 0
		for ; length < len(keys) && compareOwners(keys[length], first) == 0; length++ {
			width = max(width, len(encodeFigures(sums[keys[length]])))
		}
		series := &storepb.UsageSeries{User: cut(first.User), Queue: cut(first.Queue), Type: cut(first.Type)}
		for _, key := range keys[:length] {
			series.Hours = append(series.Hours, hourNumber(key.Start)-segment.StartHour)
			figures := sums[key].Fields()
			for _, figure := range figures[:width] {
				series.Thousandths = append(series.Thousandths, int64(math.Round(*figure*1000)))
			}
		}
		all = append(all, series)
		keys = keys[length:]
	}
	return all
}

// readChunk appends the rows of a segment's nth chunk. A damaged chunk is logged, and has none.
func (s *Store) readChunk(segment *storepb.UsageSegment, n int64, rows []core.UsageRow) ([]core.UsageRow, error) {
	rk := chunkKey(segment.FirstChunk + n)
	var chunk storepb.UsageChunk
	var cause, err error
	if s.db.shared != nil {
		var sealed []byte
		sealed, err = s.db.shared.Read(rk.sharedKey())
		cause = rk.unseal(sealed, &chunk)
	} else {
		err = s.db.view(func(t txn) error {
			cause = t.get(rk, &chunk)
			s.db.noteRead(t, chunkBytes)
			return nil
		})
	}
	if err == nil && errors.Is(cause, record.ErrMissing) {
		err = s.checkStillIndexed(segment)
	}
	switch {
	case err != nil:
		return rows, err
	case cause != nil:
		s.logDamagedUsage(rk, cause)
		return rows, nil
	}
	return appendRows(rows, segment, &chunk), nil
}

// checkStillIndexed tells a chunk that has been lost from one that compaction has deleted under a slow reader.
func (s *Store) checkStillIndexed(segment *storepb.UsageSegment) error {
	return s.db.view(func(t txn) error {
		index, err := t.usageIndex()
		if err == nil && !slices.ContainsFunc(index.Segments, func(other *storepb.UsageSegment) bool { return proto.Equal(other, segment) }) {
			return errors.New("it has been compacted during this read; try again")
		}
		return err
	})
}

func appendRows(rows []core.UsageRow, segment *storepb.UsageSegment, chunk *storepb.UsageChunk) []core.UsageRow {
	span := time.Hour
	if segment.Merged {
		span = time.Duration(segment.Hours) * time.Hour
	}
	for _, series := range chunk.Series {
		width := len(series.Thousandths) / max(len(series.Hours), 1)
		for i, hour := range series.Hours {
			key := core.UsageKey{Start: hourAt(segment.StartHour + hour), Span: span, User: series.User, Queue: series.Queue, Type: series.Type}
			rows = append(rows, core.UsageRow{UsageKey: key})
			figures := rows[len(rows)-1].Fields()
			for j := range min(width, len(figures)) {
				*figures[j] = float64(series.Thousandths[i*width+j]) / 1000
			}
		}
	}
	return rows
}
