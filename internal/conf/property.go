package conf

import (
	"fmt"
	"slices"
	"strings"
)

// A Property is one setting and the place that set it. File is "-D" for an
// override, and empty for a setting that no file holds.
type Property struct {
	Name, Value string
	File        string
	Line        int
}

// An Error is a problem with a setting, fatal or only a warning.
type Error struct {
	At           Property
	Problem, Fix string
}

// Error prints "file:line: name: problem; fix", without the parts that are empty.
func (e *Error) Error() string {
	place := e.At.File
	if e.At.Line > 0 {
		place = fmt.Sprintf("%s:%d", place, e.At.Line)
	}
	parts := slices.DeleteFunc([]string{place, e.At.Name, e.Problem}, func(s string) bool { return s == "" })
	text := strings.Join(parts, ": ")
	if e.Fix != "" {
		text += "; " + e.Fix
	}
	return text
}
