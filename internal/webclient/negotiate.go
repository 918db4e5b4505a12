package webclient

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"heddle/internal/auth"
	"heddle/internal/auth/kerberos"
	"heddle/internal/yarn"
)

// ErrAuthentication is in the chain of an error if a port wants a ticket, and no retry would bring one.
var ErrAuthentication = errors.New("cannot authenticate")

// ErrLogTokenIgnored is the ErrAuthentication of a container, which has a log token and no ticket, at one of Hadoop's nodes.
var ErrLogTokenIgnored = fmt.Errorf("%w: the node demands SPNEGO and takes no log token, as is true of Hadoop's NodeManager, "+
	"and a container has no Kerberos ticket", ErrAuthentication)

const cookieName = "hadoop.auth"

// An authenticator adds credentials to requests. It shows a ticket only to a port that has asked for one, and from then on the
// cookie that the port gave for it. So a request with a body needs GetBody. Hadoop: KerberosAuthenticator and AuthenticatedURL.
type authenticator struct {
	Credentials
	base  http.RoundTripper
	login func() *kerberos.Login
	// cookies are by scheme and host:port. A cookie jar would ignore the port, and applications listen on the nodes' hosts.
	cookies sync.Map
}

func newAuthenticator(c Credentials, base http.RoundTripper) *authenticator {
	login := func() *kerberos.Login { return c.Login }
	if c.Login == nil {
		login = sync.OnceValue(kerberos.UserLogin)
	}
	return &authenticator{Credentials: c, base: base, login: login}
}

func originOf(u *url.URL) string { return u.Scheme + "://" + u.Host }

func (a *authenticator) RoundTrip(r *http.Request) (*http.Response, error) {
	first := r
	token := a.tokenFor(r)
	if !token.IsZero() {
		first = r.Clone(r.Context())
		first.Header.Set(auth.TokenHeader, auth.TokenText(token))
	}
	if cookie, found := a.cookies.Load(originOf(r.URL)); found {
		first = a.withHeader(first, "Cookie", cookie.(string))
	}
	response, err := a.send(first)
	if err != nil || !asksForTicket(response) {
		return response, err
	}
	discard(response)
	if check := hostCheckOf(r.Context()); check != nil {
		if err := check(r.Context(), r.URL.Host); err != nil {
			return nil, err
		}
	}
	response, err = a.negotiate(r)
	if errors.Is(err, ErrAuthentication) && token.Kind == auth.LogTokenKind && a.login().Keytab() == "" {
		return nil, ErrLogTokenIgnored // in place of the advice to run kinit
	}
	return response, err
}

func (a *authenticator) tokenFor(r *http.Request) yarn.Token {
	if given, found := r.Context().Value(tokenKey{}).(addressedToken); found && given.address == r.URL.Host {
		return given.token
	}
	if hostCheckOf(r.Context()) == nil && slices.Contains(a.TokenAddresses, r.URL.Host) {
		return a.Token
	}
	return yarn.Token{}
}

// withHeader copies a request, with a header that proves the Login's principal.
func (a *authenticator) withHeader(r *http.Request, name, value string) *http.Request {
	r = r.Clone(r.Context())
	r.Header.Set(name, value)
	if a.DoAs != "" {
		query := r.URL.Query()
		query.Set("doAs", a.DoAs)
		r.URL.RawQuery = query.Encode()
	}
	return r
}

// send keeps the cookie of a port that has been shown a ticket.
func (a *authenticator) send(r *http.Request) (*http.Response, error) {
	response, err := a.base.RoundTrip(r)
	if err != nil || r.Header.Get("Authorization")+r.Header.Get("Cookie") == "" {
		return response, err
	}
	if cookie := sessionCookie(response); cookie != "" {
		a.cookies.Store(originOf(r.URL), cookie)
	}
	return response, nil
}

func sessionCookie(response *http.Response) string {
	for _, cookie := range response.Cookies() {
		if cookie.Name == cookieName && cookie.Value != "" {
			return (&http.Cookie{Name: cookieName, Value: cookie.Value, Quoted: true}).String()
		}
	}
	return ""
}

func asksForTicket(response *http.Response) bool {
	return response.StatusCode == http.StatusUnauthorized && slices.ContainsFunc(response.Header.Values("WWW-Authenticate"),
		func(challenge string) bool { return strings.HasPrefix(strings.ToLower(challenge), "negotiate") })
}

// negotiate asks for the service by the URL's host, as Hadoop does. If that fails, it tries once more with a new ticket and
// the host's canonical name, which covers an address, an alias, and a key that has been changed.
func (a *authenticator) negotiate(r *http.Request) (*http.Response, error) {
	host := strings.ToLower(r.URL.Hostname())
	response, firstErr := a.sendTicket(r, "HTTP/"+host)
	if !errors.Is(firstErr, ErrAuthentication) {
		return response, firstErr
	}
	return a.sendTicket(r, "HTTP/"+kerberos.CanonicalHost(r.Context(), host))
}

func (a *authenticator) sendTicket(r *http.Request, service string) (*http.Response, error) {
	_, token, err := a.login().InitiateSPNEGO(r.Context(), service)
	if errors.Is(err, kerberos.ErrUnreachable) {
		return nil, err
	}
	if err != nil {
		return nil, fmt.Errorf("%w to %s, which wants a Kerberos ticket: %w", ErrAuthentication, r.URL.Host, err)
	}
	again := a.withHeader(r, "Authorization", "Negotiate "+base64.StdEncoding.EncodeToString(token))
	if r.GetBody != nil { // the request that was challenged has used up the body
		again.Body, err = r.GetBody()
		if err != nil {
			return nil, err
		}
	}
	response, err := a.send(again)
	if err != nil {
		return nil, err
	}
	refused := response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden
	if !refused || sessionCookie(response) != "" { // with a cookie, the refusal is that of an ACL
		return response, nil
	}
	defer discard(response)
	a.login().Forget(r.Context(), service)
	return nil, fmt.Errorf("%w to %s with a ticket for %s: %s", ErrAuthentication, r.URL.Host, service, Refusal(response))
}

// discard reads a short body to its end, so that the connection can be used again.
func discard(response *http.Response) {
	if response.ContentLength >= 0 {
		_, _ = io.CopyN(io.Discard, response.Body, 64<<10)
	}
	_ = response.Body.Close()
}
