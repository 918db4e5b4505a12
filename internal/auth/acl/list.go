// Package acl decides who may do what. It is pure: package identity has found
// a caller's groups before a User gets here.
//
// A List is one of Hadoop's access lists, as queues and applications carry them.
// Rules are the cluster's own: whether lists are checked, and who administers.
package acl

import (
	"slices"
	"strings"

	"heddle/internal/conf"
)

// A User is a caller, with the groups that it belongs to. Hadoop: UserGroupInformation.
type User struct {
	Name     string
	Groups   []string // the primary group first
	RealUser string   // who is impersonating Name, if anyone
	// GroupsUnknown says that the source of groups has failed, so Groups may lack some.
	GroupsUnknown bool
}

// A List admits users and members of groups. The zero value admits nobody.
type List struct {
	everyone      bool
	users, groups []string // sorted
}

// Everyone is the list "*".
func Everyone() List { return List{everyone: true} }

// Parse reads "user1,user2 group1,group2". The split is at the first space, so
// one space is nobody and a leading space means groups only: never trim text.
// Hadoop: AccessControlList.
func Parse(text string) List {
	users, groups, _ := strings.Cut(text, " ")
	return New(users, groups)
}

// New makes a list from its two comma-separated parts. "*" as either is everyone.
func New(users, groups string) List {
	if strings.TrimSpace(users) == "*" || strings.TrimSpace(groups) == "*" {
		return Everyone()
	}
	return List{users: set(conf.SplitList(users)), groups: set(conf.SplitList(groups))}
}

func set(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}

func has(set []string, name string) bool {
	_, found := slices.BinarySearch(set, name)
	return found
}

// Allows reports whether l admits u. The entry ~x admits anyone whom x impersonates.
func (l List) Allows(u User) bool {
	return l.everyone || has(l.users, u.Name) ||
		slices.ContainsFunc(u.Groups, func(g string) bool { return has(l.groups, g) }) ||
		u.RealUser != "" && has(l.users, "~"+u.RealUser)
}

// Blocks is Allows for a list of those who are shut out. It takes a user whose groups are unknown to be in all of them.
func (l List) Blocks(u User) bool { return l.Allows(u) || u.GroupsUnknown && len(l.groups) > 0 }

// IsEveryone reports whether l admits every user.
func (l List) IsEveryone() bool { return l.everyone }

// IsNobody reports whether l admits no user.
func (l List) IsNobody() bool { return !l.everyone && len(l.users)+len(l.groups) == 0 }

// Union admits whomever l or other admits.
func (l List) Union(other List) List {
	if l.everyone || other.everyone {
		return Everyone()
	}
	return List{users: set(slices.Concat(l.users, other.users)), groups: set(slices.Concat(l.groups, other.groups))}
}

// Text is the form that Parse reads. Hadoop: AccessControlList.getAclString.
func (l List) Text() string {
	if l.everyone {
		return "*"
	}
	return strings.Join(l.users, ",") + " " + strings.Join(l.groups, ",")
}

// String is for people: "everyone", "nobody", or "users a, b and group g".
func (l List) String() string {
	switch {
	case l.everyone:
		return "everyone"
	case l.IsNobody():
		return "nobody"
	case len(l.groups) == 0:
		return describe("user", l.users)
	case len(l.users) == 0:
		return describe("group", l.groups)
	}
	return describe("user", l.users) + " and " + describe("group", l.groups)
}

func describe(noun string, names []string) string {
	if len(names) > 1 {
		noun += "s"
	}
	return noun + " " + strings.Join(names, ", ")
}
