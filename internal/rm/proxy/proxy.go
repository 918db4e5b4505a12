// Package proxy serves /proxy/<application>/, through which an AM's own pages are opened: Spark and MapReduce turn
// away any request that does not come from the ResourceManager's host. Hadoop: WebAppProxyServlet.
//
// An AM is a user's program, so it is not trusted. A request goes only to the address that it registered,
// without the visitor's credentials, and of its answer only the headers that describe the content come back.
//
// Nor are its scripts trusted. Every answer carries a Content-Security-Policy that sandboxes it, so a page has an origin of
// its own, and can read nothing else on this port. A browser sends no credentials for such a page. So it is first sent from
// /proxy/<application>/ to /sandbox/<capability>/proxy/<application>/, where the URL itself grants access to the pages of
// that one application. Programs are served at /proxy/ itself.
package proxy

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"heddle/internal/auth/identity"
	"heddle/internal/listen"
	"heddle/internal/protocol"
	"heddle/internal/tasklist"
	"heddle/internal/webapp"
	"heddle/internal/webclient"
	"heddle/internal/yarn"
)

// Root is the path of the proxy for those who have authenticated.
const Root = "/proxy/"

// Daemon finds an application on behalf of the context's caller.
type Daemon interface {
	App(ctx context.Context, id yarn.AppID) (yarn.AppReport, error)
}

// Settings are what the proxy needs to know of the cluster.
type Settings struct {
	HTTP  webclient.Settings
	Names identity.Names
	// Kerberos says that visitors have tickets, which their clients offer to any host that asks.
	Kerberos bool
}

// A Proxy is the handler of all that is under Root.
type Proxy struct {
	Settings
	rm        Daemon
	transport http.RoundTripper
	secret    []byte // signs capabilities
	log       *slog.Logger
}

const dialTimeout = 5 * time.Second

// New makes a Proxy.
func New(rm Daemon, s Settings, log *slog.Logger) *Proxy {
	return &Proxy{Settings: s, rm: rm, secret: []byte(rand.Text()), log: log, transport: s.HTTP.ApplicationTransport(&http.Transport{
		DialContext: newDialer().DialContext, TLSHandshakeTimeout: dialTimeout,
		ResponseHeaderTimeout: time.Minute, IdleConnTimeout: 30 * time.Second, MaxResponseHeaderBytes: 64 << 10,
	})}
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := p.serve(w, r); err != nil {
		http.Error(w, err.Error(), webapp.StatusOf(err))
	}
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) error {
	id, rest, err := parsePath(r, r.URL.EscapedPath())
	if err != nil {
		return err
	}
	app, err := p.rm.App(r.Context(), id)
	if err != nil {
		return err
	}
	target := p.trackingURL(app)
	switch page := logPage(app, target); {
	case target == nil || app.State != yarn.AppRunning && app.State != yarn.AppFinished:
		redirectToPage(w, r, &url.URL{Path: "/cluster/app/" + id.String()})
	case page != nil:
		redirectToPage(w, r, page)
	case app.State == yarn.AppFinished: // the AM left this URL when it unregistered
		return p.leave(w, r, id, target)
	case webapp.FromBrowser(r) && !listen.FromTrustedPage(r):
		return p.enterSandbox(w, r, id, target, rest)
	case rest == "": // so that its relative links work
		http.Redirect(w, r, (&url.URL{Path: Root + id.String() + "/", RawQuery: r.URL.RawQuery}).String(), http.StatusFound)
	default:
		p.forward(w, r, mapping{id: id, target: target, address: target.Host}, rest)
	}
	return nil
}

// parsePath splits /proxy/<application>/<rest>. rest is escaped, and is empty or starts with a slash.
func parsePath(r *http.Request, path string) (id yarn.AppID, rest string, err error) {
	if hasSegment(r.URL.Path, "..") {
		return id, "", errors.New("the path may not have .. in it")
	}
	path = strings.TrimPrefix(strings.TrimPrefix(path, Root), "redirect/")
	name, _, _ := strings.Cut(path, "/")
	id, err = yarn.ParseAppID(name)
	return id, path[len(name):], err
}

// hasSegment reports whether a path has a segment. A semicolon ends a segment too, since Jetty drops what follows it.
func hasSegment(path, segment string) bool {
	return slices.Contains(strings.FieldsFunc(path, func(r rune) bool { return strings.ContainsRune(`/\;`, r) }), segment)
}

// trackingURL is nil if the AM gave none that is of use, or the caller may not view the application.
func (p *Proxy) trackingURL(app yarn.AppReport) *url.URL {
	text := strings.TrimSpace(app.OriginalTrackingURL)
	if text == yarn.NotAvailable {
		return nil
	}
	if !strings.Contains(text, "://") {
		text = p.HTTP.Scheme.URL(text)
	}
	target, err := url.Parse(text)
	if err != nil || target.Hostname() == "" || target.Scheme != "http" && target.Scheme != "https" {
		return nil
	}
	target.User = nil
	return target
}

var logRoute = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^/ws/v1/node/containers/([^/]+)/logs/([^/]+)$`) })

// logPage is for a tracking URL that is one of the application's own logs on a node. Nodes do not answer the proxy, so it gives
// the page that shows that log, or for `heddle run` the page of its tasks. For any other URL it is nil.
func logPage(app yarn.AppReport, target *url.URL) *url.URL {
	if target == nil {
		return nil
	}
	match := logRoute().FindStringSubmatch(target.Path)
	if match == nil {
		return nil
	}
	container, err := yarn.ParseContainerID(match[1])
	switch {
	case err != nil || container.Attempt.App != app.ID:
		return nil
	case app.Type == tasklist.ApplicationType:
		return &url.URL{Path: "/cluster/app/" + app.ID.String() + "/tasks"}
	}
	return &url.URL{Path: "/cluster/container/" + container.String(), RawQuery: url.Values{"file": {match[2]}}.Encode()}
}

// redirectToPage sends the caller to one of the ResourceManager's pages, under the same name.
func redirectToPage(w http.ResponseWriter, r *http.Request, page *url.URL) {
	query := page.Query()
	for _, name := range []string{"user.name", "doAs"} {
		if value := r.URL.Query().Get(name); value != "" {
			query.Set(name, value)
		}
	}
	page.RawQuery = query.Encode()
	http.Redirect(w, r, page.String(), http.StatusFound)
}

// visitor is the name for the cookie proxy-user, by which AmIpFilter knows whose rights to apply.
//
// Nothing proves that the tracking URL is the AM's own: it may be that of another application's action, such as Spark's
// /jobs/job/kill/?id=1. So a URL that may do something by itself is called with nobody's rights.
func (p *Proxy) visitor(r *http.Request, target *url.URL) string {
	if target.RawQuery != "" || hasSegment(target.Path, "kill") {
		return "dr.who"
	}
	return p.Names.ShortOrWhole(protocol.CallerOf(r.Context()).User)
}
