package yarn

// A SchedulingRequest is a SchedulingRequest: so many containers that carry tags, on nodes that meet a constraint.
type SchedulingRequest struct {
	Priority   int32
	RequestID  int64
	Size       Resource
	Count      int32
	Tags       []string
	Constraint *Constraint // nil leaves it to those that the AM registered for these tags, if any
}

// A Constraint is one of three things: all of some constraints, any of them, or a test of one node.
type Constraint struct {
	All, Any []Constraint

	Scope PlacementScope
	// Min and Max bound the containers with each of the targets' tags that the node, or its rack, has already.
	// Affinity is Min 1 and Max Unbounded; anti-affinity is 0 and 0.
	Min, Max int32
	Targets  []TagTarget

	Label    string // the partition that the node must be in, if HasLabel
	HasLabel bool
}

// Unbounded is the Max of a constraint that has none.
const Unbounded = 1<<31 - 1

// PlacementScope is what a constraint counts containers in.
type PlacementScope string

// The scopes of a constraint.
const (
	ScopeNode PlacementScope = "node"
	ScopeRack PlacementScope = "rack"
)

// A TagTarget is some tags, and whose containers count.
type TagTarget struct {
	Whose  TagNamespace
	App    AppID  // for OfApp
	AppTag string // for OfTagged
	Tags   []string
}

// TagNamespace says which applications' containers a TagTarget counts.
type TagNamespace int32

// Hadoop writes these as self, not-self, all, app-id/ID and app-tag/TAG.
const (
	OfSelf TagNamespace = iota
	OfOthers
	OfAll
	OfApp
	OfTagged
)

// A TaggedConstraint holds for every PlacedAsk of one AM that has these tags.
type TaggedConstraint struct {
	Tags       []string
	Constraint Constraint
}
