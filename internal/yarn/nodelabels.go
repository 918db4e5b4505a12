package yarn

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// WithLabels keeps the nodes that have one of the labels, or all of them if no label is given.
func WithLabels(nodes []NodeLabel, labels []string) []NodeLabel {
	return slices.DeleteFunc(slices.Clone(nodes), func(n NodeLabel) bool {
		return len(labels) > 0 && !slices.Contains(labels, n.Label)
	})
}

// ParseHostOrNode reads "host:port", or a host alone, which has port 0.
func ParseHostOrNode(text string) (NodeID, error) {
	host, port := text, "0"
	if colon := strings.LastIndexByte(text, ':'); colon > strings.LastIndexByte(text, ']') {
		host, port = text[:colon], text[colon+1:]
	}
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil || host == "" {
		return NodeID{}, fmt.Errorf("%.200q is not a host or a node; write HOST, or HOST:PORT", text)
	}
	return NodeID{Host: host, Port: int32(number)}, nil
}
