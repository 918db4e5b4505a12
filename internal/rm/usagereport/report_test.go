package usagereport

import (
	"encoding/csv"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"heddle/internal/rm/core"
)

var march = time.Date(2027, 3, 1, 0, 0, 0, 0, time.UTC)

func row(hour int, user, queue string, memorySeconds float64) core.UsageRow {
	return core.UsageRow{
		UsageKey: core.UsageKey{Start: march.Add(time.Duration(hour) * time.Hour), Span: time.Hour, User: user, Queue: queue, Type: "SPARK"},
		Figures:  core.Figures{Allocated: core.ResourceTime{MemorySeconds: memorySeconds}},
	}
}

func reportOn(t *testing.T, query string, rows []core.UsageRow) *Report {
	t.Helper()
	q, err := parse(query)
	if err != nil {
		t.Fatal(err)
	}
	return &Report{Query: q, Source: func(since, until time.Time) iter.Seq2[[]core.UsageRow, error] {
		return func(yield func([]core.UsageRow, error) bool) {
			for i := range slices.Backward(rows) {
				overlaps := rows[i].Start.Add(rows[i].Span).After(since) && (until.IsZero() || rows[i].Start.Before(until))
				if overlaps && !yield(rows[i:i+1], nil) {
					return
				}
			}
		}
	}}
}

func lines(t *testing.T, r *Report) (lines []string) {
	t.Helper()
	for row, err := range r.Rows() {
		if err != nil {
			t.Fatal(err)
		}
		lines = append(lines, fmt.Sprint(strings.Join(row.Keys, " "), " ", row.Allocated.MemorySeconds))
	}
	return lines
}

func TestGrouping(t *testing.T) {
	rows := []core.UsageRow{
		row(-1, "ann", "root.prod.etl", 1), row(0, "ann", "root.prod.etl", 2), row(0, "ann", "root.prod.etl", 4),
		row(0, "bob", "root.adhoc", 8), row(23, "bob", "root.prod.web", 16), row(24, "ann", "root.adhoc", 32),
	}
	for query, want := range map[string]string{
		"":                                  "ann 39; bob 24",
		"by=type":                           "SPARK 63",
		"by=queue,user":                     "root.adhoc ann 32; root.prod.web bob 16; root.adhoc bob 8; root.prod.etl ann 7",
		"by=user&by=day":                    "ann 2027-02-28 1; bob 2027-03-01 24; ann 2027-03-01 6; ann 2027-03-02 32",
		"by=day&zone=Europe/Berlin":         "2027-03-01 15; 2027-03-02 48",
		"by=month&zone=America/New_York":    "2027-02 15; 2027-03 48",
		"by=hour&user=bob&zone=Asia/Tokyo":  "2027-03-01T09:00:00+09:00 8; 2027-03-02T08:00:00+09:00 16",
		"queue=prod":                        "bob 16; ann 7",
		"since=2027-03-01&until=2027-03-02": "bob 24; ann 6",
	} {
		if got := strings.Join(lines(t, reportOn(t, query, rows)), "; "); got != want {
			t.Errorf("%q gives %s; want %s", query, got, want)
		}
	}
}

func TestAMergedMonthKeepsItsName(t *testing.T) {
	month := row(0, "ann", "root.a", 5)
	month.Span = 31 * 24 * time.Hour
	for query, want := range map[string]string{
		"by=month&zone=America/New_York":               "2027-03 5",
		"by=month&zone=America/New_York&until=2027-03": "",
		"by=day&zone=Asia/Tokyo&until=2027-03-01T1:00": "2027-03-01 5",
		"by=day&since=2027-03-15":                      "2027-03-15 5",
	} {
		r := reportOn(t, query, []core.UsageRow{month})
		got := strings.Join(lines(t, r), "; ")
		if warns := r.MergedUntil.Format(time.DateOnly) == "2027-04-01"; got != want || warns != (want != "") {
			t.Errorf("%q gives %q, merged until %v; want %q", query, got, r.MergedUntil, want)
		}
	}
}

