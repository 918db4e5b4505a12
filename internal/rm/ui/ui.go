// Package ui is the ResourceManager's web pages.
//
// Each page is rendered whole on the server, from copies that a Backend takes between two turns of the event loop, and is
// usable without JavaScript. A script fetches the page again every few seconds and changes only what differs, which
// keeps focus and scroll. Bars and charts are SVG, whose geometry is in attributes, so the Content-Security-Policy can
// forbid inline styles along with inline scripts. Nothing here changes the cluster.
//
// Templates name fields and methods of the page types, which the compiler does not check. TestTemplatesFitTheirPages does.
//
// Hadoop: RMWebApp, whose URLs these pages keep.
package ui

import (
	"bytes"
	"cmp"
	"context"
	"embed"
	"html/template"
	"iter"
	"log/slog"
	"net/http"
	"net/url"
	"sync"
	"time"

	"heddle/internal/logagg"
	"heddle/internal/protocol"
	"heddle/internal/rm/core"
	"heddle/internal/rm/usagereport"
	"heddle/internal/rpc"
	"heddle/internal/webapp"
	"heddle/internal/webclient"
	"heddle/internal/yarn"
)

// Backend is what the pages ask of the daemon. The ACLs are those of the protocol.Caller in the context.
type Backend interface {
	Summary() core.ClusterSummary
	// Queues gives the tree in one partition, or nil if the scheduler has no partition for the label.
	Queues(ctx context.Context, label string) (*core.QueueTree, error)
	Nodes(ctx context.Context) ([]yarn.NodeReport, error)
	// Node describes a node, with the containers that the caller may view.
	Node(ctx context.Context, id yarn.NodeID) (core.NodeDetail, error)
	Labels() []yarn.Label
	// Waiting has the applications that have a reason to wait.
	Waiting() map[yarn.AppID]core.BriefWait
	// Apps yields applications that may match the filter, highest id first. If before is not zero, only lower ids are
	// yielded. It reads only as far as the caller iterates, and the caller applies the filter.
	Apps(ctx context.Context, filter yarn.AppFilter, before yarn.AppID) iter.Seq2[core.AppView, error]
	// App describes an application. The container wanted is included even if the list of containers is truncated.
	App(ctx context.Context, id yarn.AppID, wanted yarn.ContainerID) (core.AppDetail, error)
	// UsageReport waits until the memory budget admits the report. It has only the usage that the caller may see.
	UsageReport(ctx context.Context, q usagereport.Query) (*usagereport.Report, error)
	// MayViewUsageIn gives a test of whether the caller may see everybody's usage in a queue.
	MayViewUsageIn(ctx context.Context) func(queue string) bool
	// InspectedAppPages lists the applications that the filter selects, live and ended, with their totals.
	InspectedAppPages(ctx context.Context, filter yarn.AppFilter) iter.Seq2[[]core.ListedApp, error]
	// RoundMemory gives the memory that a request for so much would be granted.
	RoundMemory(mb int64) int64
	// MaxMemory gives the most that a container in a queue may ask for, in MB.
	MaxMemory(queue string) int64
	// AuthorizeLogs fails unless the caller may read an application's logs. Its token, if any, is for the container's node.
	AuthorizeLogs(ctx context.Context, app *yarn.AppReport, c *core.ContainerRecord) (yarn.Token, error)
	// ReadAggregated visits the logs that a node has aggregated for an application, if there are any.
	ReadAggregated(ctx context.Context, app *yarn.AppReport, node yarn.NodeID, visit func(logagg.StoredLog) error) error
}

// Pages serves the pages, and keeps the samples behind their charts.
type Pages struct {
	backend Backend
	log     *slog.Logger
	samples samples
	types   yarn.ResourceTypes
	// templates are parsed by the first visit, since most daemons never have one.
	templates func() *template.Template
	nodeLogs  *nodeLogs
	scans     chan struct{} // the turns of scan
	scheme    yarn.Scheme   // of the nodes' web ports
}

// New returns pages whose charts stay empty until Run.
func New(backend Backend, types yarn.ResourceTypes, web webclient.Settings, log *slog.Logger) *Pages {
	templates := sync.OnceValue(func() *template.Template {
		return template.Must(template.New("").Funcs(functions(types)).ParseFS(files, "templates/*.html"))
	})
	return &Pages{
		backend: backend, log: log, types: types, templates: templates,
		nodeLogs: newNodeLogs(web), scans: make(chan struct{}, maxScans), scheme: web.Scheme,
	}
}

