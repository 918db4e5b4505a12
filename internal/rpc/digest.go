package rpc

import (
	"crypto/md5" //nolint:gosec // the mechanism that Hadoop's tokens use
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// This file is DIGEST-MD5 (RFC 2831) as Hadoop uses it: one round, no wrapping, and a token's identifier and password,
// both in base64, as the user's name and password.

const (
	digestRealm = "default"
	digestCount = "00000001"
	maxDigest   = 4096 // the RFC's bound on a response
)

// A digest is what the two proofs are made from, beside the password.
type digest struct {
	identifier                []byte
	realm, nonce, cnonce, uri string
}

// proofs gives the client's "response" and the server's "rspauth".
func (d digest) proofs(password []byte) (client, server string) {
	sum := func(format string, args ...any) [md5.Size]byte {
		return md5.Sum(fmt.Appendf(nil, format, args...)) //nolint:gosec // as above
	}
	text := base64.StdEncoding.EncodeToString
	session := sum("%s:%s:%s", sum("%s:%s:%s", text(d.identifier), d.realm, text(password)), d.nonce, d.cnonce)
	proof := func(verb string) string {
		return fmt.Sprintf("%x", sum("%x:%s:%s:%s:auth:%x", session, d.nonce, digestCount, d.cnonce, sum("%s:%s", verb, d.uri)))
	}
	return proof("AUTHENTICATE"), proof("")
}

func digestChallenge(nonce string) []byte {
	return fmt.Appendf(nil, `realm=%s,nonce=%s,qop="auth",charset=utf-8,algorithm=md5-sess`, quote(digestRealm), quote(nonce))
}

// answerChallenge gives the client's response, and the proof that a server which knows the password will return.
func answerChallenge(challenge []byte, uri, cnonce string, token Token) (response []byte, want string, err error) {
	got, err := parseDirectives(challenge)
	if err != nil {
		return nil, "", fmt.Errorf("bad DIGEST-MD5 challenge: %w", err)
	}
	if qop, ok := got["qop"]; ok && !slices.Contains(strings.Split(strings.ReplaceAll(qop, " ", ""), ","), "auth") {
		return nil, "", fmt.Errorf("the server wants protection %.40q, but only hadoop.rpc.protection=authentication is supported", qop)
	}
	d := digest{identifier: token.Identifier, realm: got["realm"], nonce: got["nonce"], cnonce: cnonce, uri: uri}
	proof, want := d.proofs(token.Password)
	response = fmt.Appendf(nil, `charset=utf-8,username="%s",realm=%s,nonce=%s,nc=%s,cnonce=%s,digest-uri=%s,response=%s,qop=auth`,
		base64.StdEncoding.EncodeToString(d.identifier), quote(d.realm), quote(d.nonce), digestCount, quote(cnonce), quote(uri), proof)
	return response, "rspauth=" + want, nil
}

// A digestClaim is a client's response, not yet verified.
type digestClaim struct {
	digest
	proof string
}

func parseDigestResponse(response []byte, nonce string) (digestClaim, error) {
	got, err := parseDirectives(response)
	if err != nil {
		return digestClaim{}, err
	}
	for _, name := range []string{"username", "nonce", "cnonce", "response"} {
		if got[name] == "" {
			return digestClaim{}, fmt.Errorf("it lacks its %s", name)
		}
	}
	if got["nonce"] != nonce {
		return digestClaim{}, errors.New("its nonce is not this connection's, so it is a replay")
	}
	d := digest{realm: digestRealm, nonce: nonce, cnonce: got["cnonce"], uri: "/" + digestRealm}
	for _, fixed := range [][2]string{{"realm", d.realm}, {"digest-uri", d.uri}, {"nc", digestCount}, {"qop", "auth"}} {
		if value, ok := got[fixed[0]]; ok && value != fixed[1] {
			return digestClaim{}, fmt.Errorf("its %s is %.40q, not %q", fixed[0], value, fixed[1])
		}
	}
	if d.identifier, err = base64.StdEncoding.DecodeString(got["username"]); err != nil || len(d.identifier) == 0 {
		return digestClaim{}, errors.New("its username is not a token identifier in base64")
	}
	return digestClaim{d, got["response"]}, nil
}

// verify gives the server's proof, if the client's is right. Anyone can prove an empty password, so that never is.
func (c digestClaim) verify(password []byte) (proof []byte, ok bool) {
	client, server := c.proofs(password)
	if len(password) == 0 || subtle.ConstantTimeCompare([]byte(client), []byte(c.proof)) != 1 {
		return nil, false
	}
	return []byte("rspauth=" + server), true
}

var escapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func quote(value string) string { return `"` + escapes.Replace(value) + `"` }

// parseDirectives reads a list such as a=1,b="x,y".
func parseDirectives(list []byte) (map[string]string, error) {
	if len(list) > maxDigest {
		return nil, fmt.Errorf("it is over %d bytes long", maxDigest)
	}
	directives := map[string]string{}
	for text := string(list); ; {
		if text = strings.TrimLeft(text, ", \t\r\n"); text == "" {
			return directives, nil
		}
		name, rest, ok := strings.Cut(text, "=")
		name = strings.ToLower(strings.TrimSpace(name))
		if _, twice := directives[name]; twice || !ok {
			return nil, fmt.Errorf("%.40q must come once, with a value", name)
		}
		if directives[name], text, ok = cutValue(strings.TrimSpace(rest)); !ok {
			return nil, fmt.Errorf("the quotes of %.40q are not closed", name)
		}
	}
}

func cutValue(text string) (value, rest string, ok bool) {
	if !strings.HasPrefix(text, `"`) {
		value, rest, _ = strings.Cut(text, ",")
		return strings.TrimSpace(value), rest, true
	}
	var plain []byte
	for i := 1; i < len(text); i++ {
		if text[i] == '"' {
			return string(plain), text[i+1:], true
		}
		if text[i] == '\\' && i+1 < len(text) {
			i++
		}
		plain = append(plain, text[i])
	}
	return "", "", false
}
