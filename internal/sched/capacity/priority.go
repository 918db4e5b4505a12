package capacity

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"heddle/internal/auth/acl"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// A priorityGrant lets some users ask for priorities up to a limit. Hadoop: AppPriorityACLsManager.
type priorityGrant struct {
	who            acl.List
	highest, usual int32
}

var (
	bracketed   = regexp.MustCompile(`\[[^\[\]]*\]`)
	looseSpaces = regexp.MustCompile(`\s*([=,])\s*`)
)

// priorityGrants reads [user=ann group=dev max_priority=4 default_priority=2][...], and sorts it lowest first.
func (l *loader) priorityGrants(key string) (grants []priorityGrant) {
	const fix = "write * or entries such as [user=ann,bob group=dev max_priority=4 default_priority=2]"
	text := l.r.String(key, "")
	if rest := strings.Trim(bracketed.ReplaceAllString(text, ""), ", \t\r\n"); rest != "" && text != "*" {
		l.fail(key, fmt.Sprintf("%.40q is not an entry in brackets", rest), fix)
	}
	for _, entry := range bracketed.FindAllString(text, -1) {
		fields := map[string]string{"user": "", "group": "", "max_priority": "", "default_priority": "0"}
		known := len(fields)
		for word := range strings.FieldsSeq(looseSpaces.ReplaceAllString(strings.Trim(entry, "[]"), "$1")) {
			name, value, _ := strings.Cut(word, "=")
			fields[strings.ToLower(name)] = value
		}
		highest, badHighest := strconv.ParseInt(fields["max_priority"], 10, 32)
		usual, badUsual := strconv.ParseInt(fields["default_priority"], 10, 32)
		if len(fields) > known || badHighest != nil || badUsual != nil {
			l.fail(key, fmt.Sprintf("%.80q cannot be read", entry), fix)
		}
		grants = append(grants, priorityGrant{acl.New(fields["user"], fields["group"]), min(int32(highest), l.settings.MaxPriority), int32(usual)})
	}
	slices.SortStableFunc(grants, func(a, b priorityGrant) int { return cmp.Compare(a.highest, b.highest) })
	return grants
}

// grantPriority returns the priority that holds in q. Without wanted it is the user's default, or else the queue's.
func (p *policy) grantPriority(q *queue, user acl.User, wanted *int32) (int32, error) {
	settings := p.s.Settings()
	checked := settings.ACLs && len(q.priorities) > 0
	priority, best := int32(q.appPriority), (*priorityGrant)(nil)
	for i, grant := range q.priorities {
		if checked && grant.who.Allows(user) {
			priority, best = grant.usual, &q.priorities[i]
		}
	}
	if wanted != nil {
		priority = *wanted
	}
	if priority = min(priority, settings.MaxPriority); checked && (best == nil || priority > best.highest) {
		return 0, yarn.ErrRefused.Errorf("User %s may not use priority %d in queue %s; see %s", user.Name, priority, q.path, q.key(priorityACLKey))
	}
	return priority, nil
}

// Priority implements sched.Admission.
func (p *policy) Priority(entry *sched.App, wanted int32, by acl.User) (int32, error) {
	a := appOf(entry)
	priority, err := p.grantPriority(a.leaf, by, &wanted)
	if err != nil {
		return 0, err
	}
	waiting := a.stage == awaitsAM
	if waiting {
		a.user.leaf.ams.waiting.remove(a)
	}
	if a.priority = priority; waiting {
		a.user.leaf.ams.waiting.add(a)
	}
	return priority, nil
}
