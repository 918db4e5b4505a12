package logs

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"

	"heddle/internal/yarn"
)

// A selection says which of an application's logs are aggregated, and when.
type selection struct {
	policy policy
	final  patterns
	rolled *patterns // nil unless logs are uploaded while their container runs
}

// patterns test a file's name. As in Hadoop, one may match anywhere in the name. A nil one is ignored.
type patterns struct{ include, exclude *regexp.Regexp }

func (p patterns) match(name string) bool {
	return (p.include == nil || p.include.MatchString(name)) && (p.exclude == nil || !p.exclude.MatchString(name))
}

func parsePatterns(include, exclude string) (p patterns, err error) {
	var includeErr, excludeErr error
	if include != "" {
		p.include, includeErr = regexp.Compile(include)
	}
	if exclude != "" {
		p.exclude, excludeErr = regexp.Compile(exclude)
	}
	return p, cmp.Or(includeErr, excludeErr)
}

// newSelection always returns a selection. What the error names is replaced by something that loses no log.
func newSelection(settings Settings, context yarn.LogAggregationContext, rolling bool) (s selection, err error) {
	var policyErr, finalErr, rolledErr error
	s.policy, policyErr = parsePolicy(cmp.Or(context.PolicyClass, settings.policyClass), cmp.Or(context.PolicyParams, settings.policyParams))
	s.final, err = parsePatterns(context.Include, context.Exclude)
	if err != nil {
		finalErr = fmt.Errorf("a pattern is ignored, since it is not valid RE2: %w", err)
	}
	rolled, err := parsePatterns(context.RolledInclude, context.RolledExclude)
	switch {
	case context.RolledInclude == "":
	case !rolling:
		rolledErr = errors.New("its logs do not roll, since the node does not set " + keyInterval)
	case err != nil:
		rolledErr = fmt.Errorf("its logs do not roll, since a pattern for them is not valid RE2: %w", err)
	default:
		s.rolled = &rolled
	}
	return s, errors.Join(policyErr, finalErr, rolledErr)
}

// wants reports whether a file that is not followed yet is to be aggregated now.
// Hadoop: AggregatedLogFormat.LogValue.getPendingLogFilesToUpload.
func (s selection) wants(name string, ended bool) bool {
	return s.rolled != nil && s.rolled.match(name) || ended && s.final.match(name)
}
