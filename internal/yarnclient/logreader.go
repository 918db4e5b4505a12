package yarnclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"heddle/internal/logagg"
	"heddle/internal/yarn"
)

// LogQuery.AMs holds attempt numbers, from 1, or these.
const (
	LatestAM = -1
	AllAMs   = 0
)

// A LogQuery selects among an application's logs. A zero field selects all.
type LogQuery struct {
	App       yarn.AppID
	Attempt   yarn.AttemptID
	Container yarn.ContainerID
	Node      yarn.NodeID
	AMs       []int
	Wants     func(name string) bool // required
	// Owner is found out if it is not given.
	Owner string
	// Following says that there will be more reads, so not each of them need read the aggregated files.
	Following bool
}

func (q LogQuery) namesContainers() bool {
	return q.Container != yarn.ContainerID{} || len(q.AMs) > 0
}

// A LogFile is one log of one container, on its node or in an aggregated file.
type LogFile struct {
	Container  yarn.ContainerID
	Node       string // host:port, or the name of the aggregated file
	Name       string
	Size       int64
	Modified   string // as Hadoop prints it
	Aggregated bool
	Running    bool
	// Rolled says that the node aggregates the log while it grows. Its offsets count all that was ever written under its name.
	Rolled bool
	// Copy writes the bytes from one offset up to another, and returns how far it has advanced. It may be called once, during the
	// visit. It passes over bytes that are no longer kept, and stops early if the node fails. Both are reported as missing.
	Copy func(w io.Writer, from, to int64) (int64, error)
}

// A LogOutcome ends a read.
type LogOutcome struct {
	Ended   bool    // the application had ended before the read began, or is not known
	Missing []error // what could not be read, and why
}

// A LogReader finds an application's logs wherever they are: on the nodes first, and else in the aggregated files.
type LogReader struct {
	client  *Client
	store   logagg.Settings
	query   LogQuery
	rmError error
	// finalLogs names the logs that were read from a node after their container's end, so that later reads skip them.
	// The container may have had more, since a node deletes what it has aggregated one file at a time.
	finalLogs map[yarn.ContainerID][]string
	searched  bool // an earlier read has searched the nodes
	// lookedUp has the state of each missing container when a follower last read the aggregated files. It is nil before the first time.
	lookedUp map[yarn.ContainerID]yarn.ContainerState
	gaps     []error // the bytes that any read has passed over
}

// NewLogReader calls nothing yet.
func (c *Client) NewLogReader(store logagg.Settings, query LogQuery) *LogReader {
	return &LogReader{client: c, store: store, query: query, finalLogs: map[yarn.ContainerID][]string{}}
}

// WithoutRM makes the reader use only the aggregated files. why is reported among the reasons for missing logs.
func (r *LogReader) WithoutRM(why error) { r.rmError = why }

// A logPass holds the state of one call of Read.
type logPass struct {
	*LogReader
	visit         func(LogFile) error
	ams           map[yarn.ContainerID]bool
	missing       map[yarn.ContainerID]error
	served        map[logName]bool
	unreachable   map[string]error // nodes that did not answer
	found         bool
	unwantedNames map[string]bool // names that the query did not want
	notes         []error

	containers  map[yarn.ContainerID]yarn.ContainerReport // all that are known, selected or not
	unsearched  []error                                   // nodes that could not be searched, and may have more containers
	checkIDGaps bool

	app       yarn.AppReport
	folder    *logagg.Folder // of aggregated logs; nil until it is needed
	folderErr error
}

type logName struct {
	container yarn.ContainerID
	name      string
}

// Read visits each log as it is now. An error from visit ends it.
func (r *LogReader) Read(ctx context.Context, visit func(LogFile) error) (LogOutcome, error) {
	p := &logPass{
		LogReader: r, visit: visit, ams: map[yarn.ContainerID]bool{}, missing: map[yarn.ContainerID]error{},
		served: map[logName]bool{}, unreachable: map[string]error{}, unwantedNames: map[string]bool{},
		containers: map[yarn.ContainerID]yarn.ContainerReport{},
	}
	app, err := p.report(ctx)
	if err != nil {
		return LogOutcome{}, err
	}
	p.app = app
	defer p.closeFolder()
	known := app.State != 0
	outcome := LogOutcome{Ended: !known || app.State.Ended()}
	if known || r.rmError == nil && !r.store.Enabled {
		if err := p.readNodes(ctx, app); err != nil {
			return outcome, err
		}
	}
	if p.needsAggregated(app, outcome.Ended) {
		if err := p.readAggregated(ctx); err != nil {
			return outcome, err
		}
	}
	outcome.Missing = p.describeMissing()
	return outcome, ctx.Err()
}

