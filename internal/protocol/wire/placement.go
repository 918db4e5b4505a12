package wire

import (
	"cmp"
	"slices"
	"strings"

	pb "heddle/internal/pb/yarnpb"
	"heddle/internal/yarn"
)

// A constraint is tested against many nodes for each container, so its size is bounded. Hadoop has no such limits.
const (
	maxAllocationTags  = 64 // on one ask, or in one target
	maxAllocationTag   = 255
	maxConstraintDepth = 8
	maxConstraintParts = 256  // constraints, targets and their tags, in all
	maxRegistered      = 1024 // constraints of one AM
)

// partitionKey names the node's partition, in a target of the type NODE_ATTRIBUTE.
const partitionKey = "yarn_node_partition/"

var namespaces = []string{
	yarn.NamespaceSelf:    "self",
	yarn.NamespaceNotSelf: "not-self",
	yarn.NamespaceAll:     "all",
	yarn.NamespaceAppID:   "app-id",
	yarn.NamespaceAppTag:  "app-tag",
}

func (e *encoder) schedulingRequest(a *yarn.SchedulingRequest) *pb.SchedulingRequestProto {
	return &pb.SchedulingRequestProto{
		AllocationRequestId: &a.RequestID, Priority: e.priority(a.Priority), ExecutionType: guaranteed, AllocationTags: a.Tags,
		ResourceSizing:      &pb.ResourceSizingProto{NumAllocations: &a.Count, Resources: e.resource(a.Size)},
		PlacementConstraint: e.constraint(a.Constraint),
	}
}

func (d *decoder) schedulingRequest(p *pb.SchedulingRequestProto) yarn.SchedulingRequest {
	d.needGuaranteed(p.GetExecutionType())
	a := yarn.SchedulingRequest{
		RequestID: p.GetAllocationRequestId(),
		Priority:  p.GetPriority().GetPriority(),
		Size:      d.size("resourceSizing.resources", p.GetResourceSizing().GetResources()),
		Count:     p.GetResourceSizing().GetNumAllocations(),
		Tags:      d.allocationTags(p.GetAllocationTags()),
	}
	d.inRange("resourceSizing.numAllocations", int64(a.Count), 0, yarn.MaxCount)
	if p.GetPlacementConstraint() != nil {
		a.Constraint = new(d.constraint(p.GetPlacementConstraint()))
	}
	return a
}

// allocationTags reads a set, which comes in any order.
func (d *decoder) allocationTags(tags []string) []string {
	d.inRange("the number of allocation tags", int64(len(tags)), 0, maxAllocationTags)
	tags = decodeAll(d, tags, func(d *decoder, tag string) string { return d.text("an allocation tag", tag, maxAllocationTag) })
	if slices.ContainsFunc(tags, func(tag string) bool { return strings.HasPrefix(tag, endedTag) }) {
		d.fail("an allocation tag begins with %s, which only NodeManagers may use; choose another", endedTag)
	}
	slices.Sort(tags)
	return slices.Compact(tags)
}

func (e *encoder) taggedConstraint(c *yarn.TaggedConstraint) *pb.PlacementConstraintMapEntryProto {
	return &pb.PlacementConstraintMapEntryProto{AllocationTags: c.Tags, PlacementConstraint: e.constraint(&c.Constraint)}
}

func (d *decoder) taggedConstraint(p *pb.PlacementConstraintMapEntryProto) yarn.TaggedConstraint {
	return yarn.TaggedConstraint{Tags: d.allocationTags(p.GetAllocationTags()), Constraint: d.constraint(p.GetPlacementConstraint())}
}

