package cli

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"heddle/internal/yarn"
)

// blankIfNA replaces Hadoop's "N/A" with the empty string, for JSON.
func blankIfNA(text string) string {
	if text == yarn.NotAvailable {
		return ""
	}
	return text
}

// date formats a time in a table. Hadoop: Times.format.
func date(t time.Time) string {
	if t.IsZero() {
		return yarn.NotAvailable
	}
	return t.Format(time.RubyDate)
}

// shortPercent formats a fraction as Java's DecimalFormat does with the pattern ###.##%.
func shortPercent(fraction float32) string {
	return strings.TrimSuffix(strings.TrimRight(fmt.Sprintf("%.2f", float64(fraction)*100), "0"), ".") + "%"
}

// hundredths formats a number as Java's DecimalFormat does with the pattern #.00, which has no zero before the point.
func hundredths(n float32) string { return strings.TrimPrefix(fmt.Sprintf("%.2f", n), "0") }

// decimal formats a number as Java prints a float, always with a decimal point.
func decimal(n float32) string {
	text := strconv.FormatFloat(float64(n), 'f', -1, 32)
	if !strings.Contains(text, ".") {
		text += ".0"
	}
	return text
}
