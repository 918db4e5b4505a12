package yarn

import "slices"

// WithLabels keeps the nodes that have one of the labels, or all of them if no label is given.
func WithLabels(nodes []NodeLabel, labels []string) []NodeLabel {
	return slices.DeleteFunc(slices.Clone(nodes), func(n NodeLabel) bool {
		return len(labels) > 0 && !slices.Contains(labels, n.Label)
	})
}
