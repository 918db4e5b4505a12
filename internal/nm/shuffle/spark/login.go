package spark

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"

	"heddle/internal/digestmd5"
)

// A login is the server's side of Spark's SASL: DIGEST-MD5, with a fixed user and the application's secret as the
// password.
type login struct {
	nonce  string // of the challenge that awaits its response
	proven string // the application that the peer belongs to
}

const (
	saslUser = "sparkSaslUser"
	saslURI  = "null/" + digestmd5.Realm // Spark names no protocol, which Java writes as null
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
	id := d.text()
	response := d.bytes()
	if d.err != nil {
		return nil, d.err
	}
	app, err := s.application(id)
	if err != nil {
		return nil, err
	}
	if len(response) == 0 {
		*l = login{nonce: rand.Text()}
		return digestmd5.Challenge(l.nonce), nil
	}
	nonce := l.nonce
	*l = login{} // a challenge is good for one try
	parsed, err := digestmd5.ParseResponse(response, nonce, saslURI)
	if err == nil && parsed.User == inBase64(saslUser) {
		if proof, ok := parsed.Verify(inBase64(*app.secret.Load())); ok {
			l.proven = id
			return proof, nil
		}
	}
	return nil, fmt.Errorf("the SASL response does not prove the secret of %s", app.App)
}

// inBase64 breaks lines as Netty's encoder does. Spark's usual secret is long enough for that to matter.
func inBase64(text string) string {
	const lineLength = 76
	encoded := base64.StdEncoding.AppendEncode(nil, []byte(text))
	lines := slices.Collect(slices.Chunk(encoded, lineLength))
	return string(bytes.Join(lines, []byte("\n")))
}
