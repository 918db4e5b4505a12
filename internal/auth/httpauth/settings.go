package httpauth

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"heddle/internal/auth/identity"
	"heddle/internal/conf"
)

const (
	prefix          = "hadoop.http.authentication."
	typeKey         = prefix + "type"
	principalKey    = prefix + "kerberos.principal"
	keytabKey       = prefix + "kerberos.keytab"
	whitelistKey    = prefix + "kerberos.endpoint.whitelist"
	secretFileKey   = prefix + "signature.secret.file"
	anonymousKey    = prefix + "simple.anonymous.allowed"
	initializersKey = "hadoop.http.filter.initializers"

	// AdminOnlyKey keeps /conf, /jmx and the metrics to the administrators.
	AdminOnlyKey = "hadoop.security.instrumentation.requires.admin"
)

// A Daemon is the prefix of one daemon's own settings.
type Daemon string

// The daemons that have a web port.
const (
	ResourceManager Daemon = "yarn.resourcemanager."
	NodeManager     Daemon = "yarn.nodemanager."
)

// Settings say how a web port authenticates. The zero value takes any name on trust.
type Settings struct {
	// Kerberos says that callers must prove their names. It follows from Kerberos on RPC.
	Kerberos bool
	// Tokens says that a token may stand in for a ticket.
	Tokens bool
	// AdminOnly is the value of AdminOnlyKey.
	AdminOnly bool

	service service
	names   identity.Names
	cookie  cookieSettings

	staticUser      string   // of a request that names none, under simple authentication
	refuseAnonymous bool     // a request without a name may not read even the cluster's totals
	whitelist       []string // paths that anyone may read
}

// ReadSettings parses Settings. host is that of the web port's address, for _HOST. It opens no file.
func ReadSettings(r *conf.Reader, daemon Daemon, host string) Settings {
	spnego := readType(r)
	s := Settings{
		Kerberos:   spnego || r.UsesKerberos(),
		names:      identity.ReadNames(r),
		staticUser: cmp.Or(r.String("hadoop.http.staticuser.user", ""), "dr.who"),
	}
	allowsAnonymous := r.Protection(anonymousKey, true)
	s.refuseAnonymous = spnego || !allowsAnonymous
	s.AdminOnly = r.Protection(AdminOnlyKey, false) && r.Bool(identity.AuthorizationKey, false)

	s.cookie = readCookieSettings(r, s.Kerberos)
	s.Tokens = s.Kerberos
	if daemon == ResourceManager {
		s.Tokens = r.Protection(string(daemon)+"webapp.delegation-token-auth-filter.enabled", true)
	}
	// A browser sends a node's cookie to every port of its host, where applications listen. So it must be good nowhere else:
	// not at the ResourceManager, and not at another node or a NameNode that has the same secret file.
	switch {
	case s.Kerberos && daemon == ResourceManager:
		s.cookie.kind += "-dt"
	case s.Kerberos && s.cookie.domain == "":
		s.cookie.secretFile = ""
	}
	checkInitializers(r)
	if s.Kerberos {
		s.service = readService(r, daemon, host, spnego)
		s.whitelist = readWhitelist(r)
		checkNameRules(r)
		for _, p := range r.Config().Unread(prefix) {
			r.WarnOfLoss(p.Name, "users who sign in other than by Kerberos",
				"it is for a way to authenticate, or to keep the cookie's secret, that is not implemented", "remove it")
		}
	}
	return s
}

// readType reports whether the site has asked for SPNEGO. Hadoop would ignore that without a filter initializer, and leave
// the port open.
func readType(r *conf.Reader) (spnego bool) {
	const handlers = "org.apache.hadoop.security.authentication.server."
	switch value := r.String(typeKey, "simple"); {
	case strings.EqualFold(value, "kerberos"), value == handlers+"KerberosAuthenticationHandler":
		return true
	case strings.EqualFold(value, "simple"), value == handlers+"PseudoAuthenticationHandler", value == "":
	default:
		r.Fail(typeKey, fmt.Sprintf("%.100q is a way to authenticate that is not implemented", value), "write kerberos or simple")
	}
	return false
}

