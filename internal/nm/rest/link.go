package rest

import (
	"net/http"
	"net/url"
	"strings"

	"heddle/internal/tasklist"
	"heddle/internal/webapp"
	"heddle/internal/yarn"
)

// logPages is the path of the links to logs that container reports and Spark's UI give. Hadoop: ContainerLogsPage.
const logPages = "/node/containerlogs/"

func (n Node) addLinks(routes *webapp.Mux) {
	routes.HandleFunc("GET "+logPages+"{id}/{user}", n.followLink)
	routes.HandleFunc("GET "+logPages+"{id}/{user}/{file...}", n.followLink)
}

// followLink lists a container's logs, or shows one of them. Once they have left the node, it redirects to the log
// server, or else to the container's page at the ResourceManager, which reads the aggregated logs.
func (n Node) followLink(w http.ResponseWriter, r *http.Request) {
	name := strings.TrimSuffix(r.PathValue("file"), "/")
	query := url.Values{}
	if user := r.URL.Query().Get("user.name"); user != "" {
		query.Set("user.name", user)
	}
	// If the logs have gone, the ResourceManager applies the ACLs, since the node may no longer know whose application it was.
	if id, err := yarn.ParseContainerID(r.PathValue("id")); err == nil && !n.Running(id) {
		if _, found := n.list(id, n.Rolled(id)); !found {
			if n.LogServer != "" {
				n.redirectToLogServer(w, r, id, name)
				return
			}
			query.Set("file", name)
			query.Set("node", n.ID.String())
			http.Redirect(w, r, n.Scheme.URL(n.ResourceManager)+"/cluster/container/"+id.String()+"?"+query.Encode(), http.StatusFound)
			return
		}
	}
	id, allowed := n.authorizeContainer(w, r)
	if !allowed {
		return
	}
	n.serveLogPage(w, r, id, name)
}

// followTrackingURL sends a browser from the tracking URL of `heddle run`, which names its AM's stdout, to the application's page.
// That outlives the logs on this node, and applies the ACLs itself.
func (n Node) followTrackingURL(w http.ResponseWriter, r *http.Request) (redirected bool) {
	query := r.URL.Query()
	id, err := yarn.ParseContainerID(r.PathValue("id"))
	if err != nil || !query.Has(tasklist.TrackingParameter) || !webapp.FromBrowser(r) {
		return false
	}
	query.Del(tasklist.TrackingParameter)
	page := url.URL{Path: "/cluster/app/" + id.Attempt.App.String(), RawQuery: query.Encode()}
	http.Redirect(w, r, n.Scheme.URL(n.ResourceManager)+page.String(), http.StatusFound)
	return true
}
