package rm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"

	"heddle/internal/auth/identity"
	"heddle/internal/conf"
	"heddle/internal/rm/core"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// adminService serves ResourceManagerAdministrationProtocol, behind `yarn rmadmin`. This file has the checks that its calls
// share, and the calls for ACLs and users. The rest are in the other admin_*.go files and dynamic_resources.go, and those
// for failover in failover_admin.go. Hadoop: AdminService.
type adminService struct {
	// These are as at start-up.
	source      *conf.Config
	startRules  sched.Rules
	aclsEnabled bool
	mutable     *schedulerConf // nil unless the queues are in the store
	principal   string         // empty without Kerberos

	loop        *eventLoop
	reader      *clusterReader
	users       *identity.Resolver
	serviceACLs *identity.ServiceACLs
	nodesList   *nodesListManager
	log         *slog.Logger

	refreshingNodes sync.Mutex // held for a whole refreshNodes, DNS included; it is taken before mu

	mu     sync.Mutex     // one reload of the configuration at a time
	queues sched.Config   // as last applied
	sched  sched.Settings // as at start-up, but for MaxPriority
}

// checkAdmin fails unless the caller is in yarn.admin.acl.
func (a *adminService) checkAdmin(ctx context.Context, action string) error {
	user, err := callerUser(ctx, a.users)
	if err != nil {
		return err
	}
	var isAdmin bool
	a.loop.read(func(c *core.Core) { isAdmin = c.IsAdmin(user) })
	if !isAdmin {
		return errNotAdmin(yarn.ErrRefused, user.Name, action)
	}
	return nil
}

func errNotAdmin(kind yarn.Kind, user, action string) error {
	return kind.Errorf("User %s doesn't have permission to call '%s': add them to yarn.admin.acl", user, action)
}

// asAdmin runs an action if the caller is an administrator, and writes its outcome to the audit log.
func (a *adminService) asAdmin(ctx context.Context, action string, do func() error) error {
	err := a.checkAdmin(ctx, action)
	if err == nil {
		err = do()
	}
	audit(ctx, a.log, action, err)
	return err
}

// refresh is asAdmin for an action that applies the configuration as it is on disk now.
func (a *adminService) refresh(ctx context.Context, action string, apply func(*conf.Config) error) error {
	return a.asAdmin(ctx, action, func() error { return a.reload(apply) })
}

// reload reads the configuration's files again. apply must change nothing if it fails.
func (a *adminService) reload(apply func(*conf.Config) error) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	c, err := a.source.Reload()
	if err == nil && c.Reader().UsesKerberos() != (a.principal != "") { // the ACLs would get the other mode's defaults
		err = errors.New(conf.AuthenticationKey + " has been changed; restart the ResourceManager")
	}
	if err == nil {
		err = apply(c)
	}
	if err != nil {
		return fmt.Errorf("nothing was changed:\n%w", err)
	}
	return nil
}

func (a *adminService) RefreshAdminACLs(ctx context.Context) error {
	return a.refresh(ctx, "refreshAdminAcls", func(c *conf.Config) error {
		r := c.Reader()
		rules := readACLRules(r, a.principal)
		rules.Enabled = a.aclsEnabled // read only at start-up, as in Hadoop
		if err := r.Err(); err != nil {
			return err
		}
		_, err := callFirst(ctx, a.loop, core.SetRules{Rules: rules})
		return err
	})
}

// RefreshServiceACLs applies to the connections that are opened after it.
func (a *adminService) RefreshServiceACLs(ctx context.Context) error {
	return a.refresh(ctx, "refreshServiceAcls", func(c *conf.Config) error {
		r := c.Reader()
		policy := readPolicy(r)
		switch {
		case !a.serviceACLs.Enabled():
			return fmt.Errorf("service ACLs are off; set %s to true, and restart the ResourceManager", identity.AuthorizationKey)
		case r.Err() != nil:
			return r.Err()
		case policy == nil:
			return errors.New(identity.AuthorizationKey + " has been switched off; restart the ResourceManager")
		}
		a.serviceACLs.Refresh(policy)
		return nil
	})
}

// RefreshMaxPriority leaves the priorities that applications have already. Hadoop: AdminService.refreshClusterMaxPriority.
func (a *adminService) RefreshMaxPriority(ctx context.Context) error {
	return a.refresh(ctx, "refreshClusterMaxPriority", func(c *conf.Config) error {
		r := c.Reader()
		priority := sched.ParseSettings(r, a.sched.Types).MaxPriority
		if err := r.Err(); err != nil {
			return err
		}
		if _, err := callFirst(ctx, a.loop, core.SetMaxPriority{Priority: priority}); err != nil {
			return err
		}
		a.sched.MaxPriority = priority // it caps the priority ACLs of the next queue file
		return nil
	})
}

func (a *adminService) RefreshGroups(ctx context.Context) error {
	return a.refreshIdentity(ctx, "refreshUserToGroupsMappings", a.users.RefreshGroups)
}

func (a *adminService) RefreshProxyUsers(ctx context.Context) error {
	return a.refreshIdentity(ctx, "refreshSuperUserGroupsConfiguration", a.users.RefreshProxyUsers)
}

func (a *adminService) refreshIdentity(ctx context.Context, action string, apply func(identity.Settings)) error {
	return a.refresh(ctx, action, func(c *conf.Config) error {
		r := c.Reader()
		settings := readIdentity(r)
		if err := cmp.Or(r.Err(), settings.Load()); err != nil {
			return err
		}
		apply(settings)
		return nil
	})
}

// Groups is open to every caller. Hadoop: AdminService.getGroupsForUser.
func (a *adminService) Groups(_ context.Context, user string) ([]string, error) {
	return a.users.Groups(user), nil
}
