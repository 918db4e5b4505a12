package ui

import (
	"cmp"
	"maps"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"heddle/internal/yarn"
)

const (
	nodesPerPage = 50
	heatLevels   = 10
)

type nodesPage struct {
	layout
	viewOptions
	Tabs, Partitions   []tab
	Racks              []*rack
	Rows               []nodeCell
	First, Last, Total int
	Previous, Next     string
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

func (p *Pages) nodes(r *http.Request, v viewer) (page, error) {
	state, err := parseState(r.PathValue("state"), yarn.NodeShutdown)
	if err != nil {
		return nil, err
	}
	options, err := p.viewOptionsOf(r, v)
	if err != nil {
		return nil, err
	}
	page := nodesPage{
		layout:      layout{viewer: v, template: "nodes", Title: "Nodes", Section: "nodes"},
		viewOptions: options,
		Partitions:  options.partitionTabs(tab{Label: "All partitions"}, tab{Label: "No label", Link: defaultPartition}),
	}
	nodes, err := p.backend.Nodes(r.Context())
	if err != nil {
		return nil, err
	}
	nodes = slices.DeleteFunc(nodes, func(n yarn.NodeReport) bool {
		inPartition := options.Partition == "" || cmp.Or(n.Labels...) == options.label()
		text := n.ID.String() + " " + n.Rack + " " + n.Software.Implementation + " " + n.Software.Version
		return !inPartition || !strings.Contains(strings.ToLower(text), strings.ToLower(page.Query))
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
	page.Racks = slices.SortedFunc(maps.Values(racks), func(a, b *rack) int { return cmp.Compare(a.Name, b.Name) })
	from, _ := strconv.Atoi(r.URL.Query().Get("from")) // anything else is the first page
	page.paginate(from)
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

// paginate keeps one page of the table's rows. Unhealthy, lost and decommissioning nodes come first.
func (p *nodesPage) paginate(from int) {
	urgency := map[yarn.NodeState]int{yarn.NodeUnhealthy: 4, yarn.NodeLost: 3, yarn.NodeDecommissioning: 2, yarn.NodeRunning: 1}
	slices.SortStableFunc(p.Rows, func(a, b nodeCell) int { return urgency[b.State] - urgency[a.State] })
	p.Total = len(p.Rows)
	from = max(min(from, p.Total-1), 0)
	p.First = from + 1
	p.Last = min(from+nodesPerPage, p.Total)
	p.Rows = p.Rows[from:p.Last]
	link := func(from int) string {
		return p.link(p.Path, "from", strconv.Itoa(from)) + "#list"
	}
	if from > 0 {
		p.Previous = link(max(from-nodesPerPage, 0))
	}
	if p.Last < p.Total {
		p.Next = link(p.Last)
	}
}
