package sched

import (
	"cmp"
	"maps"
	"slices"

	"heddle/internal/auth/acl"
	"heddle/internal/yarn"
)

// PlacementRules is implemented by a Policy that chooses an application's queue by rules.
type PlacementRules interface {
	// QueueFor returns the path of the leaf that a submission would be placed in, or "" if there is none. It applies no
	// ACL or limit, and creates no queue.
	QueueFor(r AppSubmission) string
	// NamedInRules lists those whom a rule singles out.
	NamedInRules() []Submitter
}

// A Submitter is one user, the members of one group, or the applications of one name. The zero value is anyone else.
type Submitter struct{ User, Group, AppName string }

// AnyQueue is the queue that an application names, whichever that is.
const AnyQueue = "*"

// A PlacementChange is a kind of submission that two configurations place differently.
type PlacementChange struct {
	Submitter
	Asked    string // the queue that it names: "" for none, or AnyQueue
	From, To string // a leaf's path, AnyQueue, or "" if it is refused
}

// The names that stand for anyone whom no rule singles out. They show in the paths of queues that are named after them.
const (
	anyUser    = "USER"
	anyGroup   = "GROUP"
	anyAppName = "NAME"
)

// A PlacementDiff compares where two configurations place submissions.
type PlacementDiff struct {
	before, after PlacementRules
	leaves        []string // up to two that both have
	groupsOf      func(user string) []string
	changes       map[PlacementChange][]yarn.AppID
}

// ComparePlacement tries those whom the rules of either configuration single out, and anyone else. groupsOf may be nil.
func ComparePlacement(settings Settings, before, after Config, groupsOf func(user string) []string) *PlacementDiff {
	d := &PlacementDiff{groupsOf: groupsOf, changes: map[PlacementChange][]yarn.AppID{}}
	old := New(settings, before, 0)
	next := New(settings, after, 0)
	d.before, _ = old.Policy().(PlacementRules)
	d.after, _ = next.Policy().(PlacementRules)
	if d.before == nil || d.after == nil {
		return d
	}
	d.findLeaves(old.Root(), old, next)
	for _, who := range slices.Concat(d.before.NamedInRules(), d.after.NamedInRules(), []Submitter{{}}) {
		r := d.submissionOf(who)
		d.note(PlacementChange{who, "", d.before.QueueFor(r), d.after.QueueFor(r)})
		d.note(PlacementChange{who, AnyQueue, d.whenNamed(d.before, r), d.whenNamed(d.after, r)})
	}
	return d
}

func (d *PlacementDiff) findLeaves(q *Queue, old, next *Scheduler) {
	kept := next.QueueAt(q.Path)
	if len(d.leaves) < 2 && kept != nil && old.Policy().QueueSettings(q).Leaf && next.Policy().QueueSettings(kept).Leaf {
		d.leaves = append(d.leaves, q.Path)
	}
	for _, child := range q.Children {
		d.findLeaves(child, old, next)
	}
}

func (d *PlacementDiff) submissionOf(who Submitter) AppSubmission {
	user := acl.User{Name: cmp.Or(who.User, anyUser), Groups: []string{cmp.Or(who.Group, anyGroup)}}
	if who.User != "" && d.groupsOf != nil {
		user.Groups = d.groupsOf(who.User)
	}
	return AppSubmission{User: user, Name: cmp.Or(who.AppName, anyAppName), Queue: yarn.DefaultQueue}
}

// whenNamed says where a submission goes if it names a queue. It tries two, since a rule may choose one of them anyway.
func (d *PlacementDiff) whenNamed(rules PlacementRules, r AppSubmission) string {
	for _, r.Queue = range d.leaves {
		if path := rules.QueueFor(r); path != r.Queue {
			return path
		}
	}
	return AnyQueue
}

// Try adds a real submission. Its user's groups are looked up.
func (d *PlacementDiff) Try(submitted AppSubmission) {
	if d.before == nil || d.after == nil {
		return
	}
	who := Submitter{User: submitted.User.Name}
	r := d.submissionOf(who)
	r.Name = submitted.Name
	r.Queue = cmp.Or(submitted.Queue, yarn.DefaultQueue)
	change := PlacementChange{who, r.Queue, d.before.QueueFor(r), d.after.QueueFor(r)}
	if r.Queue == yarn.DefaultQueue {
		change.Asked = ""
	}
	d.note(change, submitted.ID)
}

func (d *PlacementDiff) note(change PlacementChange, apps ...yarn.AppID) {
	if change.From != change.To {
		d.changes[change] = append(d.changes[change], apps...)
	}
}

// Changes lists the differences: users first, then groups, names of applications, and anyone else.
func (d *PlacementDiff) Changes() []PlacementChange {
	emptyLast := func(a, b string) int {
		if a == "" || b == "" {
			return cmp.Compare(b, a)
		}
		return cmp.Compare(a, b)
	}
	return slices.SortedFunc(maps.Keys(d.changes), func(a, b PlacementChange) int {
		return cmp.Or(
			emptyLast(a.User, b.User), emptyLast(a.Group, b.Group), emptyLast(a.AppName, b.AppName),
			cmp.Compare(a.Asked, b.Asked), cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To),
		)
	})
}

// AppsOf lists the real submissions that showed a change.
func (d *PlacementDiff) AppsOf(change PlacementChange) []yarn.AppID { return d.changes[change] }