func TestAMergedDayCountsInARangeThatBeginsOnItsEvening(t *testing.T) {
	day := row(0, "ann", "root.a", 5)
	day.Span = 24 * time.Hour
	got := lines(t, reportOn(t, "by=day&zone=America/New_York&since=2027-03-01T22:00", []core.UsageRow{day}))
	if !slices.Equal(got, []string{"2027-03-01 5"}) {
		t.Errorf("got %q", got)
	}
}

func TestALongReportIsReadInWindows(t *testing.T) {
	const users, hours = 1000, 5 * 24
	var rows []core.UsageRow
	for i := range users * hours {
		rows = append(rows, row(i/users, strconv.Itoa(i%users), "root.a", 1))
	}
	r := reportOn(t, "by=day,user", rows)
	if bounds, _ := r.windows(); len(bounds) != 4 {
		t.Errorf("the windows are bounded by %v; want three windows", bounds)
	}
	got := lines(t, r)
	whole := !slices.ContainsFunc(got, func(line string) bool { return !strings.HasSuffix(line, " 24") })
	if len(got) != 5*users || !whole || !slices.IsSorted(got) {
		t.Errorf("got %d rows, each a whole day: %t, in order: %t", len(got), whole, slices.IsSorted(got))
	}
}

func TestTooManyRowsAreRefused(t *testing.T) {
	var rows []core.UsageRow
	for i := range MaxRows + 1 {
		rows = append(rows, row(0, strconv.Itoa(i%1000), strconv.Itoa(i/1000), 1))
	}
	var out strings.Builder
	r := reportOn(t, "by=user,queue", rows)
	if err := WriteCSV(&out, r.By, r.Rows()); err == nil || !strings.Contains(err.Error(), "more than 250000 rows") || out.Len() > 0 {
		t.Errorf("got %v, and %d bytes", err, out.Len())
	}
}

func TestAFailedReadFailsTheReport(t *testing.T) {
	damaged := errors.New("damaged")
	for _, query := range []string{"by=user", "by=user,day"} {
		r := reportOn(t, query, nil)
		r.Source = func(_, _ time.Time) iter.Seq2[[]core.UsageRow, error] {
			return func(yield func([]core.UsageRow, error) bool) { yield(nil, damaged) }
		}
		if err := WriteCSV(new(strings.Builder), r.By, r.Rows()); !errors.Is(err, damaged) {
			t.Errorf("%s gives %v", query, err)
		}
	}
}

func TestNamesStayTextInASpreadsheet(t *testing.T) {
	for name, want := range map[string]string{
		"ann": "ann", "_svc": "_svc", "zoë, \"z\"": "zoë, \"z\"", "mark2": "mark2", "may": "may", "": "",
		"=1+1": "'=1+1", "+1": "'+1", "-1": "'-1", "@SUM(A1)": "'@SUM(A1)", " =1": "' =1", "＝1": "'＝1", "'a": "''a",
		"007": "'007", "1e5": "'1e5", "TRUE": "'TRUE", "sept2": "'sept2", "a;=1": "a;'=1", "\t=1": "'\t'=1", "a\n=1": "a\n'=1",
	} {
		var out strings.Builder
		r := reportOn(t, "by=user,day", []core.UsageRow{row(0, name, "root.a", 1.6)})
		if err := WriteCSV(&out, r.By, r.Rows()); err != nil {
			t.Fatal(err)
		}
		got, err := csv.NewReader(strings.NewReader(out.String())).ReadAll()
		if err != nil || got[0][2] != "memorySeconds" || !slices.Equal(got[1][:3], []string{want, "2027-03-01", "2"}) {
			t.Errorf("%q gives %q, %v; want %q", name, got, err, want)
		}
	}
}

func TestHours(t *testing.T) {
	for seconds, want := range map[float64]string{0: "0", 1: "<0.001", 36: "0.010", 5400: "1.50", 45_000: "12.5", 3.6e9: "1000000"} {
		if got := Hours(seconds); got != want {
			t.Errorf("%v seconds are %s hours; want %s", seconds, got, want)
		}
	}
}
