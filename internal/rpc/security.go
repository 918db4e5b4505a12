package rpc

import (
	"errors"

	"heddle/internal/auth/kerberos"
	"heddle/internal/conf"
	"heddle/internal/sasl"
)

// ProtectionKey lists the protections that connections with a ticket or a token may have.
const ProtectionKey = "hadoop.rpc.protection"

const fallbackKey = "ipc.client.fallback-to-simple-auth-allowed"

// Security says how a client authenticates, and what it demands of a server. The zero value is for a cluster without Kerberos.
type Security struct {
	// Kerberos says that the cluster uses it. A server that does not authenticate is then refused, as it is with a Login.
	Kerberos bool
	// AllowSimple accepts such a server after all.
	AllowSimple bool
	// Login, if set, is used where there is no token or the server takes none.
	Login *kerberos.Login
	// Server is the only principal to which the Login shows a ticket.
	Server kerberos.Expected
	// Protections are those that the client takes, the preferred one first.
	Protections []sasl.Protection
}

// ReadSecurity reads all but the Login. The server's principal is in the named setting.
func ReadSecurity(r *conf.Reader, principalKey string) Security {
	s := Security{Kerberos: r.UsesKerberos(), Protections: sasl.ReadProtections(r, ProtectionKey)}
	if s.Kerberos {
		s.AllowSimple = r.Protection(fallbackKey, false)
		s.Server = kerberos.ReadExpected(r, principalKey)
	}
	return s
}

// TokenOnly is the Security for a port that must never get our ticket, since it could pass that on to the real Server.
func (s Security) TokenOnly() Security {
	s.Kerberos = s.Kerberos || s.Login != nil
	s.Login = nil
	return s
}

func (s Security) checkFallback() error {
	if s.AllowSimple || !s.Kerberos && s.Login == nil {
		return nil
	}
	return cannotAuthenticate(errors.New("the server asks for SIMPLE authentication, so it cannot prove who it is; " +
		"check the address, or to trust such servers set " + fallbackKey + " to true"))
}
