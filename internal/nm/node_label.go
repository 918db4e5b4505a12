package nm

import "strings"

// nodeLabel is the label that a node reports under the distributed configuration of node labels. Hadoop: NodeLabelsProvider.
var nodeLabel = descriptorKind[string]{
	noun:        "label",
	keys:        prefix + "node-labels.",
	configured:  "configured-node-partition",
	advice:      "it needs the label among the cluster's, and yarn.node-labels.configuration-type=distributed",
	fromSetting: func(text string) (string, error) { return text, nil },
	fromScript:  labelFromScript,
	equal:       func(a, b string) bool { return a == b },
}

// labelFromScript takes the last NODE_PARTITION line. Hadoop: ScriptBasedNodeLabelsProvider.
func labelFromScript(output string) (label string, _ error) {
	for line := range strings.Lines(output) {
		if name, found := strings.CutPrefix(line, "NODE_PARTITION:"); found {
			label = strings.TrimSpace(name)
		}
	}
	return label, nil
}
