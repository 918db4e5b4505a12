// Package history writes a workload file from what a live ResourceManager, Heddle's or Hadoop's, remembers.
//
// The REST API tells when each application came, and what it was given. It does not tell what was asked for, and
// Hadoop's forgets an application's containers when it ends. So jobs are rebuilt from their containers where those
// are known, and otherwise estimated from their totals; the workload's notes say which, and what else is missing.
package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"heddle/internal/webclient"
	"heddle/internal/yarn"
	"heddle/internal/yarnclient"
)

// A Source is a ResourceManager, and the part of its history that is wanted.
type Source struct {
	Address string
	HTTP    webclient.Settings // its scheme counts for an Address without one
	User    string
	Since   time.Time // zero for all that it remembers
	// Progress is told how many applications have had their containers looked up.
	Progress func(done, all int)
}

// A history is what was read from the ResourceManager.
type history struct {
	host         string
	nodes        []node
	apps         []*app   // in order of submission
	nonExclusive []string // labels
	skipped      int      // applications that keep has left out
}

// ReadQueues gives the properties of a ResourceManager whose queues are in a mutable store. Only an administrator may ask.
func ReadQueues(ctx context.Context, source Source) (map[string]string, error) {
	rm, err := newAPI(source.Address, source.User, source.HTTP)
	if err != nil {
		return nil, err
	}
	defer rm.client.CloseIdleConnections()
	var answer struct {
		Property []struct{ Name, Value string }
	}
	if err := rm.get(ctx, &answer, nil, "scheduler-conf"); err != nil {
		return nil, err
	}
	values := map[string]string{}
	for _, p := range answer.Property {
		values[p.Name] = p.Value
	}
	return values, nil
}

// Read returns the text of a workload file.
func Read(ctx context.Context, source Source) ([]byte, error) {
	rm, err := newAPI(source.Address, source.User, source.HTTP)
	if err != nil {
		return nil, err
	}
	defer rm.client.CloseIdleConnections()
	var answers struct {
		ClusterInfo struct{ RMStateStoreName string }
		Nodes       struct{ Node []node }
		Apps        struct{ App []*app }
	}
	since := url.Values{"startedTimeBegin": {strconv.FormatInt(max(source.Since.UnixMilli(), 0), 10)}}
	for _, call := range []struct {
		route string
		query url.Values
	}{{"info", nil}, {"nodes", url.Values{"states": {"RUNNING"}}}, {"apps", since}} {
		if err := rm.get(ctx, &answers, call.query, call.route); err != nil {
			return nil, err
		}
	}
	earlier, err := runningSince(ctx, rm, source.Since)
	if err != nil {
		return nil, err
	}
	p := history{host: rm.root.Host, nodes: answers.Nodes.Node}
	p.keep(append(answers.Apps.App, earlier...))
	switch {
	case len(p.nodes) == 0:
		return nil, fmt.Errorf("%s lists no running node, so there is no cluster to simulate", p.host)
	case len(p.apps) == 0:
		return nil, fmt.Errorf("%s lists no application that runs or has run (others: %d); "+
			"look further back, or ask as a user who may view them",
			p.host, p.skipped)
	}
	if answers.ClusterInfo.RMStateStoreName == "heddle" {
		for i, a := range p.apps {
			source.Progress(i, len(p.apps))
			if err := a.readContainers(ctx, rm); err != nil {
				return nil, err
			}
			if err := a.readWaits(ctx, rm); err != nil {
				return nil, err
			}
		}
	}
	for _, a := range p.apps {
		a.clip(source.Since.UnixMilli())
	}
	if slices.ContainsFunc(p.nodes, func(n node) bool { return len(n.NodeLabels) > 0 }) {
		p.nonExclusive, err = nonExclusiveLabels(ctx, rm)
		if err != nil {
			return nil, err
		}
	}
	return p.workload(), nil
}

