package rm

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"heddle/internal/rm/metrics"
	"heddle/internal/rm/rest"
	"heddle/internal/webapp"
)

// routes sends a request to the active period, or answers it as a standby. Hadoop: RMWebAppFilter.
func (p *haService) routes() http.Handler {
	standby, started := http.NewServeMux(), time.Now().UnixMilli()
	standby.HandleFunc("/", p.redirect)
	standby.Handle("GET /conf", p.settings.web.Conf)
	standby.Handle("GET /jmx", webapp.JMX(metrics.Service, func() []webapp.Object { return []webapp.Object{} }))
	addMetrics(standby, webapp.Prometheus(func(*webapp.Metrics) {}))
	standby.Handle("GET /health", healthHandler(p.checkHealth))
	standby.HandleFunc("GET /isActive", func(w http.ResponseWriter, _ *http.Request) { writeIsActive(w, false) })

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		a := p.answering()
		switch path := r.URL.Path; {
		case r.Method == http.MethodGet && (path == rest.Root+"/info" || path == rest.Root && a != nil):
			webapp.Route(func(*http.Request) (webapp.Answer, error) { return p.info(a, started), nil }).ServeHTTP(w, r)
		case a != nil:
			guarded := guardedWriter{w, a}
			a.web.ServeHTTP(guarded, r)
			guarded.check() // a handler that has written nothing has answered 200
		default:
			standby.ServeHTTP(w, r)
		}
	})
}

// writeIsActive is for load balancers. Hadoop: IsActiveServlet.
func writeIsActive(w http.ResponseWriter, active bool) {
	if w.Header().Set("Connection", "close"); active {
		fmt.Fprint(w, "I am Active!")
	} else {
		http.Error(w, "I am not Active!", http.StatusMethodNotAllowed)
	}
}

func (p *haService) info(a *activeTerm, started int64) webapp.Answer {
	state := "STANDBY"
	if a != nil {
		state, started = "ACTIVE", a.cluster
	}
	return rest.Info(hadoopVersion, started, state, p.connection())
}

func (p *haService) connection() string {
	s := p.session.Load()
	if a := p.answering(); a != nil {
		s = a.term.Session
	}
	if s != nil && s.Connected() {
		return "CONNECTED"
	}
	return "DISCONNECTED"
}

// redirect keeps the method and the body. While nobody is active it names no place, and a browser tries again by itself.
func (p *haService) redirect(w http.ResponseWriter, r *http.Request) {
	target := "/" + strings.TrimPrefix(r.URL.RequestURI(), "/")
	text := "This is standby RM. The redirect url is: " + target
	if active, err := p.settings.addresses.ActiveWeb(r.Context()); err == nil {
		w.Header().Set("Location", "http://"+active+target)
	} else {
		w.Header().Set("Refresh", "5")
		text = "Can not find any active RM. Will retry in next 5 seconds.\nHA Zookeeper Connection State: " + p.connection()
	}
	http.Error(w, text, http.StatusTemporaryRedirect)
}

// A guardedWriter drops the connection rather than say anything after its period.
type guardedWriter struct {
	http.ResponseWriter
	period *activeTerm
}

func (w guardedWriter) check() {
	if !w.period.mayAnswer() {
		panic(http.ErrAbortHandler)
	}
}

func (w guardedWriter) WriteHeader(status int) {
	w.check()
	w.ResponseWriter.WriteHeader(status)
}

func (w guardedWriter) Write(body []byte) (int, error) {
	w.check()
	return w.ResponseWriter.Write(body)
}

func (w guardedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
