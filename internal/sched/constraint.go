package sched

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"heddle/internal/yarn"
)

// A placement is what a SchedulingRequest adds to an ask. Its containers share it, for their tags.
type placement struct {
	tags  []string
	rules []yarn.Constraint // all must hold
}

// tagCounts says how many containers carry each tag on a node, in a rack or in the cluster, by application.
type tagCounts map[string]map[*App]int32

func (t *tagCounts) add(app *App, tags []string, sign int32) {
	for _, tag := range tags {
		if *t == nil {
			*t = tagCounts{}
		}
		apps := (*t)[tag]
		if apps == nil {
			apps = map[*App]int32{}
			(*t)[tag] = apps
		}
		if apps[app] += sign; apps[app] == 0 {
			if delete(apps, app); len(apps) == 0 {
				delete(*t, tag)
			}
		}
	}
}

func (t tagCounts) count(tag string, target *yarn.TagTarget, self *App) (sum int32) {
	if target.Whose == yarn.OfSelf {
		return t[tag][self]
	}
	for app, count := range t[tag] {
		if counts(target, self, app) {
			sum += count
		}
	}
	return sum
}

// counts reports whether the containers of an application are among those that a target of self means.
func counts(target *yarn.TagTarget, self, app *App) bool {
	switch target.Whose {
	case yarn.OfSelf:
		return app == self
	case yarn.OfOthers:
		return app != self
	case yarn.OfApp:
		return app.ID == target.App
	case yarn.OfTagged:
		return slices.Contains(app.Tags, target.AppTag)
	default:
		return true
	}
}

// Tags are the container's allocation tags.
func (c *Container) Tags() []string {
	if c.placement == nil {
		return nil
	}
	return c.placement.tags
}

func (s *Scheduler) countTags(c *Container, sign int32) {
	for _, counts := range []*tagCounts{&c.Node.tags, &c.Node.rack.tags, &s.tags} {
		counts.add(c.App, c.placement.tags, sign)
	}
	s.changed = true
}

// Constrained reports whether the tags on a node decide if the ask may go there.
func (k *Ask) Constrained() bool { return k.placement != nil && len(k.placement.rules) > 0 }

func (k *Ask) meetsAll(rules []yarn.Constraint, n *Node) bool {
	for i := range rules {
		if !k.meets(&rules[i], n) {
			return false
		}
	}
	return true
}

// meets follows Hadoop's PlacementConstraintsUtil, except that the first of a group that is to stay together may go
// anywhere. In Hadoop it waits for ever.
func (k *Ask) meets(c *yarn.Constraint, n *Node) bool {
	for i := range c.Any {
		if k.meets(&c.Any[i], n) {
			return true
		}
	}
	if len(c.Any) > 0 || !k.meetsAll(c.All, n) {
		return false
	}
	here := n.tags
	if c.Scope == yarn.ScopeRack {
		here = n.rack.tags
	}
	for i := range c.Targets {
		target := &c.Targets[i]
		for _, tag := range target.Tags {
			if count := here.count(tag, target, k.App); count > c.Max || count < c.Min && (c.Min > 1 || !k.founds(tag, target)) {
				return false
			}
		}
	}
	return true
}

// founds reports whether the ask's next container would be the first that a target counts.
func (k *Ask) founds(tag string, target *yarn.TagTarget) bool {
	return slices.Contains(k.placement.tags, tag) && counts(target, k.App, k.App) && k.App.s.tags.count(tag, target, k.App) == 0
}

// wantsNear reports whether some rule, or an alternative in one, sets a least number for any of the tags.
func wantsNear(rules []yarn.Constraint, tags []string) bool {
	names := func(target yarn.TagTarget) bool {
		return slices.ContainsFunc(target.Tags, func(tag string) bool { return slices.Contains(tags, tag) })
	}
	return slices.ContainsFunc(rules, func(c yarn.Constraint) bool {
		return c.Min > 0 && slices.ContainsFunc(c.Targets, names) || wantsNear(c.All, tags) || wantsNear(c.Any, tags)
	})
}

// tests lists the simple constraints that must all hold, which leaves out those that have an alternative.
func tests(rules []yarn.Constraint) (list []yarn.Constraint) {
	for _, c := range rules {
		if list = append(list, tests(c.All)...); len(c.Any) == 1 {
			list = append(list, tests(c.Any)...)
		}
		if len(c.All)+len(c.Any) == 0 {
			list = append(list, c)
		}
	}
	return list
}

// rulesFor joins an ask's own constraint to those that its AM registered for its tags.
func (app *App) rulesFor(r yarn.SchedulingRequest) (rules []yarn.Constraint) {
	if r.Constraint != nil {
		rules = append(rules, *r.Constraint)
	}
	for _, given := range app.constraints {
		if !slices.ContainsFunc(given.Tags, func(tag string) bool { return !slices.Contains(r.Tags, tag) }) {
			rules = append(rules, given.Constraint)
		}
	}
	return rules
}

// SetConstraints takes those that an AM registers with. They hold for its later asks.
func (s *Scheduler) SetConstraints(app *App, constraints []yarn.TaggedConstraint) error {
	if len(constraints) > 0 && s.settings.Constraints == constraintsOff {
		return errConstraintsOff
	}
	for _, given := range constraints {
		if _, err := checkRules([]yarn.Constraint{given.Constraint}); err != nil {
			return err
		}
	}
	app.constraints = constraints
	return nil
}

