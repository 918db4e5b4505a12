package internalapi

import (
	"net"
	"net/http"

	"heddle/internal/auth/httpauth"
	"heddle/internal/conf"
	"heddle/internal/listen"
	"heddle/internal/webapp"
)

// SubmissionsKey switches off the REST routes that make applications.
const SubmissionsKey = "yarn.webapp.enable-rest-app-submissions"

// Settings are those of the HTTP port.
type Settings struct {
	Auth    httpauth.Settings
	Conf    webapp.Conf
	Filters listen.Filters
	// Submissions is whether REST takes new applications.
	Submissions bool
}

// ReadSettings parses the Settings of a port at host:port.
func ReadSettings(c *conf.Config, r *conf.Reader, address string) Settings {
	host, _, _ := net.SplitHostPort(address)
	const prefix = "yarn.resourcemanager.webapp."
	r.Bool(prefix+"ui-actions.enabled", true) // honoured either way: the pages have no actions, and NotFromPages refuses any
	return Settings{
		Auth:        httpauth.ReadSettings(r, httpauth.ResourceManager, host),
		Conf:        webapp.ReadConf(c, r),
		Filters:     listen.ReadFilters(r, prefix),
		Submissions: r.Protection(SubmissionsKey, true),
	}
}

// NotFromPages refuses a change that a web page asks for, unless the site trusts that page, since a browser adds its user's
// credentials by itself. Our own pages change nothing. A browser sends Origin with every PUT, POST and DELETE.
func NotFromPages(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reads := r.Method == http.MethodGet || r.Method == http.MethodHead
		if !reads && r.Header.Get("Origin")+r.Header.Get("Sec-Fetch-Site") != "" && !listen.FromTrustedPage(r) {
			webapp.Refuse(w, r, webapp.Errorf(http.StatusForbidden,
				"a web page may not change the cluster; use a client that sends no Origin header, "+
					"or allow the page's origin and the method in hadoop.http.cross-origin.*"))
			return
		}
		next.ServeHTTP(w, r)
	})
}
