package httpauth

import (
	"crypto/rand"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"heddle/internal/auth"
	"heddle/internal/auth/identity"
	"heddle/internal/auth/kerberos"
	"heddle/internal/rpc"
	"heddle/internal/webapp"
	"heddle/internal/yarn"
)

const (
	userParameter  = "user.name"
	tokenParameter = "delegation"
	oldTokenHeader = "Hadoop-YARN-Auth-Delegation-Token"

	// maxUser is the longest user name, in bytes.
	maxUser = 256
)

// A Filter authenticates the requests to one web port. It lasts as long as the port, through changes of leadership,
// since it has the cookies' secret and the record of tickets that have been used.
type Filter struct {
	Settings
	acceptor *kerberos.Acceptor // nil without a keytab
	secret   []byte
}

// New reads the keytab and the secret file.
func New(s Settings, log *slog.Logger) (*Filter, error) {
	secret, err := s.readSecret()
	if err != nil {
		log.Warn(err.Error(), "setting", secretFileKey, "fix", secretAdvice)
	}
	if secret == nil {
		secret = []byte(rand.Text())
	}
	f := &Filter{Settings: s, secret: secret}
	if !s.Kerberos {
		return f, nil
	}
	f.acceptor, err = s.service.open()
	if err != nil && s.service.required {
		return nil, fmt.Errorf("%s: the web port cannot take tickets: %w", s.service.keytabKey, err)
	}
	if err != nil {
		log.Warn(noKeytabProblem, "cause", err, "fix", noKeytabAdvice)
	}
	return f, nil
}

// A Port is what a Filter needs of the daemon.
type Port struct {
	// Users has the rules for proxy users.
	Users *identity.Resolver
	// VerifyToken says whose a token is.
	VerifyToken func(yarn.Token) (rpc.Caller, error)
	// Totals are the paths that tell nothing of any user or application. With Kerberos on RPC and nothing said of HTTP,
	// anyone may read them, so that monitoring goes on working.
	Totals []string
}

// For returns a wrapper that passes on a request only once it has a Caller, and without any token in its query.
func (f *Filter) For(port Port) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler { return f.wrap(port, next) }
}

func (f *Filter) wrap(port Port, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		from, _ := netip.ParseAddrPort(r.RemoteAddr) // on an error it is zero, which no proxy-user rule allows
		caller, err := f.authenticate(w, r, query, port)
		if err == nil {
			caller, err = f.impersonate(caller, doAsOf(query), from.Addr().Unmap(), port.Users)
		}
		if err != nil {
			webapp.Refuse(w, r, err)
			return
		}
		// Hadoop's Java clients sign in by an OPTIONS request, and from then on send the cookie. Hadoop: AuthenticatedURL.
		if r.Method == http.MethodOptions && (strings.HasPrefix(r.URL.Path, "/ws/") || r.URL.Path == webapp.LogLevelPath) {
			return
		}
		caller.Remote = net.TCPAddrFromAddrPort(from)
		r = r.WithContext(rpc.WithCaller(r.Context(), caller))
		if query.Has(tokenParameter) {
			r.URL = withoutToken(*r.URL)
			r.RequestURI = r.URL.RequestURI()
		}
		next.ServeHTTP(w, r)
	})
}

