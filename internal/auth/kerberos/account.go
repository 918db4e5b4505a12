package kerberos

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"regexp"
	"strings"
	"time"

	"heddle/internal/conf"
)

// An Account is a daemon's principal and keytab. The zero value is that of a daemon without Kerberos.
type Account struct {
	Principal string // the full name, with _HOST replaced
	Keytab    string
	Login     *Login
	Acceptor  *Acceptor

	principalKey, keytabKey string
	hostLookedUp            bool // the principal's host is what name servers have said
}

// ReadAccount reads the two settings, with host for _HOST as in ExpandHost. It reads krb5.conf, but not yet the keytab.
// Hadoop: SecurityUtil.login.
func ReadAccount(r *conf.Reader, principalKey, keytabKey, host string) Account {
	a := Account{Keytab: r.String(keytabKey, "/etc/krb5.keytab"), principalKey: principalKey, keytabKey: keytabKey}
	name := r.String(principalKey, "")
	config, err := LoadConfig()
	switch {
	case name == "":
		r.Fail(principalKey, "it is not set, and Kerberos needs it", "name a principal, such as service/_HOST@EXAMPLE.COM")
	case !regexp.MustCompile(`^[^/@\s]+(/[^/@\s]+)?(@[^/@\s]+)?$`).MatchString(name):
		r.Fail(principalKey, fmt.Sprintf("%.100q is not a principal", name), "write it like service/_HOST@EXAMPLE.COM")
	case err != nil:
		r.Fail(conf.AuthenticationKey, err.Error(), "")
	}
	if err != nil {
		config = new(Config)
	}
	a.hostLookedUp = parsePrincipal(name).host() == hostPlaceholder && (host == "" || net.ParseIP(host) != nil)
	name = ExpandHost(context.Background(), name, host)
	a.Login = config.KeytabLogin(name, a.Keytab)
	a.Acceptor = config.Acceptor(name, a.Keytab)
	a.Principal = a.Login.Principal()
	return a
}

// Check looks at the keytab, and asks no KDC.
func (a Account) Check(m *conf.Machine) {
	if a.Login == nil || a.Login.client.name == "" {
		return
	}
	if err := a.Login.broken; err != nil && a.Login.client.name != everyHTTP {
		m.Stop(a.principalKey, err.Error(), "")
		return
	}
	if err := a.Acceptor.Verify(); err != nil {
		if other := a.keyOfLongerName(); other != "" {
			m.Note(a.principalKey, "without a name server it is "+a.Principal+", and the keytab is for "+other, "try it with --live")
		} else {
			m.Stop(a.keytabKey, err.Error(), "")
		}
		return
	}
	if info, err := os.Stat(a.Keytab); err == nil && info.Mode().Perm()&0o004 != 0 {
		m.Warn(a.keytabKey, "every user of this machine can read "+a.Keytab+", and so act as "+a.Principal, "run chmod o-r on it")
	}
}

// keyOfLongerName returns a principal in the keytab that a name server might yet have made of _HOST, if there is one.
func (a Account) keyOfLongerName() string {
	own := a.Acceptor.service
	keys, _ := a.Acceptor.config.readKeys(a.Keytab, principal{name: own.service() + "/" + everyHost}) // Check has the error
	for _, key := range keys {
		couldBe := strings.HasPrefix(key.owner.host(), own.host()+".") || net.ParseIP(own.host()) != nil
		if a.hostLookedUp && key.owner.realm == own.realm && couldBe {
			return key.owner.String()
		}
	}
	return ""
}

// CheckLogin logs in, unless Check has already found that the keytab is not on this machine.
func (a Account) CheckLogin(ctx context.Context, m *conf.Machine) {
	if a.Login == nil || a.Acceptor.Verify() != nil && a.keyOfLongerName() == "" {
		return
	}
	if err := a.Login.Verify(ctx); err != nil {
		m.Err = errors.Join(m.Err, m.Finding(a.keytabKey, "cannot log in: "+err.Error(), ""))
		return
	}
	m.Note(a.principalKey, "logged in as "+a.Principal, "")
}

// LogIn is a daemon's first login. Its error names the setting. A KDC that is down is only logged, since the daemon
// logs in again whenever it needs a ticket.
func (a Account) LogIn(ctx context.Context, log *slog.Logger) error {
	if a.Login == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	switch err := a.Login.Verify(ctx); {
	case errors.Is(err, ErrUnreachable):
		log.Warn("cannot log in to Kerberos yet", "principal", a.Principal, "error", err)
	case err != nil:
		return fmt.Errorf("%s: cannot log in: %w", a.keytabKey, err)
	default:
		log.Info("logged in to Kerberos", "principal", a.Principal, "keytab", a.Keytab)
	}
	return nil
}