// report returns the application's report, which is zero if the ResourceManager is unreachable or does not know it.
func (p *logPass) report(ctx context.Context) (app yarn.AppReport, err error) {
	why := p.rmError
	if why == nil {
		app, why = p.client.retrying.App(ctx, p.query.App)
		if !errors.Is(why, yarn.ErrAppNotFound) {
			return app, why
		}
		why = fmt.Errorf("the ResourceManager does not know %v: the id is wrong, or it ended long ago", p.query.App)
	}
	p.notes = append(p.notes, why)
	if len(p.query.AMs) > 0 {
		p.notes = append(p.notes, errors.New("only the ResourceManager knows which containers were ApplicationMasters; give -containerId"))
	}
	return yarn.AppReport{}, nil
}

// readNodes visits the logs that are still on nodes. It also searches for an application that the ResourceManager does not
// know, whose report is zero.
func (p *logPass) readNodes(ctx context.Context, app yarn.AppReport) error {
	running := app.State != 0 && !app.State.Ended()
	expected := []yarn.ContainerID{p.query.Container}
	if app.State != 0 {
		ams, err := p.listContainers(ctx)
		if err != nil {
			return err
		}
		expected = append(expected, ams...)
	}
	unlisted := slices.DeleteFunc(expected, func(id yarn.ContainerID) bool {
		return id == yarn.ContainerID{} || !p.selects(id) || p.containers[id].NodeHTTP != ""
	})
	named := p.query.namesContainers()
	switch {
	case p.store.Enabled && app.LogStatus == yarn.LogsSucceeded: // the nodes have nothing that the aggregated files lack
	case p.searched && running: // a follower searches at its start and at the application's end
	case !named || len(unlisted) > 0:
		p.search(ctx, unlisted)
	}
	p.searched = true
	anyNode := p.query.Node == yarn.NodeID{}
	for _, id := range unlisted {
		if p.containers[id].NodeHTTP == "" && (named || anyNode) {
			p.missing[id] = errors.New("the ResourceManager does not list it, and no node that was asked has it; try -nodeAddress")
		}
	}
	selected := false
	for _, id := range slices.SortedFunc(maps.Keys(p.containers), yarn.ContainerID.Compare) {
		container := p.containers[id]
		if !p.selects(id) || !anyNode && container.Node != p.query.Node {
			continue
		}
		selected = true
		if p.finalLogs[id] == nil {
			if err := p.readNode(ctx, container); err != nil {
				return err
			}
		}
	}
	if running && !selected && len(p.missing) == 0 {
		p.notes = append(p.notes, fmt.Errorf("%v is %v, and has no such container yet", app.ID, app.State))
	}
	return nil
}

// listContainers adds the containers that the ResourceManager lists: the live ones and, if it is Heddle's, the last to
// end. It returns the AM container of each attempt.
func (p *logPass) listContainers(ctx context.Context) (ams []yarn.ContainerID, err error) {
	attempts, err := p.client.retrying.Attempts(ctx, p.query.App)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(attempts, func(a, b yarn.AttemptReport) int { return cmp.Compare(a.ID.Number, b.ID.Number) })
	p.chooseAMs(attempts)
	for _, attempt := range attempts {
		list, err := p.client.retrying.Containers(ctx, attempt.ID)
		if err != nil {
			return nil, err
		}
		for _, c := range list {
			if c.NodeHTTP != "" {
				p.containers[c.ID] = c
			}
		}
		ams = append(ams, attempt.AM)
	}
	return ams, nil
}

func (p *logPass) chooseAMs(attempts []yarn.AttemptReport) {
	for _, n := range p.query.AMs {
		if n > len(attempts) {
			p.notes = append(p.notes, fmt.Errorf("there is no ApplicationMaster %d: the application has had %d", n, len(attempts)))
		}
		for i, attempt := range attempts {
			if n == AllAMs || n == i+1 || n == LatestAM && i == len(attempts)-1 {
				p.ams[attempt.AM] = true
			}
		}
	}
}

func (p *logPass) selects(id yarn.ContainerID) bool {
	q := p.query
	return (q.Container == yarn.ContainerID{} || q.Container == id) &&
		(q.Attempt == yarn.AttemptID{} || q.Attempt == id.Attempt) &&
		(len(q.AMs) == 0 || p.ams[id])
}

// visitIfWanted visits a log if the query wants it.
func (p *logPass) visitIfWanted(f LogFile) error {
	if !p.query.Wants(f.Name) {
		p.unwantedNames[f.Name] = true
		return nil
	}
	p.found = true
	return p.visit(f)
}

func (p *logPass) describeMissing() (missing []error) {
	for _, id := range slices.SortedFunc(maps.Keys(p.missing), yarn.ContainerID.Compare) {
		missing = append(missing, fmt.Errorf("missing: %v: %w", id, p.missing[id]))
	}
	missing = slices.Concat(missing, p.gaps, p.unsearched)
	if p.checkIDGaps {
		if err := p.describeIDGaps(); err != nil {
			missing = append(missing, err)
		}
	}
	if !p.found && len(p.unwantedNames) > 0 {
		missing = append(missing, fmt.Errorf("no file has such a name; there are %q", slices.Sorted(maps.Keys(p.unwantedNames))))
	}
	return append(missing, p.notes...)
}
