package sched

import (
	"slices"

	"heddle/internal/yarn"
)

// A constraintSpec is what a SchedulingRequest adds to an ask: allocation tags and placement constraints. The ask's
// containers share it, for their tags.
type constraintSpec struct {
	tags        []string
	constraints []yarn.Constraint // all must hold
}

// Constrained reports whether the ask has placement constraints.
func (k *Ask) Constrained() bool { return k.spec != nil && len(k.spec.constraints) > 0 }

func (k *Ask) satisfiesAll(constraints []yarn.Constraint, n *Node) bool {
	for i := range constraints {
		if !k.satisfies(&constraints[i], n) {
			return false
		}
	}
	return true
}

// satisfies reports whether a container of the ask on n would satisfy a constraint. Hadoop: PlacementConstraintsUtil.
//
// It differs in one case. The first container of an ask that has affinity to its own tag may go anywhere. In Hadoop
// it waits for ever.
func (k *Ask) satisfies(c *yarn.Constraint, n *Node) bool {
	for i := range c.Any {
		if k.satisfies(&c.Any[i], n) {
			return true
		}
	}
	if len(c.Any) > 0 || !k.satisfiesAll(c.All, n) || !n.hasAttributes(c) {
		return false
	}
	inScope := n.tags
	if c.Scope == yarn.ScopeRack {
		inScope = n.rack.tags
	}
	for i := range c.Targets {
		target := &c.Targets[i]
		for _, tag := range target.Tags {
			count := inScope.count(tag, target, k.App)
			if count > c.Max || count < c.Min && (c.Min > 1 || !k.wouldBeFirst(tag, target)) {
				return false
			}
		}
	}
	return true
}

// wouldBeFirst reports whether the ask's next container would be the first in the cluster that a target counts.
func (k *Ask) wouldBeFirst(tag string, target *yarn.TagTarget) bool {
	return slices.Contains(k.spec.tags, tag) && inNamespace(target, k.App, k.App) && k.App.nodes.tags.count(tag, target, k.App) == 0
}

// hasAffinity reports whether some constraint, or an alternative within one, has a minimum cardinality for any of the tags.
func hasAffinity(constraints []yarn.Constraint, tags []string) bool {
	namesTag := func(target yarn.TagTarget) bool {
		return slices.ContainsFunc(target.Tags, func(tag string) bool { return slices.Contains(tags, tag) })
	}
	return slices.ContainsFunc(constraints, func(c yarn.Constraint) bool {
		return c.Min > 0 && slices.ContainsFunc(c.Targets, namesTag) || hasAffinity(c.All, tags) || hasAffinity(c.Any, tags)
	})
}

// requiredConstraints lists the single constraints that must all hold. It leaves out those that have an alternative.
func requiredConstraints(constraints []yarn.Constraint) (list []yarn.Constraint) {
	for _, c := range constraints {
		list = append(list, requiredConstraints(c.All)...)
		if len(c.Any) == 1 {
			list = append(list, requiredConstraints(c.Any)...)
		}
		if len(c.All)+len(c.Any) == 0 {
			list = append(list, c)
		}
	}
	return list
}

// checkConstraints refuses constraints that no node could ever satisfy, and returns the node label that they name.
func checkConstraints(constraints []yarn.Constraint) (label string, err error) {
	// A subject is what a constraint counts.
	type subject struct {
		scope       yarn.PlacementScope
		whose       yarn.TagNamespace
		app         yarn.AppID
		appTag, tag string
	}
	never := func(format string, args ...any) (string, error) {
		return "", yarn.ErrInvalidResourceRequest.Errorf("Invalid placement constraint: no node can ever meet it, since "+format, args...)
	}
	least := map[subject]int32{}
	most := map[subject]int32{}
	labelled := false
	for _, c := range requiredConstraints(constraints) {
		if c.HasLabel {
			if labelled && label != c.Label {
				return never("it wants the node to be in both partition %q and partition %q", label, c.Label)
			}
			label = c.Label
			labelled = true
		}
		for _, target := range c.Targets {
			for _, tag := range target.Tags {
				of := subject{c.Scope, target.Namespace, target.App, target.AppTag, tag}
				if _, seen := most[of]; !seen {
					most[of] = yarn.Unbounded
				}
				least[of] = max(least[of], c.Min)
				most[of] = min(most[of], c.Max)
				if least[of] > most[of] {
					return never("it wants at least %d and at most %d containers tagged %q on the %s", least[of], most[of], tag, c.Scope)
				}
			}
		}
	}
	if namesOtherLabel(constraints, label) {
		return "", yarn.ErrInvalidResourceRequest.Errorf(
			"Invalid placement constraint: it offers a choice of partitions; name one, outside any OR")
	}
	return label, nil
}

func namesOtherLabel(constraints []yarn.Constraint, label string) bool {
	return slices.ContainsFunc(constraints, func(c yarn.Constraint) bool {
		return c.HasLabel && c.Label != label || namesOtherLabel(c.All, label) || namesOtherLabel(c.Any, label)
	})
}
