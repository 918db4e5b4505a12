package ui

import (
	"net/http"
	"time"

	"heddle/internal/rm/core"
	"heddle/internal/yarn"
)

type nodePage struct {
	layout
	core.NodeDetail
	Node      nodeCell
	Web       string // the link to the node's own pages; empty if it has left
	Resources []nodeResource
	Rows      []nodeContainerRow
}

// A nodeResource is one resource type of a node.
type nodeResource struct {
	Name, Used, Size, Percent string
	Fill                      length
}

type nodeContainerRow struct {
	core.NodeContainer
	Elapsed time.Duration
}

func (p *Pages) node(r *http.Request, v viewer) (page, error) {
	id, err := yarn.ParseHostOrNode(r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	if id.Port == 0 {
		return redirection(v.To("/cluster/nodes", "q", term{"host", id.Host}.String())), nil
	}
	d, err := p.backend.Node(r.Context(), id)
	if err != nil {
		return nil, err
	}
	n := &d.Report
	page := nodePage{
		layout:     layout{viewer: v, template: "node", Title: id.String(), Section: "nodes"},
		NodeDetail: d,
		Node:       newNodeCell(n, yarn.Memory),
	}
	if n.State == yarn.NodeRunning || n.State == yarn.NodeUnhealthy || n.State == yarn.NodeDecommissioning {
		page.Web = p.scheme.URL(n.HTTPAddress) + v.To("/node")
	}
	for _, t := range append([]customType{{yarn.Memory, "Memory"}, {yarn.VCores, "Vcores"}}, p.customTypes()...) {
		if used, size := t.Of(n.Used), t.Of(n.Size); size > 0 {
			page.Resources = append(page.Resources, nodeResource{t.Name, t.Show(n.Used), t.Show(n.Size), percent(used, size), lengthOf(used, size)})
		}
	}
	for _, c := range d.Containers {
		page.Rows = append(page.Rows, nodeContainerRow{c, v.Now.Sub(c.Created)})
	}
	return page, nil
}
