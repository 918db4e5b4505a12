package am

import (
	"maps"
	"slices"

	"heddle/internal/yarn"
)

// An askTable is what the master still wants, by priority. The ResourceManager keeps a copy, and is sent only the rows
// that have changed.
type askTable map[int32]*row

type row struct {
	yarn.Ask
	changed bool
}

func (t askTable) add(priority int32, size yarn.Resource, count int32) {
	if t[priority] == nil {
		t[priority] = &row{Ask: yarn.Ask{Priority: priority, Place: yarn.Anywhere, Size: size}}
	}
	t[priority].Count += count
	t[priority].changed = true
}

// take counts a grant, and reports whether it is wanted.
func (t askTable) take(priority int32) bool {
	r := t[priority]
	if r == nil || r.Count == 0 {
		return false
	}
	r.Count--
	r.changed = true
	return true
}

// flush returns the rows that have changed since it was last called.
func (t askTable) flush() (asks []yarn.Ask) {
	for _, priority := range slices.Sorted(maps.Keys(t)) {
		if r := t[priority]; r.changed {
			asks, r.changed = append(asks, r.Ask), false
		}
	}
	return asks
}

func (t askTable) resend() {
	for _, r := range t {
		r.changed = true
	}
}
