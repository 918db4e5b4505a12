package usagereport

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"
	_ "time/tzdata" // the machine may have none
)

var now = time.Date(2027, 3, 31, 10, 20, 0, 0, time.UTC)

func parse(query string) (Query, error) {
	parameters, err := url.ParseQuery(strings.ReplaceAll(query, "+", "%2B"))
	if err != nil {
		return Query{}, err
	}
	return ParseQuery(parameters, now)
}

func TestTimesAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string]string{
		"2027-01-05": "2027-01-05 00:00", " 2027/1/5 ": "2027-01-05 00:00", "20270105": "2027-01-05 00:00", "2027-02": "2027-02-01 00:00",
		"2027-01-05T14:30": "2027-01-05 14:30", "2027-01-05  9:30:10": "2027-01-05 09:30", "2027-01-05t14:30:10.5z": "2027-01-05 14:30",
		"2027-01-05T14:30+02:00": "2027-01-05 12:30", "2027-01-05T14:30:00-0100": "2027-01-05 15:30", "8:15": "2027-03-31 08:15",
		"now": "2027-03-31 10:20", "Today": "2027-03-31 00:00", "yesterday": "2027-03-30 00:00", "tomorrow": "2027-04-01 00:00",
		"90m": "2027-03-31 08:50", "1h30m": "2027-03-31 08:50", "2 hours": "2027-03-31 08:20", "7d": "2027-03-24 10:20",
		"-7d": "2027-03-24 10:20", "2 weeks ago": "2027-03-17 10:20", "1mo": "2027-02-28 10:20", "1y": "2026-03-31 10:20",
		"1798761600": "2027-01-01 00:00", "1798761600000": "2027-01-01 00:00",
	} {
		got, err := ParseTime(text, now)
		if err != nil || got.Format(MinuteLayout) != want {
			t.Errorf("%q is %v, %v; want %s", text, got, err, want)
		}
	}
}

func TestARangeIsOfWholeHours(t *testing.T) {
	for query, want := range map[string]string{
		"since=8:15&until=9:45": "03-31 08:00 to 03-31 10:00",
		"since=8:00&until=9:00": "03-31 08:00 to 03-31 09:00",
		"since=30m&until=now":   "03-31 09:00 to 03-31 11:00",
		// Midnight is at 18:30 UTC. Both bounds move the same way, so two months share no hour.
		"since=2027-01&until=2027-02&zone=Asia/Kolkata":           "12-31 19:00 to 01-31 19:00",
		"since=2027-03-28&until=2027-03-29&zone=Europe/Berlin":    "03-27 23:00 to 03-28 22:00",
		"since=2026-09-06&until=2026-09-07&zone=America/Santiago": "09-06 04:00 to 09-07 03:00", // a day without midnight
	} {
		q, err := parse(query)
		got := fmt.Sprintf("%s to %s", q.Since.UTC().Format("01-02 15:04"), q.Until.UTC().Format("01-02 15:04"))
		if err != nil || got != want {
			t.Errorf("%s gives %s, %v; want %s", query, got, err, want)
		}
	}
}

func TestABadQueryIsNamed(t *testing.T) {
	for query, want := range map[string]string{
		"since=lately":                      `since "lately": write a date`,
		"since=7":                           `since "7": write a date`,
		"until=01/02/2027":                  `until "01/02/2027": write a date`,
		"until=2027-02-30":                  `until "2027-02-30": there is no such date`,
		"since=2027-31-01":                  "there is no such date",
		"since=2027-01-01T25:00":            "write a date",
		"since=1969-12-01":                  "from 1970",
		"since=2027-02-01&until=2027-01-01": "since (2027-02-01 00:00) is after until (2027-01-01 00:00)",
		"since=2027-02-01&until=2027-02-01": "for one day give the next",
		"since=2028-01-01":                  "is in the future",
		"zone=Mars/Olympus":                 `zone "Mars/Olympus"`,
		"by=user,week":                      `by: "week" is not one of`,
		"by=day&by=month":                   "only one of",
	} {
		if _, err := parse(query); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v; want %s", query, err, want)
		}
	}
}

func FuzzParseQuery(f *testing.F) {
	f.Add("since=7d&until=2027-03-31T14:00&by=user,day&zone=Asia/Kolkata")
	f.Fuzz(func(t *testing.T, query string) {
		q, err := parse(query)
		if err != nil {
			return
		}
		if len(q.By) == 0 || q.Since.Unix()%3600 != 0 || q.Until.Unix()%3600 != 0 || !q.Until.IsZero() && !q.Since.Before(q.Until) {
			t.Errorf("%q gives %+v", query, q)
		}
	})
}
