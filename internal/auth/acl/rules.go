package acl

import (
	"heddle/internal/conf"
	"heddle/internal/yarn"
)

// Rules are the cluster's access rules. A queue's lists belong to its policy.
type Rules struct {
	Enabled bool // yarn.acl.enable: whether applications' and queues' lists are checked
	Admins  List // yarn.admin.acl, and the user that the daemon runs as
}

// ReadRules parses the rules of a daemon that runs as daemonUser.
func ReadRules(r *conf.Reader, daemonUser string) Rules {
	const enable, admins = "yarn.acl.enable", "yarn.admin.acl"
	rules := Rules{
		Enabled: r.Protection(enable, false),
		Admins:  Parse(r.Raw(admins, "*")).Union(List{users: []string{daemonUser}}),
	}
	if rules.Enabled && rules.Admins.IsEveryone() {
		r.Warn(enable, "everyone is an administrator, and may view and kill any application", "name the administrators in "+admins)
	}
	return rules
}

// IsAdmin reports whether u may administer the cluster. As in Hadoop, that
// does not depend on Enabled. Hadoop: RMServerUtils.verifyAdminAccess.
func (r Rules) IsAdmin(u User) bool { return r.Admins.Allows(u) }

// MayView reports whether u may see the details and logs of owner's application.
func (r Rules) MayView(u User, owner string, lists yarn.AppACLs) bool {
	return r.admits(u, owner, lists.View)
}

// MayModify reports whether u may kill, move or change owner's application.
func (r Rules) MayModify(u User, owner string, lists yarn.AppACLs) bool {
	return r.admits(u, owner, lists.Modify)
}

// Hadoop: ApplicationACLsManager.checkAccess.
func (r Rules) admits(u User, owner string, list *string) bool {
	return !r.Enabled || u.Name == owner || r.IsAdmin(u) || list != nil && Parse(*list).Allows(u)
}
