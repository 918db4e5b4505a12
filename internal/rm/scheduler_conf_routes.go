package rm

import (
	"net/http"

	"heddle/internal/rm/internalapi"
	"heddle/internal/rm/rest"
	"heddle/internal/webapp"
)

// addSchedulerConfRoutes adds the routes of the mutable configuration, which say so if it is not.
func (a *activeServices) addSchedulerConfRoutes(mux *webapp.Mux) {
	routes := rest.SchedulerConfHandler(a.schedulerConf)
	for _, pattern := range []string{rest.SchedulerConfRoot, rest.SchedulerConfRoot + "/"} {
		mux.Mount(pattern, routes, internalapi.NotFromPages, a.reader.budgeted)
	}
	mux.Handle("POST "+internalapi.ConfPreviewRoute, internalapi.PreviewHandler(func(r *http.Request) (internalapi.Preview, error) {
		request, err := rest.ConfRequestOf(r, r.URL.Query().Get("action"))
		if err != nil {
			return internalapi.Preview{}, err
		}
		return a.schedulerConf.preview(r.Context(), request)
	}))
}

// serveConf is /conf on the active ResourceManager.
func (a *activeServices) serveConf(w http.ResponseWriter, r *http.Request) {
	a.settings.web.Conf.Of(a.schedulerConf.confOf(a.settings.source)).ServeHTTP(w, r)
}
