package zookeeper

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"strings"

	"heddle/internal/auth/kerberos"
	"heddle/internal/conf"
	"heddle/internal/tlsconfig"
)

const (
	saslKey      = "heddle.resourcemanager.zk-sasl.enabled"
	principalKey = "hadoop.zk.kerberos.principal"
	keytabKey    = "hadoop.zk.kerberos.keytab"
	serverKey    = "hadoop.zk.server.principal"
	tlsKey       = rmPrefix + "zk-client-ssl.enabled"
	commonTLSKey = "hadoop.zk.ssl.enabled"
	keyStoreKey  = "hadoop.zk.ssl.keystore.location"
)

// Hosts are those of the ResourceManagers' client addresses.
type Hosts struct {
	Own string
	All []string
}

// security is how each connection is protected and authenticated, beside the digest logins.
type security struct {
	tls *tlsconfig.Client // nil without TLS

	account         kerberos.Account // its Login is nil without SASL
	accountIsOwn    bool             // it is not the daemon's, whose keytab is checked elsewhere
	serverPrincipal string           // with _HOST
	hosts           Hosts
}

func readSecurity(r *conf.Reader, hosts Hosts) security {
	s := security{hosts: hosts, serverPrincipal: readServerPrincipal(r)}
	enabled, enabledInCommon := r.Protection(tlsKey, false), r.Protection(commonTLSKey, false)
	if enabled || enabledInCommon {
		s.tls = tlsconfig.NewClient(r,
			tlsconfig.StoreKeys{Location: keyStoreKey, Password: "hadoop.zk.ssl.keystore.password"},
			tlsconfig.StoreKeys{Location: "hadoop.zk.ssl.truststore.location", Password: "hadoop.zk.ssl.truststore.password"})
	}
	principal, keytab := r.String(principalKey, ""), r.String(keytabKey, "")
	named := principal != "" || keytab != ""
	hasKerberos := r.UsesKerberos()
	switch wanted := r.Protection(saslKey, named || hasKerberos); {
	case !wanted:
	case named || !hasKerberos:
		s.account = kerberos.ReadAccount(r, principalKey, keytabKey, hosts.Own)
		s.accountIsOwn = true
	default:
		s.account = kerberos.ReadAccount(r, rmPrefix+"principal", rmPrefix+"keytab", hosts.Own)
	}
	if !s.accountIsOwn && !r.Has(saslKey) {
		warnOfJAAS(r)
	}
	if !s.usesSASL() && !r.Has(saslKey) && r.String(serverKey, "") != "" {
		r.Fail(serverKey, "it asks for SASL, and there is no principal to log in as", "set "+principalKey+" and "+keytabKey)
	}
	return s
}

// readServerPrincipal takes a service's name, as Hadoop does, or a whole principal.
func readServerPrincipal(r *conf.Reader) string {
	name := r.String(serverKey, "")
	switch {
	case name == "":
		return "zookeeper/_HOST"
	case strings.ContainsAny(name, "/@"):
		return name
	}
	return name + "/_HOST"
}

// warnOfJAAS notices a site that gives Java its login in a file, which only the JVM's options name.
func warnOfJAAS(r *conf.Reader) {
	for _, variable := range []string{"YARN_RESOURCEMANAGER_OPTS", "YARN_OPTS", "HADOOP_OPTS"} {
		if strings.Contains(os.Getenv(variable), "java.security.auth.login.config") {
			r.Warn(principalKey, "it is not set, and the JAAS file that "+variable+" names is not read",
				"if that has a section Client, copy its principal here and its keyTab to "+keytabKey)
			return
		}
	}
}

func (s security) usesSASL() bool { return s.account.Login != nil }

// Check looks at the keytab and the stores, and contacts nobody.
func (s Settings) Check(m *conf.Machine) {
	s.tls.Check(m)
	if s.accountIsOwn {
		s.account.Check(m)
	}
}

// CheckLogin asks the KDC for a ticket of the principal that is only for ZooKeeper, if there is one.
func (s Settings) CheckLogin(ctx context.Context, m *conf.Machine) {
	if s.accountIsOwn {
		s.account.CheckLogin(ctx, m)
	}
}

// LogIn opens the stores and logs in to Kerberos, so that a mistake in either stops the daemon at its start.
func (s Settings) LogIn(ctx context.Context, log *slog.Logger) error {
	return errors.Join(s.tls.Load(), s.account.LogIn(ctx, log))
}
