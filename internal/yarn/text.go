package yarn

import (
	"fmt"
	"strings"
)

// Shorten keeps a text within limit bytes, by putting gap in place of its middle. The start of diagnostics tends to name the
// failure, and their end the cause.
func Shorten(text string, limit int, gap string) string {
	if len(text) <= limit {
		return text
	}
	keep := (limit - len(gap)) / 2
	return strings.ToValidUTF8(text[:keep]+gap+text[len(text)-keep:], "") // drops the characters that were split
}

// SomeOf lists the first so many names, and counts the rest.
func SomeOf(names []string, listed int) string {
	if len(names) <= listed {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:listed], ", "), len(names)-listed)
}
