package listen

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"heddle/internal/conf"
)

// ProxyVia is the Via header of a request that a ResourceManager's proxy has forwarded.
const ProxyVia = "1.1 heddle"

// Filters are the checks that Hadoop's settings ask of every request to a web port.
type Filters struct {
	methodsKey   string
	methods      []string // nil for all
	csrf         *csrfFilter
	cors         *corsFilter
	frameOptions string
}

// A csrfFilter demands a header of browsers, which another site's page cannot set. Hadoop: RestCsrfPreventionFilter.
type csrfFilter struct {
	header         string
	ignoredMethods []string
	browsers       []*regexp.Regexp
}

// ReadFilters reads the settings under a prefix such as "yarn.resourcemanager.webapp.".
func ReadFilters(r *conf.Reader, prefix string) Filters {
	f := Filters{methodsKey: prefix + "methods-allowed", cors: readCORS(r, prefix)}
	f.methods = readMethods(r, f.methodsKey, "ALL")
	if slices.Contains(f.methods, "ALL") {
		f.methods = nil
	}
	if csrf := readCSRF(r, prefix+"rest-csrf."); r.Protection(prefix+"rest-csrf.enabled", false) {
		f.csrf = csrf
	}
	if options := readFrameOptions(r, prefix+"xfs-filter.xframe-options"); r.Bool("yarn.webapp.xfs-filter.enabled", true) {
		f.frameOptions = options
	}
	return f
}

var knownMethods = []string{"ALL", "CONNECT", "DELETE", "GET", "HEAD", "OPTIONS", "PATCH", "POST", "PUT", "TRACE"}

func readMethods(r *conf.Reader, key, def string) []string {
	const fix = "list HTTP methods with commas between them, such as GET,HEAD"
	methods := conf.SplitList(strings.ToUpper(r.String(key, def)))
	if len(methods) == 0 {
		r.Fail(key, "it names no method", fix)
	}
	for _, method := range methods {
		if !slices.Contains(knownMethods, method) {
			r.Fail(key, fmt.Sprintf("%.40q is not a method", method), fix)
		}
	}
	return methods
}

func readCSRF(r *conf.Reader, prefix string) *csrfFilter {
	f := &csrfFilter{
		header:         r.String(prefix+"custom-header", "X-XSRF-Header"),
		ignoredMethods: conf.SplitList(strings.ToUpper(r.String(prefix+"methods-to-ignore", "GET,OPTIONS,HEAD"))),
	}
	key := prefix + "browser-useragents-regex"
	for _, pattern := range r.List(key, "^Mozilla.*,^Opera.*") {
		browser, err := regexp.Compile("^(?:" + pattern + ")$")
		if err != nil {
			r.Fail(key, err.Error(), "list regular expressions without look-around or back-references, with commas between them")
			continue
		}
		f.browsers = append(f.browsers, browser)
	}
	return f
}

func readFrameOptions(r *conf.Reader, key string) string {
	options := strings.ToUpper(r.String(key, "SAMEORIGIN"))
	if !slices.Contains([]string{"DENY", "SAMEORIGIN", "ALLOW-FROM"}, options) {
		r.Fail(key, fmt.Sprintf("%.40q is not an option", options), "write DENY or SAMEORIGIN")
	}
	return options
}

func (f Filters) wrap(next http.Handler) http.Handler {
	if f.cors != nil {
		return f.cors.wrap(f.check(next))
	}
	return f.check(next)
}

func (f Filters) check(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if f.frameOptions != "" {
			w.Header().Set("X-Frame-Options", f.frameOptions)
		}
		switch queryErr := checkQuery(r); {
		case f.methods != nil && !slices.Contains(f.methods, r.Method):
			allowed := strings.Join(f.methods, ", ")
			w.Header().Set("Allow", allowed)
			http.Error(w, fmt.Sprintf("%s allows only %s on this port", f.methodsKey, allowed), http.StatusMethodNotAllowed)
		case f.csrf != nil && f.csrf.refuses(r):
			http.Error(w, "protection against CSRF is on, so this request needs the header "+f.csrf.header, http.StatusBadRequest)
		case isProxied(r):
			http.Error(w, "a tracking URL may not lead the proxy to a daemon's own port", http.StatusForbidden)
		case queryErr != nil:
			http.Error(w, "cannot read the query: "+queryErr.Error()+"; write % as %25 and ; as %3B", http.StatusBadRequest)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// isProxied reports whether a request came through the ResourceManager's proxy. Its socket belongs to the daemon's user,
// so Access would admit it whoever sent it to the proxy, and an AM has chosen its URL.
func isProxied(r *http.Request) bool { return slices.Contains(r.Header.Values("Via"), ProxyVia) }

// checkQuery refuses a parameter that URL.Query would drop. A listing without its filter has everyone's applications.
func checkQuery(r *http.Request) error {
	if !strings.HasPrefix(r.URL.Path, "/ws/") {
		return nil
	}
	_, err := url.ParseQuery(r.URL.RawQuery)
	return err
}

func (f *csrfFilter) refuses(r *http.Request) bool {
	if slices.Contains(f.ignoredMethods, r.Method) || len(r.Header.Values(f.header)) > 0 {
		return false
	}
	return slices.ContainsFunc(f.browsers, func(browser *regexp.Regexp) bool { return browser.MatchString(r.UserAgent()) })
}
