package rm

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"heddle/internal/acl"
	"heddle/internal/core"
	"heddle/internal/dfs"
	"heddle/internal/logfile"
	"heddle/internal/rm/ui"
	"heddle/internal/service"
	"heddle/internal/yarn"
)

// surveyLife is how long all viewers share one look at the queues, which visits every live application.
const surveyLife = time.Second

// pages is the daemon as its web pages see it.
type pages struct {
	*daemon

	mu       sync.Mutex
	surveys  map[string]*core.Standing // by label
	surveyed time.Time
}

// addPages adds the pages' sampler to g, and returns their routes.
func (d *daemon) addPages(g *service.Group) http.Handler {
	p := ui.New(&pages{daemon: d}, d.settings.types(), d.log)
	g.Add("pages", service.Func(p.Run))
	return d.settings.web.Identify(p.Handler())
}

func (p *pages) Summary() (summary core.Summary) {
	p.loop.read(func(c *core.Core) { summary = c.Summary() })
	return summary
}

func (p *pages) Nodes() []yarn.NodeReport { return p.nodes(nil) }

func (p *pages) Labels() []yarn.Label { return p.labelling().Labels }

func (p *pages) RoundMemory(mb int64) int64 {
	step := max(p.settings.queues.Rules().Step[yarn.Memory], 1)
	return (max(mb, p.settings.core.Sched.MinSize[yarn.Memory]) + step - 1) / step * step
}

func (p *pages) Queues(label string) *core.Standing {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.surveyed) >= surveyLife {
		p.surveys = map[string]*core.Standing{}
	}
	if p.surveys[label] == nil {
		var root *core.Standing
		if p.loop.read(func(c *core.Core) { root = c.StandingsIn(label) }); root == nil {
			return nil
		}
		if p.addTenants(label, root); len(p.surveys) == 0 {
			p.surveyed = time.Now()
		}
		p.surveys[label] = root
	}
	return p.surveys[label]
}

// addTenants holds up the loop for one leaf at a time.
func (p *pages) addTenants(label string, q *core.Standing) {
	if len(q.Children) == 0 && q.Apps > 0 {
		p.loop.read(func(c *core.Core) { q.Tenants = c.TenantsIn(label, q.Path, time.Now()) })
	}
	for _, child := range q.Children {
		p.addTenants(label, child)
		q.AddWaits(child.Tenants)
	}
}

func (p *pages) App(ctx context.Context, id yarn.AppID, wanted yarn.ContainerID) (d core.Detail, err error) {
	viewer, err := p.caller(ctx)
	if err != nil {
		return d, err
	}
	p.loop.read(func(c *core.Core) { d, err = c.Detail(id, wanted, viewer, time.Now()) })
	if !errors.Is(err, yarn.ErrAppNotFound) {
		return d, err
	}
	ended, err := p.viewableEnded(id, viewer)
	if err != nil {
		return d, err
	}
	return ended.Detail(), nil
}

// Apps merges the core's applications with the store's. One that is in both is shown as the core has it.
func (p *pages) Apps(ctx context.Context, filter yarn.AppFilter, before yarn.AppID) iter.Seq2[core.View, error] {
	return func(yield func(core.View, error) bool) {
		viewer, err := p.caller(ctx)
		if err != nil {
			yield(core.View{}, err)
			return
		}
		var live []yarn.AppID
		p.loop.read(func(c *core.Core) { live = c.AppIDs(&filter) })
		stored := p.store.ListEnded(filter)
		if before != (yarn.AppID{}) {
			stored = p.store.ListEndedBefore(filter, before)
			live = slices.DeleteFunc(live, func(id yarn.AppID) bool { return id.Compare(before) >= 0 })
		}
		slices.SortFunc(live, func(a, b yarn.AppID) int { return b.Compare(a) })
		for ended, err := range stored {
			if err != nil {
				yield(core.View{}, err)
				return
			}
			newer, inBoth := slices.BinarySearchFunc(live, ended.Report.ID, func(a, b yarn.AppID) int { return b.Compare(a) })
			if !p.yieldViews(live[:newer], viewer, yield) || !inBoth && !yield(p.viewEnded(ended, viewer), nil) {
				return
			}
			live = live[newer:]
		}
		p.yieldViews(live, viewer, yield)
	}
}

func (p *pages) yieldViews(ids []yarn.AppID, viewer acl.User, yield func(core.View, error) bool) bool {
	const aboutAPage = 64
	for some := range slices.Chunk(ids, aboutAPage) {
		views, err := p.views(some, viewer)
		if err != nil {
			yield(core.View{}, err)
			return false
		}
		for _, view := range views {
			if !yield(view, nil) {
				return false
			}
		}
	}
	return true
}

// ReadAggregated reads as the application's owner, since the pages have applied its ACLs already.
func (p *pages) ReadAggregated(ctx context.Context, app *yarn.AppReport, node yarn.NodeID, visit func(logfile.Log) error) error {
	withHDFS, err := p.settings.source.With("hdfs-site.xml")
	if err != nil {
		return err
	}
	r := withHDFS.Reader()
	settings := logfile.ReadSettings(r)
	if r.Err() != nil || !settings.Enabled {
		return r.Err()
	}
	dir, err := settings.AppDir(app.User, app.ID)
	if err != nil {
		return err
	}
	files, err := dfs.NewPool(settings.Files).Open(ctx, settings.Root, app.User)
	if err != nil {
		return err
	}
	defer files.Close()
	entries, err := files.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		name := entry.Name()
		if err == nil && entry.Mode().IsRegular() && strings.HasPrefix(name+"_", logfile.FileName(node)+"_") && !strings.HasSuffix(name, logfile.TempSuffix) {
			err = readLogs(files, path.Join(dir, name), visit)
		}
	}
	return err
}

func readLogs(files dfs.FS, name string, visit func(logfile.Log) error) error {
	file, err := files.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	return logfile.Read(file, func(_ logfile.Header, log logfile.Log) error { return visit(log) })
}
