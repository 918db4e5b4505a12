package port

import (
	"net/http"
	"net/url"
	"strings"
)

const userParam, userCookie = "user.name", "hadoop.auth"

// signIn answers the handshake of Hadoop's Java clients, such as `yarn logs`. They give user.name once, in an OPTIONS
// request, and from then on send the cookie that came back. It needs no signature, since the name is taken on trust
// either way. Hadoop: PseudoAuthenticator.
func signIn(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.URL.Path, "/ws/") {
			next.ServeHTTP(w, r)
			return
		}
		query, err := url.ParseQuery(r.URL.RawQuery)
		if err != nil { // URL.Query would drop the parameter, and a listing without its filter has everyone's applications
			http.Error(w, "cannot read the query: "+err.Error()+"; write % as %25 and ; as %3B", http.StatusBadRequest)
			return
		}
		user := query.Get(userParam)
		if r.Method == http.MethodOptions {
			if user != "" {
				value := url.Values{userParam: {user}}.Encode()
				http.SetCookie(w, &http.Cookie{Name: userCookie, Value: value, Quoted: true, Path: "/ws", HttpOnly: true})
			}
			return
		}
		if cookie, err := r.Cookie(userCookie); err == nil && user == "" {
			given, _ := url.ParseQuery(cookie.Value) // one that a Java daemon on this host has set names nobody
			query.Set(userParam, given.Get(userParam))
			r = r.Clone(r.Context())
			r.URL.RawQuery = query.Encode()
		}
		next.ServeHTTP(w, r)
	})
}
