package nm

import (
	"fmt"
	"slices"
	"strings"

	"heddle/internal/yarn"
)

// nodeAttributes are the distributed attributes, which a node reports for itself. Hadoop: NodeAttributesProvider.
var nodeAttributes = descriptorKind[yarn.NodeAttributes]{
	noun:        "attributes",
	keys:        prefix + "node-attributes.",
	configured:  "configured-node-attributes",
	advice:      "it needs Hadoop 3.2 or later, or a Heddle that has node attributes",
	fromSetting: attributesFromSetting,
	fromScript:  attributesFromScript,
	equal:       slices.Equal[yarn.NodeAttributes],
}

// attributesFromSetting reads "java,STRING,17:disk,STRING,ssd". Hadoop: ConfigurationNodeAttributesProvider.
func attributesFromSetting(text string) (yarn.NodeAttributes, error) {
	return parseAttributes(strings.Split(text, ":"))
}

// attributesFromScript reads every line like "NODE_ATTRIBUTE:java,STRING,17". Hadoop: ScriptBasedNodeAttributesProvider.
func attributesFromScript(output string) (yarn.NodeAttributes, error) {
	var entries []string
	for line := range strings.Lines(output) {
		if entry, found := strings.CutPrefix(strings.TrimSpace(line), "NODE_ATTRIBUTE:"); found {
			entries = append(entries, entry)
		}
	}
	return parseAttributes(entries)
}

func parseAttributes(entries []string) (yarn.NodeAttributes, error) {
	var list []yarn.NodeAttribute
	for _, entry := range entries {
		entry = strings.TrimSpace(entry)
		if entry == "" {
			continue
		}
		fields := strings.Split(entry, ",")
		if len(fields) != 3 || !strings.EqualFold(strings.TrimSpace(fields[1]), yarn.AttributeType) {
			return nil, fmt.Errorf("%.200q is not an attribute; write NAME,%s,VALUE", entry, yarn.AttributeType)
		}
		list = append(list, yarn.NodeAttribute{
			Key:   yarn.AttributeKey{Prefix: yarn.PrefixDistributed, Name: strings.TrimSpace(fields[0])},
			Value: strings.TrimSpace(fields[2]),
		})
	}
	return yarn.NewNodeAttributes(yarn.PrefixDistributed, list)
}
