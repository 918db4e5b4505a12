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
	frame
	lens
	Tabs, Partitions []tab
	Racks            []*rack
	Rows             []nodeCell
	First, Last, Of  int
	Earlier, Later   string
}

type rack struct {
	Name  string
	Cells []nodeCell
	used  int64
	size  int64
}

// Use is how much of the rack's working nodes is granted.
func (r *rack) Use() string { return percent(r.used, r.size) }

type nodeCell struct {
	*yarn.NodeReport
	Class string // its state, or if it is running, its heat
	Fill  length
}

// Measured is the memory that the node's containers really hold.
func (c nodeCell) Measured() int64 { return int64(c.ContainersUse.MemoryMB) }

func (p *Pages) nodeMap(r *http.Request, v viewer) (page, error) {
	state, err := parseState(r.PathValue("state"), yarn.NodeShutdown)
	if err != nil {
		return nil, err
	}
	l, err := p.lensOf(r, v)
	if err != nil {
		return nil, err
	}
	page := nodesPage{
		frame: frame{v, "nodes", "Nodes", "nodes", false}, lens: l,
		Partitions: l.partitions(tab{Label: "All partitions"}, tab{Label: "No label", Link: defaultPartition}),
	}
	nodes, err := p.backend.Nodes(r.Context())
	if err != nil {
		return nil, err
	}
	nodes = slices.DeleteFunc(nodes, func(n yarn.NodeReport) bool {
		return l.Partition != "" && cmp.Or(n.Labels...) != l.label() ||
			!strings.Contains(strings.ToLower(n.ID.String()+" "+n.Rack), strings.ToLower(page.Query))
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
		rack, cell := racks[n.Rack], newNodeCell(n, page.measure)
		if n.State == yarn.NodeRunning || n.State == yarn.NodeDecommissioning {
			rack.used, rack.size = rack.used+n.Used[page.measure], rack.size+n.Size[page.measure]
		}
		rack.Cells, page.Rows = append(rack.Cells, cell), append(page.Rows, cell)
	}
	page.Racks = slices.SortedFunc(maps.Values(racks), func(a, b *rack) int { return cmp.Compare(a.Name, b.Name) })
	from, _ := strconv.Atoi(r.URL.Query().Get("from")) // anything else is the first page
	page.cut(from)
	return page, nil
}

func newNodeCell(n *yarn.NodeReport, m measure) nodeCell {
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

// cut leaves one page of the table, in which the nodes that need an operator come first.
func (p *nodesPage) cut(from int) {
	urgency := map[yarn.NodeState]int{yarn.NodeUnhealthy: 4, yarn.NodeLost: 3, yarn.NodeDecommissioning: 2, yarn.NodeRunning: 1}
	slices.SortStableFunc(p.Rows, func(a, b nodeCell) int { return urgency[b.State] - urgency[a.State] })
	p.Of = len(p.Rows)
	from = max(min(from, p.Of-1), 0)
	p.First, p.Last = from+1, min(from+nodesPerPage, p.Of)
	p.Rows = p.Rows[from:p.Last]
	link := func(from int) string {
		return p.link(p.Path, "from", strconv.Itoa(from)) + "#list"
	}
	if from > 0 {
		p.Earlier = link(max(from-nodesPerPage, 0))
	}
	if p.Last < p.Of {
		p.Later = link(p.Last)
	}
}