// runningSince lists the applications that were submitted before a time and still run, as streaming ones do.
func runningSince(ctx context.Context, rm *api, since time.Time) ([]*app, error) {
	if since.UnixMilli() <= 1 {
		return nil, nil
	}
	var answer struct{ Apps struct{ App []*app } }
	query := url.Values{"states": {"ACCEPTED,RUNNING"}, "startedTimeEnd": {strconv.FormatInt(since.UnixMilli()-1, 10)}}
	err := rm.get(ctx, &answer, query, "apps")
	return answer.Apps.App, err
}

// keep stores the applications that can be simulated. It leaves out those that ended without having run, and those
// that the user may not view, which report no usage and no requests.
func (p *history) keep(apps []*app) {
	for _, a := range apps {
		if a != nil && a.FinishedTime <= 0 {
			a.running = true
			a.FinishedTime = a.StartedTime + a.ElapsedTime
		}
		if a != nil && (a.hasRun() || a.running && len(a.pending()) > 0) {
			p.apps = append(p.apps, a)
		} else {
			p.skipped++
		}
	}
	slices.SortFunc(p.apps, func(a, b *app) int { return cmp.Or(cmp.Compare(a.StartedTime, b.StartedTime), cmp.Compare(a.ID, b.ID)) })
}

func (a *app) hasRun() bool {
	return a.LaunchTime > 0 && a.FinishedTime > a.LaunchTime && a.MemorySeconds > 0
}

// clip drops what an application did before a time.
func (a *app) clip(since int64) {
	if a.StartedTime >= since {
		return
	}
	a.clipped = true
	a.StartedTime = since
	if a.hasRun() && a.LaunchTime < since {
		part := float64(a.FinishedTime-since) / float64(a.FinishedTime-a.LaunchTime)
		a.MemorySeconds = int64(part * float64(a.MemorySeconds))
		a.VCoreSeconds = int64(part * float64(a.VCoreSeconds))
		a.LaunchTime = since
	}
	a.containers = slices.DeleteFunc(a.containers, func(c container) bool { return c.FinishedTime <= since })
	for i := range a.containers {
		a.containers[i].StartedTime = max(a.containers[i].StartedTime, since)
	}
}

// readContainers keeps the containers of the first attempt, if they account for 99% of the application's
// memory-seconds. They do not if it had further attempts, or more containers than the ResourceManager remembers.
func (a *app) readContainers(ctx context.Context, rm *api) error {
	id, err := yarn.ParseAppID(a.ID)
	if err != nil {
		return err
	}
	var answer struct{ Container []container }
	err = rm.get(ctx, &answer, nil, "apps", id.String(), "appattempts", yarn.AttemptID{App: id, Number: 1}.String(), "containers")
	if isRefusal(err) {
		return nil
	}
	var memoryMillis int64
	for i := range answer.Container {
		c := &answer.Container[i]
		if c.FinishedTime <= 0 {
			c.FinishedTime = a.FinishedTime
		}
		memoryMillis += c.AllocatedMB * c.millis()
	}
	if memoryMillis >= a.MemorySeconds*990 {
		a.containers = answer.Container
		slices.SortStableFunc(a.containers, func(x, y container) int { return cmp.Compare(x.StartedTime, y.StartedTime) })
	}
	return err
}

// isRefusal reports whether a call about an application failed because that has been forgotten meanwhile, or the user may
// not view it.
func isRefusal(err error) bool {
	refused, ok := errors.AsType[*statusError](err)
	return ok && refused.status < http.StatusInternalServerError
}

func (c container) millis() int64 { return max(c.FinishedTime-c.StartedTime, 0) }

func nonExclusiveLabels(ctx context.Context, rm *api) (names []string, err error) {
	type list struct {
		NodeLabelInfo yarnclient.OneOrMany[struct {
			Name        string
			Exclusivity any // true, or "true"
		}]
	}
	var answer struct { // Hadoop's releases differ in whether they wrap it
		list
		NodeLabelsInfo list
	}
	err = rm.get(ctx, &answer, nil, "get-node-labels")
	for _, label := range append(answer.NodeLabelInfo, answer.NodeLabelsInfo.NodeLabelInfo...) {
		if fmt.Sprint(label.Exclusivity) == "false" {
			names = append(names, label.Name)
		}
	}
	slices.Sort(names)
	return names, err
}
