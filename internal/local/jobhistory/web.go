package jobhistory

import (
	"net/http"
	"net/http/httputil"
	"time"

	"heddle/internal/auth/httpauth"
)

// ServeHTTP passes a request on to the JVM's web port.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	j, err := s.readyJVM(r.Context())
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	proxy := httputil.ReverseProxy{
		Transport: &http.Transport{DisableKeepAlives: true, ResponseHeaderTimeout: time.Minute},
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme = "http"
			r.Out.URL.Host = j.webAddress // the Host header stays, so that redirects lead to our port
			r.Out.Header.Del("Cookie")
			r.Out.AddCookie(httpauth.SignedCookie(s.settings.User, authenticationType, []byte(j.guard.cookieSecret)))
		},
		ModifyResponse: func(r *http.Response) error {
			r.Header.Del("Set-Cookie") // a browser would send it to every port of this host
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			http.Error(w, "MapReduce's history server did not answer: "+err.Error(), http.StatusBadGateway)
		},
	}
	proxy.ServeHTTP(w, r)
}
