package cli

import "strings"

// limitLabels are YARN's terms for the limits whose names in JSON are shorter. Scripts select a limit by its name, so
// the names stay as they are.
var limitLabels = []struct{ name, label string }{
	{"guarantee", "guaranteed capacity"},
	{"ceiling", "maximum capacity"},
	{"steady share", "steady fair share"},
	{"queues on demand", "auto-created queues"},
}

// limitLabel is what a table calls a queue's limit. A name may go on after its first words, as in "ceiling in gpu".
func limitLabel(name string) string {
	for _, l := range limitLabels {
		if rest, found := strings.CutPrefix(name, l.name); found {
			return l.label + rest
		}
	}
	return name
}