func (e *encoder) constraint(c *yarn.Constraint) *pb.PlacementConstraintProto {
	composite := func(kind pb.CompositePlacementConstraintProto_CompositeType, parts []yarn.Constraint) *pb.PlacementConstraintProto {
		return &pb.PlacementConstraintProto{CompositeConstraint: &pb.CompositePlacementConstraintProto{
			CompositeType: &kind, ChildConstraints: encodeAll(e, parts, (*encoder).constraint),
		}}
	}
	switch {
	case c == nil:
		return nil
	case len(c.All) > 0:
		return composite(pb.CompositePlacementConstraintProto_AND, c.All)
	case len(c.Any) > 0:
		return composite(pb.CompositePlacementConstraintProto_OR, c.Any)
	}
	targets := encodeAll(e, c.Targets, (*encoder).tagTarget)
	if c.HasLabel {
		targets = append(targets, &pb.PlacementConstraintTargetProto{
			TargetType: new(pb.PlacementConstraintTargetProto_NODE_ATTRIBUTE), TargetKey: new(partitionKey), TargetValues: []string{c.Label},
		})
	}
	targets = append(targets, encodeAll(e, c.Attributes, (*encoder).attributeTarget)...)
	simple := &pb.SimplePlacementConstraintProto{
		Scope: new(string(cmp.Or(c.Scope, yarn.ScopeNode))), MinCardinality: &c.Min, MaxCardinality: &c.Max, TargetExpressions: targets,
	}
	if c.NotEqual {
		simple.AttributeOpCode = new(pb.NodeAttributeOpCodeProto_NE)
	} else if len(c.Attributes) > 0 {
		simple.AttributeOpCode = new(pb.NodeAttributeOpCodeProto_EQ)
	}
	return &pb.PlacementConstraintProto{SimpleConstraint: simple}
}

func (*encoder) attributeTarget(t *yarn.AttributeTarget) *pb.PlacementConstraintTargetProto {
	return &pb.PlacementConstraintTargetProto{
		TargetType: new(pb.PlacementConstraintTargetProto_NODE_ATTRIBUTE), TargetKey: new(t.Key.String()), TargetValues: t.Values,
	}
}

func (*encoder) tagTarget(t *yarn.TagTarget) *pb.PlacementConstraintTargetProto {
	key := namespaces[t.Namespace]
	switch t.Namespace {
	case yarn.NamespaceAppID:
		key += "/" + t.App.String()
	case yarn.NamespaceAppTag:
		key += "/" + t.AppTag
	default:
	}
	return &pb.PlacementConstraintTargetProto{
		TargetType: new(pb.PlacementConstraintTargetProto_ALLOCATION_TAG), TargetKey: &key, TargetValues: t.Tags,
	}
}

// A constraintReader reads one whole constraint, and counts its parts.
type constraintReader struct {
	*decoder
	parts int
}

func (d *decoder) constraint(p *pb.PlacementConstraintProto) yarn.Constraint {
	return (&constraintReader{decoder: d}).read(p, 1)
}

func (r *constraintReader) count(parts int) {
	r.parts += parts
	if r.parts > maxConstraintParts {
		r.fail("a placement constraint has more than %d parts, targets and tags; make it simpler", maxConstraintParts)
	}
}

func (r *constraintReader) read(p *pb.PlacementConstraintProto, depth int) (c yarn.Constraint) {
	r.count(1)
	if simple := p.GetSimpleConstraint(); simple != nil {
		return r.simple(simple)
	}
	composite := p.GetCompositeConstraint()
	kind := composite.GetCompositeType()
	children := composite.GetChildConstraints()
	switch {
	case composite == nil:
		r.fail("placement constraint is missing")
	case kind != pb.CompositePlacementConstraintProto_AND && kind != pb.CompositePlacementConstraintProto_OR:
		r.fail("placement constraints of the type %v are not supported; use AND or OR", kind)
	case len(children) == 0:
		r.fail("a placement constraint of the type %v has no parts", kind)
	case depth == maxConstraintDepth:
		r.fail("a placement constraint is nested more than %d deep; make it simpler", maxConstraintDepth)
	default:
		parts := decodeAll(r.decoder, children, func(_ *decoder, p *pb.PlacementConstraintProto) yarn.Constraint { return r.read(p, depth+1) })
		if kind == pb.CompositePlacementConstraintProto_AND {
			return yarn.Constraint{All: parts}
		}
		return yarn.Constraint{Any: parts}
	}
	return c
}

