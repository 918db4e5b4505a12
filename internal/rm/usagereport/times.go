package usagereport

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// MinuteLayout is how reports show a time to people. ParseTime reads it.
const MinuteLayout = "2006-01-02 15:04"

var (
	dateLayouts = []string{"2006-1-2", "2006/1/2", "20060102", "2006-1"}
	timeLayouts = []string{"2006-1-2 15:04", "2006-1-2 15:04:05", "2006-1-2 15:04Z07:00", "2006-1-2 15:04:05Z07:00", "2006-1-2 15:04:05Z0700"}

	errNoTime = errors.New("write a date such as 2027-01-31, a time such as 2027-01-31T14:00, or how long ago, such as 12h or 7d")
)

// parseRange widens a range to the whole hours that it touches, since accounting counts by the hour.
func parseRange(sinceText, untilText string, now time.Time) (since, until time.Time, err error) {
	since, sinceErr := parseBound("since", sinceText, now)
	until, untilErr := parseBound("until", untilText, now)
	switch {
	case sinceErr != nil || untilErr != nil:
		return since, until, errors.Join(sinceErr, untilErr)
	case !until.IsZero() && since.Equal(until):
		return since, until, fmt.Errorf(
			"the range is empty, as since and until are both %s; a date means its start, so for one day give the next as until",
			since.Format(MinuteLayout))
	case !until.IsZero() && since.After(until):
		return since, until, fmt.Errorf("the range is empty, as since (%s) is after until (%s)",
			since.Format(MinuteLayout), until.Format(MinuteLayout))
	case since.Truncate(time.Hour).After(now):
		return since, until, fmt.Errorf("since (%s) is in the future; it is now %s", since.Format(MinuteLayout), now.Format(MinuteLayout+" MST"))
	}
	return since.Truncate(time.Hour), roundUpToHour(until), nil
}

func parseBound(name, text string, now time.Time) (time.Time, error) {
	if strings.TrimSpace(text) == "" {
		return time.Time{}, nil
	}
	t, err := ParseTime(text, now)
	if err != nil {
		return t, fmt.Errorf("%s %.80q: %w", name, text, err)
	}
	return t, nil
}

// ParseTime reads a date, a time, or a length of time before now. What names no offset is in the zone of now.
func ParseTime(text string, now time.Time) (time.Time, error) {
	t, err := parseTime(strings.ToUpper(strings.Join(strings.Fields(text), " ")), now)
	if err == nil && (t.Unix() < 0 || t.Year() > 9999) {
		return time.Time{}, errors.New("it is not in the years from 1970 to 9999")
	}
	return t.In(now.Location()), err
}

func parseTime(text string, now time.Time) (time.Time, error) {
	zone := now.Location()
	year, month, day := now.Date()
	switch text {
	case "NOW":
		return now, nil
	case "TODAY":
		return startOfDay(year, month, day, zone), nil
	case "YESTERDAY":
		return startOfDay(year, month, day-1, zone), nil
	case "TOMORROW":
		return startOfDay(year, month, day+1, zone), nil
	}
	if number, err := strconv.ParseInt(text, 10, 64); err == nil {
		switch len(text) {
		case 10:
			return time.Unix(number, 0), nil
		case 13: // as in Hadoop's REST API
			return time.UnixMilli(number), nil
		}
	}
	for _, layout := range dateLayouts {
		if date, err := time.Parse(layout, text); err == nil {
			return startOfDay(date.Year(), date.Month(), date.Day(), zone), nil
		}
	}
	if t, ok := parseAgo(text, now); ok {
		return t, nil
	}
	if strings.Contains(text, ":") && strings.Index(text, ":") <= 2 {
		text = now.Format("2006-1-2 ") + text
	}
	for _, layout := range timeLayouts {
		if t, err := time.ParseInLocation(layout, strings.Replace(text, "T", " ", 1), zone); err == nil {
			return t, nil
		}
	}
	return time.Time{}, whyNoTime(text)
}

// whyNoTime tells a date that the calendar lacks from text that is no date.
func whyNoTime(text string) error {
	var year, month, day int
	_, err := fmt.Sscanf(text, "%d-%d-%d", &year, &month, &day)
	if err != nil || year < 1000 {
		return errNoTime
	}
	date := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	if int(date.Month()) != month || date.Day() != day {
		return errors.New("there is no such date; write it as year-month-day")
	}
	return errNoTime
}

// parseAgo reads such as 7d, "3 months ago" and 1h30m.
func parseAgo(text string, now time.Time) (t time.Time, ok bool) {
	text = strings.TrimSuffix(strings.TrimPrefix(strings.ToLower(text), "-"), " ago")
	unit := strings.TrimLeft(text, "0123456789")
	count, err := strconv.ParseUint(strings.TrimSuffix(text, unit), 10, 16)
	if n := int(count); err == nil {
		switch strings.TrimSuffix(strings.TrimSpace(unit), "s") {
		case "min", "minute":
			return now.Add(-time.Duration(n) * time.Minute), true
		case "hour":
			return now.Add(-time.Duration(n) * time.Hour), true
		case "d", "day":
			return now.AddDate(0, 0, -n), true
		case "w", "week":
			return now.AddDate(0, 0, -7*n), true
		case "mo", "month":
			return monthsBefore(now, n), true
		case "y", "year":
			return monthsBefore(now, 12*n), true
		}
	}
	length, err := time.ParseDuration(text)
	return now.Add(-length), err == nil && length > 0
}

// monthsBefore gives the last day of a month that lacks the day of now.
func monthsBefore(now time.Time, months int) time.Time {
	t := now.AddDate(0, -months, 0)
	if t.Day() != now.Day() {
		return t.AddDate(0, 0, -t.Day())
	}
	return t
}

// startOfDay is the first whole hour of UTC in a day. Where a zone's offset has minutes, that is after midnight, so that
// no hour is in two days.
func startOfDay(year int, month time.Month, day int, zone *time.Location) time.Time {
	start := roundUpToHour(time.Date(year, month, day, 0, 0, 0, 0, zone))
	if start.Hour() == 23 { // the clocks have skipped midnight
		return start.Add(time.Hour)
	}
	return start
}

func roundUpToHour(t time.Time) time.Time { return t.Add(time.Hour - 1).Truncate(time.Hour) }

// Bounds gives the period that a whole hour is in, in the zone of that hour.
func (k Key) Bounds(hour time.Time) (start, end time.Time) {
	zone := hour.Location()
	year, month, day := hour.Date()
	switch k {
	case Day:
		return startOfDay(year, month, day, zone), startOfDay(year, month, day+1, zone)
	case Month:
		return startOfDay(year, month, 1, zone), startOfDay(year, month+1, 1, zone)
	default:
		return hour, hour.Add(time.Hour)
	}
}

// label names the period that has this start. An hour has its offset, since one comes twice when the clocks go back.
func (k Key) label(start time.Time) string {
	switch k {
	case Day:
		return start.Format(time.DateOnly)
	case Month:
		return start.Format("2006-01")
	default:
		return start.Format(time.RFC3339)
	}
}
