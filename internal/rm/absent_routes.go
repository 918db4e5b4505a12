package rm

import (
	"net/http"

	"heddle/internal/rm/rest"
	"heddle/internal/webapp"
)

// addAbsentRoutes answers the routes of Hadoop's that Heddle does not have, each with what to use in its place.
func addAbsentRoutes(mux *webapp.Mux) {
	for pattern, message := range map[string]string{
		rest.Root + "/scheduler/logs": "the scheduler keeps no debug log; `heddle why` and " + rest.Root +
			"/scheduler/activities say why applications wait",
		rest.Root + "/scheduler/bulk-activities": "there are no bulk activities; " + rest.Root + "/scheduler/activities covers every node",
		rest.Root + "/reservation/":              "Heddle does not support the reservation system",
		"/logs/":                                 "the ResourceManager has no log files; it logs to stderr, which systemd's journal keeps",
	} {
		mux.Handle(pattern, webapp.Route(func(*http.Request) (webapp.Answer, error) {
			return webapp.Answer{}, webapp.Errorf(http.StatusNotFound, "%s", message)
		}))
	}
	// Hadoop's ApiServiceClient prints the field diagnostics.
	services := webapp.Route(func(*http.Request) (webapp.Answer, error) {
		const message = "Heddle has no API server for YARN Services; use Hadoop's ServiceClient, which needs only RPC"
		return webapp.Answer{Root: "ServiceStatus", Bare: true, Status: http.StatusNotFound, Body: webapp.Object{"diagnostics": message}}, nil
	})
	mux.Handle("/app/v1/", services)
	mux.Handle("GET /ui2/", http.RedirectHandler("/cluster", http.StatusFound))
}
