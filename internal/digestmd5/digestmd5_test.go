package digestmd5

import (
	"fmt"
	"strings"
	"testing"
)

// What Hadoop's Java client sent, with a token made from a throwaway key.
const (
	javaUser     = "Cg0KCQgBEJrt1uSqNBABEPn//////////wE="
	javaPassword = "acvyWq4IAbThn7tzBhlCgmcRR44=" //nolint:gosec // it opens nothing
	javaURI      = "/default"
	javaNonce    = "61+EqKziadwGTwkYXOEgh2mHYX7S3cVCJH2EH4D7"
	javaCnonce   = "a+LILkPtSCRbt4TsgApVBiuSRY9VsLm5iDDCB+ad"
	javaProof    = "response=2abb57a8ffd1d484b59a09fe0ddb0ee4"
	javaRspauth  = "rspauth=719ff6fbf5965a9d3bcb40684494c665"
	javaResponse = `charset=utf-8,username="` + javaUser + `",realm="default",nonce="` + javaNonce + `",nc=00000001,cnonce="` +
		javaCnonce + `",digest-uri="/default",maxbuf=65536,` + javaProof + `,qop=auth`
)

func TestDigestAgreesWithJava(t *testing.T) {
	parsed, err := ParseResponse([]byte(javaResponse), javaNonce, javaURI)
	if proof, ok := parsed.Verify(javaPassword); err != nil || !ok || string(proof) != javaRspauth || parsed.User != javaUser {
		t.Errorf("as server: %s, %t, %v", proof, ok, err)
	}
	response, want, err := Respond(Challenge(javaNonce), javaURI, javaCnonce, javaUser, javaPassword)
	if err != nil || string(response) != strings.Replace(javaResponse, "maxbuf=65536,", "", 1) || want != javaRspauth {
		t.Errorf("as client: %s, %s, %v", response, want, err)
	}
}

func TestAnEmptyPasswordIsNeverProved(t *testing.T) {
	response, _, _ := Respond(Challenge(javaNonce), javaURI, javaCnonce, javaUser, "")
	parsed, err := ParseResponse(response, javaNonce, javaURI)
	if _, ok := parsed.Verify(""); err != nil || ok {
		t.Errorf("got %t, %v", ok, err)
	}
}

func TestBadResponses(t *testing.T) {
	for _, bad := range []struct{ old, new, words string }{
		{javaNonce, "other", "replay"},
		{javaProof, "", "lacks its response"},
		{"nc=00000001", "nc=00000002", "its nc"},
		{"qop=auth", "qop=auth-conf", "its qop"},
		{`"/default"`, `"/other"`, "its digest-uri"},
		{"qop=auth", "qop=auth,Nonce=x", "must come once"},
		{"qop=auth", "qop", "with a value"},
		{"qop=auth", `qop="auth\"`, "not closed"},
		{"utf-8", strings.Repeat("x", maxMessage), "over 4096 bytes"},
	} {
		_, err := ParseResponse([]byte(strings.Replace(javaResponse, bad.old, bad.new, 1)), javaNonce, javaURI)
		if !strings.Contains(fmt.Sprint(err), bad.words) {
			t.Errorf("with %.20q: got %v, want %q", bad.new, err, bad.words)
		}
	}
}

// FuzzDigest checks that no text passes as a proof of a password that it was not made from, and that quoting is exact.
func FuzzDigest(f *testing.F) {
	f.Add(javaResponse)
	f.Add(string(Challenge(`odd\"nonce`)))
	f.Fuzz(func(t *testing.T, list string) {
		if parsed, err := ParseResponse([]byte(list), javaNonce, javaURI); err == nil {
			if _, ok := parsed.Verify("another password"); ok {
				t.Errorf("%q passed", list)
			}
		}
		_, _, _ = Respond([]byte(list), javaURI, javaCnonce, javaUser, javaPassword)
		if value, rest, ok := cutValue(quote(list) + ",next"); !ok || value != list || rest != ",next" {
			t.Errorf("%q came back as %q, then %q", list, value, rest)
		}
	})
}
