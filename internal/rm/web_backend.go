package rm

import (
	"context"
	"errors"
	"time"

	"heddle/internal/auth/acl"
	"heddle/internal/membudget"
	"heddle/internal/rm/core"
	"heddle/internal/rm/internalapi"
	"heddle/internal/rm/rest"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// webBackend is what the REST API, the internal routes, the metrics and the proxy may ask of the daemon. That is all of
// ApplicationClientProtocol, a few of the administrators' calls, and reads that RPC does not have.
type webBackend struct {
	*clientRMService
	admin *adminService
}

func (b webBackend) Explain(ctx context.Context, id yarn.AppID) (core.Explanation, error) {
	fromCore := func(c *core.Core, viewer acl.User, lock sched.ReadLock) (core.Explanation, error) {
		return c.Explain(id, viewer, time.Now(), lock)
	}
	fromStore := func(ended *core.EndedApp) (core.Explanation, error) { return ended.Explain(), nil }
	return readApp(ctx, b.reader, id, fromCore, fromStore)
}

func (b webBackend) WaitingRequests(
	ctx context.Context, id yarn.AppID, wanted func(priority int32, id int64) bool,
) (core.WaitingRequests, error) {
	_, release, err := b.reader.admit(ctx, readCost{perNode: 256})
	if err != nil {
		return core.WaitingRequests{}, err
	}
	defer release()
	fromCore := func(c *core.Core, viewer acl.User, lock sched.ReadLock) (core.WaitingRequests, error) {
		return c.WaitingRequests(id, viewer, wanted, time.Now(), lock)
	}
	fromStore := func(*core.EndedApp) (core.WaitingRequests, error) { return core.WaitingRequests{}, nil }
	return readApp(ctx, b.reader, id, fromCore, fromStore)
}

func (b webBackend) LogNodes(ctx context.Context, id yarn.AppID) (yarn.LogNodes, error) {
	fromCore := func(c *core.Core, viewer acl.User, _ sched.ReadLock) (yarn.LogNodes, error) {
		return c.LogNodes(id, viewer)
	}
	fromStore := func(ended *core.EndedApp) (yarn.LogNodes, error) { return ended.Containers.LogNodes, nil }
	return readApp(ctx, b.reader, id, fromCore, fromStore)
}

func (b webBackend) PreviewRefresh(ctx context.Context, read internalapi.CandidateReader) (internalapi.Preview, error) {
	return b.admin.previewRefresh(ctx, read)
}

func (b webBackend) ResizeNodes(ctx context.Context, sizes []yarn.NodeResize) error {
	return b.denied(ctx, b.admin.ResizeNodes(ctx, sizes), notAdmin)
}

func (b webBackend) ChangeLabels(ctx context.Context, change yarn.LabelChange) error {
	return b.denied(ctx, b.admin.ChangeLabels(ctx, change), notAdmin)
}

func notAdmin(c *core.Core, by acl.User) bool { return !c.IsAdmin(by) }

// Denied returns the refusal as yarn.ErrAccessDenied if the caller may not change the application, live or ended.
func (b webBackend) Denied(ctx context.Context, id yarn.AppID, refusal error) error {
	if refusal == nil {
		return nil
	}
	ended, _ := b.reader.ended(id) // if it cannot be read, the refusal stands as it is
	return b.denied(ctx, refusal, func(c *core.Core, by acl.User) bool {
		return c.Forbids(id, by) || ended != nil && c.MayModify(by, id, ended.Report.User, ended.Report.Queue, ended.ACLs) != nil
	})
}

// denied turns a refusal into yarn.ErrAccessDenied if an ACL forbids the change, so that HTTP can answer 403. Over RPC it
// stays an ordinary refusal, as Java's clients expect.
func (b webBackend) denied(ctx context.Context, refusal error, forbids func(*core.Core, acl.User) bool) error {
	by, err := callerUser(ctx, b.users)
	if refusal != nil && err == nil {
		b.loop.read(func(c *core.Core) {
			if forbids(c, by) {
				refusal = yarn.ErrAccessDenied.Errorf("%v", refusal)
			}
		})
	}
	return refusal
}

// InspectApp adds to a report that the caller already has. It gives an empty inspection, and no error, if the caller may
// not view the application, or if the store has pruned it since.
func (b webBackend) InspectApp(ctx context.Context, id yarn.AppID) (core.AppInspection, error) {
	fromCore := func(c *core.Core, viewer acl.User, lock sched.ReadLock) (core.AppInspection, error) {
		return c.InspectApp(id, viewer, lock)
	}
	fromStore := func(ended *core.EndedApp) (core.AppInspection, error) {
		return core.AppInspection{Attempts: ended.Attempts}, nil
	}
	inspection, err := readApp(ctx, b.reader, id, fromCore, fromStore)
	if errors.Is(err, yarn.ErrAccessDenied) || errors.Is(err, yarn.ErrAppNotFound) {
		return core.AppInspection{}, nil
	}
	return inspection, err
}

func (b webBackend) Node(id yarn.NodeID) (report yarn.NodeReport, found bool) {
	return b.reader.node(id)
}

func (b webBackend) WaitingApps(ctx context.Context, node yarn.NodeID) (waiting []core.WaitingApp, err error) {
	err = b.scanApps(ctx, func(c *core.Core, viewer acl.User, lock sched.ReadLock) {
		waiting = c.WaitingApps(viewer, node, time.Now(), lock)
	})
	return waiting, err
}

func (b webBackend) Demands(ctx context.Context) (demands []core.Demand, err error) {
	err = b.scanApps(ctx, func(c *core.Core, viewer acl.User, lock sched.ReadLock) { demands = c.Demands(viewer, lock) })
	return demands, err
}

// scanApps is for a read that keeps a sentence, or a few figures, of each live application.
func (b webBackend) scanApps(ctx context.Context, f func(*core.Core, acl.User, sched.ReadLock)) error {
	viewer, err := callerUser(ctx, b.users)
	if err != nil {
		return err
	}
	_, release, err := b.reader.admit(ctx, readCost{perApp: 1024})
	if err != nil {
		return err
	}
	defer release()
	b.loop.scan(func(c *core.Core, lock sched.ReadLock) { f(c, viewer, lock) })
	return nil
}

// ReadQueues is for HTTP, whose requests stay admitted to the read budget until they end. It is charged for a few figures of
// each queue, and for the users of a leaf that has most of the applications.
func (b webBackend) ReadQueues(ctx context.Context, keptPerQueue int) (core.QueueReader, error) {
	_, release, err := b.reader.admit(ctx, readCost{perQueue: 512 + keptPerQueue, perApp: 128})
	if err != nil {
		return nil, err
	}
	release()
	return func(path string, scope sched.ViewScope, view *sched.QueueView) (found bool) {
		membudget.YieldCore()
		b.loop.scan(func(c *core.Core, lock sched.ReadLock) { found = c.ViewQueue(path, scope, view, lock) })
		return found
	}, nil
}

func (b webBackend) Partitions() (partitions []core.PartitionReport) {
	b.loop.scan(func(c *core.Core, lock sched.ReadLock) { partitions = c.Partitions(lock) })
	return partitions
}

func (b webBackend) Totals() (size yarn.Resource, stats yarn.QueueStats) {
	b.loop.read(func(c *core.Core) {
		size = c.Size()
		stats = c.RootStats()
	})
	return size, stats
}

func (b webBackend) SchedulerStatus() rest.SchedulerStatus {
	status := rest.SchedulerStatus{BusyPercent: b.loop.busy.percent()}
	status.Inbox, status.Priority = b.loop.events.Waiting()
	b.loop.read(func(c *core.Core) {
		status.MaxSize = c.MaxSize()
		status.MaxPriority = c.MaxPriority()
		status.Health = c.SchedulerHealth()
		status.GrantsPerSecond = c.GrantsPerSecond(time.Now())
	})
	return status
}

func (b webBackend) CallerName(ctx context.Context) (string, error) {
	user, err := callerUser(ctx, b.users)
	return user.Name, err
}

// RightsOf is only for those who administer the queue or the cluster. Hadoop: RMWebServices.checkUserAccessToQueue.
func (b webBackend) RightsOf(ctx context.Context, name, queue string) (rights yarn.QueueUserACLInfo, err error) {
	caller, err := callerUser(ctx, b.users)
	if err != nil {
		return rights, err
	}
	var mayAsk bool
	b.loop.read(func(c *core.Core) {
		own := c.RightsIn(queue, caller)
		mayAsk = own.Administer || own.Queue != "" && c.IsAdmin(caller)
	})
	if !mayAsk {
		return rights, yarn.ErrAccessDenied.Errorf(
			"there is no queue %.200q that %s administers, so they may not ask who has access to it", queue, caller.Name)
	}
	user, err := b.users.TokenOwner(name, "") // the name is not the caller's, so there is no proxy user to check
	if err != nil {
		return rights, err
	}
	b.loop.read(func(c *core.Core) { rights = c.RightsIn(queue, user) })
	return rights, nil
}
