package yarn

import "time"

// EpochMillis gives a time as Hadoop's records hold it: in milliseconds since 1970, with 0 for the zero time.
func EpochMillis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

// FromEpochMillis undoes EpochMillis. Less than 0 is the zero time too.
func FromEpochMillis(ms int64) time.Time {
	if ms <= 0 {
		return time.Time{}
	}
	return time.UnixMilli(ms)
}

// Earliest is the earlier of two times, where the zero time means none.
func Earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// Latest is the later of two times, where the zero time means none.
func Latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
