package rm

import (
	"context"
	"errors"
	"iter"
	"net/http"
	"slices"
	"sync"
	"time"

	"heddle/internal/auth"
	"heddle/internal/auth/acl"
	"heddle/internal/logagg"
	"heddle/internal/rm/core"
	"heddle/internal/sched"
	"heddle/internal/webapp"
	"heddle/internal/yarn"
)

// snapshotLife is how long all viewers share one snapshot of the queues, since taking it visits every live application.
const snapshotLife = time.Second

// pageBackend is what the web pages may ask of the daemon.
type pageBackend struct {
	loop       *eventLoop
	reader     *clusterReader
	logs       aggregatedLogs
	minMemory  int64               // of a container, in MB
	memoryStep int64               // to which requests are rounded up
	nmSecrets  *auth.SecretManager // nil if nodes take a viewer's name on trust

	mu           sync.Mutex
	snapshots    map[string]*core.QueueTree // by label
	snapshotTime time.Time
}

func (p *pageBackend) Summary() (summary core.ClusterSummary) {
	p.loop.scan(func(c *core.Core, lock sched.ReadLock) { summary = c.Summary(lock) })
	return summary
}

// Nodes lists all nodes. Its cost in the read budget includes the rendered page.
func (p *pageBackend) Nodes(ctx context.Context) ([]yarn.NodeReport, error) {
	_, release, err := p.reader.admit(ctx, readCost{perNode: 2 << 10})
	if err != nil {
		return nil, err
	}
	defer release()
	return p.reader.nodes(nil), nil
}

func (p *pageBackend) Node(ctx context.Context, id yarn.NodeID) (detail core.NodeDetail, err error) {
	viewer, err := callerUser(ctx, p.reader.users)
	if err != nil {
		return detail, err
	}
	var known bool
	p.loop.scan(func(c *core.Core, lock sched.ReadLock) { detail, known = c.NodeDetail(id, viewer, lock) })
	if !known {
		return detail, webapp.Errorf(http.StatusNotFound, "the ResourceManager knows no node %.300s", id)
	}
	reports := []yarn.NodeReport{detail.Report}
	p.reader.nodeSessions.CompleteReports(reports)
	detail.Report = reports[0]
	return detail, nil
}

func (p *pageBackend) Waiting() (waits map[yarn.AppID]core.BriefWait) {
	p.loop.scan(func(c *core.Core, lock sched.ReadLock) { waits = c.BriefWaits(time.Now(), lock) })
	return waits
}

func (p *pageBackend) Labels() []yarn.Label { return p.reader.labels() }

func (p *pageBackend) RoundMemory(mb int64) int64 {
	return (max(mb, p.minMemory) + p.memoryStep - 1) / p.memoryStep * p.memoryStep
}

func (p *pageBackend) MaxMemory(queue string) (mb int64) {
	p.loop.scan(func(c *core.Core, _ sched.ReadLock) { mb = c.QueueMaxSize(queue)[yarn.Memory] })
	return mb
}

// Queues describes all queues in one partition. Its cost in the read budget includes the rendered page.
func (p *pageBackend) Queues(ctx context.Context, label string) (*core.QueueTree, error) {
	_, release, err := p.reader.admit(ctx, readCost{perQueue: 8 << 10})
	if err != nil {
		return nil, err
	}
	defer release()
	return p.queueTree(label), nil
}

// queueTree returns the snapshot of one partition, and takes it if need be. All snapshots expire together.
func (p *pageBackend) queueTree(label string) *core.QueueTree {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.snapshotTime) >= snapshotLife {
		p.snapshots = map[string]*core.QueueTree{}
	}
	if tree := p.snapshots[label]; tree != nil {
		return tree
	}
	var tree *core.QueueTree
	p.loop.scan(func(c *core.Core, lock sched.ReadLock) { tree = c.QueueTree(label, time.Now(), lock) })
	if tree == nil {
		return nil
	}
	if len(p.snapshots) == 0 {
		p.snapshotTime = time.Now()
	}
	p.snapshots[label] = tree
	return tree
}

