package listen

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"heddle/internal/conf"
)

const (
	corsPrefix = "hadoop.http.cross-origin."
	originsKey = corsPrefix + "allowed-origins"
)

// A corsFilter lets pages of other origins call a web port. Hadoop: CrossOriginFilter.
//
// A browser adds its user's credentials and place in the network to whatever a page sends. So only a page whose origin is
// listed in full may change anything, and * gets nobody's Kerberos credentials. The origin null is that of every sandboxed
// page, such as an AM's, and is never allowed.
type corsFilter struct {
	listed   []string
	patterns []*regexp.Regexp
	any      bool
	kerberos bool

	methods []string
	headers []string
	maxAge  string
}

// readCORS returns nil if CORS is off for the daemon whose settings have the prefix.
func readCORS(r *conf.Reader, prefix string) *corsFilter {
	forThisDaemon := r.Bool(prefix+"cross-origin.enabled", false)
	forAllDaemons := r.Bool(corsPrefix+"enabled", false)
	if !forThisDaemon && !forAllDaemons {
		return nil
	}
	f := &corsFilter{
		kerberos: r.UsesKerberos() || strings.Contains(strings.ToLower(r.String("hadoop.http.authentication.type", "")), "kerberos"),
		methods:  readMethods(r, corsPrefix+"allowed-methods", "GET,POST,HEAD"),
		headers:  r.List(corsPrefix+"allowed-headers", "X-Requested-With,Content-Type,Accept,Origin"),
		maxAge:   strconv.Itoa(r.Int(corsPrefix+"max-age", 1800, -1, math.MaxInt32)),
	}
	for _, origin := range r.List(originsKey, "*") {
		f.addOrigin(r, origin)
	}
	const fix = "list the origins of the pages that you trust, such as http://tez.example.com:8080"
	switch {
	case f.any && f.kerberos:
		r.WarnOfLoss(originsKey, "users of pages on other servers, such as Tez's",
			"with *, a page cannot use its visitor's Kerberos ticket, since any page could then read all that the visitor may", fix)
	case f.any:
		r.WarnOfLoss(originsKey, "users of pages on other servers, such as Tez's",
			"with *, any web page that a user opens can read the cluster's applications and logs, "+
				"so none may change them or call an ApplicationMaster", fix)
	}
	return f
}

func (f *corsFilter) addOrigin(r *conf.Reader, origin string) {
	expression, isPattern := strings.CutPrefix(origin, "regex:")
	switch {
	case origin == "*":
		f.any = true
		return
	case isPattern:
	case strings.Contains(origin, "*"):
		expression = strings.ReplaceAll(regexp.QuoteMeta(origin), `\*`, ".*")
	default:
		if _, host, hasScheme := strings.Cut(origin, "://"); !hasScheme || strings.Contains(host, "/") {
			r.Warn(originsKey, fmt.Sprintf("%.100q is not an origin, and matches no page", origin), "write scheme://host:port, with no path")
		}
		f.listed = append(f.listed, origin)
		return
	}
	pattern, err := regexp.Compile("^(?:" + expression + ")$")
	if err != nil {
		r.Fail(originsKey, err.Error(), "write regular expressions without look-around, back-references or commas")
		return
	}
	f.patterns = append(f.patterns, pattern)
}

type trustedPageKey struct{}

// FromTrustedPage reports whether a request comes from a page whose origin the site has listed in full, by a method that it
// has allowed. Such a page may act for its visitor.
func FromTrustedPage(r *http.Request) bool { return r.Context().Value(trustedPageKey{}) != nil }

// wrap answers preflight requests itself, since a browser sends them without credentials.
func (f *corsFilter) wrap(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Add("Vary", "Origin")
		origin := r.Header.Get("Origin")
		listed := hasFold(f.listed, origin)
		matched := listed || slices.ContainsFunc(f.patterns, func(p *regexp.Regexp) bool { return p.MatchString(origin) })
		method := r.Header.Get("Access-Control-Request-Method")
		isPreflight := r.Method == http.MethodOptions && method != ""
		if !isPreflight {
			method = r.Method
		}
		reads := method == http.MethodGet || method == http.MethodHead
		if origin == "" || origin == "null" || !matched && !f.any || !listed && !reads || !slices.Contains(f.methods, method) {
			next.ServeHTTP(w, r)
			return
		}
		header.Set("Access-Control-Allow-Origin", origin)
		if matched || !f.kerberos {
			header.Set("Access-Control-Allow-Credentials", "true")
		}
		switch {
		case isPreflight:
			header.Set("Access-Control-Allow-Methods", method)
			header.Set("Access-Control-Allow-Headers", strings.Join(f.headers, ","))
			header.Set("Access-Control-Max-Age", f.maxAge)
		case listed:
			next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), trustedPageKey{}, true)))
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func hasFold(list []string, text string) bool {
	return slices.ContainsFunc(list, func(item string) bool { return strings.EqualFold(item, text) })
}