// knownInitializers are the filters whose work is done here, or which protect nothing on a daemon's port.
var knownInitializers = []string{
	"org.apache.hadoop.http.lib.StaticUserWebFilter",
	"org.apache.hadoop.security.AuthenticationFilterInitializer",
	"org.apache.hadoop.security.HttpCrossOriginFilterInitializer",
	"org.apache.hadoop.security.authentication.server.ProxyUserAuthenticationFilterInitializer",
	"org.apache.hadoop.yarn.server.security.http.RMAuthenticationFilterInitializer",
	"org.apache.hadoop.yarn.server.webproxy.amfilter.AmFilterInitializer",
}

func checkInitializers(r *conf.Reader) {
	for _, class := range r.List(initializersKey, "") {
		if !slices.Contains(knownInitializers, class) {
			r.Fail(initializersKey, fmt.Sprintf("%.120q is a filter that may authenticate, and is not implemented", class),
				"remove it; for SPNEGO, set "+typeKey+" to kerberos")
		}
	}
}

func readWhitelist(r *conf.Reader) []string {
	paths := r.List(whitelistKey, "")
	endpoint := regexp.MustCompile(`^/\w+$`) // Hadoop: KerberosAuthenticationHandler.init
	for _, path := range paths {
		if !endpoint.MatchString(path) {
			r.Fail(whitelistKey, fmt.Sprintf("%.60q is not an endpoint", path), "list paths of one segment, such as /jmx,/prom")
		}
	}
	return paths
}

// checkNameRules refuses rules that would make one principal two users, one on HTTP and another on RPC.
func checkNameRules(r *conf.Reader) {
	for _, keys := range []struct{ own, shared, def string }{
		{prefix + "kerberos.name.rules", "hadoop.security.auth_to_local", "DEFAULT"},
		{prefix + "kerberos.name.rules.mechanism", "hadoop.security.auth_to_local.mechanism", "hadoop"},
	} {
		own := strings.Fields(r.String(keys.own, ""))
		if len(own) > 0 && !slices.Equal(own, strings.Fields(r.String(keys.shared, keys.def))) {
			r.Fail(keys.own, "it differs from "+keys.shared+", which decides users' names on every port", "set only "+keys.shared)
		}
	}
}

func readCookieSettings(r *conf.Reader, proved bool) cookieSettings {
	const domainKey, providerKey = prefix + "cookie.domain", prefix + "signer.secret.provider"
	s := cookieSettings{
		kind:        "simple",
		validity:    r.Seconds(prefix+"token.validity", defaultValidity, time.Second),
		maxInactive: r.Seconds(prefix+"token.max-inactive-interval", -time.Second, -time.Second),
		domain:      r.String(domainKey, ""),
		path:        r.String(prefix+"cookie.path", "/"),
		persistent:  r.Bool(prefix+"cookie.persistent", false),
		secretFile:  r.String(secretFileKey, "${user.home}/hadoop-http-auth-signature-secret"),
		secretIsSet: r.String(secretFileKey, "") != "",
	}
	if err := s.validate(); err != nil {
		r.Fail(domainKey, err.Error(), "give a domain such as example.com, and a cookie.path such as /")
	}
	if proved {
		s.kind = "kerberos"
		if s.domain != "" {
			r.Warn(domainKey, "browsers send the cookie to every port of every host in the domain, and so to any application that listens there",
				"remove it: a browser signs in to each daemon by itself")
		}
	}
	switch provider := r.String(providerKey, "file"); provider {
	case "file", "":
	case "random":
		s.secretFile = ""
	default:
		s.secretFile = ""
		r.WarnOfLoss(providerKey, "clients that take one cookie from daemon to daemon",
			fmt.Sprintf("%.60q is not implemented, so each daemon signs cookies with a random secret of its own", provider),
			"to share a secret, remove this setting and set "+secretFileKey)
	}
	return s
}