func (f *Filter) authenticate(w http.ResponseWriter, r *http.Request, query url.Values, port Port) (rpc.Caller, error) {
	if text := tokenOf(r, query); text != "" && f.Tokens {
		return verifyToken(text, port)
	}
	if !f.Kerberos {
		return f.takeOnTrust(w, r, query.Get(userParameter))
	}
	if s, found := f.sessionOf(r); found {
		if f.cookie.maxInactive > 0 {
			f.remember(w, r, s)
		}
		return rpc.Caller{User: s.principal, Auth: rpc.AuthKerberos}, nil
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if strings.EqualFold(scheme, negotiate) && f.acceptor != nil {
		return f.negotiate(w, r, token)
	}
	if f.isPublic(r, query, port) {
		return rpc.Caller{}, nil // no list of users has the empty name, whereas the static user may be an administrator
	}
	return rpc.Caller{}, f.challenge(w, r)
}

func (f *Filter) isPublic(r *http.Request, query url.Values, port Port) bool {
	reads := (r.Method == http.MethodGet || r.Method == http.MethodHead) && !query.Has("op") && doAsOf(query) == ""
	path := r.URL.EscapedPath()
	return reads && (slices.Contains(f.whitelist, path) || !f.refuseAnonymous && slices.Contains(port.Totals, path))
}

// takeOnTrust is simple authentication. Hadoop: PseudoAuthenticationHandler.
func (f *Filter) takeOnTrust(w http.ResponseWriter, r *http.Request, given string) (rpc.Caller, error) {
	name := given
	if s, found := f.sessionOf(r); found && given == "" {
		name = s.user
	}
	switch {
	case !isName(name):
		return rpc.Caller{}, errBadName
	case given != "":
		f.remember(w, r, f.newSession(name, name))
	case name == "" && f.refuseAnonymous:
		w.Header().Set("WWW-Authenticate", "PseudoAuth")
		return rpc.Caller{}, webapp.Errorf(http.StatusUnauthorized, "give your name in %s: %s is false", userParameter, anonymousKey)
	case name == "":
		name = f.staticUser
	}
	return rpc.Caller{User: name}, nil
}

var errBadName = webapp.Errorf(http.StatusBadRequest,
	"user.name and doAs take up to %d bytes of text, with a slash only as in svc/host@REALM", maxUser)

func isName(text string) bool {
	if strings.Contains(text, "/") && !strings.Contains(text, "@") {
		return false
	}
	return len(text) <= maxUser && !strings.ContainsFunc(text, func(r rune) bool {
		return unicode.IsControl(r) || r == unicode.ReplacementChar
	})
}

func tokenOf(r *http.Request, query url.Values) string {
	for _, header := range []string{auth.TokenHeader, oldTokenHeader} {
		if text := r.Header.Get(header); text != "" {
			return text
		}
	}
	return query.Get(tokenParameter)
}

// verifyToken gives no cookie, which would outlive the token's cancellation.
func verifyToken(text string, port Port) (caller rpc.Caller, err error) {
	token, err := auth.ParseTokenText(text)
	if err == nil {
		caller, err = port.VerifyToken(token)
	}
	if err != nil && webapp.StatusOf(err) != http.StatusServiceUnavailable {
		err = webapp.Errorf(http.StatusForbidden, "the token is refused: %v", err)
	}
	caller.Auth = rpc.AuthToken
	return caller, err
}

// withoutToken leaves the rest of the query as it is written, since the proxy passes it to an AM.
func withoutToken(u url.URL) *url.URL {
	kept := slices.DeleteFunc(strings.Split(u.RawQuery, "&"), func(parameter string) bool {
		escaped, _, _ := strings.Cut(parameter, "=")
		name, _ := url.QueryUnescape(escaped) // if it fails, url.Values has not seen the parameter either
		return name == tokenParameter
	})
	u.RawQuery = strings.Join(kept, "&")
	return &u
}

// doAsOf takes the parameter's name in any case, as Hadoop does.
func doAsOf(query url.Values) (user string) {
	first := ""
	for name := range query {
		if strings.EqualFold(name, "doAs") && (first == "" || name < first) {
			first = name
			user = query.Get(name)
		}
	}
	return user
}

// impersonate applies doAs. The holder of a token is its owner and nobody else, as on RPC.
func (f *Filter) impersonate(caller rpc.Caller, other string, from netip.Addr, users *identity.Resolver) (rpc.Caller, error) {
	if other == "" || caller.Auth == rpc.AuthToken || other == caller.User || other == f.names.ShortOrWhole(caller.User) {
		return caller, nil
	}
	if !isName(other) {
		return caller, errBadName
	}
	caller.RealUser = caller.User
	caller.User = other
	_, err := users.User(caller.User, caller.RealUser, from)
	return caller, err
}

// ForAdmins wraps a route that AdminOnlyKey may keep to the administrators. isAdmin is asked about the request's caller.
// Hadoop: HttpServer2.isInstrumentationAccessAllowed.
func (s Settings) ForAdmins(isAdmin func(*http.Request) bool, next http.Handler) http.Handler {
	if !s.AdminOnly {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !isAdmin(r) {
			webapp.Refuse(w, r, webapp.Errorf(http.StatusForbidden, "only those in yarn.admin.acl may read this: %s is true", AdminOnlyKey))
			return
		}
		next.ServeHTTP(w, r)
	})
}
