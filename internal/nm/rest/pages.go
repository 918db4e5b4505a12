package rest

import (
	"fmt"
	"html"
	"io"
	"net/http"
	"net/url"
	"strings"

	"heddle/internal/webapp"
)

// This file has the node's pages. Hadoop: NodePage, AllApplicationsPage and AllContainersPage.

func (n Node) addPages(routes *webapp.Mux) {
	for path, page := range map[string]http.HandlerFunc{
		"/node": n.nodePage, "/node/node": n.nodePage, "/node/allApplications": n.appsPage, "/node/allContainers": n.containersPage,
	} {
		routes.HandleFunc("GET "+path, page)
		routes.HandleFunc("GET "+path+"/{$}", page)
	}
	routes.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, (&url.URL{Path: "/node", RawQuery: r.URL.RawQuery}).String(), http.StatusFound)
	})
}

// beginPage writes a page up to its content. Programs find that at /html/body/table/tbody/tr/td[2], as on Hadoop's pages, so all
// else goes in the first cell: the navigation, and then beside, which is HTML.
func beginPage(w http.ResponseWriter, r *http.Request, title, beside string) io.Writer {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "default-src 'none'")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	out := deadlineWriter{w}
	fmt.Fprint(out, `<!doctype html><html lang="en"><head><meta charset="utf-8"><meta name="color-scheme" content="light dark">`)
	fmt.Fprintf(out, `<title>%s</title></head><body><h1>%[1]s</h1>`, html.EscapeString(title))
	fmt.Fprintf(out, `<table role="presentation" cellpadding="8"><tbody><tr valign="top"><td nowrap><p>%s</p><p>%s</p><p>%s</p>%s</td><td>`,
		link(r, "/node/node", "Node"), link(r, "/node/allApplications", "Applications"), link(r, "/node/allContainers", "Containers"), beside)
	return out
}

func endPage(out io.Writer) { fmt.Fprint(out, "</td></tr></tbody></table></body></html>") }

// servePage sends a page with one table. The cells are HTML.
func servePage(w http.ResponseWriter, r *http.Request, title string, headings []string, rows [][]string) {
	out := beginPage(w, r, title, "")
	fmt.Fprintf(out, `<table cellpadding="4"><tr align="left"><th>%s</th></tr>`, strings.Join(headings, "</th><th>"))
	for _, row := range rows {
		fmt.Fprintf(out, "\n<tr><td>%s</td></tr>", strings.Join(row, "</td><td>"))
	}
	fmt.Fprint(out, "</table>")
	endPage(out)
}

func (n Node) nodePage(w http.ResponseWriter, r *http.Request) {
	s := n.Status()
	allocated, live, _ := s.allocation()
	health := "Healthy"
	if !s.Health.Healthy {
		health = "Unhealthy"
	}
	build, _ := webapp.Build(s.Version)
	rows := [][]string{
		{"Health", health},
		{"Health report", html.EscapeString(s.Health.Report)},
		{"Capacity", html.EscapeString(s.Types.Format(s.Size))},
		{"Allocated", html.EscapeString(s.Types.Format(allocated))},
		{"Containers", fmt.Sprint(live)},
		{"Auxiliary services", html.EscapeString(strings.Join(s.Services, ", "))},
		{"Version", html.EscapeString(build)},
		{"ResourceManager", link(r, n.Scheme.URL(n.ResourceManager)+"/cluster", n.ResourceManager)},
		// Hadoop's ResourceManager has no page for a node, and answers this URL with its list.
		{"In the cluster", link(r, n.Scheme.URL(n.ResourceManager)+"/cluster/nodes", "This node at the ResourceManager", "node", n.ID.String())},
	}
	servePage(w, r, "Node "+n.ID.String(), []string{"Property", "Value"}, rows)
}

func (n Node) appsPage(w http.ResponseWriter, r *http.Request) {
	var rows [][]string
	for _, app := range n.statusFor(r).Apps {
		page := n.Scheme.URL(n.ResourceManager) + "/cluster/app/" + app.ID.String()
		rows = append(rows, []string{link(r, page, app.ID.String()), html.EscapeString(app.User), app.state()})
	}
	servePage(w, r, "Applications on "+n.ID.String(), []string{"Application", "User", "State"}, rows)
}

func (n Node) containersPage(w http.ResponseWriter, r *http.Request) {
	s := n.statusFor(r)
	var rows [][]string
	for _, c := range s.Containers {
		logs := link(r, logPages+c.ID.String()+"/"+url.PathEscape(c.User), "Logs")
		page := link(r, n.Scheme.URL(n.ResourceManager)+"/cluster/container/"+c.ID.String(), c.ID.String())
		rows = append(rows, []string{page, html.EscapeString(c.User), c.NodeState, html.EscapeString(s.Types.Format(c.Size)), logs})
	}
	servePage(w, r, "Containers on "+n.ID.String(), []string{"Container", "User", "State", "Size", "Logs"}, rows)
}
