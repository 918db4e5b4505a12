package sched

import (
	"fmt"
	"slices"
	"strings"

	"heddle/internal/yarn"
)

// constraintWait is for an ask that no node with enough free satisfies. It is hopeless if the ask has affinity to a
// tag that no container has, or is going to have, or if the attributes of every node rule it out.
func (e *explainer) constraintWait() Wait {
	k := e.ask
	w := Wait{Reason: Constraint, Rule: describeConstraints(k.spec.constraints, " and ")}
	w.Hopeless = !e.nodes.attributesAllowSomeNode(k, e.partition)
	for _, c := range requiredConstraints(k.spec.constraints) {
		for i := range c.Targets {
			target := &c.Targets[i]
			for _, tag := range target.Tags {
				if c.Min > 0 && e.nodes.tags.count(tag, target, k.App) == 0 && !k.tagMayCome(tag, target, c.Min) {
					w.Hopeless = true
					return w
				}
			}
		}
	}
	return w
}

// tagMayCome reports whether containers that a target counts may yet be granted. Only the asks of the ask's own
// application are known.
func (k *Ask) tagMayCome(tag string, target *yarn.TagTarget, minCardinality int32) bool {
	if target.Namespace != yarn.NamespaceSelf {
		return true
	}
	for _, o := range k.App.asks {
		if o.Count > 0 && o.spec != nil && slices.Contains(o.spec.tags, tag) && (o != k || minCardinality == 1) {
			return true
		}
	}
	return false
}

func describeConstraints(constraints []yarn.Constraint, conjunction string) string {
	var parts []string
	for _, c := range constraints {
		if len(c.Any) > 0 {
			parts = append(parts, "("+describeConstraints(c.Any, " or ")+")")
			continue
		}
		tests := []string{describeConstraints(c.All, " and "), describeTags(c), describeAttributes(c)}
		tests = slices.DeleteFunc(tests, func(text string) bool { return text == "" })
		if len(tests) > 0 {
			parts = append(parts, strings.Join(tests, " and "))
		}
	}
	return strings.Join(parts, conjunction)
}

func describeTags(c yarn.Constraint) string {
	var tags []string
	for _, target := range c.Targets {
		tags = append(tags, target.Tags...)
	}
	amount := fmt.Sprintf("%d to %d containers", c.Min, c.Max)
	switch {
	case len(tags) == 0:
		return ""
	case c.Max == 0:
		amount = "no container"
	case c.Max == yarn.Unbounded:
		amount = fmt.Sprintf("%d or more containers", c.Min)
	}
	return fmt.Sprintf("%s tagged %q to be on its %s already", amount, tags[:min(len(tags), maxExamples)], c.Scope)
}
