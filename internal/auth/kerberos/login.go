package kerberos

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync/atomic"
	"time"
	"weak"

	"github.com/jcmturner/gokrb5/v8/iana/flags"

	"heddle/internal/keystore"
)

const (
	maxReferrals = 8
	// retryPause is how long a ticket that could not be replaced goes on being used before the next try.
	retryPause = 30 * time.Second
	// maxTickets bounds the tickets that a Login keeps.
	maxTickets = 10_000
)

// A Login is a principal and the tickets that it holds. It gets tickets when it needs them, and replaces them before they
// end. It is safe for concurrent use.
type Login struct {
	config *Config
	keytab string // either this
	cache  string // or this is set
	broken error  // why there can be no ticket
	name   atomic.Pointer[string]

	lock      chan struct{} // with one slot, so that a wait for it can be cancelled. It guards the rest.
	client    principal
	tickets   map[principal]*credential
	cacheData []byte // as it was last read
	renewal   *time.Timer
}

func (c *Config) newLogin() *Login {
	return &Login{config: c, lock: make(chan struct{}, 1), tickets: map[principal]*credential{}}
}

// KeytabLogin makes a Login that reads the keytab each time that it logs in. It does not log in yet.
func (c *Config) KeytabLogin(name, keytab string) *Login {
	l := c.newLogin()
	l.keytab = keytab
	l.setClient(c.qualify(name))
	if l.client.realm == "" {
		l.broken = fmt.Errorf("%s has no realm, and %s has no default_realm; write %[1]s@REALM", name, c.path)
	}
	return l
}

// CacheLogin makes a Login of the named ticket cache, or with no name of the default one. It follows changes to the cache,
// renews a renewable ticket in memory, and never writes. If there is no ticket, its methods say why.
func (c *Config) CacheLogin(name string) *Login {
	l := c.newLogin()
	l.cache, l.broken = c.cachePath(name)
	if l.broken == nil {
		l.lock <- struct{}{} // the renewal that this schedules may be due at once
		_ = l.readCache()    // it is read again at each use
		l.release()
	}
	return l
}

// UserLogin is the Login of a command: from the keytab that KRB5KEYTAB and KRB5PRINCIPAL name, as in Hadoop, or else from
// the ticket cache in KRB5CCNAME. A process that has only tokens needs none, so any failure shows when it is used.
func UserLogin() *Login {
	c, err := LoadConfig()
	if err != nil {
		l := new(Config).newLogin()
		l.broken = err
		return l
	}
	keytab := os.Getenv("KRB5KEYTAB")
	name := os.Getenv("KRB5PRINCIPAL")
	if keytab == "" {
		return c.CacheLogin(os.Getenv("KRB5CCNAME"))
	}
	l := c.KeytabLogin(name, keytab)
	if name == "" {
		l.name.Store(nil)
		l.broken = errors.New("KRB5KEYTAB is set, but KRB5PRINCIPAL is not; set it to the principal to log in as")
	}
	return l
}

func (l *Login) setClient(client principal) {
	l.client = client
	l.name.Store(new(client.String()))
}

// Principal is the full name. It is empty if there is neither a keytab nor a ticket cache.
func (l *Login) Principal() string {
	if name := l.name.Load(); name != nil {
		return *name
	}
	return ""
}

// Keytab is the path of the keytab, if the Login has one.
func (l *Login) Keytab() string { return l.keytab }

// TicketCache is the path of the ticket cache, if the Login has one.
func (l *Login) TicketCache() string { return l.cache }

// Verify makes sure that there is a valid ticket-granting ticket, and logs in if need be.
func (l *Login) Verify(ctx context.Context) error {
	if err := l.acquire(ctx); err != nil {
		return err
	}
	defer l.release()
	_, err := l.grantingTicket(ctx)
	return err
}

// Forget drops the ticket that a service has refused, which it does once its key has changed. It reports whether there
// was one.
func (l *Login) Forget(ctx context.Context, service string) bool {
	if l.acquire(ctx) != nil {
		return false
	}
	defer l.release()
	name, _ := l.locate(service)
	_, had := l.tickets[name]
	delete(l.tickets, name)
	return had
}

// acquire takes the lock, and brings the tickets up to date with the cache.
func (l *Login) acquire(ctx context.Context) error {
	if l.broken != nil {
		return l.broken
	}
	select {
	case l.lock <- struct{}{}:
	case <-ctx.Done():
		return fmt.Errorf("%w: %w", ErrUnreachable, ctx.Err())
	}
	if l.cache == "" {
		return nil
	}
	// While kinit rewrites the cache, or after a logout has removed it, the tickets that were read stay in use.
	if err := l.readCache(); err != nil && !l.tickets[l.ownTGS()].isValid() {
		l.release()
		return err
	}
	return nil
}

func (l *Login) release() { <-l.lock }

func (l *Login) ownTGS() principal { return ticketGrantingService(l.client.realm, l.client.realm) }

