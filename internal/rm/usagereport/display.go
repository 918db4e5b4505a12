package usagereport

import (
	"fmt"
	"math"
	"strconv"
	"time"
)

// Hours shows resource-seconds as resource-hours, with three digits or more. What is not zero never reads as zero.
func Hours(seconds float64) string {
	hours := seconds / 3600
	switch {
	case hours <= 0:
		return "0"
	case hours < 0.001:
		return "<0.001"
	}
	decimals := min(max(2-int(math.Floor(math.Log10(hours))), 0), 3)
	return strconv.FormatFloat(hours, 'f', decimals, 64)
}

// GBHours shows MB-seconds as GB-hours.
func GBHours(memorySeconds float64) string { return Hours(memorySeconds / 1024) }

// Utilization shows how much of what was measured was used, or a dash if nothing was measured.
func Utilization(used, measured float64) string {
	if measured <= 0 {
		return "-"
	}
	return fmt.Sprintf("%.0f%%", 100*used/measured)
}

// RestrictedNote is for the reader of a report that is Restricted.
const RestrictedNote = "Only your own usage is counted, and that of the queues that you administer."

// MergedNote is for the reader of a report that has a MergedUntil.
func MergedNote(until time.Time) string {
	return "Usage before " + until.Format(time.DateOnly) + " is kept only by day or month. Each of those counts whole, at its start."
}
