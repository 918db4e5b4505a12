package ui

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"heddle/internal/rm/core"
	"heddle/internal/sched"
	"heddle/internal/webapp"
	"heddle/internal/yarn"
)

const (
	shownUsers    = 12
	deepestIndent = 5
)

type queuesPage struct {
	layout
	viewOptions
	Scheduler  string
	Partitions []tab
	Root       *queueRow // nil if no queue matches
}

// A queueRow is a queue as a bar. Every bar has its guarantee in the middle, so that one look down the page shows who
// borrows and who is short, however much the queues differ in size.
type queueRow struct {
	viewer
	dimension
	*core.Standing
	Depth                   int
	Open                    bool
	Rows                    []*queueRow
	Track, Fill, Own, Reach length // up to the ceiling, the use, the use within the guarantee, and the demand
	Guaranteed              bool
	OfGuarantee             string
	Waits                   []waitBar
	MainWait                sched.Reason // what most applications wait for now
	ForMain, ForOthers      int          // applications
	UserRows                []userRow
	MoreUsers               int
}

type userRow struct {
	core.UserStanding
	Fill, Reach, Mark length
}

func (p *Pages) queues(r *http.Request, v viewer) (page, error) {
	l, err := p.viewOptionsOf(r, v)
	if err != nil {
		return nil, err
	}
	page := queuesPage{
		layout: layout{viewer: v, template: "queues", Title: "Queues", Section: "queues"}, viewOptions: l,
		Scheduler: p.backend.Summary().Scheduler, Partitions: l.partitionTabs(tab{Label: "No label"}),
	}
	root, err := p.backend.Queues(r.Context(), l.label())
	if err != nil {
		return nil, err
	}
	if root == nil {
		return nil, webapp.Errorf(http.StatusNotFound, "the %s does not divide the cluster by label", page.Scheduler)
	}
	page.Root = page.row(root, 0)
	return page, nil
}

// row gives a queue with those beneath it that match the query, or nil if none does.
func (p *queuesPage) row(q *core.Standing, depth int) *queueRow {
	row := newQueueRow(p.viewer, p.dimension, q, depth)
	for _, child := range q.Children {
		if below := p.row(child, depth+1); below != nil {
			row.Rows = append(row.Rows, below)
		}
	}
	if len(row.Rows) == 0 && !strings.Contains(strings.ToLower(q.Path), strings.ToLower(p.Query)) {
		return nil
	}
	row.Open = len(row.Rows) > 0 || q.Path == p.Query
	return row
}

func newQueueRow(v viewer, m dimension, q *core.Standing, depth int) *queueRow {
	guarantee, used := q.Guarantee[m], q.Used[m]
	scale := cmp.Or(2*guarantee, q.MaxCapacity[m])
	row := &queueRow{
		viewer: v, dimension: m, Standing: q, Depth: min(depth, deepestIndent), Guaranteed: guarantee > 0,
		Track: lengthOf(q.MaxCapacity[m], scale), Fill: lengthOf(used, scale), Own: lengthOf(min(used, guarantee), scale),
		Reach: lengthOf(used+q.Pending[m], scale), OfGuarantee: percent(used, guarantee), Waits: waitBars(q.Waited, q.Waiting),
	}
	if scale == 0 { // the cluster has no nodes
		row.Track = 1
	}
	for _, w := range row.Waits {
		if row.ForOthers += w.Now; w.Now > row.ForMain {
			row.MainWait, row.ForMain = w.Reason, w.Now
		}
	}
	row.ForOthers -= row.ForMain
	users := slices.SortedFunc(slices.Values(q.Users), func(a, b core.UserStanding) int {
		return cmp.Or(cmp.Compare(b.Used[m], a.Used[m]), cmp.Compare(a.Name, b.Name))
	})
	row.MoreUsers, users = max(len(users)-shownUsers, 0), users[:min(len(users), shownUsers)]
	var widest yarn.Resource
	for _, u := range users {
		widest = widest.Max(u.Used).Max(u.Limit)
	}
	scale = widest[m] + widest[m]/4
	for _, u := range users {
		row.UserRows = append(row.UserRows, userRow{u, lengthOf(u.Used[m], scale), lengthOf(u.Used[m]+u.Pending[m], scale), lengthOf(u.Limit[m], scale)})
	}
	return row
}
