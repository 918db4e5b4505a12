package spark

import (
	"bytes"
	"crypto/md5"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
)

// A login is Spark's SASL: one round of DIGEST-MD5 (RFC 2831), with a fixed user and the application's secret as
// the password. The proof covers every field, so all but two are taken to be what Spark always sends.
type login struct {
	nonce  string // of the challenge that is out
	proven string // the application that the peer belongs to
}

var (
	clientNonce = regexp.MustCompile(`(?:^|,)cnonce="([^"]{1,200})"`)
	clientProof = regexp.MustCompile(`(?:^|,)response=([0-9a-f]{32})`)
)

// secretIn reads a container's service data, which is the secret itself or, since Spark 3.5, may be JSON around it.
func secretIn(data []byte) string {
	var wrapped struct {
		Secret string `json:"secret"`
	}
	if json.Unmarshal(data, &wrapped) == nil {
		return wrapped.Secret
	}
	return string(data)
}

func (l *login) step(s *Server, d *decoder) (message, error) {
	if !s.settings.authenticate {
		return nil, fmt.Errorf("the job has %[1]s=true and this node does not; set %[1]s in the node's yarn-site.xml", authenticateSetting)
	}
	id, response := d.text(), d.bytes()
	if d.err != nil {
		return nil, d.err
	}
	app, err := s.application(id)
	if err != nil {
		return nil, err
	}
	if len(response) == 0 {
		*l = login{nonce: rand.Text()}
		return fmt.Appendf(nil, `realm="default",nonce="%s",qop="auth",charset=utf-8,algorithm=md5-sess`, l.nonce), nil
	}
	nonce := l.nonce
	*l = login{} // a challenge is good for one try
	if cnonce, proof := clientNonce.FindSubmatch(response), clientProof.FindSubmatch(response); nonce != "" && cnonce != nil && proof != nil {
		client, server := proofs(*app.secret.Load(), nonce, string(cnonce[1]))
		if subtle.ConstantTimeCompare(proof[1], []byte(client)) == 1 {
			l.proven = id
			return message("rspauth=" + server), nil
		}
	}
	return nil, fmt.Errorf("the SASL response does not prove the secret of %s", app.App)
}

func proofs(secret, nonce, cnonce string) (client, server string) {
	hash := func(format string, args ...any) [md5.Size]byte { return md5.Sum(fmt.Appendf(nil, format, args...)) }
	key := hash("%s:%s:%s", hash("%s:default:%s", inBase64("sparkSaslUser"), inBase64(secret)), nonce, cnonce)
	sign := func(verb string) string { // Spark names no protocol, which Java writes as null
		return fmt.Sprintf("%x", hash("%x:%s:00000001:%s:auth:%x", key, nonce, cnonce, hash("%s:null/default", verb)))
	}
	return sign("AUTHENTICATE"), sign("")
}

// inBase64 breaks lines as Netty's encoder does. Spark's usual secret is long enough for that to matter.
func inBase64(text string) []byte {
	return bytes.Join(slices.Collect(slices.Chunk(base64.StdEncoding.AppendEncode(nil, []byte(text)), 76)), []byte("\n"))
}
