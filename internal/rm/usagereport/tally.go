package usagereport

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"heddle/internal/rm/core"
)

const (
	// MaxRows bounds the rows of one period, or of a report without periods.
	MaxRows = 250_000
	// groupBytes is what a row takes while it is added up and sorted.
	groupBytes = 180
)

// A period is named by its start, in hours since 1970.
type period int32

func (p period) start(zone *time.Location) time.Time { return time.Unix(int64(p)*3600, 0).In(zone) }

// A periodFinder remembers its last answer, since most rows are in the period of the one before.
type periodFinder struct {
	key        Key
	zone       *time.Location
	start, end time.Time
}

func (f *periodFinder) find(hour time.Time) period {
	if hour.Before(f.start) || !hour.Before(f.end) {
		f.start, f.end = f.key.Bounds(hour.In(f.zone))
	}
	return period(f.start.Unix() / 3600)
}

// A group is the values of a row's keys. Its names are indexes in tally.names, in the order of the keys.
type group struct {
	period period
	names  [3]int32
}

// A tally adds up usage by group.
type tally struct {
	by      []Key
	periods periodFinder
	sums    map[group]*core.Figures
	names   []string
	indexes map[string]int32 // in names
}

func newTally(by []Key, zone *time.Location) *tally {
	return &tally{
		by: by, periods: periodFinder{key: periodOf(by), zone: zone}, sums: map[group]*core.Figures{}, indexes: map[string]int32{},
	}
}

func (t *tally) add(hour time.Time, row *core.UsageRow) error {
	var g group
	names := g.names[:0]
	for _, key := range t.by {
		switch key {
		case User:
			names = append(names, t.index(row.User))
		case Queue:
			names = append(names, t.index(row.Queue))
		case Type:
			names = append(names, t.index(row.Type))
		default:
			g.period = t.periods.find(hour)
		}
	}
	sum := t.sums[g]
	if sum == nil {
		if len(t.sums) == MaxRows {
			return fmt.Errorf("the report has more than %d rows for one period; group by fewer keys or a shorter period, "+
				"or choose some users or queues", MaxRows)
		}
		sum = new(core.Figures)
		t.sums[g] = sum
	}
	sum.Add(&row.Figures)
	return nil
}

func (t *tally) index(name string) int32 {
	i, known := t.indexes[name]
	if !known {
		i = int32(len(t.names))
		name = strings.Clone(name) // it may be a part of a long string of the source's
		t.names = append(t.names, name)
		t.indexes[name] = i
	}
	return i
}

// rows gives the sums in the order of Report.Rows.
func (t *tally) rows() iter.Seq[*Row] {
	type entry struct {
		group
		sum *core.Figures
	}
	entries := make([]entry, 0, len(t.sums))
	for g, sum := range t.sums {
		entries = append(entries, entry{g, sum})
	}
	slices.SortFunc(entries, func(a, b entry) int {
		order := cmp.Or(cmp.Compare(a.period, b.period), cmp.Compare(b.sum.Allocated.MemorySeconds, a.sum.Allocated.MemorySeconds))
		if order != 0 {
			return order
		}
		return slices.CompareFunc(a.names[:], b.names[:], func(x, y int32) int { return strings.Compare(t.names[x], t.names[y]) })
	})
	return func(yield func(*Row) bool) {
		row := Row{Keys: make([]string, len(t.by))}
		for n, e := range entries {
			row.Figures = *e.sum
			names := e.names[:]
			for i, key := range t.by {
				switch {
				case !key.IsPeriod():
					row.Keys[i] = t.names[names[0]]
					names = names[1:]
				case n == 0 || e.period != entries[n-1].period:
					row.Start = e.period.start(t.periods.zone)
					row.Keys[i] = key.label(row.Start)
				}
			}
			if !yield(&row) {
				return
			}
		}
	}
}
