// Package usagereport turns the rows of accounting into the reports of `heddle usage`, its REST route and its page.
// It reads a query, adds up the rows that the query selects in bounded memory, and writes the result as CSV.
// Who may see which rows is decided by the Source.
package usagereport

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"heddle/internal/conf"
	"heddle/internal/sched"
)

// A Key is something that usage is grouped by. It is also the name of that field in a report's rows.
type Key string

// The keys. A report has at most one of the last three, which are its period.
const (
	User  Key = "user"
	Queue Key = "queue"
	Type  Key = "type"
	Hour  Key = "hour"
	Day   Key = "day"
	Month Key = "month"
)

// Keys lists them all.
var Keys = []Key{User, Queue, Type, Hour, Day, Month}

// IsPeriod reports whether the key divides time.
func (k Key) IsPeriod() bool { return k == Hour || k == Day || k == Month }

// A Query says which usage to report, and how to group it.
type Query struct {
	Since, Until  time.Time // whole hours of UTC, or zero for no bound
	Zone          *time.Location
	By            []Key
	Users, Queues []string // any of them; all if there are none
}

// ParseQuery reads the parameters since, until, zone, by, user and queue. The default zone is that of now.
func ParseQuery(parameters url.Values, now time.Time) (Query, error) {
	list := func(name string) []string { return conf.SplitList(strings.Join(parameters[name], ",")) }
	q := Query{Users: list("user"), Queues: list("queue")}
	var err error
	q.By, err = ParseKeys(list("by"))
	if err != nil {
		return q, fmt.Errorf("by: %w", err)
	}
	q.Zone, err = parseZone(parameters.Get("zone"), now.Location())
	if err != nil {
		return q, err
	}
	q.Since, q.Until, err = parseRange(parameters.Get("since"), parameters.Get("until"), now.In(q.Zone))
	return q, err
}

// ParseKeys reads the names of keys, in any case. With none, usage is by user.
func ParseKeys(names []string) (keys []Key, err error) {
	for _, name := range names {
		key := Key(strings.ToLower(name))
		switch {
		case !slices.Contains(Keys, key):
			return nil, fmt.Errorf("%.80q is not one of user, queue, type, hour, day and month", name)
		case slices.Contains(keys, key):
		case key.IsPeriod() && periodOf(keys) != "":
			return nil, errors.New("give only one of hour, day and month")
		default:
			keys = append(keys, key)
		}
	}
	if keys == nil {
		return []Key{User}, nil
	}
	return keys, nil
}

// periodOf is the period among the keys, or "".
func periodOf(keys []Key) Key {
	if i := slices.IndexFunc(keys, Key.IsPeriod); i >= 0 {
		return keys[i]
	}
	return ""
}

func countNames(keys []Key) int { return len(slices.DeleteFunc(slices.Clone(keys), Key.IsPeriod)) }

func parseZone(name string, def *time.Location) (*time.Location, error) {
	name = strings.TrimSpace(name)
	switch {
	case name == "":
		return def, nil
	case strings.EqualFold(name, "UTC"):
		return time.UTC, nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil, fmt.Errorf("zone %.80q is not in the ResourceManager's time zone database; write one such as UTC or Europe/Berlin", name)
	}
	return zone, nil
}

// ZoneName is the zone's name, or for the system's zone, which has none, its abbreviation.
func (q *Query) ZoneName(now time.Time) string {
	if q.Zone == time.Local {
		return now.Local().Format("MST")
	}
	return q.Zone.String()
}

// Selects reports whether the query is about a user's applications in a queue.
func (q *Query) Selects(user, queue string) bool {
	return (len(q.Users) == 0 || slices.Contains(q.Users, user)) && sched.WithinQueues(queue, q.Queues)
}
