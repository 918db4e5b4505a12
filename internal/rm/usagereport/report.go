package usagereport

import (
	"iter"
	"maps"
	"slices"
	"time"

	"heddle/internal/rm/core"
)

// A Source gives pages of the rows that overlap a range, in any order. A zero time is no bound.
type Source func(since, until time.Time) iter.Seq2[[]core.UsageRow, error]

// A Report is a query on what one viewer may see.
type Report struct {
	Query
	Source Source
	// Restricted says that ACLs apply to the viewer. It does not say whether they have hidden anything.
	Restricted bool
	// MergedUntil is set by reading. It is the end of the latest day or month that has counted whole, since the store no longer
	// has its hours.
	MergedUntil time.Time
}

// A Row is the usage of one group.
type Row struct {
	Keys  []string  // a value for each key
	Start time.Time // of its period, if it has one
	core.Figures
}

// windowRows is how many rows of the source make a window, unless one period has more.
const windowRows = 50_000

// Cost is about how many bytes of memory a report with these keys takes on a large cluster.
func Cost(by []Key) int {
	if countNames(by) > 1 {
		return MaxRows * groupBytes
	}
	return windowRows * groupBytes
}

// Rows gives the earliest period first, and in each the most memory first. A row is valid until the next.
// Only one window of time is in memory at once.
func (r *Report) Rows() iter.Seq2[*Row, error] {
	return func(yield func(*Row, error) bool) {
		bounds, err := r.windows()
		for i := 1; err == nil && i < len(bounds); i++ {
			sums := newTally(r.By, r.Zone)
			err = r.read(bounds[i-1], bounds[i], sums.add)
			if err != nil {
				break
			}
			for row := range sums.rows() {
				if !yield(row, nil) {
					return
				}
			}
		}
		if err != nil {
			yield(nil, err)
		}
	}
}

// ByEach groups by each key separately, in one reading, and in the order of Rows.
func (r *Report) ByEach(keys ...Key) ([][]Row, error) {
	var tallies []*tally
	for _, key := range keys {
		tallies = append(tallies, newTally([]Key{key}, r.Zone))
	}
	err := r.read(r.Since, r.Until, func(hour time.Time, row *core.UsageRow) error {
		for _, sums := range tallies {
			if err := sums.add(hour, row); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	tables := make([][]Row, len(keys))
	for i, sums := range tallies {
		for row := range sums.rows() {
			tables[i] = append(tables[i], Row{slices.Clone(row.Keys), row.Start, row.Figures})
		}
	}
	return tables, nil
}

// windows divides the range between periods, and gives the bounds in order. It reads the source to count each period's rows.
func (r *Report) windows() ([]time.Time, error) {
	periods := periodFinder{key: periodOf(r.By), zone: r.Zone}
	bounds := []time.Time{r.Since}
	if periods.key == "" || len(r.By) == 1 {
		return append(bounds, r.Until), nil
	}
	counts := map[period]int{}
	err := r.read(r.Since, r.Until, func(hour time.Time, _ *core.UsageRow) error {
		counts[periods.find(hour)]++
		return nil
	})
	size := 0
	for _, p := range slices.Sorted(maps.Keys(counts)) {
		if size > 0 && size+counts[p] > windowRows {
			bounds = append(bounds, p.start(r.Zone))
			size = 0
		}
		size += counts[p]
	}
	return append(bounds, r.Until), err
}

// read visits the selected rows that count in a window, each with the hour in which it counts.
func (r *Report) read(since, until time.Time, visit func(hour time.Time, row *core.UsageRow) error) error {
	from, to := since, until // wider, since hourOfMerged moves rows by the zone's offset
	if _, offset := since.In(r.Zone).Zone(); offset < 0 && !since.IsZero() {
		from = since.Add(time.Duration(offset) * time.Second).Truncate(time.Hour)
	}
	if _, offset := until.In(r.Zone).Zone(); offset > 0 && !until.IsZero() {
		to = until.Add(time.Duration(offset) * time.Second)
	}
	for page, err := range r.Source(from, to) {
		if err != nil {
			return err
		}
		for i := range page {
			row := &page[i]
			hour := row.Start
			var end time.Time
			if row.Span > time.Hour {
				hour, end = r.hourOfMerged(row)
			}
			if hour.Before(since) || !until.IsZero() && !hour.Before(until) || !r.Selects(row.User, row.Queue) {
				continue
			}
			if end.After(r.MergedUntil) {
				r.MergedUntil = end
			}
			if err := visit(hour, row); err != nil {
				return err
			}
		}
	}
	return nil
}

// hourOfMerged takes a day or a month of UTC for the one of the same name in the report's zone. Otherwise all of March would
// count as February's west of Greenwich. It counts in its first hour, or in that of the range if the range cuts it.
func (r *Report) hourOfMerged(row *core.UsageRow) (hour, end time.Time) {
	inZone := func(t time.Time) time.Time {
		year, month, day := t.UTC().Date()
		return startOfDay(year, month, day, r.Zone)
	}
	hour = inZone(row.Start)
	end = inZone(row.Start.Add(row.Span))
	if hour.Before(r.Since) && end.After(r.Since) {
		hour = r.Since
	}
	return hour, end
}
