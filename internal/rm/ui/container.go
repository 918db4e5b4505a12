package ui

import (
	"cmp"
	"net/http"
	"time"

	"heddle/internal/rm/core"
	"heddle/internal/webapp"
	"heddle/internal/yarn"
)

// settleTime is how long a container's logs are followed after its end. Its process may still be dying, and its logs then move.
const settleTime = time.Minute

type containerPage struct {
	layout
	core.ContainerRecord
	App       yarn.AppReport
	Kind      string
	Elapsed   time.Duration
	Forgotten bool // only its id and its node are known
	Log       logViewer
}

func (p *Pages) container(r *http.Request, v viewer) (page, error) {
	query, err := parseLogQuery(r.URL.Query())
	if err != nil {
		return nil, err
	}
	app, record, err := p.findContainer(r)
	if err != nil {
		return nil, err
	}
	page := containerPage{
		layout:          layout{viewer: v, template: "container", Title: record.ID.String(), Section: "apps"},
		ContainerRecord: record,
		App:             app,
		Kind:            kindOf(record),
		Elapsed:         cmp.Or(record.Finished, v.Now).Sub(record.Created),
		Forgotten:       record.Created.IsZero(),
		Log:             p.viewLog(r.Context(), v, &app, &record, query),
	}
	ended := cmp.Or(record.Finished, app.Finished)
	settled := !ended.IsZero() && page.Log.Problem == "" && (page.Log.Aggregated || v.Now.Sub(ended) > settleTime)
	page.Log.Follows = query.follows() && (!settled || page.Log.Window.End < page.Log.Window.Size)
	page.Static = !page.Log.Follows
	return page, nil
}

// findContainer finds the container of a URL, for a viewer of its application. For one that the ResourceManager has forgotten, the
// parameter "node" says where its logs are. Only a node that has registered is called.
func (p *Pages) findContainer(r *http.Request) (app yarn.AppReport, record core.ContainerRecord, err error) {
	id, err := yarn.ParseContainerID(r.PathValue("id"))
	if err != nil {
		return app, record, err
	}
	d, err := p.backend.App(r.Context(), id.Attempt.App, id)
	if err != nil {
		return app, record, err
	}
	record, known := d.Container(id)
	if known {
		return d.Report, record, nil
	}
	record.ID = id
	record.Node, err = yarn.ParseHostOrNode(r.URL.Query().Get("node"))
	if err != nil || record.Node.Port == 0 {
		return app, record, webapp.Errorf(http.StatusNotFound,
			"%v is not among the containers that its application keeps. If it ran, this prints its logs: heddle logs -containerId %[1]v", id)
	}
	if node, err := p.backend.Node(r.Context(), record.Node); err == nil {
		record.NodeHTTP = node.Report.HTTPAddress
	}
	return d.Report, record, nil
}
