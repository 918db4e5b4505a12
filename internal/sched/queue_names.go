package sched

import (
	"slices"
	"strings"
)

// WithinQueues reports whether the queue at path is one of the named queues or lies beneath one. A name may be a path, with or
// without "root.", or a queue's own name. If there are no names, every queue is within them.
func WithinQueues(path string, names []string) bool {
	return len(names) == 0 || slices.ContainsFunc(names, func(name string) bool { return strings.Contains("."+path+".", "."+name+".") })
}
