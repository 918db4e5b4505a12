package ui

import (
	"cmp"
	"maps"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"heddle/internal/webapp"
	"heddle/internal/yarn"
)

const (
	nodesPerPage = 50
	heatLevels   = 10
)

type nodesPage struct {
	layout
	viewOptions
	Tabs, Partitions []tab
	Racks            []*rack
	Rows             []nodeCell
	Pager            pager
}

type rack struct {
	Name  string
	Cells []nodeCell
	used  int64
	size  int64
}

// Use is the allocated percentage of the rack's running and decommissioning nodes.
func (r *rack) Use() string { return percent(r.used, r.size) }

type nodeCell struct {
	*yarn.NodeReport
	Class string // for CSS: its state, or for a running node its level in the heat map
	Fill  length
}

// Measured is the memory that the node's containers use, as its NodeManager measures it.
func (c nodeCell) Measured() int64 { return int64(c.ContainersUse.MemoryMB) }

// Pill is the CSS class for the node's state.
func (c nodeCell) Pill() string {
	if c.State == yarn.NodeRunning {
		return "succeeded"
	}
	return c.Class
}

func (p *Pages) nodes(r *http.Request, v viewer) (page, error) {
	// Nodes link to their page in this way, since Hadoop's ResourceManager answers the same URL with its list.
	if id := r.URL.Query().Get("node"); id != "" {
		return redirection(v.toNodeNamed(id)), nil
	}
	var state yarn.NodeState
	if name := r.PathValue("state"); name != "" {
		var err error
		state, err = webapp.Enum("the state", name, 1, yarn.NodeShutdown)
		if err != nil {
			return nil, err
		}
	}
	options, err := p.viewOptionsOf(r, v)
	if err != nil {
		return nil, err
	}
	options.linkTo = func(sort string) string { return options.link(options.Path, "sort", sort) + "#list" }
	page := nodesPage{
		layout:      layout{viewer: v, template: "nodes", Title: "Nodes", Section: "nodes"},
		viewOptions: options,
		Partitions:  options.partitionTabs(tab{Label: "All partitions"}, tab{Label: "No label", Link: defaultPartition}),
	}
	nodes, err := p.backend.Nodes(r.Context())
	if err != nil {
		return nil, err
	}
	nodes = slices.DeleteFunc(searchNodes(nodes, page.Query), func(n yarn.NodeReport) bool {
		return options.Partition != "" && cmp.Or(n.Labels...) != options.label()
	})
	slices.SortFunc(nodes, func(a, b yarn.NodeReport) int {
		return cmp.Or(compareNaturally(a.ID.Host, b.ID.Host), cmp.Compare(a.ID.Port, b.ID.Port))
	})
	page.addTabs(nodes, state)
	racks := map[string]*rack{}
	for i := range nodes {
		n := &nodes[i]
		if state != 0 && n.State != state {
			continue
		}
		if racks[n.Rack] == nil {
			racks[n.Rack] = &rack{Name: n.Rack}
		}
		rack := racks[n.Rack]
		cell := newNodeCell(n, page.dimension)
		if n.State == yarn.NodeRunning || n.State == yarn.NodeDecommissioning {
			rack.used += n.Used[page.dimension]
			rack.size += n.Size[page.dimension]
		}
		rack.Cells = append(rack.Cells, cell)
		page.Rows = append(page.Rows, cell)
	}
	page.Racks = slices.SortedFunc(maps.Values(racks), func(a, b *rack) int { return compareNaturally(a.Name, b.Name) })
	order := nodeOrders(page.dimension, page.Custom).chosen(page.sorting)
	if order == nil {
		order = troubledFirst
	}
	slices.SortStableFunc(page.Rows, order)
	page.Rows, page.Pager = paginate(page.Rows, offsetOf(r), nodesPerPage, func(from string) string {
		return page.link(page.Path, "from", from) + "#list"
	})
	return page, nil
}

func newNodeCell(n *yarn.NodeReport, m dimension) nodeCell {
	cell := nodeCell{n, strings.ToLower(n.State.String()), lengthOf(n.Used[m], n.Size[m])}
	if n.State == yarn.NodeRunning {
		cell.Class = "heat" + strconv.Itoa(int(math.Round(heatLevels*float64(min(cell.Fill, 1)))))
	}
	return cell
}

func (p *nodesPage) addTabs(nodes []yarn.NodeReport, current yarn.NodeState) {
	counts := map[yarn.NodeState]int{}
	for i := range nodes {
		counts[nodes[i].State]++
	}
	p.Tabs = []tab{{"all", p.link("/cluster/nodes"), count(len(nodes)), current == 0}}
	for _, state := range []yarn.NodeState{
		yarn.NodeRunning, yarn.NodeUnhealthy, yarn.NodeLost, yarn.NodeDecommissioning, yarn.NodeDecommissioned, yarn.NodeShutdown,
	} {
		name := strings.ToLower(state.String())
		p.Tabs = append(p.Tabs, tab{name, p.link("/cluster/nodes/" + name), count(counts[state]), state == current})
	}
}

// nodeOrders compares nodes by each column. The amounts granted are those of one resource type.
func nodeOrders(shown dimension, custom []customType) orders[nodeCell] {
	used := func(d dimension) func(a, b nodeCell) int {
		return byFigure(func(n nodeCell) int64 { return n.Used[d] })
	}
	all := orders[nodeCell]{
		"node":       byText(func(n nodeCell) string { return n.ID.String() }),
		"rack":       byText(func(n nodeCell) string { return n.Rack }),
		"label":      byText(func(n nodeCell) string { return cmp.Or(n.Labels...) }),
		"state":      byText(func(n nodeCell) string { return n.State.String() }),
		"runs":       byText(func(n nodeCell) string { return n.Software.Implementation + " " + n.Software.Version }),
		"containers": byFigure(func(n nodeCell) int32 { return n.Containers }),
		"granted":    byFigure(func(n nodeCell) float64 { return ratio(n.Used[shown], n.Size[shown]) }),
		"measured":   byFigure(nodeCell.Measured),
		"memory":     used(yarn.Memory),
		"vcores":     used(yarn.VCores),
	}
	for _, t := range custom {
		all[t.Name] = used(t.dimension)
	}
	return all
}

// troubledFirst is the table's own order.
func troubledFirst(a, b nodeCell) int {
	urgency := []yarn.NodeState{yarn.NodeRunning, yarn.NodeDecommissioning, yarn.NodeLost, yarn.NodeUnhealthy}
	return slices.Index(urgency, b.State) - slices.Index(urgency, a.State)
}
