// Package web is the ResourceManager's HTTP port, and the shapes of what it answers.
package web

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"

	"heddle/internal/core"
	"heddle/internal/yarn"
)

// The routes that only Heddle's own commands call.
const (
	WhyRoute     = "/ws/heddle/internal/why/" // and an application's id
	PreviewRoute = "/ws/heddle/internal/refresh-preview"
)

// anonymous is Hadoop's name for a caller who gives none.
const anonymous = "dr.who"

// Backend is what the routes ask of the daemon, each on behalf of a named user.
type Backend interface {
	Explain(id yarn.AppID, user string) (core.Explanation, error)
	PreviewRefresh(user string) (Preview, error)
}

// Routes returns the handler of the whole port.
func Routes(backend Backend, types yarn.ResourceTypes) http.Handler {
	routes := http.NewServeMux()
	routes.Handle("GET "+WhyRoute+"{id}", answer(func(r *http.Request, user string) (any, error) {
		id, err := yarn.ParseAppID(r.PathValue("id"))
		if err != nil {
			return nil, err
		}
		explanation, err := backend.Explain(id, user)
		return whyOf(explanation, types), err
	}))
	routes.Handle("GET "+PreviewRoute, answer(func(_ *http.Request, user string) (any, error) {
		return backend.PreviewRefresh(user)
	}))
	return routes
}

// An answer is a route that gives JSON, or an error as plain text.
type answer func(r *http.Request, user string) (any, error)

func (f answer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	value, err := f(r, cmp.Or(r.URL.Query().Get("user.name"), anonymous))
	switch {
	case err == nil:
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		_ = json.NewEncoder(w).Encode(value) // the client has hung up
	case errors.Is(err, yarn.ErrAppNotFound):
		http.Error(w, err.Error(), http.StatusNotFound)
	case errors.Is(err, yarn.ErrAccessDenied):
		http.Error(w, err.Error(), http.StatusForbidden)
	default:
		http.Error(w, err.Error(), http.StatusBadRequest)
	}
}
