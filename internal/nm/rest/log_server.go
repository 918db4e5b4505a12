package rest

import (
	"net/http"
	"net/url"

	"heddle/internal/yarn"
)

// redirectToLogServer passes on a request for a log page, with its query. The log server applies the ACLs. Hadoop: NMWebAppFilter.
func (n Node) redirectToLogServer(w http.ResponseWriter, r *http.Request, id yarn.ContainerID, file string) {
	page := n.LogServer.Page(n.ID, id, r.PathValue("user"))
	if file != "" {
		page += "/" + url.PathEscape(file)
	}
	if r.URL.RawQuery != "" {
		page += "?" + r.URL.RawQuery
	}
	http.Redirect(w, r, page, http.StatusTemporaryRedirect)
}
