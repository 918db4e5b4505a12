package cli

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// notAvailable is Hadoop's word for a value that is not known. It also stands for those that our reports do not carry,
// so that every line is where scripts expect it.
const notAvailable = "N/A"

// blankIfNA is "" for Hadoop's "N/A".
func blankIfNA(text string) string {
	if text == notAvailable {
		return ""
	}
	return text
}

func epochMillis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

// date is Hadoop's Times.format.
func date(t time.Time) string {
	if t.IsZero() {
		return notAvailable
	}
	return t.Format(time.RubyDate)
}

// shortPercent is Java's pattern ###.##%.
func shortPercent(fraction float32) string {
	return strings.TrimSuffix(strings.TrimRight(fmt.Sprintf("%.2f", float64(fraction)*100), "0"), ".") + "%"
}

// hundredths is Java's pattern #.00, which has no zero before the point.
func hundredths(n float32) string { return strings.TrimPrefix(fmt.Sprintf("%.2f", n), "0") }

// decimal always has a point, as a Java float does.
func decimal(n float32) string {
	text := strconv.FormatFloat(float64(n), 'f', -1, 32)
	if !strings.Contains(text, ".") {
		text += ".0"
	}
	return text
}
