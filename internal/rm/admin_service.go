package rm

import (
	"context"
	"fmt"
	"os"
	"sync"
	"time"

	"heddle/internal/auth/acl"
	"heddle/internal/auth/identity"
	"heddle/internal/conf"
	"heddle/internal/rm/core"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// allocationPoll is how often Fair's file is looked at. It is loaded once it has been the same at two looks, so that
// one that is still being written is not.
const allocationPoll = time.Second

// adminService serves ResourceManagerAdministrationProtocol.
type adminService struct {
	*activeServices
	mu     sync.Mutex // one refresh at a time
	queues sched.Config
}

func (d *activeServices) checkAdmin(user acl.User, action string) (err error) {
	d.loop.read(func(c *core.Core) {
		if !c.IsAdmin(user) {
			err = yarn.ErrRefused.Errorf("User %s doesn't have permission to call '%s': add them to yarn.admin.acl", user.Name, action)
		}
	})
	return err
}

// refresh runs an administrator's action on the configuration as it is on disk now.
func (a *adminService) refresh(ctx context.Context, action string, do func(*conf.Config) error) error {
	return a.act(ctx, action, func() error { return a.reload(do) })
}

// act runs an action if an administrator asks for it, and logs what came of it.
func (a *adminService) act(ctx context.Context, action string, do func() error) error {
	by, err := a.caller(ctx)
	if err == nil {
		err = a.checkAdmin(by, action)
	}
	if err == nil {
		err = do()
	}
	a.audit(ctx, action, err)
	return err
}

func (a *adminService) reload(do func(*conf.Config) error) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	c, err := a.settings.source.Reload()
	if err == nil {
		err = do(c)
	}
	if err != nil {
		return fmt.Errorf("nothing was changed:\n%w", err)
	}
	return nil
}

func (a *adminService) logRefresh(action string, err error) {
	if err != nil {
		a.log.Warn(action+" refused", "reason", err)
	} else {
		a.log.Info(action)
	}
}

func (a *adminService) RefreshQueues(ctx context.Context) error {
	return a.refresh(ctx, "refreshQueues", func(c *conf.Config) error { return a.applyQueues(ctx, c) })
}

func (a *adminService) nextQueues(c *conf.Config) (sched.Config, []*conf.Error, error) {
	queues, warnings, err := loadQueues(c, CapacityFile, a.settings.core.Sched)
	if err != nil {
		return nil, warnings, err
	}
	switch was, is := a.settings.queues.Rules(), queues.Rules(); {
	case is.Name != was.Name:
		at, _ := c.Lookup(ClassKey)
		return nil, warnings, &conf.Error{At: at, Problem: "the running scheduler is " + was.Name, Fix: "restart the ResourceManager to change it"}
	case is != was:
		warnings = append(warnings, &conf.Error{
			Problem: "the resource calculator, the rounding of sizes or the mode of scheduling has changed, and is read only at start-up",
			Fix:     "restart the ResourceManager for that",
		})
	}
	return queues, warnings, nil
}

func (a *adminService) applyQueues(ctx context.Context, c *conf.Config) error {
	queues, warnings, err := a.nextQueues(c)
	if err != nil {
		return err
	}
	if _, err := callFirst(ctx, a.loop, core.Reconfigure{Queues: queues}); err != nil {
		return err
	}
	a.queues = queues
	for _, warning := range warnings {
		a.log.Warn(warning.Error())
	}
	return nil
}

// watchAllocationFile reloads Fair's queues when their file changes.
func (a *adminService) watchAllocationFile(ctx context.Context, ready func()) error {
	path := a.settings.allocationFile
	if path == "" {
		ready()
		return nil
	}
	loaded := a.settings.allocationVersion
	seen := loaded
	every(ctx, ready, allocationPoll, func() {
		before := seen
		if seen = versionOf(path); seen == before && seen != loaded && seen != (fileVersion{}) {
			loaded = seen
			a.logRefresh("reload of "+path, a.reload(func(c *conf.Config) error { return a.applyQueues(ctx, c) }))
		}
	})
	return nil
}

// A fileVersion tells one version of a file from the next. It is zero while there is no file.
type fileVersion struct{ modified, size int64 }

func versionOf(path string) fileVersion {
	info, err := os.Stat(path)
	if err != nil {
		return fileVersion{}
	}
	return fileVersion{info.ModTime().UnixNano(), info.Size()}
}

func (a *adminService) RefreshAdminACLs(ctx context.Context) error {
	return a.refresh(ctx, "refreshAdminAcls", func(c *conf.Config) error {
		r := c.Reader()
		rules := readACLRules(r)
		rules.Enabled = a.settings.aclRules.Enabled // read only at start-up, as in Hadoop
		if err := r.Err(); err != nil {
			return err
		}
		_, err := callFirst(ctx, a.loop, core.SetRules{Rules: rules})
		return err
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
		settings := identity.ReadSettings(r)
		if r.Err() == nil {
			apply(settings)
		}
		return r.Err()
	})
}

func (a *adminService) Groups(_ context.Context, user string) ([]string, error) {
	return a.users.Groups(user), nil
}
