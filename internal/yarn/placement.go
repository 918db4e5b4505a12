package yarn

// A SchedulingRequest asks for containers that carry allocation tags, on nodes that meet a placement constraint.
// Hadoop: SchedulingRequest.
type SchedulingRequest struct {
	Priority   int32
	RequestID  int64
	Size       Resource
	Count      int32
	Tags       []string
	Constraint *Constraint // nil leaves it to those that the AM registered for these tags, if any
}

// A Constraint limits the nodes on which a container may be placed. It is one of three things: an AND of constraints
// (All), an OR of them (Any), or a single test, which the other fields describe. Hadoop: PlacementConstraint.
type Constraint struct {
	All, Any []Constraint

	Scope PlacementScope
	// Min and Max bound the containers with each of the targets' tags that the node, or its rack, has already.
	// Affinity is Min 1 and Max Unbounded; anti-affinity is 0 and 0.
	Min, Max int32
	Targets  []TagTarget

	Label    string // the partition that the node must be in, if HasLabel
	HasLabel bool

	Attributes []AttributeTarget // all must hold for the node, whatever the Scope
	NotEqual   bool              // turns each of Attributes into its opposite. Hadoop: NodeAttributeOpCode.NE
}

// An AttributeTarget holds for a node that has the attribute, with one of the values.
// Hadoop: PlacementConstraint.TargetExpression, of the type NODE_ATTRIBUTE.
type AttributeTarget struct {
	Key    AttributeKey
	Values []string
}

// Unbounded is the Max of a constraint that has none.
const Unbounded = 1<<31 - 1

// PlacementScope says whether a constraint counts the containers of a node, or of its whole rack. Hadoop: the scope of
// a PlacementConstraint.
type PlacementScope string

// The scopes of a constraint.
const (
	ScopeNode PlacementScope = "node"
	ScopeRack PlacementScope = "rack"
)

// A TagTarget names the allocation tags that a constraint counts, and the applications among which it counts them.
// Hadoop: PlacementConstraint.TargetExpression, of the type ALLOCATION_TAG.
type TagTarget struct {
	Namespace TagNamespace
	App       AppID  // for NamespaceAppID
	AppTag    string // for NamespaceAppTag
	Tags      []string
}

// TagNamespace says which applications' containers a TagTarget counts. Hadoop: AllocationTagNamespaceType.
type TagNamespace int32

// Hadoop writes these as self, not-self, all, app-id/ID and app-tag/TAG.
const (
	NamespaceSelf TagNamespace = iota
	NamespaceNotSelf
	NamespaceAll
	NamespaceAppID
	NamespaceAppTag
)

// A TaggedConstraint applies to every SchedulingRequest of one AM that has these tags and no constraint of its own.
// Hadoop: one entry of the placement constraints in RegisterApplicationMasterRequest.
type TaggedConstraint struct {
	Tags       []string
	Constraint Constraint
}