func (p *pageBackend) App(ctx context.Context, id yarn.AppID, wanted yarn.ContainerID) (core.AppDetail, error) {
	fromCore := func(c *core.Core, viewer acl.User, lock sched.ReadLock) (core.AppDetail, error) {
		return c.AppDetail(id, wanted, viewer, time.Now(), lock)
	}
	fromStore := func(ended *core.EndedApp) (core.AppDetail, error) { return ended.Detail(), nil }
	return readApp(ctx, p.reader, id, fromCore, fromStore)
}

// Apps merges the core's applications with the store's. One that is in both is shown as the core has it.
func (p *pageBackend) Apps(ctx context.Context, filter yarn.AppFilter, before yarn.AppID) iter.Seq2[core.AppView, error] {
	return func(yield func(core.AppView, error) bool) {
		l, release, err := p.reader.beginListing(ctx, readCost{perApp: idCost})
		if err != nil {
			yield(core.AppView{}, err)
			return
		}
		defer release()
		if l.hides {
			yield = onlyVisible(yield)
		}
		live := l.liveIDs(&filter)
		if before != (yarn.AppID{}) {
			live = slices.DeleteFunc(live, func(id yarn.AppID) bool { return id.Compare(before) >= 0 })
		}
		var page []core.ListedApp
		for stored, err := range l.stored(&filter, before) {
			if err != nil {
				yield(core.AppView{}, err)
				return
			}
			page = p.reader.listEnded(page[:0], stored, l.viewer)
			for i := range page {
				newer, inBoth := slices.BinarySearchFunc(live, page[i].ID, newestFirst)
				if !yieldViews(l.describe(live[:newer]), yield) {
					return
				}
				if !inBoth && !yield(page[i].AppView, nil) {
					return
				}
				live = live[newer:]
			}
		}
		yieldViews(l.describe(live), yield)
	}
}

func onlyVisible(yield func(core.AppView, error) bool) func(core.AppView, error) bool {
	return func(view core.AppView, err error) bool { return err == nil && !view.Visible || yield(view, err) }
}

func yieldViews(pages iter.Seq2[[]core.ListedApp, error], yield func(core.AppView, error) bool) bool {
	for page, err := range pages {
		if err != nil {
			yield(core.AppView{}, err)
			return false
		}
		for i := range page {
			if !yield(page[i].AppView, nil) {
				return false
			}
		}
	}
	return true
}

// AuthorizeLogs applies the nodes' rule, since no node guards the aggregated logs. It vouches for the viewer with a token, since
// a node that wants tickets takes no name from the ResourceManager.
func (p *pageBackend) AuthorizeLogs(ctx context.Context, app *yarn.AppReport, c *core.ContainerRecord) (yarn.Token, error) {
	viewer, err := callerUser(ctx, p.reader.users)
	if err != nil {
		return yarn.Token{}, err
	}
	p.loop.read(func(from *core.Core) { err = from.CheckLogAccess(app.ID, viewer) })
	if errors.Is(err, yarn.ErrAppNotFound) {
		var ended *core.EndedApp
		ended, err = p.reader.ended(app.ID)
		if err == nil {
			p.loop.read(func(from *core.Core) { err = from.MayViewLogs(viewer, app.ID, ended.Report.User, ended.ACLs) })
		}
	}
	if err != nil || p.nmSecrets == nil {
		return yarn.Token{}, err
	}
	return auth.LogToken(p.nmSecrets.NMToken(c.ID.Attempt, c.Node, app.User)), nil
}

// ReadAggregated checks no ACL, since the pages have done that already.
func (p *pageBackend) ReadAggregated(ctx context.Context, app *yarn.AppReport, node yarn.NodeID, visit func(logagg.StoredLog) error) error {
	return p.logs.read(ctx, app, node, visit)
}
