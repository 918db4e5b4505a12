package fair

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"heddle/internal/conf"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// The placement rules. Hadoop: QueuePlacementPolicy.
const (
	specifiedRule = "specified"
	userRule      = "user"
	nestedRule    = "nestedUserQueue" // the user rule, with a parent
	primaryRule   = "primaryGroup"
	secondaryRule = "secondaryGroupExistingQueue"
	defaultRule   = "default"
	rejectRule    = "reject"
)

var ruleNames = []string{specifiedRule, userRule, nestedRule, primaryRule, secondaryRule, defaultRule, rejectRule}

// A rule is one placement rule: a way to choose an application's queue. Hadoop: FSPlacementRule.
type rule struct {
	name   string
	create bool   // it may choose a queue that is not declared
	queue  string // the default rule's path
	parent *rule  // chooses the queue under which a user's or a group's is looked for
}

// defaultRules are the rules that apply without a <queuePlacementPolicy>.
func defaultRules(r *conf.Reader) []*rule {
	create := r.Bool(prefix+"allow-undeclared-pools", true)
	rules := []*rule{{name: specifiedRule, create: create}}
	if r.Bool(prefix+"user-as-default-queue", true) {
		rules = append(rules, &rule{name: userRule, create: create})
	}
	if !rules[len(rules)-1].alwaysDecides() {
		rules = append(rules, &rule{name: defaultRule, create: true, queue: fullPath(yarn.DefaultQueue)})
	}
	return rules
}

// alwaysDecides reports whether the rule is terminal: it never passes a submission on to the next.
func (r *rule) alwaysDecides() bool {
	if r.name == specifiedRule || r.name == secondaryRule {
		return false
	}
	return r.name == rejectRule || r.create && (r.parent == nil || r.parent.alwaysDecides())
}

func (l *loader) readRules(policy element) {
	var rules []*rule
	elements := l.rulesIn(policy)
	failed := len(l.failures)
	for _, e := range elements {
		r := l.readRule(e, false)
		if slices.ContainsFunc(rules, (*rule).alwaysDecides) {
			l.warnOnce(e, "is never reached, since an earlier rule always decides; Hadoop refuses that",
				`remove it, or give the earlier rule create="false"`)
		}
		rules = append(rules, r)
	}
	switch {
	case len(rules) == 0:
		l.warn(policy, "holds no rule, so the default rules apply", "add a <rule>, or remove it")
		return
	case len(l.failures) == failed && !slices.ContainsFunc(rules, (*rule).alwaysDecides):
		l.warn(policy, "no rule always decides, which Hadoop refuses; an application that none places is rejected",
			`end with <rule name="reject"/> or <rule name="default"/>`)
	}
	l.config.rules = rules
}

func (l *loader) rulesIn(e element) (rules []element) {
	for _, child := range e.Children {
		if at := (element{Element: child}); strings.EqualFold(child.Name, "rule") {
			rules = append(rules, at)
		} else {
			l.warn(at, "is not a <rule>, ignored", suggest(child.Name, []string{"rule"}))
		}
	}
	return rules
}

func (l *loader) readRule(e element, isParent bool) *rule {
	create := strings.ToLower(cmp.Or(e.Attr["create"], "true"))
	r := &rule{name: e.Attr["name"], create: create == "true"}
	if !slices.Contains(ruleNames, r.name) {
		l.fail(e, fmt.Sprintf("%.40q is not a placement rule", r.name),
			cmp.Or(suggest(r.name, ruleNames), "name one of "+strings.Join(ruleNames, ", ")))
		return &rule{}
	}
	if !r.create && create != "false" {
		l.warn(e, fmt.Sprintf("create=%.40q counts as false", create), "write true or false")
	}
	if r.name == defaultRule {
		l.checkAttributes(e, "name", "create", "queue")
		l.readDefaultQueue(r, e, isParent)
	} else {
		l.checkAttributes(e, "name", "create")
	}

	switch inner := l.rulesIn(e); {
	case isParent && (r.name == rejectRule || r.name == nestedRule):
		l.fail(e, r.name+" cannot choose a parent queue", "use primaryGroup, secondaryGroupExistingQueue, specified or default")
	case len(inner) == 0 && r.name == nestedRule:
		l.fail(e, "nestedUserQueue needs a rule inside it, to choose the parent queue", `add one, such as <rule name="primaryGroup"/>`)
	case len(inner) == 0:
	case isParent:
		l.warn(inner[0], "is ignored, since rules nest only once", "remove it")
	case r.name == specifiedRule, r.name == defaultRule, r.name == rejectRule:
		l.fail(e, r.name+" cannot hold another rule", "look for a missing / or </rule>")
	default:
		if len(inner) > 1 {
			l.warn(inner[0], "is ignored, since only the last inner rule counts", "keep only one")
		}
		r.parent = l.readRule(inner[len(inner)-1], true)
	}
	return r
}

func (l *loader) readDefaultQueue(r *rule, e element, isParent bool) {
	r.queue = fullPath(cmp.Or(e.Attr["queue"], yarn.DefaultQueue))
	if err := checkPath(r.queue); err != nil {
		r.queue = fullPath(yarn.DefaultQueue)
		l.warn(e, fmt.Sprintf("%v, so %s is used", err, r.queue), "correct the queue attribute")
	}
	switch s := l.config.declared[r.queue]; {
	case s == nil && !r.create:
		l.warn(e, "never applies, since "+r.queue+" is not declared", `declare it, or remove create="false"`)
	case s != nil && s.leaf && isParent:
		l.warn(e, "never applies, since "+r.queue+" is a leaf", `give that queue type="parent"`)
	case s != nil && !s.leaf && !isParent:
		l.warn(e, "fails every application that reaches it, since "+r.queue+" is a parent", "name a leaf in the queue attribute")
	}
}

// choose returns the path that the rule gives a submission, or "" to pass it on to the next rule.
func (p *policy) choose(r *rule, request *sched.AppSubmission) (path string, err error) {
	under := sched.RootName
	if r.parent != nil {
		under, err = p.choose(r.parent, request)
		if under == "" {
			return "", err
		}
		if q := p.s.QueueAt(under); q != nil && queueOf(q).leaf {
			return "", nil
		}
	}
	user := request.User
	switch r.name {
	case specifiedRule:
		if request.Queue == yarn.DefaultQueue || request.Queue == "" {
			return "", nil
		}
		path = fullPath(request.Queue)
		if err := checkPath(path); err != nil {
			return "", err
		}
	case userRule, nestedRule:
		path = childPath(under, user.Name)
	case primaryRule:
		if len(user.Groups) == 0 {
			return "", fmt.Errorf("user %s has no group, and the placement rule primaryGroup needs one", user.Name)
		}
		path = childPath(under, user.Groups[0])
	case secondaryRule: // despite its name, Hadoop tries the primary group too
		for _, group := range user.Groups {
			if path := childPath(under, group); p.config.declared[path] != nil {
				return path, nil
			}
		}
		return "", nil
	case defaultRule:
		path = r.queue
	}
	if !r.create && p.config.declared[path] == nil {
		return "", nil
	}
	return path, nil
}

func (r *rule) String() string {
	text := r.name
	if r.name == defaultRule {
		text = r.queue
	}
	if r.parent != nil {
		text += " under " + r.parent.String()
	}
	if !r.create && r.name != secondaryRule && r.name != rejectRule {
		text += " if declared"
	}
	return text
}
