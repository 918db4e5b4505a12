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
	frame
	core.Summary
	Memory, VCores, Apps chart
	Custom               []customChart
	Busiest              []*queueRow
	Waits                []waitBar
	Latest               appTable
}

type customChart struct {
	customType
	Chart chart
}

func (p *Pages) overview(r *http.Request, v viewer) (page, error) {
	page := overviewPage{frame: frame{v, "overview", "Overview", "overview", false}, Summary: p.backend.Summary()}
	list := p.samples.upTo(sample{v.Now, page.Summary})
	dimension := func(i int) func(*sample) figures {
		return func(s *sample) figures { return figures{s.Used[i], s.Pending[i], s.Size[i]} }
	}
	page.Memory = newChart("Memory", list, dimension(yarn.Memory), memory)
	page.VCores = newChart("Vcores", list, dimension(yarn.VCores), count[int64])
	page.Apps = newChart("Applications", list, func(s *sample) figures { return figures{int64(s.Running), int64(s.Accepted), 0} }, count[int64])
	for _, c := range p.customTypes() {
		page.Custom = append(page.Custom, customChart{c, newChart(c.Name, list, dimension(int(c.measure)), count[int64])})
	}

	root, err := p.backend.Queues(r.Context(), "")
	if err != nil {
		return nil, err
	}
	page.Waits = waitBars(root.Waited, root.Waiting)
	leaves := leavesOf(root)
	slices.SortStableFunc(leaves, func(a, b *core.Standing) int {
		return cmp.Or(cmp.Compare(b.Used[yarn.Memory], a.Used[yarn.Memory]), cmp.Compare(b.Pending[yarn.Memory], a.Pending[yarn.Memory]))
	})
	for _, q := range leaves[:min(len(leaves), overviewRows)] {
		page.Busiest = append(page.Busiest, newQueueRow(v, yarn.Memory, q, 0))
	}

	page.Latest, err = p.findApps(r.Context(), v, search{}, yarn.AppID{}, overviewRows)
	return page, err
}

func leavesOf(q *core.Standing) (leaves []*core.Standing) {
	if len(q.Children) == 0 {
		return []*core.Standing{q}
	}
	for _, child := range q.Children {
		leaves = append(leaves, leavesOf(child)...)
	}
	return leaves
}
