// Package mapping chooses an application's queue by the Capacity scheduler's placement rules. The two ways to write
// them, the queue-mappings list and JSON, are read into one form. Hadoop: CSMappingPlacementRule.
package mapping

import (
	"cmp"
	"slices"
	"strings"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// A Kind is what a queue's name turns out to mean.
type Kind uint8

// The kinds.
const (
	Missing Kind = iota
	Ambiguous
	Creatable // it does not exist, and may be auto-created
	Leaf
	Parent
)

// A Tree gives the full path that a name stands for, and what is there.
type Tree func(name string) (path string, kind Kind)

// Rules are tried in order, and the first that decides wins.
type Rules struct {
	rules    []rule
	override bool // queue-mappings-override.enable: they also apply to an application that names its queue
}

type action uint8

const (
	skip action = iota
	place
	placeDefault
	setDefault
	reject
)

type rule struct {
	key, label string // for messages: the setting that holds the rule, and which of its rules it is
	matches    sched.Submitter
	action     action
	target     string // a queue's name, any part of which may be a variable
	create     bool
	fallback   action // what to do if the target is not a leaf, and cannot be created
}

// The variables of a target.
const (
	userVar        = "%user"
	primaryVar     = "%primary_group"
	secondaryVar   = "%secondary_group"
	applicationVar = "%application"
	specifiedVar   = "%specified"
	defaultVar     = "%default"
)

var variables = []string{userVar, primaryVar, secondaryVar, applicationVar, specifiedVar, defaultVar}

// Place returns the path of the leaf that the rules choose, or "" if they leave the choice to the application.
func (rs Rules) Place(r sched.AppSubmission, tree Tree) (string, error) {
	if r.Queue != yarn.DefaultQueue && !rs.override {
		return "", nil
	}
	p := evaluation{AppSubmission: r, tree: tree, defaultQueue: sched.RootName + "." + yarn.DefaultQueue}
	for _, rule := range rs.rules {
		if !rule.appliesTo(&p.AppSubmission) {
			continue
		}
		action := rule.action
		if action == place {
			if path, kind := tree(p.expand(rule.target)); kind == Leaf || kind == Creatable && rule.create {
				return path, nil
			}
			action = rule.fallback
		}
		switch action {
		case setDefault:
			p.defaultQueue = p.expand(rule.target)
		case placeDefault:
			if path, kind := tree(p.defaultQueue); kind == Leaf {
				return path, nil
			}
			return "", rule.refusal(r, "falls back to "+p.defaultQueue+", which is not a leaf queue")
		case reject:
			return "", rule.refusal(r, "rejects it")
		case skip, place:
		}
	}
	return "", nil
}

func (r rule) refusal(of sched.AppSubmission, why string) error {
	return yarn.ErrRefused.Errorf("The application of user %s has no queue: %s of %s %s", of.User.Name, r.label, r.key, why)
}

// An evaluation is the state of one submission while the rules are tried.
type evaluation struct {
	sched.AppSubmission
	tree         Tree
	defaultQueue string
}

// expand fills in a target's variables. One without a value leaves an empty part, which names no queue.
func (p *evaluation) expand(target string) string {
	parts := strings.Split(target, ".")
	for i, part := range parts {
		switch part {
		case userVar:
			parts[i] = escape(p.User.Name)
		case primaryVar:
			parts[i] = escape(cmp.Or(p.User.Groups[:min(1, len(p.User.Groups))]...))
		case secondaryVar:
			parts[i] = p.secondaryGroup(parts[:i])
		case applicationVar:
			parts[i] = p.Name
		case defaultVar:
			parts[i] = p.defaultQueue
		case specifiedVar:
			parts[i] = p.Queue
			if p.Queue == yarn.DefaultQueue {
				parts[i] = ""
			}
		}
	}
	return strings.Join(parts, ".")
}

// secondaryGroup returns the first of the user's groups, after the primary one, that has a queue under parent.
func (p *evaluation) secondaryGroup(parent []string) string {
	for _, group := range p.User.Groups[min(1, len(p.User.Groups)):] {
		if _, kind := p.tree(strings.Join(append(slices.Clip(parent), escape(group)), ".")); kind >= Leaf {
			return escape(group)
		}
	}
	return ""
}

func escape(name string) string { return strings.ReplaceAll(name, ".", "_dot_") }

var anyone sched.Submitter

func byUser(name string) sched.Submitter {
	if name == userVar {
		return anyone
	}
	return sched.Submitter{User: name}
}

func byGroup(name string) sched.Submitter { return sched.Submitter{Group: name} }

func byApplication(name string) sched.Submitter {
	if name == applicationVar {
		return anyone
	}
	return sched.Submitter{AppName: name}
}

func (r rule) appliesTo(s *sched.AppSubmission) bool {
	switch who := r.matches; {
	case who.User != "":
		return s.User.Name == who.User || escape(s.User.Name) == who.User
	case who.Group != "":
		return slices.Contains(s.User.Groups, who.Group)
	case who.AppName != "":
		return s.Name == who.AppName
	}
	return true
}