func (r *constraintReader) simple(p *pb.SimplePlacementConstraintProto) yarn.Constraint {
	c := yarn.Constraint{Scope: yarn.PlacementScope(p.GetScope()), Min: max(0, p.GetMinCardinality()), Max: p.GetMaxCardinality()}
	if c.Scope != yarn.ScopeNode && c.Scope != yarn.ScopeRack {
		r.fail("the placement scope %.40q is not supported; use node or rack", c.Scope)
	}
	for _, target := range p.GetTargetExpressions() {
		r.count(1 + len(target.GetTargetValues()))
		if r.err != nil {
			break
		}
		switch kind := target.GetTargetType(); kind {
		case pb.PlacementConstraintTargetProto_ALLOCATION_TAG:
			c.Targets = append(c.Targets, r.tagTarget(target))
		case pb.PlacementConstraintTargetProto_NODE_ATTRIBUTE:
			if target.GetTargetKey() == partitionKey {
				r.partition(target, &c)
			} else {
				c.Attributes = append(c.Attributes, r.attributeTarget(target))
				c.NotEqual = isNotEqual(p)
			}
		default:
			r.fail("placement targets of the type %v are not supported; name allocation tags or node attributes", kind)
		}
	}
	if len(c.Targets) > 0 && c.Min > c.Max {
		r.fail("a placement constraint wants at least %d and at most %d containers, which no node can meet", c.Min, c.Max)
	}
	return c
}

// isNotEqual reports whether a constraint wants its attributes not to match. Java's targetIn and targetNotIn give no operator, and
// differ in their cardinality. Hadoop lets no node pass either of them.
func isNotEqual(p *pb.SimplePlacementConstraintProto) bool {
	if p.GetAttributeOpCode() == pb.NodeAttributeOpCodeProto_NO_OP {
		return p.MaxCardinality != nil && p.GetMaxCardinality() == 0
	}
	return p.GetAttributeOpCode() == pb.NodeAttributeOpCodeProto_NE
}

func (d *decoder) attributeTarget(p *pb.PlacementConstraintTargetProto) yarn.AttributeTarget {
	key := yarn.ParseAttributeKey(p.GetTargetKey())
	d.text("an attribute's prefix", key.Prefix, maxAttributeText)
	d.name("an attribute's name", key.Name, maxAttributeText)
	values := decodeAll(d, p.GetTargetValues(), func(d *decoder, value string) string {
		return d.attributeText("an attribute's value", value)
	})
	if len(values) == 0 {
		d.fail("a placement constraint gives no value for the attribute %.80q; give one or more", key)
	}
	slices.Sort(values)
	return yarn.AttributeTarget{Key: key, Values: values}
}

// partition reads a target that names the node's partition. As in Hadoop, the node must be in it whatever the
// cardinality says: "not in" applies only to allocation tags.
func (d *decoder) partition(p *pb.PlacementConstraintTargetProto, c *yarn.Constraint) {
	labels := p.GetTargetValues()
	if len(labels) == 0 {
		labels = []string{""}
	}
	if len(labels) > 1 || c.HasLabel && c.Label != labels[0] {
		d.fail("a placement constraint names several partitions, and a node is in only one")
	}
	c.Label = d.label(labels[0])
	c.HasLabel = true
}

func (d *decoder) tagTarget(p *pb.PlacementConstraintTargetProto) yarn.TagTarget {
	prefix, value, _ := strings.Cut(cmp.Or(p.GetTargetKey(), namespaces[yarn.NamespaceSelf]), "/")
	t := yarn.TagTarget{Namespace: yarn.TagNamespace(slices.Index(namespaces, prefix)), Tags: d.allocationTags(p.GetTargetValues())}
	var err error
	switch t.Namespace {
	case yarn.NamespaceAppID:
		t.App, err = yarn.ParseAppID(value)
	case yarn.NamespaceAppTag:
		t.AppTag = d.name("the application tag of a namespace", value, maxTag)
	default:
	}
	if t.Namespace < 0 || err != nil {
		d.fail("%.80q is not a namespace of tags; use self, not-self, all, app-id/APPLICATION or app-tag/TAG", p.GetTargetKey())
	}
	return t
}
