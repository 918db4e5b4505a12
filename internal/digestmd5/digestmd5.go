// Package digestmd5 is the SASL mechanism DIGEST-MD5 (RFC 2831), as Hadoop RPC and Spark's shuffle service use it: one
// round, for authentication only, with no integrity or privacy layer afterwards.
//
//	server: Challenge                        sends a fresh nonce
//	client: Respond                          proves that it knows the password
//	server: ParseResponse, Response.Verify   checks that proof, and returns its own
//
// The package keeps no state, so the server must use each nonce once. User names and passwords are taken as they are
// given: both Hadoop and Spark encode theirs in base64 first.
package digestmd5

import (
	"crypto/md5" //nolint:gosec // the mechanism requires it
	"crypto/subtle"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Realm is the one that the servers of both Hadoop and Spark name.
const Realm = "default"

// nonceCount says that a nonce is used for the first time. There is never a second.
const nonceCount = "00000001"

// An exchange is what the two proofs are computed from, beside the password.
type exchange struct {
	user, realm, nonce, clientNonce, uri string
}

// proofs gives the value of the client's "response" directive, and the server's whole last message.
func (e exchange) proofs(password string) (client, server string) {
	sum := func(format string, args ...any) [md5.Size]byte {
		return md5.Sum(fmt.Appendf(nil, format, args...)) //nolint:gosec // as above
	}
	secret := sum("%s:%s:%s", e.user, e.realm, password)
	session := sum("%s:%s:%s", secret, e.nonce, e.clientNonce)
	proof := func(verb string) string {
		target := sum("%s:%s", verb, e.uri)
		return fmt.Sprintf("%x", sum("%x:%s:%s:%s:auth:%x", session, e.nonce, nonceCount, e.clientNonce, target))
	}
	return proof("AUTHENTICATE"), "rspauth=" + proof("")
}

// Challenge is the server's first message.
func Challenge(nonce string) []byte {
	return fmt.Appendf(nil, `realm=%s,nonce=%s,qop="auth",charset=utf-8,algorithm=md5-sess`, quote(Realm), quote(nonce))
}

// A ProtectionError is a challenge that demands integrity or privacy.
type ProtectionError struct {
	QOP string // the qualities of protection that the server offers
}

func (e *ProtectionError) Error() string {
	return fmt.Sprintf("the server wants protection %.40q", e.QOP)
}

// Respond gives the client's response to a challenge, and the message with which a server that knows the password answers it.
func Respond(challenge []byte, uri, clientNonce, user, password string) (response []byte, serverProof string, err error) {
	got, err := parseDirectives(challenge)
	if err != nil {
		return nil, "", fmt.Errorf("bad DIGEST-MD5 challenge: %w", err)
	}
	if qop, ok := got["qop"]; ok && !slices.Contains(strings.Split(strings.ReplaceAll(qop, " ", ""), ","), "auth") {
		return nil, "", &ProtectionError{QOP: qop}
	}
	e := exchange{user: user, realm: got["realm"], nonce: got["nonce"], clientNonce: clientNonce, uri: uri}
	proof, serverProof := e.proofs(password)
	response = fmt.Appendf(nil, `charset=utf-8,username=%s,realm=%s,nonce=%s,nc=%s,cnonce=%s,digest-uri=%s,response=%s,qop=auth`,
		quote(user), quote(e.realm), quote(e.nonce), nonceCount, quote(clientNonce), quote(uri), proof)
	return response, serverProof, nil
}

// A Response is a client's response, which is not yet verified.
type Response struct {
	User string // who the client claims to be

	exchange exchange
	proof    string
}

// ParseResponse reads the response to Challenge(nonce). uri is the digest-uri that the server expects.
func ParseResponse(response []byte, nonce, uri string) (Response, error) {
	got, err := parseDirectives(response)
	if err != nil {
		return Response{}, err
	}
	for _, name := range []string{"username", "nonce", "cnonce", "response"} {
		if got[name] == "" {
			return Response{}, fmt.Errorf("it lacks its %s", name)
		}
	}
	if got["nonce"] != nonce {
		return Response{}, errors.New("its nonce is not this connection's, so it is a replay")
	}
	fixed := []struct{ name, want string }{{"realm", Realm}, {"digest-uri", uri}, {"nc", nonceCount}, {"qop", "auth"}}
	for _, directive := range fixed {
		if value, ok := got[directive.name]; ok && value != directive.want {
			return Response{}, fmt.Errorf("its %s is %.40q, not %q", directive.name, value, directive.want)
		}
	}
	e := exchange{user: got["username"], realm: Realm, nonce: nonce, clientNonce: got["cnonce"], uri: uri}
	return Response{User: e.user, exchange: e, proof: got["response"]}, nil
}

// Verify reports whether the client knows the password, and if so gives the server's last message. An empty password
// always fails, since anyone could prove it.
func (r Response) Verify(password string) (serverProof []byte, ok bool) {
	client, server := r.exchange.proofs(password)
	if password == "" || subtle.ConstantTimeCompare([]byte(client), []byte(r.proof)) != 1 {
		return nil, false
	}
	return []byte(server), true
}
