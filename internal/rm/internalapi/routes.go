// Package internalapi serves the routes that only Heddle's own commands call, under /ws/heddle/internal. It also has the
// settings of the ResourceManager's HTTP port, and the filter that refuses changes from browsers.
package internalapi

import (
	"context"
	"encoding/json"
	"net/http"

	"heddle/internal/protocol"
	"heddle/internal/rm/core"
	"heddle/internal/webapp"
	"heddle/internal/yarn"
)

// The routes that only Heddle's own commands call.
const (
	WhyRoute     = "/ws/heddle/internal/why/" // and an application's id
	PreviewRoute = "/ws/heddle/internal/refresh-preview"
	PendingRoute = "/ws/heddle/internal/pending"

	// ConfPreviewRoute takes a request for /scheduler-conf, and the parameter "action".
	ConfPreviewRoute = "/ws/heddle/internal/scheduler-conf-preview"
)

// Backend is what the routes ask of the daemon, each on behalf of the context's caller.
type Backend interface {
	Explain(ctx context.Context, id yarn.AppID) (core.Explanation, error)
	PreviewRefresh(ctx context.Context, candidate CandidateReader) (Preview, error)
	Demands(ctx context.Context) ([]core.Demand, error)
	LogNodes(ctx context.Context, id yarn.AppID) (yarn.LogNodes, error)
}

// Routes returns the handler of those routes.
func Routes(backend Backend, types yarn.ResourceTypes) *webapp.Mux {
	routes := new(webapp.Mux)
	routes.Handle("GET "+WhyRoute+"{id}", jsonRoute(func(r *http.Request) (any, error) {
		id, err := yarn.ParseAppID(r.PathValue("id"))
		if err != nil {
			return nil, err
		}
		explanation, err := backend.Explain(r.Context(), id)
		return whyOf(explanation, types), err
	}))
	routes.Handle("GET "+PreviewRoute, jsonRoute(func(r *http.Request) (any, error) {
		return backend.PreviewRefresh(r.Context(), nil)
	}))
	routes.Handle("POST "+PreviewRoute, jsonRoute(func(r *http.Request) (any, error) {
		return backend.PreviewRefresh(r.Context(), candidateIn(r))
	}))
	routes.Handle("GET "+PendingRoute, jsonRoute(func(r *http.Request) (any, error) {
		demands, err := backend.Demands(r.Context())
		return pendingOf(demands, types), err
	}))
	routes.Handle("GET "+protocol.LogNodesRoute+"{id}", jsonRoute(func(r *http.Request) (any, error) {
		id, err := yarn.ParseAppID(r.PathValue("id"))
		if err != nil {
			return nil, err
		}
		return backend.LogNodes(r.Context(), id)
	}))
	return routes
}

// A jsonRoute is a route that gives JSON, or an error as plain text.
type jsonRoute func(r *http.Request) (any, error)

func (f jsonRoute) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	value, err := f(r)
	if err != nil {
		http.Error(w, err.Error(), webapp.StatusOf(err))
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	_ = json.NewEncoder(w).Encode(value) // it fails only if the client has disconnected
}
