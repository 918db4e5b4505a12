package listen

import (
	"net/http"
	"net/url"
	"strings"
)

const userParam, userCookie = "user.name", "hadoop.auth"

// User is who a request says it is from: its user.name, or else the one in its cookie. The cookie needs no signature,
// since the name is taken on trust either way. Hadoop: AuthenticationFilter.
func User(r *http.Request) string {
	if user := r.URL.Query().Get(userParam); user != "" {
		return user
	}
	cookie, err := r.Cookie(userCookie)
	if err != nil {
		return ""
	}
	fields, _ := url.ParseQuery(cookie.Value) // what is unreadable names nobody
	return fields.Get("u")
}

// Remember gives the cookie to a request that has a user.name, which some clients send only once.
func Remember(w http.ResponseWriter, r *http.Request) {
	if user := r.URL.Query().Get(userParam); user != "" {
		value := url.Values{"u": {user}, "t": {"simple"}}.Encode()
		http.SetCookie(w, &http.Cookie{Name: userCookie, Value: value, Quoted: true, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode})
	}
}

// signIn answers the handshake of Hadoop's Java clients, such as `yarn logs`. They give user.name once, in an OPTIONS
// request, and from then on send the cookie that came back. Hadoop: PseudoAuthenticator.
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
		if r.Method == http.MethodOptions {
			Remember(w, r)
			return
		}
		if user := User(r); user != query.Get(userParam) {
			query.Set(userParam, user)
			r = r.Clone(r.Context())
			r.URL.RawQuery = query.Encode()
		}
		next.ServeHTTP(w, r)
	})
}
