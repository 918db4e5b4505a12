package rm

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"heddle/internal/rm/core"
	"heddle/internal/rm/internalapi"
	"heddle/internal/rm/metrics"
	"heddle/internal/rm/proxy"
	"heddle/internal/rm/rest"
	"heddle/internal/webapp"
)

// stallLimit is how long the loop may take to answer a check of its health.
const stallLimit = 5 * time.Second

// routes are all that the web port serves to programs.
func (d *activeServices) routes() *http.ServeMux {
	b, settings, mux := webBackend{d.clients}, d.settings.web, http.NewServeMux()
	facts := rest.Facts{Cluster: d.cluster, HadoopVersion: hadoopVersion, Types: d.settings.types(), MinSize: d.settings.core.Sched.MinSize}
	mux.Handle("/ws/v1/", internalapi.NotFromPages(settings.Identify(d.budgeted(rest.Handler(d.restDaemon(b), facts)))))
	mux.Handle("/ws/heddle/", settings.Identify(d.budgeted(internalapi.Routes(b, facts.Types))))
	mux.Handle(proxy.Root, internalapi.NotFromOtherSites(settings.Identify(proxy.Handler(b, d.log))))
	mux.Handle("GET /conf", settings.Conf)
	figures := metrics.Source{Daemon: b, Types: facts.Types, HadoopVersion: hadoopVersion}
	mux.Handle("GET /jmx", d.budgeted(webapp.StreamedJMX(metrics.Service, figures.Beans)))
	addMetrics(mux, d.budgeted(http.HandlerFunc(figures.ServePrometheus)))
	mux.Handle("GET /health", healthHandler(d.checkLoop))
	mux.HandleFunc("GET /isActive", func(w http.ResponseWriter, _ *http.Request) { writeIsActive(w, true) })
	return mux
}

// addMetrics serves them under Prometheus' usual name, and under Hadoop's.
func addMetrics(mux *http.ServeMux, route http.Handler) {
	mux.Handle("GET /metrics", route)
	mux.Handle("GET /prom", route)
}

// checkLoop waits its turn in the inbox, so it fails both if the loop has stopped and if it has fallen far behind.
func (d *activeServices) checkLoop(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, stallLimit)
	defer cancel()
	if _, err := callBy(ctx, d.loop, d.loop.events.Send, core.Ping{}, ctx.Done()); err != nil {
		return fmt.Errorf("the scheduling loop has not answered within %v", stallLimit)
	}
	return nil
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
