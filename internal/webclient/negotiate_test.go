package webclient_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"heddle/internal/auth"
	"heddle/internal/auth/httpauth"
	"heddle/internal/auth/identity"
	"heddle/internal/auth/kerberos/kerberostest"
	"heddle/internal/conf"
	"heddle/internal/rpc"
	"heddle/internal/webclient"
	"heddle/internal/yarn"
)

var someToken = yarn.Token{Identifier: []byte("holder"), Password: []byte("password"), Kind: "KIND"}

// A daemon answers with its caller's name and the request's body, or redirects to the parameter "to".
type daemon struct {
	address string
	tickets atomic.Int32
}

func startDaemon(t *testing.T, keytab string) *daemon {
	r := conf.FromMap(map[string]string{
		"hadoop.security.authentication": "kerberos", "hadoop.http.authentication.kerberos.keytab": keytab,
		"hadoop.proxyuser.gateway.hosts": "*", "hadoop.proxyuser.gateway.users": "ann",
	}).Reader()
	log := slog.New(slog.DiscardHandler)
	filter, err := httpauth.New(httpauth.ReadSettings(r, httpauth.ResourceManager, ""), log)
	if err != nil {
		t.Fatal(err)
	}
	port := httpauth.Port{Users: identity.New(identity.ReadSettings(r), log), VerifyToken: func(token yarn.Token) (rpc.Caller, error) {
		return rpc.Caller{User: string(token.Identifier)}, nil
	}}
	routes := filter.For(port)(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if to := r.URL.Query().Get("to"); to != "" {
			http.Redirect(w, r, "http://"+to, http.StatusFound)
			return
		}
		body, _ := io.ReadAll(r.Body) // the comparison fails without it
		fmt.Fprint(w, strings.TrimSuffix(rpc.CallerOf(r.Context()).User, "@"+kerberostest.Realm), string(body))
	}))
	d := &daemon{}
	d.address = serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			d.tickets.Add(1)
		}
		routes.ServeHTTP(w, r)
	})
	return d
}

func serve(t *testing.T, handler http.HandlerFunc) (address string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

type client struct{ http.Client }

func newClient(c webclient.Credentials) *client {
	return &client{http.Client{Transport: webclient.Settings{Credentials: c}.Transport(&http.Transport{DisableKeepAlives: true})}}
}

// get returns the body, or the error.
func (c *client) get(ctx context.Context, target string) string {
	return c.call(ctx, http.MethodGet, target, "")
}

func (c *client) call(ctx context.Context, method, target, text string) string {
	request, err := http.NewRequestWithContext(ctx, method, "http://"+target, strings.NewReader(text))
	if err != nil {
		return err.Error()
	}
	response, err := c.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body) // the comparison fails without it
	return string(body)
}

func want(t *testing.T, got, part string) {
	t.Helper()
	if !strings.Contains(got, part) {
		t.Errorf("got %q, want %q", got, part)
	}
}

func startKDC(t *testing.T) *kerberostest.KDC {
	kdc := kerberostest.Start(t)
	kdc.Setenv()
	return kdc
}

func TestOneTicketServesManyRequests(t *testing.T) {
	kdc := startKDC(t)
	d := startDaemon(t, kdc.Keytab("HTTP/localhost")) // and it is called by its address
	c := newClient(webclient.Credentials{Login: kdc.Login("gateway"), DoAs: "ann"})
	for range 3 {
		if got := c.get(t.Context(), d.address); got != "ann" {
			t.Errorf("got %q", got)
		}
	}
	if n := d.tickets.Load(); n != 1 {
		t.Errorf("the daemon has been shown %d tickets", n)
	}
	want(t, newClient(webclient.Credentials{Login: kdc.Login("gateway"), DoAs: "bob"}).get(t.Context(), d.address), "impersonate bob")
}

func TestABodyIsSentAgainWithTheTicket(t *testing.T) {
	kdc := startKDC(t)
	d := startDaemon(t, kdc.Keytab("HTTP/localhost"))
	want(t, newClient(webclient.Credentials{Login: kdc.Login("ann")}).call(t.Context(), http.MethodPut, d.address, " asks"), "ann asks")
}

func TestWithoutALoginTheTicketCacheAnswers(t *testing.T) {
	kdc := startKDC(t)
	d := startDaemon(t, kdc.Keytab("HTTP/127.0.0.1"))
	want(t, newClient(webclient.Credentials{}).get(t.Context(), d.address), "kinit")
	t.Setenv("KRB5CCNAME", kdc.Cache("bob"))
	if got := newClient(webclient.Credentials{}).get(t.Context(), d.address); got != "bob" {
		t.Errorf("got %q", got)
	}
}

func TestCredentialsGoOnlyWhereTheyBelong(t *testing.T) {
	kdc := startKDC(t)
	d := startDaemon(t, kdc.Keytab("HTTP/127.0.0.1"))
	application := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if shown := r.Header.Get("Authorization") + r.Header.Get("Cookie") + r.Header.Get(auth.TokenHeader); shown != "" {
			t.Errorf("the application has been shown %.20q", shown)
		}
		if r.URL.Path == "/asks" {
			w.Header().Set("WWW-Authenticate", "Negotiate")
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(w, "application")
	})
	holder := newClient(webclient.Credentials{Token: someToken, TokenAddresses: []string{d.address}})
	want(t, holder.get(t.Context(), d.address), "holder")
	want(t, holder.get(t.Context(), d.address+"?to="+application), "application")
	want(t, newClient(webclient.Credentials{}).get(webclient.WithToken(t.Context(), d.address, someToken), d.address+"?to="+application),
		"application")

	ann := newClient(webclient.Credentials{Login: kdc.Login("ann")})
	want(t, ann.get(t.Context(), d.address+"?to="+application), "application")
	checked := webclient.WithHostCheck(t.Context(), func(context.Context, string) error { return errors.New("no node") })
	want(t, ann.get(checked, application+"/asks"), "no node")
	want(t, holder.get(checked, d.address), "no node")
}

func TestAContainerIsToldThatANodeTakesNoLogToken(t *testing.T) {
	startKDC(t)
	hadoops := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("WWW-Authenticate", "Negotiate")
		w.WriteHeader(http.StatusUnauthorized)
	})
	ctx := webclient.WithToken(t.Context(), hadoops, auth.LogToken(someToken))
	want(t, newClient(webclient.Credentials{}).get(ctx, hadoops), "takes no log token")
}