var errConstraintsOff = yarn.ErrRefused.Errorf("placement constraints are disabled; set %s to scheduler", constraintsKey)

// checkRules refuses rules that no node could ever meet, and returns the label that they name.
func checkRules(rules []yarn.Constraint) (label string, err error) {
	type subject struct {
		scope       yarn.PlacementScope
		whose       yarn.TagNamespace
		app         yarn.AppID
		appTag, tag string
	}
	never := func(format string, args ...any) (string, error) {
		return "", yarn.ErrInvalidResourceRequest.Errorf("Invalid placement constraint: no node can ever meet it, since "+format, args...)
	}
	least, most, labelled := map[subject]int32{}, map[subject]int32{}, false
	for _, c := range tests(rules) {
		if c.HasLabel {
			if labelled && label != c.Label {
				return never("it wants the node to be in both partition %q and partition %q", label, c.Label)
			}
			label, labelled = c.Label, true
		}
		for _, target := range c.Targets {
			for _, tag := range target.Tags {
				of := subject{c.Scope, target.Whose, target.App, target.AppTag, tag}
				if _, seen := most[of]; !seen {
					most[of] = yarn.Unbounded
				}
				if least[of], most[of] = max(least[of], c.Min), min(most[of], c.Max); least[of] > most[of] {
					return never("it wants at least %d and at most %d containers tagged %q on the %s", least[of], most[of], tag, c.Scope)
				}
			}
		}
	}
	if choosesLabel(rules, label) {
		return "", yarn.ErrInvalidResourceRequest.Errorf("Invalid placement constraint: it offers a choice of partitions; name one, outside any OR")
	}
	return label, nil
}

func choosesLabel(rules []yarn.Constraint, label string) bool {
	return slices.ContainsFunc(rules, func(c yarn.Constraint) bool {
		return c.HasLabel && c.Label != label || choosesLabel(c.All, label) || choosesLabel(c.Any, label)
	})
}

// checkPlaced returns the partition of a SchedulingRequest, or its refusal.
func (s *Scheduler) checkPlaced(app *App, r yarn.SchedulingRequest) (*Partition, error) {
	if s.settings.Constraints == constraintsOff {
		return nil, errConstraintsOff
	}
	label, err := checkRules(app.rulesFor(r))
	if err != nil {
		return nil, err
	}
	if _, err := s.normalize(r.Size, app.Queue); err != nil {
		return nil, err
	}
	return s.partitionFor(app.Queue, s.labelOf(app, label))
}

// applyPlaced enters a SchedulingRequest. An AM sends each once, and never counts the grants against it, so the
// count is not corrected by those that are on their way.
func (s *Scheduler) applyPlaced(app *App, r yarn.SchedulingRequest) {
	key, count := askKey{priority: r.Priority, id: r.RequestID}, r.Count
	if k := app.asks[key]; k != nil && s.settings.Constraints == constraintsAdd {
		count = min(count+k.Count, yarn.MaxCount)
	}
	if count == 0 {
		if k := app.asks[key]; k != nil {
			s.setTotal(k, k.Size, 0, nil) // what is on its way is delivered
		}
		return
	}
	k := app.ask(key)
	if r.Count > 0 {
		p, _ := s.checkPlaced(app, r)
		s.moveAsk(k, p)
		k.placement = &placement{tags: slices.Compact(slices.Sorted(slices.Values(r.Tags))), rules: app.rulesFor(r)}
		s.setDemand(k, s.round(r.Size, s.MaxSize(app.Queue)), count)
	}
}

// explainConstraint is for an ask that has room on some node, but on none that meets its constraint.
func (s *Scheduler) explainConstraint(k *Ask) Wait {
	w := Wait{Reason: Constraint, Rule: describeAll(k.placement.rules, " and ")}
	for _, c := range tests(k.placement.rules) {
		for i := range c.Targets {
			target := &c.Targets[i]
			for _, tag := range target.Tags {
				w.Hopeless = w.Hopeless || c.Min > 0 && s.tags.count(tag, target, k.App) == 0 && !k.expects(tag, target, c.Min)
			}
		}
	}
	return w
}

// expects reports whether containers that a target counts may yet come. Only its own application's asks are known.
func (k *Ask) expects(tag string, target *yarn.TagTarget, least int32) bool {
	if target.Whose != yarn.OfSelf {
		return true
	}
	for _, o := range k.App.asks {
		if o.Count > 0 && o.placement != nil && slices.Contains(o.placement.tags, tag) && (o != k || least == 1) {
			return true
		}
	}
	return false
}

func describeAll(rules []yarn.Constraint, joint string) string {
	var parts []string
	for _, c := range rules {
		if len(c.Any) > 0 {
			parts = append(parts, "("+describeAll(c.Any, " or ")+")")
		} else if text := cmp.Or(describeAll(c.All, " and "), describeTest(c)); text != "" {
			parts = append(parts, text)
		}
	}
	return strings.Join(parts, joint)
}

func describeTest(c yarn.Constraint) string {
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
	return fmt.Sprintf("%s tagged %q to be on its %s already", amount, tags[:min(len(tags), examples)], c.Scope)
}