func (l *Login) readCache() error {
	data, err := keystore.ReadFile(l.cache)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("there is no Kerberos ticket, since %s does not exist; run kinit, or name another cache in KRB5CCNAME", l.cache)
	case err != nil:
		return fmt.Errorf("cannot read the ticket cache: %w; run kinit, or name another cache in KRB5CCNAME", err)
	case l.cacheData != nil && bytes.Equal(data, l.cacheData):
		return nil
	}
	owner, tickets, err := parseCache(data)
	if err != nil {
		return fmt.Errorf("cannot read %s: %w; run kinit", l.cache, err)
	}
	if l.client != (principal{}) && owner != l.client {
		return fmt.Errorf("%s holds the tickets of %v, but this process began as %v; run kinit %[3]v", l.cache, owner, l.client)
	}
	l.setClient(owner)
	l.cacheData = data
	for service, c := range tickets {
		if held := l.tickets[service]; held == nil || !held.end.After(c.end) {
			l.tickets[service] = c
		}
	}
	l.scheduleRenewal()
	return nil
}

// scheduleRenewal keeps a cached ticket-granting ticket alive while nothing uses it, since one that has ended cannot be
// renewed. The timer does not keep the Login from being collected.
func (l *Login) scheduleRenewal() {
	if l.renewal != nil {
		l.renewal.Stop()
	}
	tgt := l.tickets[l.ownTGS()]
	if l.cache == "" || !tgt.isValid() || !tgt.renewUntil.After(tgt.end) {
		return
	}
	login := weak.Make(l)
	l.renewal = time.AfterFunc(max(time.Until(tgt.refresh), 0), func() {
		if l := login.Value(); l != nil {
			_ = l.Verify(context.Background()) // the next use reports a failure
		}
	})
}

// keep returns the ticket that is held for a service while it is fresh, and else the one from get. If get fails, the old
// one serves until it ends, so that a KDC may be down for a while.
func (l *Login) keep(service principal, get func() (*credential, error)) (*credential, error) {
	old := l.tickets[service]
	if old.isFresh() {
		return old, nil
	}
	got, err := get()
	switch {
	case err == nil:
		if len(l.tickets) >= maxTickets {
			l.tickets = map[principal]*credential{l.ownTGS(): l.tickets[l.ownTGS()]}
		}
	case old.isValid():
		got = old
		got.refresh = time.Now().Add(retryPause)
	default:
		return nil, l.explain(err, service)
	}
	l.tickets[service] = got
	if service == l.ownTGS() {
		l.scheduleRenewal()
	}
	return got, nil
}

func (l *Login) grantingTicket(ctx context.Context) (*credential, error) {
	return l.keep(l.ownTGS(), func() (*credential, error) {
		if l.cache == "" {
			keys, err := l.config.readKeys(l.keytab, l.client)
			if err != nil {
				return nil, err
			}
			return l.config.askAS(ctx, l.client, keys)
		}
		switch old := l.tickets[l.ownTGS()]; {
		case old == nil:
			return nil, fmt.Errorf("%s has no ticket-granting ticket for %v; run kinit", l.cache, l.client)
		case !old.isValid() || !old.renewUntil.After(old.end):
			return nil, fmt.Errorf("the Kerberos ticket of %v in %s expired at %s; run kinit", l.client, l.cache, old.end.Format(time.RFC3339))
		default:
			return l.config.askTGS(ctx, l.client, old, old.service.name, flags.Renew, flags.Renewable)
		}
	})
}

// locate gives a service its realm. If neither the name nor krb5.conf tells, the client's KDC is asked to refer us.
func (l *Login) locate(name string) (service principal, realmKnown bool) {
	service = parsePrincipal(name)
	known := cmp.Or(service.realm, l.config.mappedRealm(service.host()))
	service.realm = cmp.Or(known, l.config.DefaultRealm(), l.client.realm)
	return service, known != ""
}

// serviceTicket also returns the client, which is not known before a cache has been read.
func (l *Login) serviceTicket(ctx context.Context, name string) (*credential, principal, error) {
	if err := l.acquire(ctx); err != nil {
		return nil, principal{}, err
	}
	defer l.release()
	service, realmKnown := l.locate(name)
	ticket, err := l.keep(service, func() (*credential, error) { return l.crossRealms(ctx, service, realmKnown) })
	return ticket, l.client, err
}

// crossRealms goes from the client's realm to the service's, by the path that the KDCs give, and gets the ticket there.
func (l *Login) crossRealms(ctx context.Context, service principal, realmKnown bool) (*credential, error) {
	tgt, err := l.grantingTicket(ctx)
	if err != nil {
		return nil, err
	}
	var options []int
	if !realmKnown {
		options = []int{flags.Canonicalize}
	}
	for range maxReferrals {
		realm := tgt.service.host()
		next := service
		if realm != service.realm {
			next = ticketGrantingService(service.realm, realm)
		}
		got, err := l.config.askTGS(ctx, l.client, tgt, next.name, options...)
		switch {
		case err != nil:
			return nil, l.explain(err, next)
		case got.service.service() != "krbtgt" && next == service:
			return got, nil
		case next == service && !realmKnown:
			service.realm = got.service.host()
		}
		tgt = got
	}
	return nil, fmt.Errorf("the KDCs refer to each other over %d times for %v; check the trust between the realms", maxReferrals, service)
}
