package httpauth

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

const (
	cookieName      = "hadoop.auth"
	defaultValidity = 10 * time.Hour
)

type cookieSettings struct {
	kind         string // a cookie of another kind is ignored, so a node's is worth nothing at the ResourceManager
	validity     time.Duration
	maxInactive  time.Duration // no limit unless it is positive
	domain, path string
	persistent   bool

	secretFile  string // empty for a random secret
	secretIsSet bool
}

func (s cookieSettings) validate() error {
	return (&http.Cookie{Name: cookieName, Domain: s.domain, Path: s.path}).Valid()
}

// A session is what the cookie says. Hadoop: AuthToken.
type session struct {
	user, principal, kind string
	expires               time.Time
	inactive              time.Time // when it ends unless it is used; zero for never
}

// sign gives the cookie's value. Hadoop: Signer.
func (s session) sign(secret []byte) string {
	text := fmt.Sprintf("u=%s&p=%s&t=%s", escape(s.user), escape(s.principal), s.kind)
	if !s.inactive.IsZero() {
		text += fmt.Sprintf("&i=%d", s.inactive.UnixMilli())
	}
	text += fmt.Sprintf("&e=%d", s.expires.UnixMilli())
	return text + "&s=" + signature(text, secret)
}

var keepPrincipal = strings.NewReplacer("%40", "@", "%2F", "/", "%24", "$", "+", "%20")

// escape keeps a name from adding fields of its own. It leaves a usual principal as Hadoop writes it.
func escape(name string) string { return keepPrincipal.Replace(url.QueryEscape(name)) }

func signature(text string, secret []byte) string {
	mac := hmac.New(sha256.New, secret)
	mac.Write([]byte(text))
	return base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

// parseSession reads a cookie's value, and reports whether the secret has signed it.
func parseSession(value string, secret []byte) (s session, signed bool) {
	text, given, _ := strings.Cut(value, "&s=")
	for field := range strings.SplitSeq(text, "&") {
		name, escaped, _ := strings.Cut(field, "=")
		content, _ := url.PathUnescape(escaped) // what is unreadable names nobody
		millis, _ := strconv.ParseInt(content, 10, 64)
		switch name {
		case "u":
			s.user = content
		case "p":
			s.principal = content
		case "t":
			s.kind = content
		case "e":
			s.expires = time.UnixMilli(millis)
		case "i":
			if millis != -1 {
				s.inactive = time.UnixMilli(millis)
			}
		}
	}
	return s, hmac.Equal([]byte(given), []byte(signature(text, secret)))
}

func (s session) isLive(now time.Time) bool {
	return now.Before(s.expires) && (s.inactive.IsZero() || now.Before(s.inactive))
}

// sessionOf finds a cookie that is good for this port. Under simple authentication any is, since it claims no more than
// user.name could. So daemons that share no secret still share a browser's cookie.
func (f *Filter) sessionOf(r *http.Request) (session, bool) {
	for _, cookie := range r.CookiesNamed(cookieName) {
		s, signed := parseSession(cookie.Value, f.secret)
		if !f.Kerberos && s.user != "" {
			s.principal = s.user
			return s, true
		}
		if signed && s.kind == f.cookie.kind && s.principal != "" && s.isLive(time.Now()) {
			return s, true
		}
	}
	return session{}, false
}

func (f *Filter) newSession(user, principal string) session {
	return session{user: user, principal: principal, kind: f.cookie.kind, expires: time.Now().Add(cmp.Or(f.cookie.validity, defaultValidity))}
}

// remember gives the cookie to the client. The limit on inactivity starts again.
func (f *Filter) remember(w http.ResponseWriter, r *http.Request, s session) {
	if f.cookie.maxInactive > 0 {
		s.inactive = time.Now().Add(f.cookie.maxInactive)
	}
	cookie := f.emptyCookie(r)
	cookie.Value = s.sign(f.secret)
	cookie.Quoted = true
	if f.cookie.persistent {
		cookie.Expires = s.expires
	}
	http.SetCookie(w, cookie)
}

// forget clears the client's cookie.
func (f *Filter) forget(w http.ResponseWriter, r *http.Request) {
	cookie := f.emptyCookie(r)
	cookie.MaxAge = -1
	http.SetCookie(w, cookie)
}

func (f *Filter) emptyCookie(r *http.Request) *http.Cookie {
	return &http.Cookie{
		Name: cookieName, Domain: f.cookie.domain, Path: cmp.Or(f.cookie.path, "/"),
		HttpOnly: true, Secure: r.TLS != nil, SameSite: http.SameSiteLaxMode,
	}
}

// SignedCookie admits a user for an hour to a web port of Hadoop's that has this secret and this type of authentication.
func SignedCookie(user, kind string, secret []byte) *http.Cookie {
	s := session{user: user, principal: user, kind: kind, expires: time.Now().Add(time.Hour)}
	return &http.Cookie{Name: cookieName, Value: s.sign(secret), Quoted: true}
}
