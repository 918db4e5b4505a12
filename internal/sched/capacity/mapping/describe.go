package mapping

import (
	"fmt"

	"heddle/internal/sched"
)

// Named lists the users, groups and names of applications that the rules match.
func (rs Rules) Named() (named []sched.Submitter) {
	for _, r := range rs.rules {
		if r.matches != anyone {
			named = append(named, r.matches)
		}
	}
	return named
}

// Describe puts the rules into words, in the order in which they are tried.
func (rs Rules) Describe() []sched.Limit {
	if len(rs.rules) == 0 {
		return nil
	}
	scope := "by the first rule that decides, if the application names no queue"
	if rs.override {
		scope = "by the first rule that decides, even if the application names a queue"
	}
	limits := []sched.Limit{{Name: "placement", Value: scope}}
	for i, r := range rs.rules {
		limits = append(limits, sched.Limit{Name: fmt.Sprint("placement rule ", i+1), Value: r.whoWords() + ": " + r.actionWords(r.action)})
	}
	return limits
}

func (r rule) whoWords() string {
	switch who := r.matches; {
	case who.User != "":
		return "user " + who.User
	case who.Group != "":
		return "group " + who.Group
	case who.AppName != "":
		return "applications named " + who.AppName
	}
	return "anyone"
}

func (r rule) actionWords(a action) string {
	switch a {
	case place:
		if !r.create {
			return r.target + " if it exists, else " + r.actionWords(r.fallback)
		}
		return r.target + ", else " + r.actionWords(r.fallback)
	case placeDefault:
		return "the default queue"
	case setDefault:
		return "the default queue becomes " + r.target
	case reject:
		return "refused"
	default:
		return "the next rule"
	}
}
