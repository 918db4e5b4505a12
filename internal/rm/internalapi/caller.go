package internalapi

import (
	"cmp"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"unicode"

	"heddle/internal/conf"
	"heddle/internal/listen"
	"heddle/internal/rpc"
	"heddle/internal/webapp"
)

// maxUser is the longest user name, in bytes.
const maxUser = 256

// SubmissionsKey switches off the REST routes that make applications.
const SubmissionsKey = "yarn.webapp.enable-rest-app-submissions"

// Settings are those of the HTTP port.
type Settings struct {
	anonymous string // the name of a caller who gives none
	Conf      webapp.Conf
	Filters   listen.Filters
	// Submissions is whether REST takes new applications.
	Submissions bool
}

// ReadSettings parses Settings.
func ReadSettings(c *conf.Config, r *conf.Reader) Settings {
	const prefix = "yarn.resourcemanager.webapp."
	r.Bool(prefix+"ui-actions.enabled", true) // honoured either way: the pages have no actions, and NotFromPages refuses any
	return Settings{
		anonymous:   cmp.Or(r.String("hadoop.http.staticuser.user", ""), "dr.who"),
		Conf:        webapp.ReadConf(c, r),
		Filters:     listen.ReadFilters(r, prefix),
		Submissions: r.Protection(SubmissionsKey, true),
	}
}

// Identify gives a request the Caller that an RPC connection would have, from user.name and doAs.
// The proxy-user rules are checked later, by the same code as for RPC.
func (s Settings) Identify(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		from, _ := netip.ParseAddrPort(r.RemoteAddr) // on an error it is zero, which no proxy-user rule allows
		caller := rpc.Caller{User: cmp.Or(listen.User(r), s.anonymous), Remote: net.TCPAddrFromAddrPort(from)}
		if other := cmp.Or(query.Get("doAs"), query.Get("doas")); other != "" && other != caller.User {
			caller.RealUser = caller.User
			caller.User = other
		}
		if !isName(caller.User) || !isName(caller.RealUser) {
			webapp.Refuse(w, r, webapp.Errorf(http.StatusBadRequest,
				"user.name and doAs take up to %d bytes of text, with a slash only as in svc/host@REALM", maxUser))
			return
		}
		listen.Remember(w, r)
		next.ServeHTTP(w, r.WithContext(rpc.WithCaller(r.Context(), caller)))
	})
}

func isName(text string) bool {
	if strings.Contains(text, "/") && !strings.Contains(text, "@") {
		return false
	}
	return len(text) <= maxUser && !strings.ContainsFunc(text, func(r rune) bool {
		return unicode.IsControl(r) || r == unicode.ReplacementChar
	})
}

// NotFromOtherSites refuses cross-origin requests other than GET, HEAD and OPTIONS.
func NotFromOtherSites(next http.Handler) http.Handler {
	return http.NewCrossOriginProtection().Handler(next)
}

// NotFromPages refuses a change that any web page asks for. The proxied pages of AMs, which users write, share this port's
// origin, so a check of the origin cannot tell them from our own. A browser sends Origin with every PUT and POST.
func NotFromPages(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reads := r.Method == http.MethodGet || r.Method == http.MethodHead
		if !reads && r.Header.Get("Origin")+r.Header.Get("Sec-Fetch-Site") != "" {
			webapp.Refuse(w, r, webapp.Errorf(http.StatusForbidden,
				"a web page may not change the cluster; use a client that sends no Origin header"))
			return
		}
		next.ServeHTTP(w, r)
	})
}
