package cli

import (
	"context"
	"slices"
)

var clusterCommand = command{
	name:     "cluster",
	synopsis: "--list-node-labels",
	summary:  "List the labels of the cluster's nodes",
	about:    "Lists the labels that nodes have, like Hadoop's `yarn cluster`. Heddle's own nodes have none.",
	examples: []string{"heddle cluster --list-node-labels"},
	yarn: &grammar{
		options: []option{{name: "--list-node-labels", alias: "-lnl", usage: "list the labels", verb: connected(listLabels)}},
		lacks: map[string][]string{
			"node attributes":        {"--list-node-attributes", "-lna"},
			"a store of node labels": {"--directly-access-node-label-store", "-dnl"},
		},
		unknownStatus: statusThrown,
	},
}

func listLabels(ctx context.Context, c *call) error {
	nodes, err := c.RM.Nodes(ctx, nil)
	if err != nil {
		return err
	}
	labels := []string{}
	for _, n := range nodes {
		labels = append(labels, n.Labels...)
	}
	slices.Sort(labels)
	labels = slices.Compact(labels)
	var p page
	p.linef("Node Labels: %s", labelList(labels))
	return c.show(p.String(), map[string][]string{"labels": labels})
}
