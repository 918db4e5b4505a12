package capacity

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"heddle/internal/auth/acl"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// A priorityACL is one entry of acl_application_max_priority. It lets some users ask for priorities up to a maximum.
// Hadoop: AppPriorityACLsManager.
type priorityACL struct {
	who                          acl.List
	maxPriority, defaultPriority int32
}

var (
	bracketed   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\[[^\[\]]*\]`) })
	looseSpaces = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\s*([=,])\s*`) })
)

// priorityACLs reads [user=ann group=dev max_priority=4 default_priority=2][...], and sorts the entries by rising
// maximum.
func (l *loader) priorityACLs(key string) (acls []priorityACL) {
	const fix = "write * or entries such as [user=ann,bob group=dev max_priority=4 default_priority=2]"
	text := l.r.String(key, "")
	if rest := strings.Trim(bracketed().ReplaceAllString(text, ""), ", \t\r\n"); rest != "" && text != "*" {
		l.fail(key, fmt.Sprintf("%.40q is not an entry in brackets", rest), fix)
	}
	for _, entry := range bracketed().FindAllString(text, -1) {
		fields := map[string]string{"user": "", "group": "", "max_priority": "", "default_priority": "0"}
		known := len(fields)
		for word := range strings.FieldsSeq(looseSpaces().ReplaceAllString(strings.Trim(entry, "[]"), "$1")) {
			name, value, _ := strings.Cut(word, "=")
			fields[strings.ToLower(name)] = value
		}
		maxPriority, maxErr := strconv.ParseInt(fields["max_priority"], 10, 32)
		defaultPriority, defaultErr := strconv.ParseInt(fields["default_priority"], 10, 32)
		if len(fields) > known || maxErr != nil || defaultErr != nil {
			l.fail(key, fmt.Sprintf("%.80q cannot be read", entry), fix)
		}
		acls = append(acls, priorityACL{
			who:             acl.New(fields["user"], fields["group"]),
			maxPriority:     min(int32(maxPriority), l.settings.MaxPriority),
			defaultPriority: int32(defaultPriority),
		})
	}
	slices.SortStableFunc(acls, func(a, b priorityACL) int { return cmp.Compare(a.maxPriority, b.maxPriority) })
	return acls
}

// checkPriority returns the priority that an application gets in q, capped at the cluster's maximum, or an error if the
// user may not have it. If wanted is nil, it is the user's default, or else the queue's.
func (p *policy) checkPriority(q *queue, user acl.User, wanted *int32) (int32, error) {
	settings := p.s.Settings()
	checked := settings.ACLs && len(q.priorityACLs) > 0
	priority := int32(q.appPriority)
	var best *priorityACL
	for i, entry := range q.priorityACLs {
		if checked && entry.who.Allows(user) {
			priority = entry.defaultPriority
			best = &q.priorityACLs[i]
		}
	}
	if wanted != nil {
		priority = *wanted
	}
	priority = min(priority, settings.MaxPriority)
	if checked && (best == nil || priority > best.maxPriority) {
		return 0, yarn.ErrRefused.Errorf("User %s may not use priority %d in queue %s; see %s", user.Name, priority, q.path,
			q.key(priorityACLKey))
	}
	return priority, nil
}

// Priority implements sched.AdmissionPolicy. An application that waits for the AM limit moves to its new position in
// the order.
func (p *policy) Priority(entry *sched.App, wanted int32, by acl.User) (int32, error) {
	a := appOf(entry)
	priority, err := p.checkPriority(a.leaf, by, &wanted)
	if err != nil {
		return 0, err
	}
	waiting := a.stage == awaitingActivation
	if waiting {
		a.user.leaf.ams.pending.remove(a)
	}
	a.priority = priority
	if waiting {
		a.user.leaf.ams.pending.add(a)
	}
	return priority, nil
}
