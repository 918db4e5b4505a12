package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"heddle/internal/yarn"
)

var clusterCommand = command{
	name:     "cluster",
	synopsis: "--list-node-labels | --list-node-attributes",
	summary:  "List the labels or the attributes of the cluster's nodes",
	about:    "Lists the labels that nodes may have, and whether each is exclusive, or their attributes, like Hadoop's `yarn cluster`.",
	examples: []string{"heddle cluster --list-node-labels"},
	options: []option{
		{name: "--list-node-labels", alias: "-lnl", usage: "list the labels", verb: connected(listLabels)},
		{name: "--list-node-attributes", alias: "-lna", usage: "list the attributes", verb: connected(listClusterAttributes)},
	},
	hadoop: &hadoopRules{
		unsupported: map[string][]string{
			"a store of node labels apart from the ResourceManager": {"--directly-access-node-label-store", "-dnl"},
		},
		unknownStatus: statusThrown,
	},
}

func listLabels(ctx context.Context, c *commandLine) error {
	labels, err := c.RM.Labels(ctx)
	if err != nil {
		return err
	}
	slices.SortFunc(labels, func(a, b yarn.Label) int { return strings.Compare(a.Name, b.Name) })
	var p plainText
	p.linef("Node Labels: %s", strings.Join(each(labels, func(l yarn.Label) string {
		return fmt.Sprintf("<%s:exclusivity=%t>", l.Name, l.Exclusive)
	}), ","))
	name := func(l yarn.Label) string { return l.Name }
	exclusive := slices.DeleteFunc(slices.Clone(labels), func(l yarn.Label) bool { return !l.Exclusive })
	return c.show(p.String(), map[string][]string{"labels": each(labels, name), "exclusive": each(exclusive, name)})
}
