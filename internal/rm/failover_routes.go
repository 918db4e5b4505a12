package rm

import (
	"net/http"
	"strings"
	"time"

	"heddle/internal/auth/httpauth"
	"heddle/internal/auth/identity"
	"heddle/internal/rm/metrics"
	"heddle/internal/rm/rest"
	"heddle/internal/rpc"
	"heddle/internal/webapp"
	"heddle/internal/yarn"
)

// routes sends a request to the active services, or answers it as a standby. Hadoop: RMWebAppFilter.
func (h *haService) routes() http.Handler {
	standby := h.standbyRoutes()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		a := h.answering()
		switch path := r.URL.Path; {
		case a != nil && r.Method == http.MethodGet && (path == rest.Root+"/info" || path == rest.Root):
			a.services.identify(h.webFilter)(h.infoRoute(a, 0)).ServeHTTP(w, r)
		case a != nil:
			guarded := guardedWriter{ResponseWriter: w, term: a}
			a.web.ServeHTTP(guarded, r)
			guarded.check() // a handler that has written nothing has answered 200
		default:
			standby.ServeHTTP(w, r)
		}
	})
}

// standbyRoutes redirect without asking who calls: only the active can verify a token, and it will ask.
func (h *haService) standbyRoutes() *webapp.Mux {
	users := identity.New(h.settings.identity, h.log)
	isAdmin := func(r *http.Request) bool { return h.checkAdmin(r.Context(), r.URL.Path) == nil }
	own := new(webapp.Mux)
	own.Handle("GET "+rest.Root+"/info", h.infoRoute(nil, time.Now().UnixMilli()))
	instrumentation{
		conf:    h.settings.web.Conf,
		jmx:     webapp.JMX(metrics.Service, func() []webapp.Object { return []webapp.Object{} }),
		metrics: webapp.Prometheus(func(m *webapp.Metrics) { metrics.CollectStandby(m, h.calls.Snapshot()) }),
	}.add(own, h.webFilter, isAdmin)
	own.Handle("GET "+webapp.LogLevelPath, webapp.LogLevel(h.log, isAdmin))
	identified := h.webFilter.For(httpauth.Port{Users: users, Totals: totalsPaths, VerifyToken: func(yarn.Token) (rpc.Caller, error) {
		return rpc.Caller{}, yarn.ErrStandby.Errorf("This is standby RM, which cannot verify a token; ask the active one")
	}})(own)

	routes := new(webapp.Mux)
	for _, pattern := range own.Patterns() {
		routes.Handle(pattern, identified)
	}
	routes.HandleFunc("/", h.redirect)
	routes.Handle("GET /health", healthHandler(h.checkHealth))
	routes.Handle("GET /isActive", isActiveHandler(false))
	return routes
}

func (h *haService) infoRoute(a *activeTerm, started int64) webapp.Route {
	return func(*http.Request) (webapp.Answer, error) { return h.info(a, started), nil }
}

// info is /ws/v1/cluster/info, which a standby answers itself. a is nil for a standby.
func (h *haService) info(a *activeTerm, started int64) webapp.Answer {
	state := "STANDBY"
	if a != nil {
		state = "ACTIVE"
		started = a.services.cluster
	}
	return rest.Info(started, state, h.connection())
}

// connection is the state of the connection to ZooKeeper, in Hadoop's words.
func (h *haService) connection() string {
	s := h.session.Load()
	if a := h.answering(); a != nil {
		s = a.term.Session
	}
	if s != nil && s.Connected() {
		return "CONNECTED"
	}
	return "DISCONNECTED"
}

// redirect sends a 307, so that the client keeps the method and the body. While no ResourceManager is active there is no
// Location header, and a Refresh header makes a browser try again.
func (h *haService) redirect(w http.ResponseWriter, r *http.Request) {
	target := "/" + strings.TrimPrefix(r.URL.RequestURI(), "/")
	shown := target
	if query := r.URL.Query(); query.Has("delegation") || query.Has("token") { // no page shows a secret
		shown = r.URL.EscapedPath()
	}
	text := "This is standby RM. The redirect url is: " + shown
	active, err := h.settings.addresses.ActiveWeb(r.Context())
	if err == nil {
		w.Header().Set("Location", h.settings.core.Scheme.URL(active)+target)
	} else {
		w.Header().Set("Refresh", "5")
		text = "Can not find any active RM. Will retry in next 5 seconds.\nHA Zookeeper Connection State: " + h.connection()
	}
	http.Error(w, text, http.StatusTemporaryRedirect)
}
