package conf

import (
	"fmt"
	"slices"
	"strings"
)

// A Property is one setting and the file and line that set it. File is "-D" for an
// override, and empty for a setting that no file holds.
type Property struct {
	Name, Value string
	File        string
	Line        int
}

func (p Property) location() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// An Error is a problem with a setting, fatal or only a warning.
type Error struct {
	At           Property
	Problem, Fix string
	// OnThisMachine marks a problem that the same files need not have on another machine, or for another user.
	OnThisMachine bool
	// Affects is set in a warning of something that works on Hadoop and not here. It says who would miss that.
	Affects string
	// StopsDaemon marks a warning that would be an error on the daemon's own machine.
	StopsDaemon bool
}

// Error prints "file:line: name: problem; fix", without the parts that are empty.
func (e *Error) Error() string {
	parts := slices.DeleteFunc([]string{e.At.location(), e.At.Name, e.Problem}, func(s string) bool { return s == "" })
	text := strings.Join(parts, ": ")
	if e.Fix != "" {
		text += "; " + e.Fix
	}
	return text
}
