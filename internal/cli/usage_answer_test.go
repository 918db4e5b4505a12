package cli

import (
	"io"
	"strings"
	"testing"

	"heddle/internal/rm/usagereport"
)

const wholeUsage = `{"usage":{"zone":"UTC","later":[1],"row":[{"user":"a\u001b[2J","memorySeconds":3686400},{"user":"bob"}],` +
	`"mergedUntil":"2027-02-01T00:00:00Z"}}`

var usageWriters = []func(io.Writer, *usageAnswer) error{writeUsageTable, writeUsageJSON, writeUsageCSV}

func usageFrom(text string) *usageAnswer {
	return newUsageAnswer(strings.NewReader(text), []usagereport.Key{usagereport.User})
}

func TestAReportThatBreaksOffIsAFailure(t *testing.T) {
	for _, write := range usageWriters {
		var out strings.Builder
		answer := usageFrom(wholeUsage)
		err := write(&out, answer)
		if err != nil || !strings.Contains(out.String(), "bob") || strings.Contains(out.String(), "\x1b") || len(answer.notes()) != 1 {
			t.Errorf("got %q, %v, and the notes %q", out.String(), err, answer.notes())
		}
		for length := range len(wholeUsage) {
			if err := write(io.Discard, usageFrom(wholeUsage[:length])); err == nil || !strings.Contains(err.Error(), "incomplete") {
				t.Errorf("%s gives %v", wholeUsage[:length], err)
			}
		}
	}
}

func FuzzUsageAnswer(f *testing.F) {
	f.Add(wholeUsage)
	f.Fuzz(func(t *testing.T, text string) {
		for _, write := range usageWriters {
			var out strings.Builder
			_ = write(&out, usageFrom(text)) // most are refused
			if strings.Contains(out.String(), "\x1b") {
				t.Errorf("%q has reached the terminal", out.String())
			}
		}
	})
}
