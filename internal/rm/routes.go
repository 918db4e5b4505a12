package rm

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"heddle/internal/core"
	"heddle/internal/port/ws"
	"heddle/internal/rm/metrics"
	"heddle/internal/rm/proxy"
	"heddle/internal/rm/rest"
	"heddle/internal/rm/web"
	"heddle/internal/yarn"
)

// stallLimit is how long the loop may take to answer a check of its health.
const stallLimit = 5 * time.Second

// routes are all that the web port serves to programs.
func (d *daemon) routes() *http.ServeMux {
	b, settings, mux := backend{d.clients}, d.settings.web, http.NewServeMux()
	facts := rest.Facts{Cluster: d.cluster, HadoopVersion: hadoopVersion, Types: d.settings.types(), MinSize: d.settings.core.Sched.MinSize}
	mux.Handle("/ws/v1/", web.NotFromPages(settings.Identify(rest.Handler(b, facts))))
	mux.Handle("/ws/heddle/", settings.Identify(web.Routes(b, facts.Types)))
	mux.Handle(proxy.Root, web.NotFromOtherSites(settings.Identify(proxy.Handler(b, d.log))))
	mux.Handle("GET /conf", settings.Conf)
	mux.Handle("GET /jmx", ws.JMX(metrics.Service, func() []ws.Object { return b.reading().Beans(hadoopVersion) }))
	mux.Handle("GET /metrics", ws.Prometheus(func(m *ws.Metrics) { b.reading().Collect(m) }))
	mux.HandleFunc("GET /health", d.health)
	return mux
}

func (b backend) reading() (r metrics.Reading) {
	r.Nodes = b.nodes([]yarn.NodeState{yarn.NodeRunning, yarn.NodeUnhealthy, yarn.NodeDecommissioning})
	b.loop.read(func(c *core.Core) { r.Root, r.Counts = c.Inspect(), c.Metrics() })
	return r
}

// health waits its turn in the inbox, so it fails both if the loop has stopped and if it has fallen far behind.
func (d *daemon) health(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), stallLimit)
	defer cancel()
	if _, err := d.loop.callBy(ctx, d.loop.events.Send, core.Ping{}, ctx.Done()); err != nil {
		http.Error(w, fmt.Sprintf("the scheduling loop has not answered within %v", stallLimit), http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}
