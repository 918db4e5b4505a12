package ui

import (
	"cmp"
	"slices"
	"strings"

	"heddle/internal/yarn"
)

var nodeFields = []string{"host", "rack", "label", "state"}

// searchNodes keeps the nodes that match a search text. A word that is the whole name of a host or a rack finds only that,
// so that /rack1 leaves out /rack10.
func searchNodes(nodes []yarn.NodeReport, text string) []yarn.NodeReport {
	terms := parseTerms(text, nodeFields...)
	for i, t := range terms {
		for _, field := range []string{"host", "rack"} {
			exact := term{field, t.value}
			if t.field == "" && slices.ContainsFunc(nodes, func(n yarn.NodeReport) bool { return nodeHas(&n, exact) }) {
				terms[i] = exact
			}
		}
	}
	return slices.DeleteFunc(nodes, func(n yarn.NodeReport) bool {
		return !matchTerms(terms, func(t term) bool { return nodeHas(&n, t) })
	})
}

func nodeHas(n *yarn.NodeReport, t term) bool {
	label := cmp.Or(n.Labels...)
	switch t.field {
	case "host":
		shortName, _, _ := strings.Cut(n.ID.Host, ".")
		return strings.EqualFold(t.value, n.ID.Host) || strings.EqualFold(t.value, shortName) || strings.EqualFold(t.value, n.ID.String())
	case "rack":
		return strings.EqualFold(strings.TrimPrefix(t.value, "/"), strings.TrimPrefix(n.Rack, "/"))
	case "label":
		return strings.EqualFold(t.value, label)
	case "state":
		return strings.EqualFold(t.value, n.State.String())
	}
	hasIt := func(a yarn.NodeAttribute) bool { return containsFold(t.value, a.Key.String()+"="+a.Value) }
	return containsFold(t.value, n.ID.String(), n.Rack, label, n.State.String(), n.Software.Implementation, n.Software.Version) ||
		slices.ContainsFunc(n.Attributes, hasIt)
}
