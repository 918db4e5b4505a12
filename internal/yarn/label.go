package yarn

import (
	"slices"
	"strings"
)

// MaxLabels bounds a cluster's labels, since the scheduler keeps an entry for every queue in every partition.
const MaxLabels = 256

// ValidLabel reports whether name can be a label. Hadoop: NodeLabelUtil.checkAndThrowLabelName.
func ValidLabel(name string) bool { return isName(name, lettersAndDigits+"-_") }

const lettersAndDigits = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

// isName reports whether text is 1 to 255 of the allowed characters, and starts with a letter or a digit.
func isName(text, allowed string) bool {
	return text != "" && len(text) <= 255 && strings.Contains(lettersAndDigits, text[:1]) && strings.Trim(text, allowed) == ""
}

// A Label names a partition of the nodes. The nodes without one are the default partition, whose label is "". Hadoop:
// NodeLabel.
type Label struct {
	Name string
	// Exclusive keeps the partition to asks that name it. In a non-exclusive partition, asks without a label may use the
	// resources that are idle.
	Exclusive bool
}

// A NodeLabel puts a node in a partition. Port 0 stands for every node of the host. Hadoop: one entry of
// GetNodesToLabelsResponse.
type NodeLabel struct {
	Node  NodeID
	Label string
}

// A LabelChange is one of the three admin calls that change labels, so only one of its lists is set. Hadoop:
// AddToClusterNodeLabelsRequest, RemoveFromClusterNodeLabelsRequest and ReplaceLabelsOnNodeRequest.
type LabelChange struct {
	Add     []Label
	Remove  []string
	Replace []NodeLabel // an empty Label puts the node back in the default partition
	// OnlyKnown refuses a Replace that names a node which has never registered.
	OnlyKnown bool
}

// A Labelling is the labels of a cluster, in the order in which they were added, and the nodes that have one. Hadoop:
// the state that CommonNodeLabelsManager stores.
type Labelling struct {
	Labels []Label
	Nodes  []NodeLabel // a node's own entry overrides its host's
}

// WithLabels keeps the nodes that have one of the labels, or all of them if no label is given.
func WithLabels(nodes []NodeLabel, labels []string) []NodeLabel {
	return slices.DeleteFunc(slices.Clone(nodes), func(n NodeLabel) bool {
		return len(labels) > 0 && !slices.Contains(labels, n.Label)
	})
}
