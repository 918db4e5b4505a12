package ui

import (
	"cmp"
	"net/http"
	"slices"

	"heddle/internal/rm/core"
	"heddle/internal/yarn"
)

// overviewRows bounds each list on the overview.
const overviewRows = 8

type overviewPage struct {
	layout
	core.ClusterSummary
	Memory, VCores, Apps chart
	Custom               []customChart
	Busiest              []*queueRow
	Waits                []waitBar
	Waiting              int // the applications that Waits counts as waiting now
	Latest               appTable
}

type customChart struct {
	customType
	Chart chart
}

func (p *Pages) overview(r *http.Request, v viewer) (page, error) {
	page := overviewPage{
		layout:         layout{viewer: v, template: "overview", Title: "Overview", Section: "overview"},
		ClusterSummary: p.backend.Summary(),
	}
	all := p.newSearch("", "")
	list := p.samples.upTo(sample{v.Now, page.ClusterSummary, len(all.waiting)})
	ofResource := func(i int) func(*sample) point {
		return func(s *sample) point { return point{used: s.Used[i], pending: s.Pending[i], limit: s.Size[i]} }
	}
	page.Memory = newChart("Memory", list, ofResource(yarn.Memory), memory)
	page.VCores = newChart("Vcores", list, ofResource(yarn.VCores), count[int64])
	ofApps := func(s *sample) point {
		return point{used: int64(max(s.Running+s.Accepted-s.waiting, 0)), pending: int64(s.waiting)}
	}
	page.Apps = newChart("Applications", list, ofApps, count[int64])
	for _, c := range p.customTypes() {
		page.Custom = append(page.Custom, customChart{c, newChart(c.Name, list, ofResource(int(c.dimension)), count[int64])})
	}

	root, err := p.backend.Queues(r.Context(), "")
	if err != nil {
		return nil, err
	}
	page.Waits = waitBars(root.Waited, root.Waiting)
	for _, n := range root.Waiting {
		page.Waiting += n
	}
	leaves := leavesOf(root)
	slices.SortStableFunc(leaves, func(a, b *core.QueueTree) int {
		x := &a.Stats
		y := &b.Stats
		return cmp.Or(
			cmp.Compare(y.Allocated[yarn.Memory], x.Allocated[yarn.Memory]),
			cmp.Compare(y.Pending[yarn.Memory], x.Pending[yarn.Memory]),
		)
	})
	for _, q := range leaves[:min(len(leaves), overviewRows)] {
		page.Busiest = append(page.Busiest, newQueueRow(v, yarn.Memory, q, q.AllPartitions(), 0))
	}

	page.Latest, err = p.findApps(r.Context(), v, all, yarn.AppID{}, overviewRows)
	return page, err
}

func leavesOf(q *core.QueueTree) (leaves []*core.QueueTree) {
	if len(q.Subtrees) == 0 {
		return []*core.QueueTree{q}
	}
	for _, child := range q.Subtrees {
		leaves = append(leaves, leavesOf(child)...)
	}
	return leaves
}
