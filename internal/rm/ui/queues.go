package ui

import (
	"cmp"
	"net/http"
	"slices"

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
	Pager      pager

	order func(a, b *queueRow) int // of siblings; nil for that of the configuration

	mayViewUsageIn func(queue string) bool
}

// A queueRow is a queue drawn as a bar. Every bar has the queue's share in the middle, so that queues of very different
// sizes show at a glance which are above their share and which below.
type queueRow struct {
	viewer
	dimension
	*core.QueueTree
	In       *sched.PartitionView
	Share    yarn.Resource // the guaranteed capacity, or under Fair the instantaneous fair share
	HasShare bool          // Share is not 0 in the dimension shown
	OfShare  string        // the allocated amount as a percentage of Share

	// Where the parts of the bar end.
	MaxBar, AllocatedBar, WithinShareBar, ReservedBar, DemandBar length

	HasReserved bool

	Depth int
	Open  bool
	Rows  []*queueRow // the children that match the search

	// If the page has no room for all of those: how many they are, and the link to them.
	AllRows   int
	ToAllRows string

	Waits              []waitBar
	MainWait           sched.Reason // what most applications wait for now
	ForMain, ForOthers int          // how many applications wait for that, and for anything else

	UserRows  []userRow
	MoreUsers int // those beyond shownUsers

	mayViewUsageIn func(queue string) bool
}

// Viewable gives nil in place of recent usage that the viewer may not see.
func (r *queueRow) Viewable(u *sched.RecentUsage) *sched.RecentUsage {
	if u == nil || !u.IsOf(r.User) && !r.mayViewUsageIn(u.UsedIn()) {
		return nil
	}
	return u
}

type userRow struct {
	sched.UserView
	AllocatedBar, DemandBar, LimitMark length
}

func (p *Pages) queues(r *http.Request, v viewer) (page, error) {
	options, err := p.viewOptionsOf(r, v)
	if err != nil {
		return nil, err
	}
	page := queuesPage{
		layout:      layout{viewer: v, template: "queues", Title: "Queues", Section: "queues"},
		viewOptions: options,
		Scheduler:   p.backend.Summary().Scheduler,
		Partitions:  options.partitionTabs(tab{Label: "No label"}),
	}
	root, err := p.backend.Queues(r.Context(), options.label())
	if err != nil {
		return nil, err
	}
	if root == nil {
		return nil, webapp.Errorf(http.StatusNotFound, "the %s does not divide the cluster by label", page.Scheduler)
	}
	page.mayViewUsageIn = p.backend.MayViewUsageIn(r.Context())
	page.selectQueues(root, offsetOf(r))
	return page, nil
}

func newQueueRow(v viewer, d dimension, q *core.QueueTree, in *sched.PartitionView, depth int) *queueRow {
	share := in.Guaranteed
	if q.Policy == sched.FairScheduler {
		share = in.FairShare
	}
	allocated := in.Allocated[d]
	scale := cmp.Or(2*share[d], in.MaxCapacity[d])
	row := &queueRow{
		viewer:         v,
		dimension:      d,
		QueueTree:      q,
		In:             in,
		Share:          share,
		HasShare:       share[d] > 0,
		OfShare:        percent(allocated, share[d]),
		MaxBar:         lengthOf(in.MaxCapacity[d], scale),
		AllocatedBar:   lengthOf(allocated, scale),
		WithinShareBar: lengthOf(min(allocated, share[d]), scale),
		ReservedBar:    lengthOf(allocated+in.Reserved[d], scale),
		HasReserved:    in.Reservations > 0,
		DemandBar:      lengthOf(allocated+in.Pending[d], scale),
		Depth:          min(depth, deepestIndent),
		Waits:          waitBars(q.Waited, q.WaitingHere),
	}
	if scale == 0 { // the cluster has no nodes
		row.MaxBar = 1
	}
	waiting := 0
	for _, w := range row.Waits {
		waiting += w.Now
		if w.Now > row.ForMain {
			row.MainWait = w.Reason
			row.ForMain = w.Now
		}
	}
	row.ForOthers = waiting - row.ForMain
	var users []sched.UserView
	if q.AppsHere > 0 { // the default partition has an account for every user
		users = in.Users
	}
	row.UserRows = userRows(users, d)
	row.MoreUsers = len(users) - len(row.UserRows)
	return row
}

// userRows draws the users who have most, on one scale.
func userRows(all []sched.UserView, d dimension) (rows []userRow) {
	users := slices.SortedFunc(slices.Values(all), func(a, b sched.UserView) int {
		return cmp.Or(cmp.Compare(b.Allocated[d], a.Allocated[d]), cmp.Compare(a.Name, b.Name))
	})
	users = users[:min(len(users), shownUsers)]
	var widest int64
	for _, u := range users {
		widest = max(widest, u.Allocated[d], u.Limit[d])
	}
	scale := widest + widest/4
	for _, u := range users {
		rows = append(rows, userRow{
			UserView:     u,
			AllocatedBar: lengthOf(u.Allocated[d], scale),
			DemandBar:    lengthOf(u.Allocated[d]+u.Pending[d], scale),
			LimitMark:    lengthOf(u.Limit[d], scale),
		})
	}
	return rows
}
