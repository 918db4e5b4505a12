package sched

import (
	"fmt"
	"slices"
	"strings"

	"heddle/internal/yarn"
)

// SetAttributes replaces the attributes of a node. What was saved up on it for a constrained ask is given up, since the ask may no
// longer be able to use it.
func (s *Scheduler) SetAttributes(n *Node, attributes yarn.NodeAttributes) {
	n.attributes = attributes
	if n.isReserved() && n.reservation.ask.Constrained() {
		s.reservations.unreserve(n)
	}
	s.claims.dropOn(n)
	s.holds.reshape() // a waiting gang may fit no longer
	s.nodes.resourcesFreed(n)
}

// hasAttributes reports whether a node passes the tests of attributes in a single constraint. A node that lacks an attribute passes
// only with NotEqual. Hadoop: PlacementConstraintsUtil.canSatisfyNodeConstraintExpression, which looks at one of the values only.
func (n *Node) hasAttributes(c *yarn.Constraint) bool {
	for _, target := range c.Attributes {
		value, found := n.attributes.Get(target.Key)
		if equal := found && slices.Contains(target.Values, value); equal == c.NotEqual {
			return false
		}
	}
	return true
}

// attributesAllow reports whether the node could satisfy all the constraints if it had the right containers.
func (n *Node) attributesAllow(constraints []yarn.Constraint) bool {
	for i := range constraints {
		c := &constraints[i]
		allowed := func(choice yarn.Constraint) bool { return n.attributesAllow([]yarn.Constraint{choice}) }
		if !n.hasAttributes(c) || !n.attributesAllow(c.All) || len(c.Any) > 0 && !slices.ContainsFunc(c.Any, allowed) {
			return false
		}
	}
	return true
}

// attributesAllowSomeNode reports whether an ask's constraints leave it any node of a partition that is large enough.
func (t *nodeTracker) attributesAllowSomeNode(k *Ask, p *Partition) bool {
	for _, r := range t.racks {
		for _, n := range r.nodes {
			if n.partition == p && t.calc.fits(k.Size, n.Size) && n.attributesAllow(k.spec.constraints) {
				return true
			}
		}
	}
	return false
}

func describeAttributes(c yarn.Constraint) string {
	verb := "to be"
	if c.NotEqual {
		verb = "not to be"
	}
	var tests []string
	for _, target := range c.Attributes {
		values := target.Values[:min(len(target.Values), maxExamples)]
		tests = append(tests, fmt.Sprintf("its node's attribute %q %s among %q", target.Key, verb, values))
	}
	return strings.Join(tests, " and ")
}