//go:embed templates static
var files embed.FS

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// Handler serves the pages at Hadoop's URLs. Each request must have a protocol.Caller in its context.
func (p *Pages) Handler() *webapp.Mux {
	routes := new(webapp.Mux)
	builders := map[string]builder{
		"/cluster":                p.overview,
		"/cluster/scheduler":      p.queues,
		"/cluster/apps":           p.apps,
		"/cluster/apps/{state}":   p.apps,
		"/cluster/app/{id}":       p.app,
		"/cluster/app/{id}/tasks": p.tasks,
		"/cluster/container/{id}": p.container,
		"/cluster/nodes":          p.nodes,
		"/cluster/node/{id}":      p.node,
		"/cluster/nodes/{state}":  p.nodes,
		usagePath:                 p.usage,
	}
	for pattern, build := range builders {
		routes.Handle("GET "+pattern, p.render(build))
		routes.Handle("GET "+pattern+"/{$}", p.render(build))
	}
	routes.Handle("GET /", p.render(noSuchPage))
	redirects := map[string]string{"/{$}": "/cluster", "/cluster/cluster": "/cluster", "/scheduler": "/cluster/scheduler"}
	for pattern, to := range redirects {
		routes.HandleFunc("GET "+pattern, func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, viewerOf(r).To(to), http.StatusFound)
		})
	}
	routes.HandleFunc("GET /cluster/container/{id}/logs/{file}", p.serveRawLog)
	routes.HandleFunc("GET /cluster/appattempt/{id}", p.redirectAttempt)
	routes.HandleFunc("GET /cluster/static/{file}", func(w http.ResponseWriter, r *http.Request) {
		setSecurityHeaders(w)
		http.ServeFileFS(w, r, files, "static/"+r.PathValue("file"))
	})
	return routes
}

func setSecurityHeaders(w http.ResponseWriter) {
	w.Header().Set("Content-Security-Policy", contentPolicy)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Referrer-Policy", "same-origin")
}

// A viewer is the user who requests a page, and the time of the request.
type viewer struct {
	User      string // the effective user
	UserParam string // the parameter user.name, if it was given
	DoAs      string // the parameter doAs, if it was given
	Proved    bool   // the user has authenticated, so user.name counts for nothing
	Now       time.Time
}

func viewerOf(r *http.Request) viewer {
	query := r.URL.Query()
	caller := protocol.CallerOf(r.Context())
	v := viewer{User: caller.User, DoAs: cmp.Or(query.Get("doAs"), query.Get("doas")), Proved: caller.Auth != rpc.AuthSimple, Now: time.Now()}
	if !v.Proved {
		v.UserParam = query.Get("user.name")
	}
	return v
}

// To links to a path as the same user, with further parameters as pairs of name and value. It drops empty values.
func (v viewer) To(path string, parameters ...string) string {
	query := url.Values{}
	parameters = append(parameters, "user.name", v.UserParam, "doAs", v.DoAs)
	for i := 0; i < len(parameters); i += 2 {
		if parameters[i+1] != "" {
			query.Set(parameters[i], parameters[i+1])
		}
	}
	return (&url.URL{Path: path, RawQuery: query.Encode()}).String()
}

// A layout is the data of the header and footer, which every page has.
type layout struct {
	viewer
	template string
	Title    string
	Section  string // the one to mark in the navigation
	Static   bool   // the page cannot change any more, so the script stops refreshing it
}

func (l layout) templateName() string { return l.template }

// PageKind tells the script when a URL has come to show another kind of page.
func (l layout) PageKind() string { return l.template }

type page interface{ templateName() string }

// A redirection is the URL to which a builder sends the browser, in place of a page.
type redirection string

func (redirection) templateName() string { return "" }

// A builder collects the data of one page.
type builder func(r *http.Request, v viewer) (page, error)

type errorPage struct {
	layout
	Message string
	Denied  bool
}

func noSuchPage(*http.Request, viewer) (page, error) {
	return nil, webapp.Errorf(http.StatusNotFound, "there is no such page")
}

func (p *Pages) render(build builder) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		v := viewerOf(r)
		status := http.StatusOK
		content, err := build(r, v)
		if to, redirects := content.(redirection); redirects && err == nil {
			http.Redirect(w, r, string(to), http.StatusFound)
			return
		}
		if err != nil {
			status = webapp.StatusOf(err)
			content = errorPage{
				layout:  layout{viewer: v, template: "error", Title: http.StatusText(status), Static: status == http.StatusBadRequest},
				Message: err.Error(),
				Denied:  status == http.StatusForbidden && !v.Proved,
			}
		}
		var body bytes.Buffer
		if err := p.templates().ExecuteTemplate(&body, content.templateName()+".html", content); err != nil {
			p.log.Error("cannot render a page", "path", r.URL.Path, "error", err)
			http.Error(w, "the page could not be rendered; the ResourceManager's log says why", http.StatusInternalServerError)
			return
		}
		setSecurityHeaders(w)
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.Header().Set("Cache-Control", "no-store")
		w.WriteHeader(status)
		_, _ = body.WriteTo(w) // it fails only if the browser has disconnected
	}
}
