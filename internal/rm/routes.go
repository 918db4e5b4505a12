package rm

import (
	"context"
	"fmt"
	"net/http"

	"heddle/internal/auth/httpauth"
	"heddle/internal/rm/core"
	"heddle/internal/rm/internalapi"
	"heddle/internal/rm/metrics"
	"heddle/internal/rm/proxy"
	"heddle/internal/rm/rest"
	"heddle/internal/rm/ui"
	"heddle/internal/rpc"
	"heddle/internal/service"
	"heddle/internal/webapp"
	"heddle/internal/yarn"
)

// totalsPaths tell nothing of any user or application. See httpauth.Port.
var totalsPaths = []string{rest.Root, rest.Root + "/info", rest.Root + "/metrics", "/jmx", "/metrics", "/prom"}

// addWebRoutes returns all that the web port serves, and adds the services behind it to g. Only the routes that it adds
// itself are served without the filter.
func (a *activeServices) addWebRoutes(g *service.Group, filter *httpauth.Filter) *webapp.Mux {
	backend := webBackend{clientRMService: a.clients, admin: a.admin}
	facts := a.restFacts(filter)
	s := a.settings
	toAMs := proxy.New(backend, proxy.Settings{HTTP: s.addresses.HTTP, Names: s.identity.Names, Kerberos: filter.Kerberos}, a.log)

	identified := a.apiRoutes(backend, facts, filter)
	identified.Handle(proxy.Root, toAMs)
	identified.Mount("/", a.addPages(g, filter), a.reader.budgeted)

	routes := new(webapp.Mux)
	routes.Mount("/", identified, a.identify(filter), rest.TokenOps(backend, facts))
	routes.Handle("GET /health", healthHandler(a.loop.checkHealth))
	routes.Handle("GET /isActive", isActiveHandler(true))
	toAMs.AddSandbox(routes)
	return routes
}

func (a *activeServices) identify(filter *httpauth.Filter) func(http.Handler) http.Handler {
	return filter.For(httpauth.Port{Users: a.users, Totals: totalsPaths, VerifyToken: func(token yarn.Token) (rpc.Caller, error) {
		record, err := a.clients.VerifyDelegationToken(token)
		return rpc.Caller{User: record.Owner, RealUser: record.RealUser}, err
	}})
}

// addPages returns the routes of the web pages, and adds the sampler of their charts to g.
func (a *activeServices) addPages(g *service.Group, filter *httpauth.Filter) *webapp.Mux {
	s := a.settings
	backend := &pageBackend{
		loop:       a.loop,
		reader:     a.reader,
		logs:       s.aggregatedLogs,
		minMemory:  s.core.Sched.MinSize[yarn.Memory],
		memoryStep: max(s.queues.Rules().Step[yarn.Memory], 1),
	}
	if filter.Kerberos {
		backend.nmSecrets = a.secrets.nmToken
	}
	toNodes := s.addresses.HTTP
	toNodes.Credentials.Login = s.account.Login // for Hadoop's nodes, which take no log token
	pages := ui.New(backend, s.types(), toNodes, a.log)
	g.Add("pages", service.Func(pages.Run))
	return pages.Handler()
}

func (a *activeServices) restFacts(filter *httpauth.Filter) rest.Facts {
	return rest.Facts{
		Cluster:   a.cluster,
		LoginUser: a.settings.ownUser(),
		Types:     a.settings.types(),
		Scheme:    a.settings.core.Scheme,
		MinSize:   a.settings.core.Sched.MinSize,
		Scheduler: a.settings.queues.Rules().Name,
		LogServer: a.settings.aggregatedLogs.settings.Server,
		Kerberos:  filter.Kerberos,
	}
}

// apiRoutes are those for programs.
func (a *activeServices) apiRoutes(backend webBackend, facts rest.Facts, filter *httpauth.Filter) *webapp.Mux {
	budgeted := a.reader.budgeted
	counted := metricsBackend{webBackend: backend, calls: a.calls, state: a.store, amLaunches: &a.launcher.launches}
	figures := metrics.Source{Daemon: counted, Types: facts.Types}
	var restBackend rest.Daemon = backend
	if !a.settings.web.Submissions {
		restBackend = withoutSubmissions{backend}
	}

	mux := new(webapp.Mux)
	mux.Mount("/ws/v1/", rest.Handler(restBackend, facts), internalapi.NotFromPages, budgeted)
	mux.Mount("/ws/heddle/", internalapi.Routes(backend, facts.Types), budgeted)
	instrumentation{
		conf:    http.HandlerFunc(a.serveConf),
		jmx:     budgeted(webapp.StreamedJMX(metrics.Service, figures.Beans)),
		metrics: budgeted(http.HandlerFunc(figures.ServePrometheus)),
	}.add(mux, filter, a.isAdmin)
	mux.Handle("GET "+webapp.LogLevelPath, webapp.LogLevel(a.log, a.isAdmin))
	a.addSchedulerConfRoutes(mux)
	addAbsentRoutes(mux)
	return mux
}

func (a *activeServices) isAdmin(r *http.Request) (admin bool) {
	user, err := callerUser(r.Context(), a.users)
	a.loop.read(func(c *core.Core) { admin = err == nil && c.IsAdmin(user) })
	return admin
}

// instrumentation is what an active and a standby each tell of themselves.
type instrumentation struct{ conf, jmx, metrics http.Handler }

// add serves the metrics under Prometheus' usual path, and under Hadoop's.
func (i instrumentation) add(mux *webapp.Mux, filter *httpauth.Filter, isAdmin func(*http.Request) bool) {
	routes := map[string]http.Handler{"/conf": i.conf, "/jmx": i.jmx, "/metrics": i.metrics, "/prom": i.metrics, "/stacks": webapp.Stacks()}
	for path, route := range routes {
		mux.Handle("GET "+path, filter.ForAdmins(isAdmin, route))
	}
}

func healthHandler(check func(context.Context) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := check(r.Context()); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	}
}

// isActiveHandler is for load balancers. Hadoop: IsActiveServlet.
func isActiveHandler(active bool) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Connection", "close")
		if active {
			fmt.Fprint(w, "I am Active!")
		} else {
			http.Error(w, "I am not Active!", http.StatusMethodNotAllowed)
		}
	}
}
