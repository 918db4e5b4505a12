package yarn

import "regexp"

// MaxLabels bounds a cluster's labels, since each has an account for every queue.
const MaxLabels = 256

var labelPattern = regexp.MustCompile(`^[0-9a-zA-Z][-\w]*$`)

// ValidLabel reports whether name can be a label. Hadoop: NodeLabelUtil.checkAndThrowLabelName.
func ValidLabel(name string) bool { return len(name) <= 255 && labelPattern.MatchString(name) }

// A Label names a partition of the nodes. The nodes without one are the default partition, whose label is "".
type Label struct {
	Name string
	// Exclusive keeps the partition to asks that name it. Otherwise its idle room is lent to asks without a label.
	Exclusive bool
}

// A NodeLabel puts a node in a partition. Port 0 stands for every node of the host.
type NodeLabel struct {
	Node  NodeID
	Label string
}

// A LabelChange is one of an operator's three calls.
type LabelChange struct {
	Add     []Label
	Remove  []string
	Replace []NodeLabel // an empty Label puts the node back in the default partition
	// OnlyKnown refuses a Replace that names a node which has never registered.
	OnlyKnown bool
}

// A Labelling is the labels of a cluster, in the order in which they were added, and the nodes that have one.
type Labelling struct {
	Labels []Label
	Nodes  []NodeLabel // a node's own entry holds over its host's
}
